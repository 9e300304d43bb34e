//! Forgetting memories or a transcript, with the quotes of them and the copies that dreams made.

use std::collections::{BTreeSet, HashMap};

use futures_util::TryStreamExt;
use serde::Serialize;

use super::{Traces, Unreached, subject::Subject};
use crate::{
    Absent, Actor, Change, Commit, MemoryId, MemoryPath, Prefix, Query, Record, Result, Store, StoreExt,
    folder::Tombstone,
    store::{Action, PAGE, Redact},
    task::retry_stale,
};

/// What was forgotten.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Forgotten {
    /// Versions of the memories.
    pub versions: u64,
    /// Events of the transcript.
    pub events: u64,
    /// Versions of other notes that quoted it, and so lost their message and evidence.
    pub evidence: u64,
    /// Dreams' findings, model calls and proposed changes that may have drawn on it.
    pub records: u64,
    /// The notes with lines whose only evidence it was. They are unchanged: review them.
    pub unsupported: Vec<Unsupported>,
    /// Files in synced folders.
    pub files: u64,
    /// Synced folders, files and repositories that may still hold it.
    pub unreached: Vec<Unreached>,
    /// Copies that only other machines or the backend's operator can clear, each with the way to do so.
    pub elsewhere: Vec<String>,
}

impl Forgotten {
    /// Adds what forgetting one of the transcripts of `folder` came to.
    pub(crate) fn absorb(&mut self, part: Self, folder: &Prefix) {
        self.events += part.events;
        self.evidence += part.evidence;
        self.records += part.records;
        self.unsupported.extend(part.unsupported.into_iter().filter(|note| !folder.contains(&note.path)));
    }
}

/// A note with lines that nothing supports any longer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unsupported {
    /// The note.
    pub path: MemoryPath,
    /// Those lines.
    pub lines: Vec<String>,
}

/// Removes the quotes of a subject from one store of notes, and then the subject itself.
pub(super) async fn in_notes(
    store: &dyn Store,
    traces: &Traces,
    actor: &Actor,
    forgotten: &mut Forgotten,
) -> Result<()> {
    let (mut quoting, mut pages) = (Vec::new(), store.pages(Query::default()));
    while let Some(page) = pages.try_next().await? {
        let quotes = |record: &&Record| {
            !traces.versions.contains(&record.id) && record.evidence.iter().any(|each| traces.is(&each.source))
        };
        quoting.extend(page.iter().filter(quotes).map(|record| (record.memory_id, record.id)));
    }
    for memory in quoting.iter().map(|&(memory, _)| memory).collect::<BTreeSet<_>>() {
        forgotten.unsupported.extend(unsupported(store, memory, traces).await?);
    }
    for page in quoting.chunks(PAGE) {
        let redactions = page.iter().map(|&(_, version)| Action::Redact(version, Redact::Annotations).into());
        store.commit(Commit::by(actor.clone()).with_all(redactions)).await?;
    }
    forgotten.evidence += quoting.len() as u64;

    let Subject::Memories(memories) = &traces.subject else { return Ok(()) };
    if !traces.tombstones.is_empty() {
        store.commit(Commit::by(actor.clone()).with_all(Tombstone::save(traces.tombstones.clone())?)).await?;
    }
    remove_memories(store, memories, actor).await.map(|versions| forgotten.versions += versions)
}

/// Deletes the memories that are there, and redacts every version. Gives how many had been live.
/// All are redacted in one commit, so an interrupted call can still find each by way of the others.
pub(crate) async fn remove_memories(store: &dyn Store, memories: &BTreeSet<MemoryId>, actor: &Actor) -> Result<u64> {
    if memories.is_empty() {
        return Ok(0);
    }
    retry_stale(|| async {
        let (mut deletions, mut redactions, mut live) = (Vec::new(), Vec::new(), 0);
        for &memory in memories {
            let head = store.latest(memory).await?.filter(Record::is_live);
            deletions.extend(head.map(|head| Change::delete(memory).when(head.id)));
        }
        if !deletions.is_empty() {
            store.commit(Commit::for_erasure(actor.clone()).with_all(deletions)).await?;
        }
        for &memory in memories {
            let versions = store.pages(Query::of(memory)).try_concat().await?;
            redactions.push(Change::require(memory, Absent));
            redactions.extend(versions.iter().map(|version| Change::redact(version.id)));
            live += versions.iter().filter(|version| version.is_live()).count() as u64;
        }
        store.commit(Commit::by(actor.clone()).with_all(redactions)).await.map(|_| live)
    })
    .await
}

async fn unsupported(store: &dyn Store, memory: MemoryId, traces: &Traces) -> Result<Option<Unsupported>> {
    let head = store.latest(memory).await?.filter(Record::is_live);
    let Some(note) = store.load_sound(head.into_iter().collect()).await?.memories.pop() else { return Ok(None) };
    let versions = store.pages(Query::of(memory)).try_concat().await?;
    let mut only_source = HashMap::new();
    for evidence in versions.iter().flat_map(|version| &*version.evidence) {
        *only_source.entry(evidence.line.as_str()).or_insert(true) &= traces.is(&evidence.source);
    }
    let lines = note.text.lines().map(str::trim).filter(|line| only_source.get(line) == Some(&true));
    let lines: Vec<_> = lines.map(String::from).collect();
    Ok((!lines.is_empty()).then_some(Unsupported { path: note.path, lines }))
}
