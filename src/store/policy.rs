//! What a host sees of a commit before it is stored, so that it can refuse it.

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use bytes::Bytes;

use super::TRANSCRIPTS;
use crate::{Actor, CommitId, Error, MemoryPath, Operation, Record, Result, Space, StoreUsage, rules::Body};

/// A commit that has passed the store's own rules and is about to be stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedCommit {
    /// Its id.
    pub id: CommitId,
    /// Who is making it.
    pub actor: Actor,
    /// What it does to notes and transcripts, in order. This is never empty.
    pub changes: Vec<PlannedChange>,
    /// What the store would hold afterwards, unless its backend keeps no [`Tally`](crate::Tally). A workspace keeps
    /// notes and transcripts apart, so there this counts only the kind that the commit changes.
    pub usage: Option<StoreUsage>,
}

/// One new version of a note, or one new piece of a transcript.
#[derive(Clone)]
#[non_exhaustive]
pub struct PlannedChange {
    /// [`Created`](Operation::Created), [`Modified`](Operation::Modified) or [`Deleted`](Operation::Deleted).
    pub operation: Operation,
    /// The path that is written or deleted. That of a transcript's piece starts with `system:/transcripts/`.
    pub path: MemoryPath,
    /// Where the note was, if this moves it.
    pub moved_from: Option<MemoryPath>,
    /// Its size afterwards, which is 0 for a deletion.
    pub bytes: u64,
    /// Its size before, which is 0 for a new one.
    pub bytes_before: u64,
    content: Option<Bytes>,
}

impl PlannedChange {
    /// The new text, unless this only moves or deletes.
    pub fn text(&self) -> Option<&str> {
        str::from_utf8(self.content.as_ref()?).ok()
    }

    /// Whether this adds to a transcript, and not to the notes.
    pub fn is_transcript(&self) -> bool {
        self.path.space() == Space::System
    }

    /// The paths that this writes or vacates: two for a move, and otherwise one.
    pub fn paths(&self) -> impl Iterator<Item = &MemoryPath> {
        std::iter::once(&self.path).chain(&self.moved_from)
    }

    /// `None` for the library's own records.
    pub(crate) fn of(record: &Record, body: &Body, replaces: Option<&Record>) -> Option<Self> {
        let is_shown = |path: &MemoryPath| path.space() == Space::Notes || path.as_str().starts_with(TRANSCRIPTS);
        let path = record.path.clone().filter(is_shown)?;
        Some(Self {
            operation: record.operation,
            moved_from: replaces.and_then(|old| old.path.clone()).filter(|from| *from != path),
            path,
            bytes: record.content_size_bytes.map_or(0, u64::from),
            bytes_before: replaces.and_then(|old| old.content_size_bytes).map_or(0, u64::from),
            content: match body {
                Body::Bytes(bytes) => Some(bytes.clone()),
                Body::None | Body::SameAs(_) => None,
            },
        })
    }
}

impl fmt::Debug for PlannedChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({} bytes)", self.operation, self.path, self.bytes)
    }
}

type Check = dyn Fn(&PlannedCommit) -> Result<(), String> + Send + Sync;

/// The policies that a commit has to pass.
#[derive(Clone, Default)]
pub(crate) struct Policies(pub Vec<Arc<Check>>);

impl Policies {
    pub fn check(&self, planned: &PlannedCommit) -> Result<()> {
        // A host's code runs in the task that all writers share, which has to survive it.
        catch_unwind(AssertUnwindSafe(|| self.0.iter().try_for_each(|check| check(planned))))
            .unwrap_or_else(|_| Err("the policy panicked".into()))
            .map_err(|reason| Error::Refused { reason })
    }
}

impl fmt::Debug for Policies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.len().fmt(f)
    }
}
