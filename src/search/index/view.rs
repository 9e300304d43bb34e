//! The index at one position: what is saved, with the latest changes laid over it in RAM.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use tantivy::{DocId, Term};

use super::{
    schema::{Column, Tag},
    segment::{Segment, Unsaved},
    update::Update,
};
use crate::{Cursor, Record, Result, VersionId, search::Scope};

/// Past any of these, changes are saved. They bound the work of loading the index, and of each search.
const MOST_UNSAVED_BYTES: usize = 256 << 10;
const MOST_UNSAVED_VERSIONS: usize = 128;
const MOST_UNSAVED_SEGMENTS: usize = 32;
/// A journal of this size loads faster than a saved index does, with its six files for each segment.
const MOST_SMALL_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct View {
    pub scope: Scope,
    pub cursor: Cursor,
    /// The saved segments, then the unsaved.
    pub segments: Vec<Arc<Segment>>,
    saved: usize,
    /// False for a small store, all of whose changes are laid over nothing.
    pub rests_on_saved_index: bool,
    /// For each segment, the documents of versions that have since been replaced or deleted, in order.
    outdated: Vec<Vec<DocId>>,
    /// How many terms the current documents have.
    pub length: u64,
    /// The memories that were changed since the save.
    changed: HashSet<u64>,
    unsaved_bytes: usize,
}

impl View {
    pub fn new(scope: Scope, cursor: Cursor, segments: Vec<Arc<Segment>>) -> Self {
        let outdated = segments.iter().map(|segment| segment.deleted()).collect();
        Self { cursor, saved: segments.len(), rests_on_saved_index: true, segments, outdated, ..Self::empty(scope) }
            .measured()
    }

    /// The view of a store before its first commit.
    pub fn empty(scope: Scope) -> Self {
        let (cursor, segments, saved, outdated, length, changed, unsaved_bytes) = Default::default();
        Self { scope, cursor, segments, saved, rests_on_saved_index: false, outdated, length, changed, unsaved_bytes }
    }

    fn measured(self) -> Self {
        let lengths = self.segments.iter().zip(&self.outdated).map(|(segment, docs)| segment.length_without(docs));
        Self { length: lengths.sum(), ..self }
    }

    /// How many documents are current.
    pub fn size(&self) -> usize {
        self.segments.iter().zip(&self.outdated).map(|(segment, docs)| segment.size() - docs.len()).sum()
    }

    /// The documents of a segment that are not current, in order.
    pub fn outdated(&self, segment: usize) -> &[DocId] {
        &self.outdated[segment]
    }

    /// About how much RAM it takes, mapped files included.
    pub fn bytes(&self) -> usize {
        self.segments.iter().map(|segment| segment.bytes_in_ram()).sum()
    }

    /// Whether a document is of its memory's current version.
    pub fn is_current(&self, segment: usize, doc: DocId) -> bool {
        self.outdated[segment].binary_search(&doc).is_err()
    }

    /// Each current document, with its segment.
    pub fn documents(&self) -> impl Iterator<Item = (&Segment, DocId)> {
        self.segments.iter().enumerate().flat_map(move |(at, segment)| {
            (0..segment.size() as DocId).filter(move |&doc| self.is_current(at, doc)).map(move |doc| (&**segment, doc))
        })
    }

    /// What the vectors of the current passages are filed under.
    pub fn digests(&self) -> HashSet<u64> {
        self.documents().filter_map(|(segment, doc)| segment.optional(Column::Digest, doc)).collect()
    }

    /// The current versions that have a document with any of `tags`.
    pub fn versions_with(&self, tags: &[Term]) -> Result<BTreeSet<VersionId>> {
        let mut versions = BTreeSet::new();
        for (at, segment) in self.segments.iter().enumerate() {
            for tag in tags {
                let current = segment.postings(tag)?.0.into_iter().filter(|&doc| self.is_current(at, doc));
                versions.extend(current.map(|doc| segment.version(doc)));
            }
        }
        Ok(versions)
    }

    /// The current versions that could not be read when they were indexed.
    pub fn damaged(&self) -> Result<BTreeSet<VersionId>> {
        self.versions_with(&[Tag::Damaged.term("")])
    }

    pub fn has_room_for(&self, changes: &[Record]) -> bool {
        self.unsaved_bytes + text_bytes(changes) <= MOST_UNSAVED_BYTES
            && self.changed.len() + changes.len() <= MOST_UNSAVED_VERSIONS
            && self.segments.len() - self.saved < MOST_UNSAVED_SEGMENTS
    }

    /// Whether, after `changes`, a journal can still hold the whole index.
    pub fn stays_small_with(&self, changes: &[Record]) -> bool {
        !self.rests_on_saved_index && self.bytes() + text_bytes(changes) <= MOST_SMALL_BYTES
    }

    /// One update to take the place of all those of a small store, once they are many.
    pub fn merged(&self) -> Result<Option<Update>> {
        if self.rests_on_saved_index || self.segments.len() < MOST_UNSAVED_SEGMENTS {
            return Ok(None);
        }
        let parts = self.segments.iter().zip(&self.outdated);
        let contents = Unsaved::merge(parts.filter_map(|(segment, docs)| Some((segment.unsaved()?, &docs[..]))))?;
        Ok(Some(Update::whole(self.cursor, contents)))
    }

    /// This view after `update`, which starts at its cursor.
    pub fn with(&self, update: Update) -> Result<Self> {
        let mut view =
            Self { cursor: update.to, unsaved_bytes: self.unsaved_bytes + update.text_bytes, ..self.clone() };
        view.changed.extend(update.changed);
        let replaced: Vec<_> = update.replaced.iter().map(|memory| Tag::Memory.term(memory)).collect();
        for (segment, outdated) in view.segments.iter().zip(&mut view.outdated) {
            for tag in &replaced {
                outdated.extend(segment.postings(tag)?.0);
            }
            outdated.sort();
            outdated.dedup();
        }
        if !update.contents.is_empty() {
            view.segments.push(Segment::of(update.contents)?);
            view.outdated.push(Vec::new());
        }
        Ok(view.measured())
    }
}

fn text_bytes(changes: &[Record]) -> usize {
    changes.iter().map(|record| record.content_size_bytes.unwrap_or(0) as usize).sum()
}
