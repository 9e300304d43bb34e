//! The newest commits, with their diffs.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::keep_whole_lines;
use crate::{
    Actor, Evidence, Operation, Position, Query, Record, Result, Store,
    history::{self, FileDiff},
};

const MOST_COMMITS: usize = 300;
const MOST_FILES: usize = 25;
const MOST_DIFF_BYTES: usize = 20_000;
const MOST_BYTES: usize = 3_000_000;

#[derive(Serialize)]
pub(super) struct Log {
    /// Newest first.
    commits: Vec<Commit>,
    /// Whether there are older ones.
    more: bool,
}

#[derive(Serialize)]
struct Commit {
    position: Position,
    actor: Actor,
    time: Timestamp,
    files: Vec<File>,
    /// Whether it changed other notes too.
    more: bool,
}

/// One note's change, in a commit or a proposal.
#[derive(Serialize)]
pub(super) struct File {
    operation: Operation,
    #[serde(flatten)]
    diff: FileDiff,
    added: usize,
    removed: usize,
    /// Whether the diff is cut short.
    cut: bool,
    reason: Option<Arc<str>>,
    evidence: Arc<[Evidence]>,
}

impl File {
    /// Takes the size of its diff out of `allowance`.
    pub fn new(
        operation: Operation,
        mut diff: FileDiff,
        reason: Option<Arc<str>>,
        evidence: Arc<[Evidence]>,
        allowance: &mut usize,
    ) -> Self {
        let (added, removed) = (diff.added(), diff.removed());
        let cut = diff.hunks.as_mut().is_some_and(|hunks| keep_whole_lines(hunks, MOST_DIFF_BYTES.min(*allowance)));
        *allowance -= diff.hunks.as_ref().map_or(0, String::len);
        Self { operation, diff, added, removed, cut, reason, evidence }
    }
}

pub(super) async fn gather(store: &dyn Store) -> Result<Log> {
    let (mut commits, mut allowance, mut until) = (Vec::new(), MOST_BYTES, Position::MAX);
    while let Some(last) = store.versions(&Query { positions: 0..=until, limit: 1, ..Query::default() }).await?.pop() {
        if commits.len() == MOST_COMMITS || allowance < MOST_DIFF_BYTES {
            return Ok(Log { commits, more: true });
        }
        let position = last.position();
        let own = Query { positions: position..=position, oldest_first: true, limit: MOST_FILES, ..Query::default() };
        let records = store.versions(&own).await?;
        let (more, mut files) = (records.last().is_some_and(|shown| shown.id != last.id), Vec::new());
        for record in records {
            let diff = history::diff_change(store, &record).await?;
            let Record { operation, message, evidence, .. } = record;
            files.push(File::new(operation, diff, message, evidence, &mut allowance));
        }
        commits.push(Commit { position, actor: last.created_by, time: last.created_at, files, more });
        until = position - 1;
    }
    Ok(Log { commits, more: false })
}
