//! Commits that share one transaction, and so one sync.

use std::sync::Arc;

use jiff::Timestamp;

use super::{connections, database::Database, tail::Tail};
use crate::{
    Commit, CommitId, Error, MemoryId, MemoryPath, Prefix, Receipt, Record, Result, Status, VersionId,
    rules::{self, State},
};

/// How a connection's last batch left the store, which spares the next one reading it again.
pub(super) struct WriterState {
    /// SQLite changes this number when any other connection commits.
    data_version: Option<i64>,
    status: Status,
    tail: Tail,
}

impl WriterState {
    /// `earlier` if it still holds, and otherwise what the database says.
    fn now(database: &Database, earlier: Option<Self>) -> Result<Self> {
        let data_version = database.one("PRAGMA data_version", [], |row| row.get(0))?;
        if let Some(unchanged) = earlier.filter(|earlier| earlier.data_version == data_version) {
            return Ok(unchanged);
        }
        database.upgrade()?;
        let mut status = database.status()?;
        if status.usage().is_none() {
            match database.count_usage() {
                Ok(usage) => {
                    database.put_usage(status.position(), Some(usage))?;
                    status = status.with_usage(usage);
                }
                // One damaged record must not stop all writes.
                Err(error @ Error::Damaged { .. }) => tracing::warn!(%error, "could not count what the store holds"),
                Err(error) => return Err(error),
            }
        }
        Ok(Self { data_version, status, tail: Tail::read(database)? })
    }
}

struct Batch<'b> {
    database: &'b Database,
    state: WriterState,
}

/// Applies `commits` as they arrive, and ends the open transaction. Gives an outcome for each commit
/// that it took: all of them, unless the transaction failed on the way.
pub(super) fn commit_all(
    database: &Database,
    cached: &mut Option<WriterState>,
    mut commits: impl Iterator<Item = Commit>,
) -> Vec<Result<Receipt>> {
    let Some(first) = commits.next() else {
        database.roll_back();
        return Vec::new();
    };
    let mut ids = vec![first.id];
    let rest = commits.inspect(|commit| ids.push(commit.id));
    let staged = Batch::stage_all(database, cached.take(), [first].into_iter().chain(rest));
    connections::use_wait_for_disk();
    let outcomes = match staged {
        Err(error) => vec![Err(error); ids.len()],
        Ok((outcomes, after)) => match database.execute("COMMIT", []) {
            Ok(()) => {
                *cached = Some(after);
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
    fn stage_all(
        database: &'b Database,
        earlier: Option<WriterState>,
        commits: impl Iterator<Item = Commit>,
    ) -> Result<(Vec<Result<Receipt>>, WriterState)> {
        database.note_sqlite_release()?;
        let mut batch = Self { database, state: WriterState::now(database, earlier)? };
        let before = batch.state.status;
        let outcomes = commits.map(|commit| batch.stage(&commit)).collect::<Result<Vec<_>>>()?;
        batch.state.tail.end_batch(database, outcomes.len())?;
        let after = batch.state.status;
        if after.tally != before.tally {
            // Earlier totals would give away the size of a version that is redacted.
            database.put_usage(before.position(), None)?;
            database.put_usage(after.position(), after.usage())?;
        }
        Ok((outcomes, batch.state))
    }

    /// The outer error is the whole transaction's.
    fn stage(&mut self, commit: &Commit) -> Result<Result<Receipt>> {
        let plan = match rules::plan(self, commit, Timestamp::now()) {
            Ok(plan) => plan,
            // SQLite may have ended the transaction, and the commits before this one with it.
            Err(error @ (Error::Storage { .. } | Error::StorageFull { .. })) => return Err(error),
            Err(refusal) => return Ok(Err(refusal)),
        };
        self.database.store(&plan, &self.state.status, &mut self.state.tail)?;
        self.state.status = plan.status;
        Ok(Ok(plan.receipt))
    }
}

impl State for Batch<'_> {
    fn status(&self) -> Result<Status> {
        Ok(self.state.status)
    }

    fn receipt(&self, commit: CommitId) -> Result<Option<Receipt>> {
        if self.state.tail.was_applied(self.database, commit)? { self.database.receipt(commit) } else { Ok(None) }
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
