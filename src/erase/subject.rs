//! What is being forgotten, and how other places can be known to hold some of it.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use futures_util::TryStreamExt;
use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::{Needle, pieces::Originals};
use crate::{
    Error, MemoryId, MemoryPath, Prefix, Query, Result, Sha256, Source, Store, StoreExt, VersionId, folder::Tombstone,
    store::batches, transcript,
};

#[derive(Clone)]
pub(super) enum Subject {
    Transcript(String),
    Memories(BTreeSet<MemoryId>),
}

/// The memory at `path`, and those that were deleted there.
pub(crate) async fn memories_at(store: &dyn Store, path: MemoryPath) -> Result<BTreeSet<MemoryId>> {
    let tenants = store.pages(Query { path: Some(path.clone()), ..Query::default() }).try_concat().await?;
    let mut memories = BTreeSet::new();
    for memory in tenants.iter().map(|record| record.memory_id).collect::<BTreeSet<_>>() {
        let stayed = store.latest(memory).await?.is_some_and(|last| last.path.as_ref() == Some(&path));
        memories.extend(stayed.then_some(memory));
    }
    if memories.is_empty() { Err(Error::NotFound(path.to_string())) } else { Ok(memories) }
}

/// The memories in `folder`, at any depth, and those that were deleted there.
pub(crate) async fn memories_in(store: &dyn Store, folder: &Prefix) -> Result<BTreeSet<MemoryId>> {
    let (mut ends_inside, mut newest_first) = (HashMap::new(), store.pages(Query::default()));
    while let Some(page) = newest_first.try_next().await? {
        for record in page {
            ends_inside.entry(record.memory_id).or_insert(record.path.is_some_and(|path| folder.contains(&path)));
        }
    }
    let memories: BTreeSet<_> =
        ends_inside.into_iter().filter_map(|(memory, inside)| inside.then_some(memory)).collect();
    if memories.is_empty() { Err(Error::NotFound(folder.to_string())) } else { Ok(memories) }
}

/// A subject as one store has it, read before any of it is removed.
#[derive(Clone)]
pub(crate) struct Traces {
    pub(super) subject: Subject,
    pub(super) names: Names,
    /// Finds lines that quote it.
    pub(super) quotes: Needle,
    pub(super) versions: HashSet<VersionId>,
    pub(super) hashes: HashSet<Sha256>,
    pub(super) tombstones: Vec<Tombstone>,
}

impl Traces {
    fn new(subject: Subject, names: Names, texts: Originals) -> Self {
        let (versions, hashes, tombstones) = Default::default();
        Self { subject, names, quotes: Needle::quoting(texts), versions, hashes, tombstones }
    }

    /// Also counts the transcript's events.
    pub async fn of_transcript(transcripts: &dyn Store, id: &str) -> Result<(Self, u64)> {
        let mut texts = Originals::default();
        let events = transcript::erasure::read_texts(transcripts, id, |text| texts.add(text)).await?;
        Ok((Self::new(Subject::Transcript(id.into()), Names::of("session", [id])?, texts), events))
    }

    pub async fn of_memories(store: &dyn Store, memories: &BTreeSet<MemoryId>) -> Result<Self> {
        let (mut records, mut texts, mut tombstones) = (Vec::new(), Originals::default(), Vec::new());
        for &memory in memories {
            records.extend(store.pages(Query::of(memory)).try_concat().await?);
        }
        tombstones.extend(records.iter().map(|record| Tombstone::forgotten(record, None)));
        for batch in batches(records.clone()) {
            for version in store.load_sound(batch).await?.memories {
                tombstones.push(Tombstone::forgotten(&version.record, Some(&version.text)));
                texts.add(&version.text);
            }
        }
        let names = Names::of("path", records.iter().filter_map(|record| Some(record.path.as_ref()?.as_str())))?;
        Ok(Self {
            versions: records.iter().map(|record| record.id).collect(),
            hashes: records.iter().filter_map(|record| record.content_sha256).collect(),
            tombstones,
            ..Self::new(Subject::Memories(memories.clone()), names, texts)
        })
    }

    /// The same subject in a fork, which may have versions of its own.
    pub async fn in_fork(&self, notes: &dyn Store) -> Result<Self> {
        match &self.subject {
            Subject::Memories(memories) => Self::of_memories(notes, memories).await,
            Subject::Transcript(_) => Ok(self.clone()),
        }
    }

    pub(super) fn is(&self, source: &Source) -> bool {
        match source {
            Source::Event { session, .. } => matches!(&self.subject, Subject::Transcript(id) if id == session),
            Source::Memory { version, .. } => self.versions.contains(version),
        }
    }
}

/// A transcript's id or a memory's paths, as records spell them.
#[derive(Clone)]
pub(super) struct Names {
    /// As the value of the JSON field that holds one.
    cited: Arc<Regex>,
    mentioned: Arc<Regex>,
}

impl Names {
    fn of<'n>(field: &str, names: impl IntoIterator<Item = &'n str>) -> Result<Self> {
        let quoted: BTreeSet<_> = names.into_iter().map(|name| Value::from(name).to_string()).collect();
        let cited = quoted.iter().map(|name| format!("\"{field}\":{name}"));
        let mentioned = quoted.iter().map(|name| name[1..name.len() - 1].trim_start_matches('/').to_owned());
        Ok(Self { cited: any_of(cited)?, mentioned: any_of(mentioned)? })
    }

    /// Whether a record quotes, rewrites or has read the subject.
    pub fn are_cited_in(&self, json: &str) -> bool {
        self.cited.is_match(json)
    }

    /// Whether one is anywhere in a record.
    pub fn are_mentioned_in(&self, json: &str) -> bool {
        self.mentioned.is_match(json)
    }
}

/// A folder may have thousands of names, and this finds any in one pass.
fn any_of(texts: impl Iterator<Item = String>) -> Result<Arc<Regex>> {
    // No record holds a NUL, so with no texts nothing matches.
    let pattern = Vec::from_iter(texts.map(|text| regex::escape(&text)).chain(["\0".into()])).join("|");
    let regex = RegexBuilder::new(&pattern).size_limit(usize::MAX).build();
    regex.map(Arc::new).map_err(|e| Error::storage("preparing the names to forget", e))
}
