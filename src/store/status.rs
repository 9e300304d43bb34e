//! Where a store stands, and the settings that its commits obey.

use serde::{Deserialize, Serialize};

use crate::{CommitId, Error, MemoryPath, Position, Quota, Record, Result, StoreUsage, Tally};

/// The largest size limit that a store can set, and the limit of the library's own records.
pub(crate) const MOST_CONTENT_BYTES: u32 = 16 << 20;

/// A store's present state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// Its newest commit.
    pub cursor: Cursor,
    /// The oldest position that can still be read whole; 0 until history is pruned.
    pub horizon: Position,
    /// Its settings.
    pub settings: Settings,
    /// The running count behind [`usage`](Self::usage).
    #[serde(default)]
    pub tally: Tally,
}

impl Status {
    /// How many commits the store has taken.
    pub fn position(&self) -> Position {
        self.cursor.position
    }

    /// How much the store holds, unless its [`Tally`] is behind. [`StoreExt::usage`](crate::StoreExt::usage)
    /// always answers.
    pub fn usage(&self) -> Option<StoreUsage> {
        (self.tally.position == self.position()).then_some(self.tally.usage)
    }

    /// This status, with `usage` as what the store holds now.
    pub(crate) fn with_usage(self, usage: StoreUsage) -> Self {
        Self { tally: Tally { position: self.position(), usage }, ..self }
    }

    /// This status with no quota, for a draft. The quota is checked when the draft's changes are applied.
    pub(crate) fn without_quota(self) -> Self {
        Self { settings: Settings { quota: Quota::default(), ..self.settings }, ..self }
    }

    /// Refuses a store that was deleted while this handle was open.
    pub fn check_exists(&self) -> Result<()> {
        if self.settings.deleted { Err(Error::StoreDeleted) } else { Ok(()) }
    }

    /// Refuses a position that the store has pruned or has not reached.
    pub fn check_readable(&self, position: Position) -> Result<()> {
        if position < self.horizon {
            Err(Error::PositionLost { position, reason: "it was pruned" })
        } else if position > self.position() {
            Err(Error::PositionLost { position, reason: "the store has not reached it" })
        } else {
            Ok(())
        }
    }
}

/// A position with the commit that reached it, so that a follower notices a restored backup.
/// The default is the start of every store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    /// The position.
    pub position: Position,
    /// The commit at that position; `None` at 0.
    pub commit_id: Option<CommitId>,
}

impl From<&Record> for Cursor {
    fn from(record: &Record) -> Self {
        Self { position: record.position(), commit_id: Some(record.commit_id) }
    }
}

/// What a store allows. Change it with [`configure`](crate::StoreExt::configure).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The size limit of a memory: 102,400 bytes by default, and at most 16 MiB.
    pub max_memory_bytes: u32,
    /// Limits on all that the store holds. There are none by default.
    #[serde(skip_serializing_if = "Quota::is_unlimited")]
    pub quota: Quota,
    pub(crate) archived: bool,
    /// Set before a store's files are removed, so that handles still open stop working.
    pub(crate) deleted: bool,
}

impl Settings {
    /// Whether memories can no longer be created or updated.
    pub fn is_archived(&self) -> bool {
        self.archived
    }

    pub(crate) fn path() -> MemoryPath {
        MemoryPath::system("settings.json").expect("a valid path")
    }

    pub(crate) fn parse(json: &[u8]) -> Result<Self> {
        let settings: Self = serde_json::from_slice(json).map_err(|e| Error::damaged("the settings", e))?;
        let size = settings.max_memory_bytes as usize;
        Error::check_size("the size limit of a memory, in bytes,", size, MOST_CONTENT_BYTES as usize)?;
        Ok(settings)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_memory_bytes: 102_400, quota: Quota::default(), archived: false, deleted: false }
    }
}
