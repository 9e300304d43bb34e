//! Commits that share one transaction, and so one sync.

use std::{collections::HashSet, sync::Arc};

use jiff::Timestamp;

use super::database::Database;
use crate::{
    Commit, CommitId, Cursor, Error, MemoryId, MemoryPath, Prefix, Receipt, Record, Result, Status, VersionId,
    rules::{self, State},
};

/// Past this, most of the ids have been indexed, and the rest are read again.
const MOST_RECENT: usize = 4096;

/// The id of every commit in the tail as it was at `cursor`, which spares a new commit the scan.
#[derive(Default)]
pub(super) struct Recent {
    cursor: Option<Cursor>,
    commits: HashSet<CommitId>,
}

struct Batch<'b> {
    database: &'b Database,
    recent: &'b mut Recent,
    status: Status,
}

/// Applies `commits` as they arrive, and ends the open transaction. Gives an outcome for each commit
/// that it took: all of them, unless the transaction failed on the way.
pub(super) fn commit_all(
    database: &Database,
    recent: &mut Recent,
    mut commits: impl Iterator<Item = Commit>,
) -> Vec<Result<Receipt>> {
    let Some(first) = commits.next() else {
        database.roll_back();
        return Vec::new();
    };
    let mut ids = vec![first.id];
    let rest = commits.inspect(|commit| ids.push(commit.id));
    let staged = Batch::begin(database, recent).and_then(|mut batch| {
        let outcomes = [first].into_iter().chain(rest).map(|commit| batch.stage(&commit)).collect::<Result<_>>()?;
        Ok((outcomes, batch.status.cursor))
    });
    let outcomes = match staged {
        Err(error) => vec![Err(error); ids.len()],
        Ok((outcomes, cursor)) => match database.execute("COMMIT", []) {
            Ok(()) => {
                recent.cursor = Some(cursor);
                outcomes
            }
            // The commit record is written last, so a write that failed was not committed.
            Err(error @ Error::StorageFull { .. }) => vec![Err(error); ids.len()],
            Err(error) => {
                let source = Arc::new(error);
                ids.into_iter().map(|commit| Err(Error::OutcomeUnknown { commit, source: source.clone() })).collect()
            }
        },
    };
    database.roll_back();
    outcomes
}

impl<'b> Batch<'b> {
    fn begin(database: &'b Database, recent: &'b mut Recent) -> Result<Self> {
        database.note_sqlite_release()?;
        let status = database.status()?;
        if recent.cursor.take() != Some(status.cursor) || recent.commits.len() > MOST_RECENT {
            recent.commits.clear();
            database.scan("SELECT commit_id FROM tail", [], |row| {
                recent.commits.insert(CommitId(row.get(0)?));
                Ok(true)
            })?;
        }
        Ok(Self { database, recent, status })
    }

    /// The outer error is the whole transaction's.
    fn stage(&mut self, commit: &Commit) -> Result<Result<Receipt>> {
        let plan = match rules::plan(self, commit, Timestamp::now()) {
            Ok(plan) => plan,
            // SQLite may have ended the transaction, and the commits before this one with it.
            Err(error @ (Error::Storage { .. } | Error::StorageFull { .. })) => return Err(error),
            Err(refusal) => return Ok(Err(refusal)),
        };
        self.database.store(&plan)?;
        self.recent.commits.extend(plan.receipt.versions.iter().map(|record| record.commit_id));
        self.status = plan.status;
        Ok(Ok(plan.receipt))
    }
}

impl State for Batch<'_> {
    fn status(&self) -> Result<Status> {
        Ok(self.status)
    }

    fn receipt(&self, commit: CommitId) -> Result<Option<Receipt>> {
        let indexed = || self.database.one("SELECT 1 FROM commits WHERE id = ?", [commit.0], |_| Ok(()));
        if self.recent.commits.contains(&commit) || indexed()?.is_some() {
            self.database.receipt(commit)
        } else {
            Ok(None)
        }
    }

    fn head(&self, path: &MemoryPath) -> Result<Option<Record>> {
        self.database.head(path)
    }

    fn first_in(&self, folder: &Prefix, after: &str) -> Result<Option<Record>> {
        self.database.first_in(folder, after)
    }

    fn latest(&self, memory: MemoryId) -> Result<Option<Record>> {
        self.database.latest(memory)
    }

    fn version(&self, id: VersionId) -> Result<Option<Record>> {
        self.database.version(id)
    }
}
