//! Listing transcripts and reading their events.

use std::ops::{Bound, Range, RangeBounds};

use futures_util::{
    StreamExt, TryStreamExt, future,
    stream::{self, BoxStream},
};
use jiff::{Timestamp, tz::Offset};
use serde::Serialize;

use super::{Details, Event, Role, Transcripts, chunk};
use crate::{Error, Listing, Memory, Record, Result, error::if_found, store::PAGE};

/// How far back a repeat is looked for among events that all have its time.
const MOST_OF_ONE_TIME: u64 = 100;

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
    /// Whether its end is [damaged](Event::is_damaged), so that its times are lost and its count is a guess.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_damaged: bool,
    /// Its directory, branch, agent, title, speaker and folder.
    #[serde(flatten)]
    pub details: Details,
}

impl TranscriptInfo {
    fn of(newest: &Memory) -> Self {
        let chunk::Header { events, first_time, last_time, offset, is_damaged } = chunk::header(newest);
        let (id, _) = chunk::locate(&newest.path).unwrap_or_default();
        Self { id, events, first_time, last_time, offset, is_damaged, details: Details::default() }
    }
}

impl Transcripts {
    /// Every transcript, in order of id.
    pub async fn list(&self) -> Result<Vec<TranscriptInfo>> {
        let Some(folder) = &self.folder else { return self.list_all().await };
        let listed = self.listed_in(folder).await?;
        if folder.is_root() {
            let all = self.list_all().await?.into_iter();
            return Ok(all.filter(|info| info.details.belongs_to(folder) && !listed.contains(&info.id)).collect());
        }
        let mut infos = Vec::new();
        for id in listed {
            infos.extend(if_found(self.info(&id).await)?);
        }
        Ok(infos)
    }

    async fn list_all(&self) -> Result<Vec<TranscriptInfo>> {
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
        let infos = self.load(newest).map_ok(|chunk| TranscriptInfo::of(&chunk));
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
        let (info, details) = (TranscriptInfo::of(&newest.ok_or_else(|| missing(id))?), self.stored_details(id).await?);
        if self.folder.as_ref().is_some_and(|folder| !details.belongs_to(folder)) {
            return Err(missing(id));
        }
        Ok(TranscriptInfo { details, ..info })
    }

    /// The events whose [numbers](Event::number) are in `range`, which may reach past the end. One
    /// that cannot be read is given as an event that [says so](Event::is_damaged).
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

    /// The transcript that `address` names, and the number of the event if it names one. It is a
    /// transcript's id, `ID#EVENT` or `session ID, event EVENT`, where EVENT is an id or else a number.
    pub async fn resolve<'a>(&self, address: &'a str) -> Result<(&'a str, Option<u64>)> {
        let spelled_out = address.strip_prefix("session ").unwrap_or(address).rsplit_once(", event ");
        let at_marks = address.rmatch_indices('#').map(|(at, _)| (&address[..at], Some(&address[at + 1..])));
        let readings = [(address, None)].into_iter().chain(spelled_out.map(|(id, event)| (id, Some(event))));
        for (id, event) in readings.chain(at_marks).filter(|(id, _)| chunk::check_id(id).is_ok()) {
            let Some(info) = if_found(self.info(id).await)? else { continue };
            let Some(event) = event else { return Ok((id, None)) };
            let by_id = self.event(id, event).await?.map(|found| found.number);
            let number = by_id.or(event.parse().ok().filter(|&number| number < info.events));
            return Ok((
                id,
                Some(number.ok_or_else(|| Error::NotFound(format!("event {event:?} of transcript {id:?}")))?),
            ));
        }
        Err(missing(address))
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
        if !self.shows(id).await? {
            return Ok(None);
        }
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

    /// Where to start reading so as to see every event from number `from` on, and every one that is
    /// later than `time`. It is the start of a chunk that ends before both.
    pub(super) async fn start_before(&self, id: &str, from: u64, time: Option<Timestamp>) -> Result<u64> {
        let mut start = from;
        while let Some(record) = self.store.list(&before(id, start, 1)?).await?.pop() {
            start = chunk::first_number(&record);
            let last_time = self.load(vec![record]).try_next().await?.and_then(|chunk| chunk::header(&chunk).last_time);
            if time.is_none() || last_time < time || last_time == time && from - start >= MOST_OF_ONE_TIME {
                break;
            }
        }
        Ok(start)
    }

    pub(crate) async fn newest_chunk(&self, id: &str) -> Result<Option<Record>> {
        Ok(self.store.list(&before(id, u64::MAX, 1)?).await?.pop())
    }

    /// The chunks that may hold events in `range`, oldest first.
    pub(crate) async fn chunks(&self, id: &str, range: Range<u64>) -> Result<Vec<Record>> {
        if !self.shows(id).await? {
            return Ok(Vec::new());
        }
        let (mut listing, mut chunks) = (before(id, range.end, 4)?, Vec::new());
        'pages: loop {
            let page = self.store.list(&listing).await?;
            if !turn_page(&mut listing, &page) {
                break;
            }
            for record in page {
                let first = chunk::first_number(&record);
                chunks.push(record);
                if first <= range.start {
                    break 'pages;
                }
            }
        }
        chunks.reverse();
        Ok(chunks)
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
