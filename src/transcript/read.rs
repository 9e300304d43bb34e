//! Listing transcripts and reading their events.

use std::ops::{Bound, Range, RangeBounds};

use futures_util::{
    StreamExt, TryStreamExt, future,
    stream::{self, BoxStream},
};
use jiff::{Timestamp, tz::Offset};
use serde::Serialize;

use super::{Details, Event, Role, Transcripts, chunk};
use crate::{
    Error, Listing, Memory, Record, Result, StoreExt,
    store::{PAGE, batches},
};

/// A transcript in brief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TranscriptInfo {
    /// The id of its session.
    pub id: String,
    /// How many events it holds, which is also the number of the next.
    pub events: u64,
    /// The earliest time of any event.
    pub first_time: Option<Timestamp>,
    /// The latest time of any event.
    pub last_time: Option<Timestamp>,
    /// The [offset](Event::offset) of the last event that has one.
    #[serde(rename = "utc_offset_seconds", with = "super::time", skip_serializing_if = "Option::is_none")]
    pub offset: Option<Offset>,
    /// Its directory, branch, agent, title and speaker.
    #[serde(flatten)]
    pub details: Details,
}

impl TranscriptInfo {
    fn of(newest: &Memory) -> Result<Self> {
        let chunk::Header { events, first_time, last_time, offset } = chunk::header(newest)?;
        let (id, _) = chunk::locate(&newest.path).unwrap_or_default();
        Ok(Self { id, events, first_time, last_time, offset, details: Details::default() })
    }
}

impl Transcripts {
    /// Every transcript, in order of id.
    pub async fn list(&self) -> Result<Vec<TranscriptInfo>> {
        let mut listing = Listing { limit: 64, ..Listing::of(chunk::root()) };
        let mut newest = Vec::<Record>::new();
        let folder = |record: &Record| record.path.as_ref().map(|path| path.parent());
        loop {
            let mut page = self.store.list(&listing).await?;
            let full = page.len() == listing.limit;
            page.dedup_by_key(|record| folder(record));
            // `~` sorts after every chunk's name, so the next page skips the rest of this transcript.
            listing.after = page.last().and_then(folder).map(|folder| format!("{folder}~"));
            newest.extend(page);
            if !full {
                break;
            }
        }
        let infos = self.load(newest).and_then(|chunk| future::ready(TranscriptInfo::of(&chunk)));
        let mut infos: Vec<_> = infos.try_collect().await?;
        let mut details = self.all_details().await?;
        for info in &mut infos {
            info.details = details.remove(&chunk::details_path(&info.id)?).unwrap_or_default();
        }
        infos.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(infos)
    }

    /// One transcript in brief, or [`Error::NotFound`].
    pub async fn info(&self, id: &str) -> Result<TranscriptInfo> {
        let newest = self.load(self.newest_chunk(id).await?.into_iter().collect()).try_next().await?;
        let info = TranscriptInfo::of(&newest.ok_or_else(|| missing(id))?)?;
        Ok(TranscriptInfo { details: self.details(id).await?, ..info })
    }

    /// The events whose [numbers](Event::number) are in `range`, which may reach past the end.
    pub async fn read(&self, id: &str, range: impl RangeBounds<u64>) -> Result<Vec<Event>> {
        self.events(id, range).try_collect().await
    }

    /// Like [`read`](Self::read), holding a few megabytes at a time.
    pub fn events<'t>(&'t self, id: &'t str, range: impl RangeBounds<u64>) -> BoxStream<'t, Result<Event>> {
        let start = match range.start_bound() {
            Bound::Included(&first) => first,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => u64::MAX,
        };
        let chunks = async move {
            let chunks = self.chunks(id, start..end.max(1)).await?;
            if chunks.is_empty() { Err(missing(id)) } else { Ok(self.load(chunks)) }
        };
        stream::once(chunks)
            .try_flatten()
            .and_then(|chunk| future::ready(chunk::events(&chunk).map(|events| stream::iter(events).map(Ok))))
            .try_flatten()
            .try_filter(move |event| future::ready((start..end).contains(&event.number)))
            .boxed()
    }

