//! Storing commits, and purging what they removed.

use rusqlite::params;

use super::{database::Database, rows, tail::Tail};
use crate::{
    Error, MemoryId, MemoryPath, Position, Query, Record, Result, Status, StoreUsage, VersionId,
    rules::{Body, Plan, Step},
};

/// The first release whose `secure_delete` also clears the gap in a page that it has rebuilt.
const TIDY_SQLITE: i32 = 3_055_000;

/// What the next purge has to remove. The numbers are stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unpurged {
    Nothing = 0,
    Redactions = 1,
    /// And perhaps redactions too.
    Prunes = 2,
}

impl Database {
    /// Records that an older SQLite has written here, after which a purge has to rewrite the file.
    pub(super) fn note_sqlite_release(&self) -> Result<()> {
        if rusqlite::version_number() < TIDY_SQLITE {
            self.execute("UPDATE store SET littered = 1", [])
        } else {
            Ok(())
        }
    }

    pub(super) fn store(&self, plan: &Plan, before: &Status, tail: &mut Tail) -> Result<()> {
        if plan.steps.is_empty() {
            // The answer may rest on what a killed process wrote and never synced.
            return self.touch();
        }
        let unpurged = plan.steps.iter().map(|step| match step {
            Step::Append { .. } => Unpurged::Nothing,
            Step::Redact { .. } => Unpurged::Redactions,
            Step::Prune { .. } => Unpurged::Prunes,
        });
        let unpurged = unpurged.max().unwrap_or(Unpurged::Nothing);
        if unpurged == Unpurged::Prunes {
            // A commit's id has to outlive its versions.
            tail.index(self)?;
        }
        plan.steps.iter().try_for_each(|step| self.take(step, tail))?;
        if unpurged != Unpurged::Nothing
            || (plan.status.horizon, plan.status.settings) != (before.horizon, before.settings)
        {
            let settings = serde_json::to_string(&plan.status.settings).map_err(|e| Error::storage(self.name(), e))?;
            let sql = "UPDATE store SET horizon = ?, settings = ?, unpurged = max(unpurged, ?)";
            self.execute(sql, params![plan.status.horizon as i64, settings, unpurged as u8])?;
        }
        Ok(())
    }

    /// Sets the usage in the last version up to `position`.
    pub(super) fn put_usage(&self, position: Position, usage: Option<StoreUsage>) -> Result<()> {
        self.execute(
            "UPDATE versions SET usage = ? WHERE sequence = (SELECT max(sequence) FROM versions WHERE sequence <= ?)",
            params![usage.map(rows::encode_usage), *VersionId::sequences_at(position).end() as i64],
        )
    }

    fn take(&self, step: &Step, tail: &mut Tail) -> Result<()> {
        match step {
            Step::Append { record, body, vacates } => {
                self.append(record, body, vacates.as_ref())?;
                tail.add(self, record.commit_id)
            }
            Step::Redact { record, forgets } => {
                self.put_record(record, None)?;
                self.remove(record.id, record.content_sha256.is_none(), forgets.as_ref())
            }
            Step::Prune { memory, through } => self.prune(*memory, *through),
        }
    }

    fn append(&self, record: &Record, body: &Body, vacates: Option<&(VersionId, MemoryPath)>) -> Result<()> {
        self.put_record(record, vacates.map(|&(version, _)| version))?;
        let content = match body {
            Body::None => None,
            Body::Bytes(bytes) => Some(bytes.clone()),
            Body::SameAs(earlier) => self.content(*earlier)?,
        };
        content.map_or(Ok(()), |bytes| self.put_content(record.id, &bytes))?;
        if let Some((_, path)) = vacates.filter(|(_, path)| record.live_path() != Some(path)) {
            self.execute("DELETE FROM heads WHERE path = ?", [path.as_str()])?;
        }
        if let Some(path) = record.live_path() {
            let sql = "INSERT INTO heads VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sequence = ?2";
            self.execute(sql, params![path.as_str(), record.id.sequence() as i64])?;
        }
        Ok(())
    }

    fn remove(&self, id: VersionId, content: bool, path: Option<&MemoryPath>) -> Result<()> {
        if content {
            let pieces = rows::pieces_of(id.sequence());
            self.execute("DELETE FROM contents WHERE piece BETWEEN ? AND ?", [pieces.start(), pieces.end()])?;
        }
        path.map_or(Ok(()), |path| {
            self.execute(
                "DELETE FROM past WHERE path = ? AND sequence = ?",
                params![path.as_str(), id.sequence() as i64],
            )
        })
    }

    fn prune(&self, memory: MemoryId, through: u64) -> Result<()> {
        let positions = 0..=VersionId::position_of(through);
        let old = self.versions(&Query { positions, limit: usize::MAX, ..Query::of(memory) })?;
        old.iter().filter(|record| record.id.sequence() <= through).try_for_each(|record| {
            self.remove(record.id, true, record.live_path())?;
            let sequence = record.id.sequence() as i64;
            self.execute(
                "DELETE FROM lineage WHERE memory = ? AND sequence = ?",
                params![memory.0.to_bytes(), sequence],
            )?;
            self.execute("DELETE FROM versions WHERE sequence = ?", [sequence])
        })
    }

    pub(super) fn unpurged(&self) -> Result<Unpurged> {
        Ok(match self.one("SELECT unpurged FROM store", [], |row| row.get::<_, u8>(0))? {
            None | Some(0) => Unpurged::Nothing,
            Some(1) => Unpurged::Redactions,
            Some(_) => Unpurged::Prunes,
        })
    }

    /// `secure_delete` has zeroed the newest copy of each page. Older copies, and whatever a failed
    /// commit wrote, last until the write-ahead log is folded in and emptied.
    pub(super) fn purge(&self) -> Result<()> {
        let unpurged = self.unpurged()?;
        if unpurged != Unpurged::Nothing && self.one("SELECT littered FROM store", [], |row| row.get(0))? != Some(false)
        {
            self.vacuum()?;
        } else if unpurged == Unpurged::Prunes
            && let Err(error) = self.vacuum()
        {
            // It needs room for a copy of the store, and without that the freed pages are still used again.
            tracing::warn!(%error, "could not shrink the database");
        }
        if self.one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? != Some(false) {
            return Err(Error::storage(self.name(), "a reader held on to removed bytes for a minute; purge again"));
        }
        // This also syncs the log, which makes its emptying durable.
        if unpurged != Unpurged::Nothing { self.execute("UPDATE store SET unpurged = 0", []) } else { self.touch() }
    }
}
