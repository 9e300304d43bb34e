//! Where dreams keep text, which of their records stand or fall together, and what history they need.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;
use serde::Deserialize;

use super::{Job, JobStatus, Review, ledger};
use crate::{Actor, MemoryId, Position, Result, Store, StoreExt, records::RecordKind};

pub(crate) const RECORDS: RecordKind = RecordKind {
    folder: "system:/dreams/",
    word_fields: &["action", "check", "dream", "is", "kind", "operation", "review", "role", "status", "type"],
    host_fields: &["kept", "labels"],
    is_hosts: |path| matches!(locate(path), Some((_, Part::Step | Part::Kept))),
    splits_lines: true,
    ..RecordKind::PLAIN
};

/// What one of the records is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    /// A job, and other bookkeeping with no words from notes or transcripts.
    Bookkeeping,
    /// A finished step. After any removal the job starts again, so it is never read.
    Step,
    /// A model call, or anything else that a proposal can do without.
    Draft,
    /// A proposed change.
    Change,
    /// What a pass keeps between jobs.
    Kept,
    /// Any other record, which has to stay readable.
    Other,
}

/// The dream that the record at `path` belongs to, if just one, and what the record is for.
pub(crate) fn locate(path: &str) -> Option<(Option<&str>, Part)> {
    let mut names = path.strip_prefix(RECORDS.folder)?.trim_end_matches(".json").split('/');
    let (folder, inside) = (names.next()?, names.next().unwrap_or_default());
    let part = match (folder, inside) {
        ("jobs" | "leases" | "read" | "last", _) => Part::Bookkeeping,
        ("kept", _) => Part::Kept,
        (_, "work") => Part::Step,
        (_, "log" | "files" | "held") => Part::Draft,
        (_, "changes") => Part::Change,
        _ => Part::Other,
    };
    Some(([folder, inside].into_iter().find(|name| Actor::is_dream_id(name)), part))
}

/// The fields of a proposed change that tie it to the others.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Ties {
    number: usize,
    needs: Vec<usize>,
    follows: Vec<usize>,
    hold: Option<serde::de::IgnoredAny>,
}

impl Ties {
    /// A held change may not name its true source.
    pub(crate) fn is_held(&self) -> bool {
        self.hold.is_some()
    }
}

/// Of one proposal's changes, those that are `falling` and, in turn, those that rest on one that falls.
pub(crate) fn with_dependants(
    mut falling: Vec<(MemoryId, Ties)>,
    mut standing: Vec<(MemoryId, Ties)>,
) -> BTreeSet<MemoryId> {
    let mut fallen = BTreeSet::new();
    while let Some((record, Ties { number, .. })) = falling.pop() {
        falling.extend(
            standing.extract_if(.., |(_, ties)| ties.needs.contains(&number) || ties.follows.contains(&number)),
        );
        fallen.insert(record);
    }
    fallen
}

/// The oldest position that a running dream reads from, or that an open proposal of the first release was
/// made against. Later proposals hold their changed lines, and need no history.
pub(crate) async fn oldest_base(store: &dyn Store) -> Result<Option<Position>> {
    let (mut bases, mut batches) = (Vec::new(), store.sound_memories(ledger::jobs()?));
    while let Some(batch) = batches.try_next().await? {
        let jobs = batch.memories.into_iter().filter_map(|record| record.json::<Job>().ok());
        let in_hand =
            jobs.filter(|job| job.status == JobStatus::Running || job.review == Some(Review::Open) && job.changes == 0);
        bases.extend(in_hand.filter_map(|job| job.base).map(|base| base.position));
    }
    Ok(bases.into_iter().min())
}
