//! Transcripts, and the conversation around a quote.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::{
    Error, NamedStore, Result,
    page::views::page_of,
    text::clip,
    transcript::{Event, TranscriptInfo},
};

const TRANSCRIPTS_PER_PAGE: usize = 50;
const EVENTS_PER_PAGE: u64 = 40;
/// How many events come before the chosen one, and after a quoted one.
const NEIGHBOURS: u64 = 2;
/// The chosen event is given whole.
const MOST_EVENT_BYTES: usize = 8000;

/// The transcripts, with the latest first.
pub async fn list(store: &NamedStore, skipped: usize) -> Result<Value> {
    let mut all = store.transcripts().await?.list().await?;
    all.sort_by_key(|info| Reverse(info.last_time));
    let (shown, next) = page_of(&all, skipped, TRANSCRIPTS_PER_PAGE);
    Ok(json!({ "items": shown, "next": next, "total": all.len() }))
}

/// The events from number `from` on, or else from just before the `chosen` one.
pub async fn one(store: &NamedStore, session: &str, chosen: Option<u64>, from: Option<u64>) -> Result<Value> {
    let transcripts = store.transcripts().await?;
    let start = from.unwrap_or(chosen.unwrap_or(0).saturating_sub(NEIGHBOURS));
    let end = start.saturating_add(EVENTS_PER_PAGE);
    let (info, events) = (transcripts.info(session).await?, transcripts.read(session, start..end).await?);
    Ok(json!({ "info": info, "items": describe(&events, chosen, &info), "next": (end < info.events).then_some(end) }))
}

pub async fn around(store: &NamedStore, session: &str, event: &str) -> Result<Value> {
    let transcripts = store.transcripts().await?;
    let quoted = transcripts.event(session, event).await?;
    let chosen = quoted.ok_or_else(|| Error::NotFound(format!("event {event:?} of transcript {session:?}")))?.number;
    let events = transcripts.read(session, chosen.saturating_sub(NEIGHBOURS)..=chosen + NEIGHBOURS).await?;
    Ok(json!({ "chosen": chosen, "items": describe(&events, Some(chosen), &transcripts.info(session).await?) }))
}

fn describe(events: &[Event], chosen: Option<u64>, info: &TranscriptInfo) -> Vec<Value> {
    let describe = |event: &Event| {
        let text = clip(&event.text, if chosen == Some(event.number) { usize::MAX } else { MOST_EVENT_BYTES });
        json!({
            "number": event.number,
            "role": event.role,
            "name": event.name,
            "speaker": info.details.speaker,
            "time": event.time,
            "text": text,
            "cut": text.len() < event.text.len(),
        })
    };
    events.iter().map(describe).collect()
}
