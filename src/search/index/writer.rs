//! Saving changes to the index, and scrubbing removed text from it.

use tantivy::{
    IndexWriter,
    index::SegmentId,
    indexer::{IndexWriterOptions, LogMergePolicy, MergePolicy, NoMergePolicy},
};

use super::{
    document::{Documents, Tag},
    failed, guard,
    home::{Turn, stamp},
    segment::Segment,
    view::View,
};
use crate::{Cursor, Memory, Operation, Record, Result, search::Scope};

/// Bounds both tantivy's tables and the text that waits for them.
const BUFFER_BYTES: usize = 64 << 20;
/// Segments with more documents are merged only to drop deleted ones, which bounds a merge's RAM.
const MOST_MERGED_DOCS: usize = 10_000;

pub struct Writer {
    writer: IndexWriter,
    documents: Documents,
    buffered: usize,
    /// Where the index stood; `None` while it is first built.
    started: Option<Cursor>,
    /// The redaction and prune markers passed on the way.
    removals: Vec<Record>,
    /// Last, so that it is given up after tantivy's threads have stopped.
    turn: Turn,
}

impl Writer {
    pub fn new(turn: Turn, index: &tantivy::Index, started: Option<Cursor>) -> Result<Self> {
        // A crash may have left files under the names that this writer will choose.
        turn.sweep(index)?;
        let options = IndexWriterOptions::builder().memory_budget_per_thread(BUFFER_BYTES).num_merge_threads(1);
        let writer = index.writer_with_options(options.build()).map_err(failed)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        Ok(Self { writer, documents: Documents::default(), buffered: 0, started, removals: Vec::new(), turn })
    }

    pub fn into_turn(self) -> Turn {
        self.turn
    }

    /// Drops the documents of each changed memory.
    pub fn forget(&mut self, changes: &[Record]) -> Result<()> {
        let terms = changes.iter().map(|record| Tag::Memory.term(record.memory_id.first_version().sequence()));
        // tantivy looks these up on a thread where a panic ends the process, so damage has to show here first.
        guard(|| {
            for segment in Segment::all(self.writer.index()).map_err(failed)? {
                terms
                    .clone()
                    .try_for_each(|term| segment.postings(&term, |doc, _| assert!((doc as usize) < segment.size())))?;
            }
            Ok(())
        })?;
        terms.for_each(|term| _ = self.writer.delete_term(term));
        Ok(())
    }

    pub fn note_removals(&mut self, markers: impl Iterator<Item = Record>) {
        self.removals.extend(markers);
    }

    pub fn add(&mut self, memories: &[Memory]) -> Result<()> {
        for memory in memories {
            for document in self.documents.of(memory)? {
                self.writer.add_document(document).map_err(failed)?;
            }
            self.buffered += memory.text.len();
        }
        if self.buffered >= BUFFER_BYTES { self.commit(self.started) } else { Ok(()) }
    }

    /// Saves the index as being at `cursor`.
    ///
    /// A deleted document's terms stay in its segment until that is merged. The saved cursor passes
    /// a removal only after the merge, so that whoever comes after a crash does the work again.
    pub fn finish(mut self, scope: Scope, cursor: Cursor) -> Result<View> {
        let index = self.writer.index().clone();
        if !self.removals.is_empty() {
            self.commit(self.started)?;
            for segment in Segment::all(&index).map_err(failed)? {
                if self.holds_removed(&segment)? {
                    self.merge(&[segment.id()])?;
                }
            }
            self.collect_garbage()?;
        }
        self.commit(Some(cursor))?;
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

    fn commit(&mut self, cursor: Option<Cursor>) -> Result<()> {
        self.buffered = 0;
        let mut commit = self.writer.prepare_commit().map_err(failed)?;
        commit.set_payload(&cursor.map(stamp).transpose()?.unwrap_or_default());
        commit.commit().map(drop).map_err(failed)
    }

    fn collect_garbage(&self) -> Result<()> {
        self.writer.garbage_collect_files().wait().map_err(failed)?;
        self.turn.sweep(self.writer.index())
    }
}
