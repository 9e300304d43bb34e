//! Finding the credentials that a store already holds.

use std::collections::HashSet;

use futures_util::TryStreamExt;
use serde::Serialize;

use super::log;
use crate::{
    Query, Record, Result, Sha256, Space, Store, StoreExt, VersionId,
    secrets::Secrets,
    transcript::{Event, chunk},
};

const EXCERPT_CHARACTERS: usize = 40;

/// A likely secret in a store. No field shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Leak {
    /// The rule that found it.
    pub kind: String,
    /// What holds it: `content`, `path`, `message`, `evidence`, `event` or `record`.
    pub place: &'static str,
    /// The note, or the library's own record.
    pub path: Option<String>,
    /// The transcript.
    pub session: Option<String>,
    /// The number of the event in it.
    pub event: Option<u64>,
    /// The newest version that holds it.
    pub version: VersionId,
    /// Whether that version is current.
    pub current: bool,
    /// Its line, from 1.
    pub line: usize,
    /// The words before it on that line, and then its mask.
    pub excerpt: String,
}

/// The secrets in a store's notes, history, transcripts and records, newest first. One that runs
/// through many versions of a note is given once.
pub async fn scan(store: &dyn Store, secrets: &Secrets) -> Result<Vec<Leak>> {
    let secrets = secrets.clone();
    let examine = move |record: Record, text: &str| {
        Some((leaks_in(&record, text, &secrets), record.memory_id)).filter(|(leaks, _)| !leaks.is_empty())
    };
    let mut batches = log::examine(store, Query { space: None, ..Query::default() }, examine);
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    while let Some(batch) = batches.try_next().await? {
        for (mut leaks, memory) in batch {
            leaks.retain(|(leak, value)| seen.insert((memory, leak.place, leak.event, *value)));
            if !leaks.is_empty() {
                let current = store.latest(memory).await?.filter(Record::is_live).map(|head| head.id);
                all.extend(leaks.into_iter().map(|(leak, _)| Leak { current: current == Some(leak.version), ..leak }));
            }
        }
    }
    Ok(all)
}

/// Each with a hash of its value.
fn leaks_in(record: &Record, text: &str, secrets: &Secrets) -> Vec<(Leak, Sha256)> {
    let transcript = record.path.as_ref().and_then(chunk::locate).map(|(id, _)| id);
    let mut leaks = Vec::new();
    let mut look = |place, text: &str, event: Option<&Event>| {
        let (mut line, mut done) = (1, 0);
        for secret in secrets.find(text) {
            let before = &text[done..secret.range.start];
            line += before.matches('\n').count();
            let same_line = before.rsplit('\n').next().unwrap_or_default();
            let start = same_line.char_indices().nth_back(EXCERPT_CHARACTERS).map_or(0, |(start, _)| start);
            let leak = Leak {
                kind: secret.kind.into(),
                place,
                path: record.path.as_ref().filter(|_| event.is_none()).map(|path| secrets.mask(path.as_str()).into()),
                session: transcript.as_ref().map(|id| secrets.mask(id).into()),
                event: event.map(|event| event.number),
                version: record.id,
                current: false,
                line,
                excerpt: format!("{}[secret: {}]", &same_line[start..], secret.kind),
            };
            let value = &text[secret.range.clone()];
            leaks.push((leak, Sha256::of(value)));
            (line, done) = (line + value.matches('\n').count(), secret.range.end);
        }
    };
    match record
        .path
        .as_ref()
        .filter(|_| transcript.is_some())
        .and_then(|path| chunk::decode(path, text, |_| true).ok())
    {
        Some(events) => events.iter().for_each(|event| look("event", &event.text, Some(event))),
        None => look(if record.space == Space::Notes { "content" } else { "record" }, text, None),
    }
    look("path", record.path.as_ref().map_or("", |path| path.as_str()), None);
    look("message", record.message.as_deref().unwrap_or_default(), None);
    for evidence in &*record.evidence {
        look("evidence", &evidence.quote, None);
        look("evidence", &evidence.line, None);
    }
    leaks
}