    /// The event with this id, if the transcript holds one.
    pub async fn event(&self, id: &str, event_id: &str) -> Result<Option<Event>> {
        self.last_before(id, u64::MAX, |event| event.id == event_id).await
    }

    /// The call that `result`, an event read from transcript `id`, [answers](Event::answers).
    pub async fn call_of(&self, id: &str, result: &Event) -> Result<Option<Event>> {
        if result.role != Role::ToolResult {
            return Ok(None);
        }
        self.last_before(id, result.number, |event| result.answers(event)).await
    }

    /// The last event before number `end` that is `wanted`.
    pub(super) async fn last_before(
        &self,
        id: &str,
        end: u64,
        wanted: impl Fn(&Event) -> bool,
    ) -> Result<Option<Event>> {
        let mut listing = before(id, end, 1)?;
        loop {
            let page = self.store.list(&listing).await?;
            if !turn_page(&mut listing, &page) {
                return Ok(None);
            }
            let mut chunks = self.load(page);
            while let Some(chunk) = chunks.try_next().await? {
                let found = chunk::events(&chunk)?.into_iter().rfind(|event| event.number < end && wanted(event));
                if found.is_some() {
                    return Ok(found);
                }
            }
        }
    }

    pub(super) async fn newest_chunk(&self, id: &str) -> Result<Option<Record>> {
        Ok(self.store.list(&before(id, u64::MAX, 1)?).await?.pop())
    }

    /// The chunks that may hold events in `range`, oldest first.
    pub(crate) async fn chunks(&self, id: &str, range: Range<u64>) -> Result<Vec<Record>> {
        let (mut listing, mut chunks) = (before(id, range.end, 4)?, Vec::new());
        'pages: loop {
            let page = self.store.list(&listing).await?;
            if !turn_page(&mut listing, &page) {
                break;
            }
            for record in page {
                let first = record.path.as_ref().and_then(chunk::locate).map_or(0, |(_, first)| first);
                chunks.push(record);
                if first <= range.start {
                    break 'pages;
                }
            }
        }
        chunks.reverse();
        Ok(chunks)
    }

    /// The text of `chunks`, in order. One that has been erased from since is read as it is now,
    /// and one that has been forgotten is left out.
    pub(super) fn load(&self, chunks: Vec<Record>) -> BoxStream<'_, Result<Memory>> {
        let load_batch = move |batch: Vec<Record>| async move {
            let mut loaded = self.store.load(batch.clone()).await?.into_iter().peekable();
            let mut chunks = Vec::with_capacity(batch.len());
            for record in batch {
                match (loaded.next_if(|chunk| chunk.record.id == record.id), record.path) {
                    (None, Some(path)) => chunks.extend(self.store.get(path).await?),
                    (chunk, _) => chunks.extend(chunk),
                }
            }
            Ok::<_, Error>(stream::iter(chunks).map(Ok))
        };
        stream::iter(batches(chunks)).then(load_batch).try_flatten().boxed()
    }
}

/// Lists the chunks that start before event `end`, newest first.
fn before(id: &str, end: u64, limit: usize) -> Result<Listing> {
    let folder = chunk::folder(id)?;
    Ok(Listing { after: Some(chunk::path(&folder, end)?.to_string()), limit, ..Listing::of(folder) })
}

/// Moves `listing` past `page`, with growing strides. False at the end.
fn turn_page(listing: &mut Listing, page: &[Record]) -> bool {
    listing.after = page.last().and_then(|last| last.path.as_ref()).map(ToString::to_string);
    listing.limit = (listing.limit * 4).min(PAGE);
    !page.is_empty()
}

pub(crate) fn missing(id: &str) -> Error {
    Error::NotFound(format!("transcript {id:?}"))
}
