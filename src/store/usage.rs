//! How much a store holds, and how much it may hold.

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::{Error, Position, Prefix, Query, Record, Result, Space, Store, StoreExt};

/// How the paths of the records that hold transcripts' events start.
pub(crate) const TRANSCRIPTS: &str = "system:/transcripts/";

/// How much a store holds. Sizes are of the text itself, whatever room a backend takes to keep it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct StoreUsage {
    /// The number of current notes.
    pub notes: u64,
    /// The size of the current notes.
    pub note_bytes: u64,
    /// The size of all past versions of notes, deleted ones included.
    pub history_bytes: u64,
    /// The size of the transcripts.
    pub transcript_bytes: u64,
    /// The size of the library's own records, such as dreams and settings.
    pub record_bytes: u64,
}

impl StoreUsage {
    /// All four sizes together.
    pub fn total_bytes(&self) -> u64 {
        self.note_bytes + self.history_bytes + self.transcript_bytes + self.record_bytes
    }

    /// Counts a new version, which takes the place of `replaces`.
    pub(crate) fn append(&mut self, record: &Record, replaces: Option<&Record>) {
        if let Some(old) = replaces.filter(|old| is_note(old)) {
            self.notes = self.notes.saturating_sub(1);
            self.note_bytes = self.note_bytes.saturating_sub(size(old));
            self.history_bytes += size(old);
        }
        self.add_past(record);
        self.make_current(record);
    }

    /// Counts a version as a past one.
    pub(crate) fn add_past(&mut self, record: &Record) {
        *self.past_bytes(record) += size(record);
    }

    /// Takes out a past version that is redacted or pruned.
    pub(crate) fn remove_past(&mut self, record: &Record) {
        let bytes = self.past_bytes(record);
        *bytes = bytes.saturating_sub(size(record));
    }

    /// Moves a version that was counted as past to the current notes, if it is a note.
    pub(crate) fn make_current(&mut self, record: &Record) {
        if is_note(record) {
            self.remove_past(record);
            self.notes += 1;
            self.note_bytes += size(record);
        }
    }

    fn past_bytes(&mut self, record: &Record) -> &mut u64 {
        match (record.space, &record.path) {
            (Space::Notes, _) => &mut self.history_bytes,
            (Space::System, Some(path)) if path.as_str().starts_with(TRANSCRIPTS) => &mut self.transcript_bytes,
            (Space::System, _) => &mut self.record_bytes,
        }
    }

    /// Counts by reading every record, for a store that has no [`Tally`] yet.
    pub(crate) async fn count<S: Store + ?Sized>(store: &S) -> Result<Self> {
        let mut usage = Self::default();
        let mut versions = store.pages(Query::since(0));
        while let Some(page) = versions.try_next().await? {
            page.iter().for_each(|record| usage.add_past(record));
        }
        let mut notes = store.walk(Prefix::root());
        while let Some(note) = notes.try_next().await? {
            usage.make_current(&note);
        }
        Ok(usage)
    }
}

fn is_note(record: &Record) -> bool {
    record.space == Space::Notes && record.live_path().is_some()
}

fn size(record: &Record) -> u64 {
    record.content_size_bytes.map_or(0, u64::from)
}

/// A store's usage as of one position. Each commit brings it up to date, and a backend only has to
/// store it with the rest of the [`Status`](crate::Status).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// The position. It is behind the store's if an earlier release made the last commit.
    pub position: Position,
    /// What the store held there.
    pub usage: StoreUsage,
}

/// Limits on [what a store holds](StoreUsage), one of its [`Settings`](crate::Settings). `None` is no limit.
///
/// A commit that would take the store past a limit fails with [`Error::QuotaExceeded`]. Deleting,
/// erasing and pruning always work, and the library's own records never count.
///
/// ```
/// # use dreamstore::{Error, StoreExt, backend::MemoryStore};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// # let store = MemoryStore::default();
/// store.configure(|settings| settings.quota.note_bytes = Some(10)).await?;
/// store.write("a.md", "Likes tea.").await?;
/// assert!(matches!(store.write("b.md", "And gin.").await, Err(Error::QuotaExceeded { .. })));
/// assert_eq!(store.usage().await?.note_bytes, 10);
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Quota {
    /// The number of current notes.
    pub notes: Option<u64>,
    /// The size of the current notes. An agent can make room by deleting or shortening some.
    pub note_bytes: Option<u64>,
    /// The size of all versions of notes, current and past. Only pruning and erasing make room.
    pub note_and_history_bytes: Option<u64>,
    /// The size of the transcripts.
    pub transcript_bytes: Option<u64>,
}

impl Quota {
    /// Whether it sets no limit.
    pub fn is_unlimited(&self) -> bool {
        *self == Self::default()
    }

    /// Refuses growth past a limit. A store that is already past one may shrink or stay as it is.
    pub(crate) fn check(&self, before: &StoreUsage, after: &StoreUsage) -> Result<()> {
        let limits = [
            (Measure::Notes, self.notes),
            (Measure::NoteBytes, self.note_bytes),
            (Measure::NoteAndHistoryBytes, self.note_and_history_bytes),
            (Measure::TranscriptBytes, self.transcript_bytes),
        ];
        for (measure, limit) in limits {
            let needed = measure.of(after);
            if let Some(limit) = limit.filter(|&limit| needed > limit.max(measure.of(before))) {
                return Err(Error::QuotaExceeded { measure, needed, limit });
            }
        }
        Ok(())
    }
}

/// Which limit of a [`Quota`] was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// [`Quota::notes`].
    Notes,
    /// [`Quota::note_bytes`].
    NoteBytes,
    /// [`Quota::note_and_history_bytes`].
    NoteAndHistoryBytes,
    /// [`Quota::transcript_bytes`].
    TranscriptBytes,
}

impl Measure {
    fn of(self, usage: &StoreUsage) -> u64 {
        match self {
            Self::Notes => usage.notes,
            Self::NoteBytes => usage.note_bytes,
            Self::NoteAndHistoryBytes => usage.note_bytes + usage.history_bytes,
            Self::TranscriptBytes => usage.transcript_bytes,
        }
    }

    pub(crate) fn unit(self) -> &'static str {
        match self {
            Self::Notes => "notes",
            Self::NoteBytes => "bytes of notes",
            Self::NoteAndHistoryBytes => "bytes of notes and their history",
            Self::TranscriptBytes => "bytes of transcripts",
        }
    }

    pub(crate) fn remedy(self) -> &'static str {
        match self {
            Self::Notes => "add to an existing note, or delete one first",
            Self::NoteBytes => "shorten or delete some notes first",
            Self::NoteAndHistoryBytes => "the store's owner has to prune its history or raise the quota",
            Self::TranscriptBytes => "the store's owner has to prune its transcripts or raise the quota",
        }
    }
}
