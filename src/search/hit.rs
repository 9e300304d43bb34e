//! What a search finds, and reading around it.

use std::{collections::HashMap, fmt, ops::Range};

use jiff::Timestamp;
use serde::Serialize;

use super::Search;
use crate::{
    Error, Memory, MemoryPath, Result, StoreExt, VersionId,
    text::without_bom,
    transcript::{Details, Event, Role, Transcripts},
};

/// The most text that grep shows of a line.
const SNIPPET_BYTES: usize = 400;

/// One result. As JSON, the fields of its address sit beside `snippet`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// Where it is.
    #[serde(flatten)]
    pub address: Address,
    /// The passage, or for grep the line, with `…` where a line was cut.
    pub snippet: String,
    /// Orders the hits of one ranked search, and means nothing outside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// How well it matches the query of a ranked search, whatever else was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relevance: Option<Relevance>,
    /// When the note was last changed, or the event happened.
    #[serde(skip)]
    pub time: Option<Timestamp>,
    /// What is known of an event's transcript, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
    /// Where the snippet is in the text of the note or the event.
    #[serde(skip)]
    pub(crate) bytes: Range<usize>,
}

/// Measures of a match that can be compared with a fixed bar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Relevance {
    /// The share of the query's words that the passage holds, from 0 to 1. Rare words count for more,
    /// and words that the store does not hold for the most.
    pub words: f32,
    /// The words that match, counting 1 for the rarest possible and less for others.
    pub weight: f32,
    /// How alike the two are in meaning, from about 0 for unrelated texts to 1. It needs a vector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meaning: Option<f32>,
}

/// Where a hit is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Address {
    /// Some lines of a note.
    Note {
        /// The note's path.
        path: MemoryPath,
        /// The version that was searched.
        version: VersionId,
        /// The snippet's first line, counting from 1.
        first_line: usize,
        /// Its last line.
        last_line: usize,
    },
    /// An event of a transcript.
    Event {
        /// The transcript's id.
        session: String,
        /// The event's id.
        event: String,
        /// Its [number](Event::number).
        number: u64,
        /// Whose words they are.
        role: Role,
        /// The speaker or the tool.
        name: Option<String>,
        /// When it happened.
        time: Option<Timestamp>,
    },
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Note { path, first_line, last_line, .. } if first_line == last_line => {
                write!(f, "{path}:{first_line}")
            }
            Self::Note { path, first_line, last_line, .. } => write!(f, "{path}:{first_line}-{last_line}"),
            Self::Event { session, event, .. } => write!(f, "session {session}, event {event}"),
        }
    }
}

impl Hit {
    /// The bytes `shown` of a note, which start on `first_line`.
    pub(super) fn in_note(note: &Memory, first_line: usize, shown: Range<usize>) -> Self {
        let snippet = excerpt(&note.text, shown.clone());
        let last_line = first_line + line_breaks(&snippet);
        let address = Address::Note { path: note.path.clone(), version: note.record.id, first_line, last_line };
        Self::at(address, snippet, Some(note.record.created_at), shown)
    }

    pub(super) fn in_event(session: &str, event: &Event, shown: Range<usize>) -> Self {
        let Event { id, number, role, name, time, text, .. } = event;
        let (session, event, name) = (session.into(), id.clone(), name.clone());
        let address = Address::Event { session, event, number: *number, role: *role, name, time: *time };
        Self::at(address, excerpt(text, shown.clone()), *time, shown)
    }

    fn at(address: Address, snippet: String, time: Option<Timestamp>, bytes: Range<usize>) -> Self {
        Self { address, snippet, score: None, relevance: None, time, details: None, bytes }
    }
}

impl Search {
    /// Reads around a hit, uncut: one passage with `radius` more lines of the note on each side, or
    /// the event with `radius` events on each side.
    pub async fn around(&self, address: &Address, radius: usize) -> Result<Vec<Hit>> {
        match address {
            Address::Note { version, first_line, last_line, .. } => {
                let note = self.notes.read_version(*version).await?;
                let skipped = first_line.saturating_sub(1).saturating_sub(radius);
                let end_of = |lines| note.text.split_inclusive('\n').take(lines).map(str::len).sum();
                let shown = end_of(skipped)..end_of(last_line.saturating_add(radius).max(skipped));
                Ok(vec![Hit::in_note(&note, skipped + 1, shown)])
            }
            Address::Event { session, number, .. } => self.around_number(session, *number, radius).await,
        }
    }

    /// Like [`around`](Self::around), for an event known only by its id.
    pub async fn around_event(&self, session: &str, event: &str, radius: usize) -> Result<Vec<Hit>> {
        let found = self.transcripts_for(session)?.event(session, event).await?;
        let found = found.ok_or_else(|| Error::NotFound(format!("event {event:?} of transcript {session:?}")))?;
        self.around_number(session, found.number, radius).await
    }

    async fn around_number(&self, session: &str, number: u64, radius: usize) -> Result<Vec<Hit>> {
        let numbers = number.saturating_sub(radius as u64)..=number.saturating_add(radius as u64);
        let events = self.transcripts_for(session)?.read(session, numbers).await?;
        Ok(events.iter().map(|event| Hit::in_event(session, event, 0..event.text.len())).collect())
    }

    /// Gives each event among `hits` the details of its transcript.
    pub(super) async fn add_details(&self, hits: &mut [Hit]) -> Result<()> {
        let mut known = HashMap::new();
        for hit in hits {
            let Address::Event { session, .. } = &hit.address else { continue };
            if !known.contains_key(session) {
                let details = self.transcripts_for(session)?.details(session).await?;
                known.insert(session.clone(), Some(details).filter(|details| *details != Details::default()));
            }
            hit.details = known[session].clone();
        }
        Ok(())
    }

    fn transcripts_for(&self, session: &str) -> Result<&Transcripts> {
        self.transcripts.as_ref().ok_or_else(|| Error::NotFound(format!("transcript {session:?}")))
    }
}

pub(super) fn line_breaks(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// Widens `matched` to whole lines, as far as a snippet has room.
pub(super) fn widen(text: &str, matched: Range<usize>) -> Range<usize> {
    let (start, end) = (matched.start, text.floor_char_boundary(matched.end.min(matched.start + SNIPPET_BYTES)));
    let room = SNIPPET_BYTES - (end - start);
    let after = &text[end..text.floor_char_boundary(end + room)];
    let rest_of_line = if text[start..end].ends_with('\n') { 0 } else { after.find('\n').unwrap_or(after.len()) };
    let earliest = text.ceil_char_boundary(start.saturating_sub(room - rest_of_line.min(room / 2)));
    let start = text[earliest..start].rfind('\n').map_or(earliest, |at| earliest + at + 1);
    start..text.floor_char_boundary((end + rest_of_line).min(start + SNIPPET_BYTES))
}

fn excerpt(text: &str, shown: Range<usize>) -> String {
    let (before, after) = (&text[..shown.start], &text[shown.end..]);
    let shown = &text[shown];
    let opens = if without_bom(before).is_empty() || before.ends_with('\n') { "" } else { "…" };
    let closes =
        if after.trim().is_empty() || after.starts_with(['\r', '\n']) || shown.ends_with('\n') { "" } else { "…" };
    let shown = shown.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).replace("\r\n", "\n");
    format!("{opens}{shown}{closes}")
}
