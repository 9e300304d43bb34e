//! Forgetting one memory or one transcript, with the copies that dreams made of it.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use futures_util::TryStreamExt;
use serde::Serialize;
use serde_json::Value;

use super::copies;
use crate::{
    Absent, Actor, Change, Commit, Error, IntoPath, Listing, MemoryId, MemoryPath, Query, Record, Result, Source,
    Store, StoreExt, VersionId,
    error::if_found,
    store::{Action, PAGE, Redact},
    task::retry_stale,
    transcript::{Transcripts, chunk},
};

/// What was forgotten.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Forgotten {
    /// Versions of the memory.
    pub versions: u64,
    /// Events of the transcript.
    pub events: u64,
    /// Versions of other notes that quoted it, and so lost their message and evidence.
    pub evidence: u64,
    /// Dreams' findings, model calls and proposed changes that may have drawn on it.
    pub records: u64,
    /// The notes with lines whose only evidence it was. They are unchanged: review them.
    pub unsupported: Vec<Unsupported>,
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

/// What is being forgotten.
#[derive(Clone)]
pub(crate) enum Subject {
    Transcript(String),
    Memories(BTreeSet<MemoryId>),
}

impl Subject {
    /// The memory at `path`, and those that were deleted there.
    pub async fn at(store: &dyn Store, path: MemoryPath) -> Result<Self> {
        let tenants = store.pages(Query { path: Some(path.clone()), ..Query::default() }).try_concat().await?;
        let mut memories = BTreeSet::new();
        for memory in tenants.iter().map(|record| record.memory_id).collect::<BTreeSet<_>>() {
            let stayed = store.latest(memory).await?.is_some_and(|last| last.path.as_ref() == Some(&path));
            memories.extend(stayed.then_some(memory));
        }
        if memories.is_empty() { Err(Error::NotFound(path.to_string())) } else { Ok(Self::Memories(memories)) }
    }
}

/// Deletes the memory at `path` and redacts all its history, returning once the bytes are gone.
pub async fn forget_memory(store: &dyn Store, path: impl IntoPath, actor: Actor) -> Result<Forgotten> {
    let mut forgotten = Forgotten::default();
    forget_subject(store, &Subject::at(store, path.into_path()?).await?, &actor, &mut forgotten).await?;
    Ok(forgotten)
}

