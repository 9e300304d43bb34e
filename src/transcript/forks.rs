//! Sessions that begin with a copy of another's rows, which keep their ids but do not name their source.
//!
//! A copy starts at a root: a session's first message, or the summary after a compaction. Each
//! transcript leaves an empty record at `system:/transcript-roots/ROOT/ID.json`, so transcripts that
//! share a root find each other. An event stays with whichever of them stored it first.

use std::collections::{HashMap, HashSet};

use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ERASED, Event, TranscriptInfo, Transcripts, chunk, known};
use crate::{
    Absent, Actor, Change, Commit, Error, Listing, MemoryPath, Result, Sha256, Store, StoreExt, error::if_found,
};

/// Keeps a tombstone well within the size of a record.
const MOST_FORGOTTEN_IDS: usize = 500_000;

/// A hash of a root's id and of the length of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Root(u64);

impl Root {
    pub fn of(event: &Event) -> Self {
        Self(digest(format!("{} {}", event.id, event.text.len())))
    }
}

/// What is left of a forgotten transcript.
#[derive(Default, Serialize, Deserialize)]
struct Tombstone {
    /// Hashes of its events' ids, so that a fork's copies of them are not imported.
    #[serde(default)]
    events: Vec<u64>,
}

/// The events that other transcripts with the same roots hold or held.
#[derive(Default)]
pub(super) struct Relatives {
    met: HashSet<String>,
    /// By the hash of each event's id.
    texts: HashMap<u64, Text>,
    forgotten: HashSet<u64>,
}

enum Text {
    Hashed(u64),
    Erased(String),
}

/// Why an event is left to another transcript.
pub(super) enum Copied {
    FromKept,
    FromForgotten,
}

impl Relatives {
    pub fn is_empty(&self) -> bool {
        self.met.is_empty()
    }

    pub fn judge(&self, event: &Event) -> Option<Copied> {
        let is_kept = self.texts.get(&known::hash(&event.id)).is_some_and(|text| match text {
            Text::Hashed(hash) => *hash == known::hash(&event.text),
            Text::Erased(text) => known::could_have_been(text, &event.text),
        });
        let is_forgotten = || !self.forgotten.is_empty() && self.forgotten.contains(&digest(&event.id));
        is_kept.then_some(Copied::FromKept).or_else(|| is_forgotten().then_some(Copied::FromForgotten))
    }
}

impl Transcripts {
    /// Notes that transcript `id` has `root`, and adds the others that have it to `relatives`. With
    /// `since`, only their events from about that time on are of interest.
    pub(super) async fn meet_relatives(
        &self,
        id: &str,
        root: Root,
        since: Option<Timestamp>,
        relatives: &mut Relatives,
    ) -> Result<()> {
        let folder = MemoryPath::system(&format!("transcript-roots/{:016x}", root.0))?.as_folder();
        let records = self.store.list(&Listing::of(folder.clone())).await?;
        let members: Vec<_> = records.iter().filter_map(chunk::named_by).collect();
        if !members.iter().any(|member| member == id) {
            self.store.write(folder.join(&format!("{}.json", chunk::escaped(id)))?, "{}").await?;
        }
        for member in members.into_iter().filter(|member| member != id) {
            if relatives.met.insert(member.clone()) {
                self.add_relative(&member, since, relatives).await?;
            }
        }
        Ok(())
    }

    async fn add_relative(&self, id: &str, since: Option<Timestamp>, relatives: &mut Relatives) -> Result<()> {
        if let Some(tombstone) = self.store.get(chunk::tombstone(id)?).await? {
            relatives.forgotten.extend(tombstone.json::<Tombstone>()?.events);
            return Ok(());
        }
        let start = if since.is_some() { self.start_before(id, u64::MAX, since).await? } else { 0 };
        let mut repeats = crate::secrets::Repeats::default();
        let read = self.events(id, start..).try_for_each(|mut event| {
            event.mask(&self.secrets, &mut repeats);
            let is_erased = event.text.contains(ERASED);
            let text = if is_erased { Text::Erased(event.text) } else { Text::Hashed(known::hash(&event.text)) };
            relatives.texts.insert(known::hash(&event.id), text);
            std::future::ready(Ok(()))
        });
        if_found(read.await).map(drop)
    }
}

/// Keeps transcript `id`, and forks' copies of its events, from being recorded or imported again.
/// Its chunks are to be removed after this.
pub(crate) async fn write_tombstone(store: &dyn Store, id: &str, actor: &Actor) -> Result<()> {
    commit_tombstone(store, id, Commit::by(actor.clone())).await
}

/// [Writes the tombstone](write_tombstone) unless events were added since `info` was read, and says whether there is one.
pub(crate) async fn close_unless_continued(store: &dyn Store, info: &TranscriptInfo, actor: &Actor) -> Result<bool> {
    let next_chunk = chunk::path(&chunk::folder(&info.id)?, info.events)?;
    commit_tombstone(store, &info.id, Commit::by(actor.clone()).with(Change::require(next_chunk, Absent))).await?;
    Ok(store.head(&chunk::tombstone(&info.id)?, None).await?.is_some())
}

async fn commit_tombstone(store: &dyn Store, id: &str, commit: Commit) -> Result<()> {
    let (mut tombstone, mut batches) = (Tombstone::default(), store.sound_memories(chunk::folder(id)?));
    while let Some(batch) = batches.try_next().await? {
        for chunk in &batch.memories {
            let named = chunk::events(chunk)?.into_iter().filter(|event| !known::is_anonymous(event, event.number));
            tombstone.events.extend(named.map(|event| digest(event.id)));
        }
    }
    tombstone.events.truncate(MOST_FORGOTTEN_IDS);
    let json = serde_json::to_string(&tombstone).map_err(|e| Error::storage("encoding a tombstone", e))?;
    let change = Change::write(chunk::tombstone(id)?, json).when(Absent);
    match store.commit(commit.with(change)).await {
        Ok(_) | Err(Error::PreconditionFailed { .. }) => Ok(()),
        Err(error) => Err(error),
    }
}

/// A hash that is the same in every process.
pub(super) fn digest(bytes: impl AsRef<[u8]>) -> u64 {
    Sha256::of(bytes).short()
}
