//! The vectors of an index's passages, filed under the digest of what was embedded.
//!
//! They are one more file in the index's folder, so whatever scrubs or empties the index reaches them.

mod file;
mod model;
mod table;

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    path::PathBuf,
    sync::Arc,
};

use parking_lot::Mutex;
use tantivy::{DocId, index::SegmentId};

use self::file::{ReadSoFar, VectorFile};
pub use self::{
    model::{Model, Models},
    table::{Entry, Probe, Table},
};
use super::{schema::Column, segment::Segment, view::View};
use crate::{Result, embed::Fingerprint};

pub struct Vectors {
    /// Without one, they live in RAM alone.
    file: Option<VectorFile>,
    read: ReadSoFar,
    table: Option<Table>,
    coverage: Mutex<HashMap<SegmentId, Arc<Coverage>>>,
}

/// Which rows of the table each document of a segment has.
pub struct Coverage {
    pub rows: Vec<Range<u32>>,
    /// The documents that should have some, and have none.
    pub missing: Vec<DocId>,
}

impl Vectors {
    pub fn new(file: Option<PathBuf>) -> Self {
        Self { file: file.map(VectorFile), read: ReadSoFar::default(), table: None, coverage: Mutex::default() }
    }

    /// The vectors, if they are those of this model.
    pub fn table(&self, model: &Fingerprint) -> Option<&Table> {
        self.table.as_ref().filter(|table| table.model.matches(model))
    }

    /// Whether [`read`](Self::read) would find nothing new.
    pub fn is_current(&self) -> bool {
        self.file.as_ref().is_none_or(|file| file.ends_at(&self.read))
    }

    /// Whether the file, if there is one, has been read since the last [`unload`](Self::unload).
    pub fn is_loaded(&self) -> bool {
        self.table.is_some() || self.file.is_none()
    }

    /// About how much RAM an unload would free.
    pub fn unloadable_bytes(&self) -> usize {
        self.table.as_ref().filter(|_| self.file.is_some()).map_or(0, |table| table.size() * table.row_bytes() * 5 / 4)
    }

    /// Frees the vectors, unless they have no file and would have to be paid for again.
    pub fn unload(&mut self) {
        if let Some(VectorFile(file)) = self.file.take() {
            *self = Self::new(Some(file));
        }
    }

    /// Takes in what any process has written to the file.
    pub fn read(&mut self) {
        if let Some(file) = self.file.as_ref().filter(|_| !self.is_current()) {
            file.read(&mut self.read, &mut self.table);
            self.coverage.get_mut().clear();
        }
    }

    /// Adds `entries`, in place of all that another model made. The caller has the index's write lock.
    pub fn add(&mut self, model: &Fingerprint, entries: &[Entry]) -> Result<()> {
        self.read();
        if self.table(model).is_none() {
            self.replace(Table::new(model.clone()))?;
        }
        if let Some(file) = &self.file {
            file.append(&mut self.read, entries)?;
        }
        self.table.iter_mut().for_each(|table| entries.iter().for_each(|entry| table.add(entry.digest, &entry.rows)));
        self.coverage.get_mut().retain(|_, coverage| coverage.missing.is_empty());
        Ok(())
    }

    /// Drops all but those of `digests`. The caller has the index's write lock.
    pub fn retain(&mut self, digests: &HashSet<u64>) -> Result<()> {
        self.read();
        match self.table.as_ref().filter(|_| !digests.is_empty()) {
            Some(table) => self.replace(table.only(digests)),
            None => {
                self.table = None;
                self.file.iter().try_for_each(VectorFile::remove)
            }
        }
    }

    fn replace(&mut self, table: Table) -> Result<()> {
        if let Some(file) = &self.file {
            self.read = file.replace(&table)?;
        }
        self.table = Some(table);
        self.coverage.get_mut().clear();
        Ok(())
    }

    /// Goes on without a file that cannot be written.
    pub fn keep_in_ram(&mut self) {
        self.file = None;
    }

    /// The coverage of each segment of `view` by this model's vectors.
    pub fn coverage(&self, view: &View, model: &Fingerprint) -> Vec<Arc<Coverage>> {
        let Some(table) = self.table(model) else {
            return view.segments.iter().map(|segment| Coverage::of(segment, None)).collect();
        };
        let mut known = self.coverage.lock();
        known.retain(|id, _| view.segments.iter().any(|segment| segment.id() == *id));
        let of = |segment: &Arc<Segment>| {
            known.entry(segment.id()).or_insert_with(|| Coverage::of(segment, Some(table))).clone()
        };
        view.segments.iter().map(of).collect()
    }
}

impl Coverage {
    fn of(segment: &Segment, table: Option<&Table>) -> Arc<Self> {
        let mut missing = Vec::new();
        let rows_of = |doc| {
            let rows = segment.optional(Column::Digest, doc).map(|digest| table?.rows(digest));
            missing.extend((rows == Some(None) && !segment.is_deleted(doc)).then_some(doc));
            rows.flatten().unwrap_or_default()
        };
        Arc::new(Self { rows: (0..segment.size() as DocId).map(rows_of).collect(), missing })
    }
}
