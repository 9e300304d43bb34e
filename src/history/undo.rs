//! Turns the states that notes should return to into one commit.

use std::{collections::BTreeSet, ops::Bound};

use serde::Serialize;

use crate::{Change, Commit, Content, Error, MemoryId, MemoryPath, Position, Record, Result, Store, VersionId};

/// What a restore or a revert did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// The store's position afterwards.
    pub position: Position,
    /// The versions that it added, all in one commit. Empty if there was nothing to undo.
    pub versions: Vec<Record>,
    /// The notes that it could not put back, or not wholly.
    pub left: Vec<Left>,
}

/// A note that still holds some of what was to be undone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Left {
    /// The note.
    pub memory_id: MemoryId,
    /// Its last path, unless redacted.
    pub path: Option<MemoryPath>,
    /// Why, and what to do about it.
    pub reason: &'static str,
}

const GONE: &str = "a version that is needed was redacted or pruned; edit the note by hand";
const TAKEN: &str = "another note has its old path; move that one and try again";

/// What is to become of one note.
struct NoteTarget {
    /// Its newest version, which may be a deletion.
    latest: Record,
    /// Its path and text afterwards; `None` to delete it.
    wanted: Option<(MemoryPath, Content)>,
}

impl NoteTarget {
    fn destination(&self) -> Option<&MemoryPath> {
        self.wanted.as_ref().map(|(path, _)| path).filter(|path| Some(*path) != self.latest.live_path())
    }
}

#[derive(Default)]
pub(super) struct Undo {
    steps: Vec<NoteTarget>,
    sources: Vec<VersionId>,
    left: Vec<Left>,
}

impl Undo {
    /// Plans to take the note whose newest version is `latest` to `wanted`.
    pub fn set(&mut self, latest: Record, wanted: Option<(MemoryPath, String)>) {
        self.steps.push(NoteTarget { latest, wanted: wanted.map(|(path, text)| (path, text.into())) });
    }

    /// Notes that old text comes from `version`, which must not be redacted before the commit.
    pub fn copies(&mut self, version: VersionId) {
        self.sources.push(version);
    }

    pub fn leave(&mut self, latest: &Record, reason: &'static str) {
        self.left.push(Left { memory_id: latest.memory_id, path: latest.path.clone(), reason });
    }

    pub fn leave_gone(&mut self, latest: &Record) {
        self.leave(latest, GONE);
    }

    /// Commits the plan. A note whose old path is taken gets its old text where it is now.
    pub async fn commit(mut self, store: &dyn Store, commit: &Commit) -> Result<Undone> {
        loop {
            let error = match store.commit(commit.clone().with_all(self.changes())).await {
                Ok(done) => return Ok(Undone { position: done.position, versions: done.versions, left: self.left }),
                Err(error) => error,
            };
            match &error {
                Error::PathTaken { path, .. } if self.stay_out_of(path) => {}
                // Planning again will find that the version is gone.
                Error::Redacted(id) => {
                    return Err(Error::PreconditionFailed { path: id.to_string(), current: None });
                }
                _ => return Err(error),
            }
        }
    }

    fn stay_out_of(&mut self, path: &MemoryPath) -> bool {
        let Some(step) = self.steps.iter_mut().rfind(|step| step.destination() == Some(path)) else { return false };
        let latest = step.latest.clone();
        step.wanted = latest.live_path().cloned().zip(step.wanted.take().map(|(_, content)| content));
        self.leave(&latest, TAKEN);
        true
    }

    /// Deletions come first. A note that moves out of another's way is deleted and revived, so
    /// that even two notes that swapped places can go back.
    fn changes(&self) -> Vec<Change> {
        let destinations: BTreeSet<_> = self.steps.iter().filter_map(NoteTarget::destination).cloned().collect();
        let in_the_way = |path: &MemoryPath| {
            let folder = path.as_folder();
            let mut after = destinations.range::<str, _>((Bound::Included(folder.as_str()), Bound::Unbounded));
            after.next().is_some_and(|next| folder.contains(next))
                || path.ancestors().chain([path.clone()]).any(|above| destinations.contains(&above))
        };
        let mut changes: Vec<_> = self.sources.iter().map(|&version| Change::require_text(version)).collect();
        let mut arrivals = Vec::new();
        for step in &self.steps {
            let (memory, seen) = (step.latest.memory_id, step.latest.id);
            let stays = step.wanted.is_some()
                && !(step.destination().is_some() && step.latest.live_path().is_some_and(in_the_way));
            if step.latest.is_live() {
                // Unlike an update or a deletion, this fails as stale if the note is gone.
                changes.push(Change::require(memory, seen));
                changes.extend((!stays).then(|| Change::delete(memory)));
            }
            arrivals.extend(step.wanted.clone().map(|(path, content)| match step.latest.is_live() && stays {
                true => Change::update(memory, Some(path), Some(content)),
                false => Change::revive(memory, path, content),
            }));
        }
        changes.extend(arrivals);
        changes
    }
}

/// `commit`, with `message` unless its maker gave one.
pub(super) fn explained(commit: Commit, message: String) -> Commit {
    if commit.message.is_some() { commit } else { commit.message(message) }
}
