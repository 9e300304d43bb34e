//! Finding the credentials that a store already holds.

use std::collections::HashSet;

use futures_util::TryStreamExt;
use serde::Serialize;

use super::{Needle, Unreached, json, kinds::kind_of, needle::Match, versions};
use crate::{Query, Record, Result, Sha256, Space, Store, StoreExt, VersionId, transcript::chunk};

const EXCERPT_CHARACTERS: usize = 40;

/// What a scan found, and where it could not look.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Scanned {
    /// The likely secrets.
    pub leaks: Vec<Leak>,
    /// Places that may hold more.
    pub unreached: Vec<Unreached>,
}

/// A likely secret in a store. No field shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Leak {
    /// The rule that found it.
    pub kind: String,
    /// The id of the fork that holds it, unless it is in the scanned store itself.
    pub fork: Option<String>,
    /// What holds it: `content`, `path`, `message`, `evidence`, `actor`, `event`, `record`, `file` or
    /// `details`.
    pub place: &'static str,
    /// The note, the library's own record, or the full path of a synced file.
    pub path: Option<String>,
    /// The transcript.
    pub session: Option<String>,
    /// The number of the event in it.
    pub event: Option<u64>,
    /// The newest version that holds it. For a file or a store's details, that of the record about them.
    pub version: VersionId,
    /// Whether that version is current.
    pub current: bool,
    /// Its line, from 1.
    pub line: usize,
    /// The words before it on that line, and then its mask.
    pub excerpt: String,
}

impl Leak {
    /// The secrets in one text, each with a hash of its value.
    pub(crate) fn all_in(text: &str, needle: &Needle, place: &'static str, version: VersionId) -> Vec<(Self, Sha256)> {
        let (mut line, mut done, mut leaks) = (1, 0, Vec::new());
        for Match { range, kind } in needle.find(text) {
            let before = &text[done..range.start];
            line += before.matches('\n').count();
            let same_line = before.rsplit('\n').next().unwrap_or_default();
            let start = same_line.char_indices().nth_back(EXCERPT_CHARACTERS).map_or(0, |(start, _)| start);
            let (excerpt, value) = (format!("{}[secret: {kind}]", &same_line[start..]), &text[range.clone()]);
            let (fork, path, session, event, current) = Default::default();
            let leak = Self { kind: kind.into(), fork, place, path, session, event, version, current, line, excerpt };
            leaks.push((leak, Sha256::of(value)));
            (line, done) = (line + value.matches('\n').count(), range.end);
        }
        leaks
    }
}

pub(super) async fn in_log(store: &dyn Store, needle: &Needle, scanned: &mut Scanned) -> Result<()> {
    let sought = needle.clone();
    let examine = move |record: Record, text: &str| {
        Some((in_version(&record, text, &sought), record.memory_id)).filter(|(leaks, _)| !leaks.is_empty())
    };
    let mut batches = versions::examine(store, Query { space: None, ..Query::default() }, examine);
    let mut seen = HashSet::new();
    while let Some(batch) = batches.try_next().await? {
        scanned.unreached.extend(batch.damaged.iter().map(Unreached::damaged));
        for (mut leaks, memory) in batch.found {
            leaks.retain(|(leak, value)| seen.insert((memory, leak.place, leak.event, *value)));
            if !leaks.is_empty() {
                let current = store.latest(memory).await?.filter(Record::is_live).map(|head| head.id);
                let leaks = leaks.into_iter().map(|(leak, _)| Leak { current: current == Some(leak.version), ..leak });
                scanned.leaks.extend(leaks);
            }
        }
    }
    Ok(())
}

fn in_version(record: &Record, text: &str, needle: &Needle) -> Vec<(Leak, Sha256)> {
    let (chunk, mut leaks) = (record.path.as_ref().and_then(chunk::locate), Vec::new());
    let mut look = |place, text: &str, event: Option<u64>| {
        let before = leaks.len();
        for (leak, value) in Leak::all_in(text, needle, place, record.id) {
            let path = record.path.as_ref().filter(|_| event.is_none()).map(|path| needle.scrub(path.as_str()));
            let session = chunk.as_ref().map(|(id, _)| needle.scrub(id));
            leaks.push((Leak { path, session, event, ..leak }, value));
        }
        leaks.len() > before
    };
    match record.path.as_ref().filter(|_| record.space == Space::System) {
        None => _ = look("content", text, None),
        Some(path) => {
            let (kind, mut line, mut done) = (kind_of(path), 0, 0);
            for json::Text { range, value, label, .. } in json::texts(text, kind, (kind.is_hosts)(path.as_str())) {
                line += text[std::mem::replace(&mut done, range.end)..range.start].matches('\n').count() as u64;
                // A chunk has a header, and then an event on each line.
                let event = chunk.as_ref().and_then(|(_, first)| Some(first + line.checked_sub(1)?));
                let place = if event.is_some() { "event" } else { "record" };
                if let (false, Some(label)) = (look(place, &value, event), label) {
                    look(place, &Needle::labelled(label, &value), event);
                }
            }
        }
    }
    look("path", chunk.as_ref().map_or(record.path.as_ref().map_or("", |path| path.as_str()), |(id, _)| id), None);
    look("message", record.message.as_deref().unwrap_or_default(), None);
    look("actor", record.created_by.to_string().split_once(':').map_or("", |(_, id)| id), None);
    for evidence in &*record.evidence {
        look("evidence", &evidence.quote, None);
        look("evidence", &evidence.line, None);
    }
    leaks
}
