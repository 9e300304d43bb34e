//! What to ask a store for: memories by path, and versions by anything else.

use std::ops::RangeInclusive;

use jiff::Timestamp;

use crate::{Actor, CommitId, Cursor, MemoryId, MemoryPath, Operation, Position, Prefix, Record, Space, VersionId};

/// How many records the library asks a backend for at a time.
pub(crate) const PAGE: usize = 1000;

/// Selects memories, in path order.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The folder to list.
    pub prefix: Prefix,
    /// Only paths that sort after this text, such as the last path of the page before.
    pub after: Option<String>,
    /// The store as it was at this position, in place of now.
    pub at: Option<Position>,
    /// The most to return.
    pub limit: usize,
}

impl Listing {
    /// The first 1,000 memories in `prefix`.
    pub fn of(prefix: Prefix) -> Self {
        Self { prefix, after: None, at: None, limit: PAGE }
    }

    /// The text that every selected path sorts after. They all sort before [`Prefix::end`].
    pub fn start(&self) -> &str {
        self.after.as_deref().unwrap_or_default().max(self.prefix.as_str())
    }
}

impl Default for Listing {
    fn default() -> Self {
        Self::of(Prefix::root())
    }
}

/// An item of a listing by depth.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "most items are memories")]
pub enum Item {
    /// A memory's version.
    Memory(Record),
    /// A folder at the depth limit, with at least one memory inside.
    Folder(Prefix),
}

impl Item {
    /// The memory's path, or the folder's with its closing slash.
    pub fn path(&self) -> &str {
        match self {
            Self::Memory(record) => record.path.as_ref().map_or("", MemoryPath::as_str),
            Self::Folder(folder) => folder.as_str(),
        }
    }
}

/// One page of a listing by depth.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    /// Memories and folders, in path order.
    pub items: Vec<Item>,
    /// The [`Listing::after`] of the next page, if there is one.
    pub next: Option<String>,
}

/// Selects versions. The default is the newest 1,000 in the notes; every field that is set narrows it.
#[derive(Clone, Debug)]
pub struct Query {
    /// This version only.
    pub id: Option<VersionId>,
    /// Versions of this memory.
    pub memory: Option<MemoryId>,
    /// Versions that this commit made.
    pub commit: Option<CommitId>,
    /// Versions that occupied this path, which leaves out deletions.
    pub path: Option<MemoryPath>,
    /// Versions by this actor.
    pub actor: Option<Actor>,
    /// Versions of this kind.
    pub operation: Option<Operation>,
    /// Versions in this tree; `None` for both.
    pub space: Option<Space>,
    /// Versions made at or after this time.
    pub not_before: Option<Timestamp>,
    /// Versions made at or before this time.
    pub not_after: Option<Timestamp>,
    /// Versions committed at these positions.
    pub positions: RangeInclusive<Position>,
    /// Versions that follow this one in the query's order, such as the last of the page before.
    pub after: Option<VersionId>,
    /// Commit order, in place of newest first.
    pub oldest_first: bool,
    /// The most to return.
    pub limit: usize,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            id: None,
            memory: None,
            commit: None,
            path: None,
            actor: None,
            operation: None,
            space: Some(Space::Notes),
            not_before: None,
            not_after: None,
            positions: 0..=Position::MAX,
            after: None,
            oldest_first: false,
            limit: PAGE,
        }
    }
}

impl Query {
    /// The versions of one memory, newest first.
    pub fn of(memory: MemoryId) -> Self {
        Self { memory: Some(memory), space: None, ..Self::default() }
    }

    /// Every record of both trees after `position`, in commit order.
    pub fn since(position: Position) -> Self {
        let positions = position.saturating_add(1)..=Position::MAX;
        Self { positions, space: None, oldest_first: true, ..Self::default() }
    }

    /// The markers of redactions, or of prunes, after `position`.
    pub(crate) fn markers(operation: Operation, position: Position) -> Self {
        Self { operation: Some(operation), ..Self::since(position) }
    }

    /// Every record that follows `record` in its commit.
    pub(crate) fn rest_of_commit(record: &Record) -> Self {
        let positions = record.position()..=record.position();
        Self { positions, after: Some(record.id), limit: usize::MAX, ..Self::since(0) }
    }

    /// The [sequence numbers](VersionId::sequence) that a backend has to look at, or `None` if
    /// nothing can match.
    pub fn sequences(&self) -> Option<RangeInclusive<u64>> {
        let mut first = *VersionId::sequences_at(*self.positions.start()).start();
        let mut last = *VersionId::sequences_at(*self.positions.end()).end();
        match self.after.map(VersionId::sequence) {
            Some(after) if self.oldest_first => first = first.max(after + 1),
            Some(after) => last = last.min(after.checked_sub(1)?),
            None => {}
        }
        if let Some(id) = self.id {
            (first, last) = (first.max(id.sequence()), last.min(id.sequence()));
        }
        (first <= last && self.limit > 0).then_some(first..=last)
    }

    /// Whether `record` passes every filter. A backend may use any index to find candidates, and
    /// this to decide.
    pub fn matches(&self, record: &Record) -> bool {
        self.sequences().is_some_and(|range| range.contains(&record.id.sequence()))
            && self.id.is_none_or(|id| id == record.id)
            && self.memory.is_none_or(|memory| memory == record.memory_id)
            && self.commit.is_none_or(|commit| commit == record.commit_id)
            && self.path.as_ref().is_none_or(|path| Some(path) == record.live_path())
            && self.actor.as_ref().is_none_or(|actor| *actor == record.created_by)
            && self.operation.is_none_or(|operation| operation == record.operation)
            && self.space.is_none_or(|space| space == record.space)
            && self.not_before.is_none_or(|time| record.created_at >= time)
            && self.not_after.is_none_or(|time| record.created_at <= time)
    }
}

/// A stretch of the change feed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Changes {
    /// Whole commits, oldest first, from both [spaces](Space). Empty when the follower is up to date.
    pub records: Vec<Record>,
    /// Where to continue.
    pub cursor: Cursor,
}
