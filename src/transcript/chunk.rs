//! How transcripts are kept: `system:/transcripts/ID/KEY.jsonl` holds a header and whole events.
//!
//! KEY counts down from the number of the chunk's first event. So a listing starts at the newest
//! chunk, whose header sums up the transcript, and of two writers that continue from one place only
//! one can create the next path.

use jiff::{Timestamp, tz::Offset};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::Event;
use crate::{Error, Memory, MemoryPath, Prefix, Record, Result, Sha256};

const FOLDER: &str = "system:/transcripts/";
const LAST_NUMBER: u64 = 999_999_999_999;
const MOST_ID_BYTES: usize = 256;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// The first line of a chunk: the transcript up to the chunk's end.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Header {
    pub events: u64,
    pub first_time: Option<Timestamp>,
    pub last_time: Option<Timestamp>,
    /// Of the last event that had one.
    #[serde(default, rename = "utc_offset_seconds", with = "super::time", skip_serializing_if = "Option::is_none")]
    pub offset: Option<Offset>,
    #[serde(skip)]
    pub is_damaged: bool,
}

impl Header {
    pub fn count(&mut self, &Event { time, offset, .. }: &Event) {
        self.events += 1;
        self.first_time = self.first_time.into_iter().chain(time).min();
        self.last_time = self.last_time.max(time);
        self.offset = offset.or(self.offset);
    }
}

/// The folder of all transcripts.
pub(crate) fn root() -> Prefix {
    MemoryPath::system("transcripts").expect("a valid path").as_folder()
}

pub(super) fn details_root() -> Prefix {
    MemoryPath::system("transcript-details").expect("a valid path").as_folder()
}

/// The record of a transcript's [`Details`](super::Details), which has to go when it is forgotten.
pub(crate) fn details_path(transcript: &str) -> Result<MemoryPath> {
    check_id(transcript)?;
    details_root().join(&format!("{}.json", escaped(transcript)))
}

pub(super) fn check_id(transcript: &str) -> Result<()> {
    if transcript.is_empty() {
        return Err(Error::Invalid("a transcript needs an id".into()));
    }
    Error::check_size("a transcript's id, in bytes,", transcript.len(), MOST_ID_BYTES)
}

pub(crate) fn folder(transcript: &str) -> Result<Prefix> {
    check_id(transcript)?;
    Ok(root().join(&escaped(transcript))?.as_folder())
}

/// Where the chunk that starts at event `first` goes.
pub(super) fn path(folder: &Prefix, first: u64) -> Result<MemoryPath> {
    folder.join(&format!("{:012}.jsonl", LAST_NUMBER.saturating_sub(first)))
}

/// The transcript that a chunk is part of, and the number of its first event.
pub(crate) fn locate(path: &MemoryPath) -> Option<(String, u64)> {
    let (transcript, file) = path.as_str().strip_prefix(FOLDER)?.split_once('/')?;
    let first = LAST_NUMBER.checked_sub(file.strip_suffix(".jsonl")?.parse().ok()?)?;
    Some((percent_decode_str(transcript).decode_utf8().ok()?.into(), first))
}

/// The number of a chunk's first event.
pub(super) fn first_number(chunk: &Record) -> u64 {
    chunk.path.as_ref().and_then(locate).map_or(0, |(_, first)| first)
}

pub(crate) fn escaped(transcript: &str) -> String {
    utf8_percent_encode(transcript, ESCAPED).to_string()
}

/// The transcript that a record such as that of its details is named after.
pub(super) fn named_by(record: &Record) -> Option<String> {
    let name = record.path.as_ref()?.file_name().strip_suffix(".json")?;
    Some(percent_decode_str(name).decode_utf8().ok()?.into())
}

/// The record that keeps a forgotten transcript from being recorded or imported again.
pub(crate) fn tombstone(transcript: &str) -> Result<MemoryPath> {
    MemoryPath::system(&format!("forgotten/{:.16}.json", Sha256::of(transcript)))
}

/// If its first line is damaged, this holds only the count of events.
pub(super) fn header(chunk: &Memory) -> Header {
    let mut lines = chunk.text.lines();
    serde_json::from_str(lines.next().unwrap_or_default()).unwrap_or_else(|_| {
        let first = locate(&chunk.path).map_or(0, |(_, first)| first);
        Header { events: first + lines.count().max(1) as u64, is_damaged: true, ..Header::default() }
    })
}

/// The id of an event that was given none.
pub(super) fn default_id(number: u64) -> String {
    format!("@{number}")
}

/// A line that cannot be decoded gives an event that [says so](Event::is_damaged).
pub(crate) fn events(chunk: &Memory) -> Result<Vec<Event>> {
    decode_or(&chunk.path, &chunk.text, |_| true, |transcript, number, _| Ok(Event::damaged(transcript, number)))
}

/// Fails at a line that cannot be decoded.
pub(crate) fn decode(path: &MemoryPath, text: &str, wanted: impl Fn(u64) -> bool) -> Result<Vec<Event>> {
    decode_or(path, text, wanted, |_, _, cause| Err(Error::damaged(path, cause)))
}

fn decode_or(
    path: &MemoryPath,
    text: &str,
    wanted: impl Fn(u64) -> bool,
    damaged: impl Fn(&str, u64, serde_json::Error) -> Result<Event>,
) -> Result<Vec<Event>> {
    let (transcript, first) = locate(path).ok_or_else(|| Error::damaged(path, "it is not named as a chunk"))?;
    let decode = |(line, number)| {
        event_in(line, number).or_else(|cause| Ok(numbered(damaged(&transcript, number, cause)?, number)))
    };
    lines(text.as_bytes()).zip(first..).filter(|&(_, number)| wanted(number)).map(decode).collect()
}

/// The line of each event in a chunk's content.
pub(crate) fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    let starts = memchr::memchr_iter(b'\n', content).map(|at| &content[at + 1..]).filter(|rest| !rest.is_empty());
    starts.map(|rest| &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())])
}

/// Decodes one of those [`lines`].
pub(crate) fn event_in(line: &[u8], number: u64) -> serde_json::Result<Event> {
    serde_json::from_slice(line).map(|event| numbered(event, number))
}

fn numbered(event: Event, number: u64) -> Event {
    Event { number, id: if event.id.is_empty() { default_id(number) } else { event.id }, ..event }
}
