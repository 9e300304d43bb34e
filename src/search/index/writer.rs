//! Saving changes to the index, and scrubbing removed text from it.

use std::time::{Duration, Instant};

use tantivy::{
    IndexWriter,
    index::SegmentId,
    indexer::{IndexWriterOptions, LogMergePolicy, MergePolicy, NoMergePolicy},
};

use super::{
    catch_damage,
    document::Documents,
    failed,
    schema::Tag,
    segment::Segment,
    storage::{Checkpoint, WriteLock},
    vectors::Vectors,
    view::View,
};
use crate::{Cursor, Loaded, Operation, Record, Result, search::Scope};

/// Bounds tantivy's tables.
const BUFFER_BYTES: usize = 64 << 20;
/// Segments with more documents are merged only to drop deleted ones, which bounds a merge's RAM.
const MOST_MERGED_DOCS: usize = 10_000;
/// Long work is committed as it goes, so that a kill loses little. Each commit leaves a segment that
/// every search has to visit, so the time between them doubles.
const FIRST_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_INTERVAL: Duration = Duration::from_secs(16);

pub struct Writer {
    writer: IndexWriter,
    documents: Documents,
    /// What the last commit said.
    checkpoint: Option<Checkpoint>,
    /// When the work so far is next committed, and how long that will have taken.
    commit_at: Instant,
    interval: Duration,
    /// The redaction and prune markers passed on the way.
    removals: Vec<Record>,
    /// Last, so that it is given up after tantivy's threads have stopped.
    lock: WriteLock,
}

impl Writer {
    pub fn new(lock: WriteLock, index: &tantivy::Index, checkpoint: Option<Checkpoint>) -> Result<Self> {
        // A crash may have left files under the names that this writer will choose.
        lock.remove_unused_files(index)?;
        let options = IndexWriterOptions::builder().memory_budget_per_thread(BUFFER_BYTES).num_merge_threads(1);
        let writer = index.writer_with_options(options.build()).map_err(failed)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        Ok(Self {
            writer,
            documents: Documents::default(),
            checkpoint,
            commit_at: Instant::now() + FIRST_INTERVAL,
            interval: FIRST_INTERVAL,
            removals: Vec::new(),
            lock,
        })
    }

    pub fn into_lock(self) -> WriteLock {
        self.lock
    }

    /// Drops the documents of each changed memory.
    pub fn forget(&mut self, changes: &[Record]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let terms = changes.iter().map(|record| Tag::Memory.term(record.memory_id.first_version().sequence()));
        // tantivy looks these up on a thread where a panic ends the process, so damage has to show here first.
        catch_damage(|| {
            for segment in Segment::all(self.writer.index()).map_err(failed)? {
                for term in terms.clone() {
                    assert!(segment.postings(&term)?.0.iter().all(|&doc| (doc as usize) < segment.size()));
                }
            }
            Ok(())
        })?;
        terms.for_each(|term| _ = self.writer.delete_term(term));
        Ok(())
    }

    pub fn note_removals(&mut self, markers: impl Iterator<Item = Record>) {
        self.removals.extend(markers);
    }

    /// Adds what was `loaded` from `records`, and says how many passages that was.
    pub fn add(&mut self, records: &[Record], loaded: &Loaded) -> Result<usize> {
        let mut passages = 0;
        for document in self.documents.of(records, loaded) {
            self.writer.add_document(document.into()).map_err(failed)?;
            passages += 1;
        }
        Ok(passages)
    }

    /// Commits the work so far as having reached `checkpoint`, if that is due. It never passes a removal.
    pub fn reach(&mut self, checkpoint: Checkpoint) -> Result<()> {
        if Instant::now() >= self.commit_at && self.removals.is_empty() {
            self.checkpoint = Some(checkpoint);
            self.commit()?;
            self.interval = LONGEST_INTERVAL.min(self.interval * 2);
            self.commit_at = Instant::now() + self.interval;
        }
        Ok(())
    }

    /// Saves the index as being at `cursor`.
    ///
    /// A deleted document's terms stay in its segment until that is merged. The saved cursor passes
    /// a removal only after the merge, and after the vectors have gone,
    /// so that whoever comes after a crash does the work again.
    pub fn finish(mut self, scope: Scope, cursor: Cursor) -> Result<View> {
        let index = self.writer.index().clone();
        if !self.removals.is_empty() {
            self.commit()?;
            for segment in Segment::all(&index).map_err(failed)? {
                if self.holds_removed(&segment)? {
                    self.merge(&[segment.id()])?;
                }
            }
            self.collect_garbage()?;
            let view = View::new(scope, cursor, Segment::all(&index).map_err(failed)?);
            Vectors::new(self.lock.storage().vectors()).retain(&view.digests()).map_err(failed)?;
        }
        self.checkpoint = Some(Checkpoint::new(cursor, None));
        self.commit()?;
        self.compact()?;
        self.collect_garbage()?;
        Ok(View::new(scope, cursor, Segment::all(&index).map_err(failed)?))
    }

    fn holds_removed(&self, segment: &Segment) -> Result<bool> {
        for marker in self.removals.iter().filter(|_| segment.has_deleted()) {
            let redacted = marker.previous.filter(|_| marker.operation == Operation::Redacted);
            // A prune's marker does not list the versions that it dropped.
            if redacted.map_or(Ok(1), |version| segment.count(&Tag::Version.term(version.sequence())))? > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Merges small segments together, and rewrites those that are mostly deleted.
    fn compact(&mut self) -> Result<()> {
        let segments = self.writer.index().searchable_segment_metas().map_err(failed)?;
        let (stale, fresh): (Vec<_>, Vec<_>) =
            segments.into_iter().partition(|of| of.num_deleted_docs() > of.num_docs());
        let mut policy = LogMergePolicy::default();
        policy.set_min_layer_size(100);
        policy.set_max_docs_before_merge(MOST_MERGED_DOCS);
        let merges = policy.compute_merge_candidates(&fresh).into_iter().map(|candidate| candidate.0);
        merges.chain(stale.iter().map(|segment| vec![segment.id()])).try_for_each(|ids| self.merge(&ids))
    }

    fn merge(&mut self, segments: &[SegmentId]) -> Result<()> {
        self.writer.merge(segments).wait().map(drop).map_err(failed)
    }

    fn commit(&mut self) -> Result<()> {
        let mut commit = self.writer.prepare_commit().map_err(failed)?;
        commit.set_payload(
            &self.checkpoint.as_ref().map(serde_json::to_string).transpose().map_err(failed)?.unwrap_or_default(),
        );
        commit.commit().map(drop).map_err(failed)
    }

    fn collect_garbage(&self) -> Result<()> {
        self.writer.garbage_collect_files().wait().map_err(failed)?;
        self.lock.remove_unused_files(self.writer.index())
    }
}
