//! The newest versions, which are not indexed yet, and when to index them.
//!
//! Indexing many versions at once writes far fewer pages for each, but every lookup has to read the tail.

use std::collections::HashSet;

use super::database::Database;
use crate::{CommitId, Result};

/// The tail is indexed once it has this many versions, unless the store is busy.
const SHORT: usize = 128;
/// It is indexed at this length in any case.
const LONG: usize = 1024;
/// A store is busy when this many commits share a sync.
const BUSY_BATCH: usize = 8;

/// What a writer remembers of the tail.
pub(super) struct Tail {
    versions: usize,
    commits: HashSet<CommitId>,
    /// Most ids grow with time, so a new commit's is above this and needs no lookup.
    highest_indexed: Option<CommitId>,
}

impl Tail {
    pub fn read(database: &Database) -> Result<Self> {
        let highest_indexed = database.one("SELECT id FROM commits ORDER BY id DESC", [], |row| row.get(0))?;
        let mut tail = Self { versions: 0, commits: HashSet::new(), highest_indexed: highest_indexed.map(CommitId) };
        database.scan("SELECT commit_id FROM tail", [], |row| {
            tail.versions += 1;
            tail.commits.insert(CommitId(row.get(0)?));
            Ok(true)
        })?;
        Ok(tail)
    }

    pub fn was_applied(&self, database: &Database, commit: CommitId) -> Result<bool> {
        let indexed = || database.one("SELECT 1 FROM commits WHERE id = ?", [commit.0], |_| Ok(()));
        Ok(self.commits.contains(&commit) || Some(commit) <= self.highest_indexed && indexed()?.is_some())
    }

    /// Counts a version that has just been stored.
    pub fn add(&mut self, database: &Database, commit: CommitId) -> Result<()> {
        self.versions += 1;
        self.commits.insert(commit);
        if self.versions >= LONG { self.index(database) } else { Ok(()) }
    }

    pub fn end_batch(&mut self, database: &Database, commits: usize) -> Result<()> {
        if self.versions >= SHORT && commits < BUSY_BATCH { self.index(database) } else { Ok(()) }
    }

    /// Makes a span of the tail, which leaves it empty.
    pub fn index(&mut self, database: &Database) -> Result<()> {
        // With `OR FAIL`, SQLite keeps no journal to undo one statement. A failure ends the whole batch.
        let statements = [
            "INSERT OR REPLACE INTO commits SELECT commit_id, position FROM tail",
            "INSERT OR FAIL INTO lineage SELECT memory, sequence FROM tail",
            "INSERT OR FAIL INTO past SELECT * FROM recent_past",
            "INSERT OR FAIL INTO spans
             SELECT max(sequence), min(sequence), min(time), max(time), max(system), max(operation),
                    group_concat(DISTINCT actor)
             FROM tail HAVING count(*) > 0",
        ];
        statements.into_iter().try_for_each(|sql| database.execute(sql, []))?;
        self.highest_indexed = self.commits.drain().max().max(self.highest_indexed);
        self.versions = 0;
        Ok(())
    }
}
