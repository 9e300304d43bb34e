//! What happened to transcripts since a cursor.

use futures_util::TryStreamExt;

use super::{Event, Transcripts, chunk};
use crate::{Cursor, Operation, Record, Result, StoreExt};

/// A stretch of the feed ends at the first commit past this much text.
const STRETCH_BYTES: u64 = 8 << 20;

/// A stretch of the feed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Updates {
    /// What happened, oldest first.
    pub updates: Vec<Update>,
    /// Where to continue. The follower is up to date once this is the cursor that it gave.
    pub cursor: Cursor,
}

/// One change to one transcript.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`transcript` is an id, and `events` are consecutive and never empty")]
pub enum Update {
    /// Events were recorded.
    Added { transcript: String, events: Vec<Event> },
    /// Text was erased from some of these events. They replace those with the same numbers.
    Rewritten { transcript: String, events: Vec<Event> },
    /// The whole transcript was forgotten.
    Removed { transcript: String },
}

impl Transcripts {
    /// The end of the feed as it is now.
    pub async fn cursor(&self) -> Result<Cursor> {
        Ok(self.store.status().await?.cursor)
    }

    /// The next few megabytes of changes after `since`; the default cursor is the start. Text that
    /// has been erased is never given.
    ///
    /// After [`Error::PositionLost`](crate::Error::PositionLost), take the [`cursor`](Self::cursor),
    /// read what [`list`](Self::list) gives, and follow from there.
    pub async fn changes(&self, since: Cursor) -> Result<Updates> {
        let changes = self.store.changes(since).await?;
        let (mut updates, mut cursor, mut bytes) = (Vec::new(), since, 0);
        let mut written = Vec::new();
        for record in changes.records {
            if bytes > STRETCH_BYTES && record.position() > cursor.position {
                break;
            }
            cursor = Cursor::from(&record);
            let Some((transcript, first)) = record.path.as_ref().and_then(chunk::locate) else { continue };
            if !self.shows(&transcript).await? {
                continue;
            } else if record.is_live() {
                bytes += record.content_size_bytes.map_or(STRETCH_BYTES / 64, u64::from);
                written.push(record);
            } else if first == 0 {
                // A forgotten transcript is never written again, so this can go before the rest.
                updates.push(Update::Removed { transcript });
            }
        }
        let created = |record: &Record| record.operation == Operation::Created;
        let runs: Vec<_> = written.chunk_by(|a, b| created(a) == created(b)).map(<[_]>::to_vec).collect();
        for run in runs {
            let added = run.first().is_some_and(created);
            let mut chunks = self.load(run);
            while let Some(chunk) = chunks.try_next().await? {
                let Some((transcript, _)) = chunk::locate(&chunk.path) else { continue };
                let events = chunk::events(&chunk)?;
                updates.push(if added {
                    Update::Added { transcript, events }
                } else {
                    Update::Rewritten { transcript, events }
                });
            }
        }
        Ok(Updates { updates, cursor })
    }
}
