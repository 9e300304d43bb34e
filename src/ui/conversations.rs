//! Transcripts, and the conversation around a quote.

use std::cmp::Reverse;

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::{
    Error, NamedStore, Result,
    page::views::page_of,
    text::{abridge, clip},
    transcript::{Event, Role, TranscriptInfo, Transcripts},
};

const TRANSCRIPTS_PER_PAGE: usize = 50;
const EVENTS_PER_PAGE: u64 = 100;
/// How many events come before the chosen one, and how many turns on each side of a quoted one.
const NEIGHBOURS: usize = 2;
/// How far to look for what someone said, past tool calls and injected context.
const REACH: u64 = 30;
const MOST_TITLE_BYTES: usize = 120;
/// The chosen event is given whole.
const MOST_EVENT_BYTES: usize = 8000;

/// The transcripts, with the latest first.
pub async fn list(store: &NamedStore, skipped: usize) -> Result<Value> {
    let transcripts = store.transcripts().await?;
    let mut all = transcripts.list().await?;
    all.sort_by_key(|info| Reverse(info.last_time));
    let (shown, next) = page_of(&all, skipped, TRANSCRIPTS_PER_PAGE);
    let items = try_join_all(Vec::from_iter(shown.iter().map(|info| titled(&transcripts, info.clone())))).await?;
    Ok(json!({ "items": items, "next": next, "total": all.len() }))
}

/// The events from number `from` on, or else from just before the `chosen` one.
pub async fn one(store: &NamedStore, session: &str, chosen: Option<u64>, from: Option<u64>) -> Result<Value> {
    let transcripts = store.transcripts().await?;
    let start = from.unwrap_or(chosen.unwrap_or(0).saturating_sub(NEIGHBOURS as u64));
    let end = start.saturating_add(EVENTS_PER_PAGE);
    let info = titled(&transcripts, transcripts.info(session).await?).await?;
    let events = transcripts.read(session, start..end).await?;
    Ok(json!({ "info": info, "items": describe(&events, chosen, &info), "next": (end < info.events).then_some(end) }))
}

/// A quoted event, between the nearest things that the person and the agent said.
pub async fn around(store: &NamedStore, session: &str, event: &str) -> Result<Value> {
    let transcripts = store.transcripts().await?;
    let quoted = transcripts.event(session, event).await?;
    let chosen = quoted.ok_or_else(|| Error::NotFound(format!("event {event:?} of transcript {session:?}")))?.number;
    let mut events = transcripts.read(session, chosen.saturating_sub(REACH)..=chosen + REACH).await?;
    events.retain(|event| event.number == chosen || matches!(event.role, Role::User | Role::Assistant));
    let at = events.partition_point(|event| event.number < chosen);
    let events = &events[at.saturating_sub(NEIGHBOURS)..events.len().min(at + NEIGHBOURS + 1)];
    Ok(json!({ "chosen": chosen, "items": describe(events, Some(chosen), &transcripts.info(session).await?) }))
}

/// Most logs have no title, so the first thing that the person said stands in for one, or else the agent.
async fn titled(transcripts: &Transcripts, mut info: TranscriptInfo) -> Result<TranscriptInfo> {
    if info.details.title.is_none() {
        let events = transcripts.read(&info.id, 0..REACH).await?;
        let first_of = |role| events.iter().find(|event| event.role == role);
        let opening = first_of(Role::User).or_else(|| first_of(Role::Assistant));
        let title = opening.map(|event| abridge(event.text.trim(), MOST_TITLE_BYTES));
        info.details.title = title.filter(|title| !title.is_empty()).map(String::from);
    }
    Ok(info)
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
