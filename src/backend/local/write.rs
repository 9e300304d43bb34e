//! Storing commits, and purging what they removed.

use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::params;

use super::{database::Database, rows};
use crate::{
    Commit, Error, MemoryId, MemoryPath, Query, Receipt, Record, Result, VersionId,
    rules::{self, Body, Plan, Step},
};

const REDACTED: u8 = 1;
const PRUNED: u8 = 2;
/// A span ends after this many commits, or with a commit of this many steps.
const SPAN: u64 = 256;

impl Database {
    /// Applies `commits` in one transaction, so that they share one sync.
    pub(super) fn commit_all(&self, commits: &[Commit]) -> Vec<Result<Receipt>> {
        let outcomes = match self.stage(commits) {
            Err(error) => vec![Err(error); commits.len()],
            Ok(staged) => match self.execute("COMMIT", []) {
                Ok(()) => staged,
                // The commit record is written last, so a failed write leaves no trace.
                Err(error @ Error::StorageFull { .. }) => vec![Err(error); commits.len()],
                Err(error) => {
                    let source = Arc::new(error);
                    let unknown = |commit: &Commit| Error::OutcomeUnknown { commit: commit.id, source: source.clone() };
                    commits.iter().map(|commit| Err(unknown(commit))).collect()
                }
            },
        };
        self.roll_back();
        outcomes
    }

    fn stage(&self, commits: &[Commit]) -> Result<Vec<Result<Receipt>>> {
        self.execute("BEGIN IMMEDIATE", [])?;
        let stage_one = |commit| match rules::plan(self, commit, Timestamp::now()) {
            Ok(plan) => self.store(&plan).map(|()| Ok(plan.receipt)),
            // SQLite may have ended the transaction, and the commits before this one with it.
            Err(error @ (Error::Storage { .. } | Error::StorageFull { .. })) => Err(error),
            Err(refusal) => Ok(Err(refusal)),
        };
        commits.iter().map(stage_one).collect()
    }

    fn store(&self, plan: &Plan) -> Result<()> {
        let (mut unpurged, mut system, mut commit) = (0, false, None);
        for step in &plan.steps {
            match step {
                Step::Append { record, body, vacates } => {
                    if commit.replace(record.commit_id) != Some(record.commit_id) {
                        let sql = "INSERT OR REPLACE INTO commits VALUES (?, ?)";
                        self.execute(sql, params![record.commit_id.0, record.position() as i64])?;
                    }
                    system |= record.space == crate::Space::System;
                    self.append(record, body, vacates.as_ref())?;
                }
                Step::Redact { record, forgets } => {
                    self.put_record(record)?;
                    self.remove(record.id, record.content_sha256.is_none(), forgets.as_ref())?;
                    unpurged = unpurged.max(REDACTED);
                }
                Step::Prune { memory, through } => {
                    self.prune(*memory, *through)?;
                    unpurged = PRUNED;
                }
            }
        }
        if commit.is_some() && (plan.status.position().is_multiple_of(SPAN) || plan.steps.len() as u64 >= SPAN) {
            self.close_span()?;
        }
        // Only system records move the horizon or the settings. SQLite skips an unchanged row.
        if system {
            let settings = serde_json::to_string(&plan.status.settings).map_err(|e| Error::storage(self.name(), e))?;
            let sql = "UPDATE store SET horizon = ?, settings = ?, unpurged = max(unpurged, ?)";
            self.execute(sql, params![plan.status.horizon as i64, settings, unpurged])?;
        }
        Ok(())
    }

    fn close_span(&self) -> Result<()> {
        self.execute(
            "INSERT INTO spans
             SELECT max(sequence), min(sequence), min(time), max(time), max(system), max(operation),
                    group_concat(DISTINCT actor)
             FROM versions WHERE sequence > (SELECT coalesce(max(last), 0) FROM spans)",
            [],
        )
    }

    fn append(&self, record: &Record, body: &Body, vacates: Option<&(VersionId, MemoryPath)>) -> Result<()> {
        self.put_record(record)?;
        let content = match body {
            Body::None => None,
            Body::Bytes(bytes) => Some(bytes.clone()),
            Body::SameAs(earlier) => self.content(*earlier)?,
        };
        for (key, piece) in rows::pieces_of(record.id.sequence()).zip(content.iter().flat_map(|bytes| rows::cut(bytes)))
        {
            self.execute("INSERT INTO contents VALUES (?, ?)", params![key, piece])?;
        }
        if let Some((version, path)) = vacates {
            let tenancy = params![path.as_str(), version.sequence() as i64, record.position() as i64];
            self.execute("INSERT INTO past VALUES (?, ?, ?)", tenancy)?;
            if record.live_path() != Some(path) {
                self.execute("DELETE FROM heads WHERE path = ?", [path.as_str()])?;
            }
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
            self.execute("DELETE FROM versions WHERE sequence = ?", [record.id.sequence() as i64])
        })
    }

    /// `secure_delete` has zeroed the newest copy of each page; older copies last until the
    /// write-ahead log is folded in and emptied.
    pub(super) fn purge(&self) -> Result<()> {
        let unpurged = self.unpurged()?;
        if unpurged == 0 {
            return Ok(());
        }
        if unpurged == PRUNED {
            self.run("VACUUM")?;
        }
        if self.one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? != Some(false) {
            return Err(Error::storage(self.name(), "a reader held on to removed bytes for a minute; purge again"));
        }
        self.execute("UPDATE store SET unpurged = 0", [])
    }
}