/// Removes a transcript, and the quotes of it in `notes`, returning once the bytes are gone. Its id
/// can never be recorded or imported again.
pub async fn forget_transcript(
    transcripts: &Transcripts,
    id: &str,
    notes: &dyn Store,
    actor: Actor,
) -> Result<Forgotten> {
    let (store, tombstone) = (transcripts.store(), chunk::tombstone(id)?);
    let events = match transcripts.info(id).await {
        Err(Error::NotFound(_)) if store.head(&tombstone, None).await?.is_some() => 0,
        info => info?.events,
    };
    crate::transcript::write_tombstone(&**store, id, &actor).await?;
    loop {
        let chunks = store.list(&Listing::of(chunk::folder(id)?)).await?;
        if chunks.is_empty() {
            break;
        }
        // The paths stay, since they tell followers which transcript went.
        let remove = |chunk: &Record| {
            [Change::delete(chunk.memory_id).when(chunk.id), Action::Redact(chunk.id, Redact::Content).into()]
        };
        match store.commit(Commit::by(actor.clone()).with_all(chunks.iter().flat_map(remove))).await {
            Ok(_) | Err(Error::PreconditionFailed { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    store.purge().await?;
    let mut forgotten = Forgotten { events, ..Forgotten::default() };
    forget_subject(notes, &Subject::Transcript(id.into()), &actor, &mut forgotten).await.map(|()| forgotten)
}

/// Removes from one store of notes whatever it holds of `subject`. A memory itself goes last, so that
/// an interrupted call can find it again.
pub(crate) async fn forget_subject(
    store: &dyn Store,
    subject: &Subject,
    actor: &Actor,
    forgotten: &mut Forgotten,
) -> Result<()> {
    let traces = Traces::of(store, subject).await?;
    let (mut quoting, mut pages) = (Vec::new(), store.pages(Query::default()));
    while let Some(page) = pages.try_next().await? {
        let quotes = |record: &&Record| {
            !traces.versions.contains(&record.id) && record.evidence.iter().any(|each| traces.is(&each.source))
        };
        quoting.extend(page.iter().filter(quotes).map(|record| (record.memory_id, record.id)));
    }
    for memory in quoting.iter().map(|&(memory, _)| memory).collect::<BTreeSet<_>>() {
        forgotten.unsupported.extend(unsupported(store, memory, &traces).await?);
    }
    for page in quoting.chunks(PAGE) {
        let redactions = page.iter().map(|&(_, version)| Action::Redact(version, Redact::Annotations).into());
        store.commit(Commit::by(actor.clone()).with_all(redactions)).await?;
    }
    forgotten.evidence += quoting.len() as u64;

    let copies = copies::in_dreams(store, traces).await?;
    remove_memories(store, &copies, actor).await?;
    forgotten.records += copies.len() as u64;
    if let Subject::Memories(memories) = subject {
        forgotten.versions += remove_memories(store, memories, actor).await?;
    }
    store.purge().await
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
            store.commit(Commit::by(actor.clone()).with_all(deletions)).await?;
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

/// How other versions and records refer to a subject.
#[derive(Clone, Default)]
pub(super) struct Traces {
    transcript: Option<String>,
    versions: Arc<HashSet<VersionId>>,
    /// A transcript's id or a memory's paths, as JSON strings.
    names: BTreeSet<String>,
}

impl Traces {
    async fn of(store: &dyn Store, subject: &Subject) -> Result<Self> {
        let quoted = |name: &str| Value::from(name).to_string();
        match subject {
            Subject::Transcript(id) => {
                Ok(Self { transcript: Some(id.clone()), names: [quoted(id)].into(), ..Self::default() })
            }
            Subject::Memories(memories) => {
                let mut records = Vec::new();
                for &memory in memories {
                    records.extend(store.pages(Query::of(memory)).try_concat().await?);
                }
                let names = records.iter().filter_map(|record| Some(quoted(record.path.as_ref()?.as_str()))).collect();
                Ok(Self {
                    transcript: None,
                    versions: records.iter().map(|record| record.id).collect::<HashSet<_>>().into(),
                    names,
                })
            }
        }
    }

    fn is(&self, source: &Source) -> bool {
        match source {
            Source::Event { session, .. } => self.transcript.as_ref() == Some(session),
            Source::Memory { version, .. } => self.versions.contains(version),
        }
    }

    /// Whether a record quotes, rewrites or has read the subject.
    pub fn named_in(&self, json: &str) -> bool {
        let field = if self.transcript.is_some() { "session" } else { "path" };
        self.names.iter().any(|name| json.contains(&format!("\"{field}\":{name}")))
    }

    /// Whether the subject's name is anywhere in a record.
    pub fn mentioned_in(&self, json: &str) -> bool {
        self.names.iter().any(|name| json.contains(name[1..name.len() - 1].trim_start_matches('/')))
    }
}

async fn unsupported(store: &dyn Store, memory: MemoryId, traces: &Traces) -> Result<Option<Unsupported>> {
    let Some(note) = if_found(store.read_memory(memory).await)? else { return Ok(None) };
    let versions = store.pages(Query::of(memory)).try_concat().await?;
    let mut only_source = HashMap::new();
    for evidence in versions.iter().flat_map(|version| &*version.evidence) {
        *only_source.entry(evidence.line.as_str()).or_insert(true) &= traces.is(&evidence.source);
    }
    let lines = note.text.lines().map(str::trim).filter(|line| only_source.get(line) == Some(&true));
    let lines: Vec<_> = lines.map(String::from).collect();
    Ok((!lines.is_empty()).then_some(Unsupported { path: note.path, lines }))
}
