//! The stored text that a model has been shown, by which its session can tell what an erasure took.
//!
//! An erasure keeps no copy of its text. But where a version or an event has lost its content, the
//! difference between what was shown and what is left is that text. All this lives in RAM only.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{Mount, erased::Lost};
use crate::{
    Memory, MemoryPath, Operation, Position, Query, Result, Store, StoreExt, VersionId,
    error::if_found,
    search::{Address, Hit},
    store::has_marker_since,
};

/// Past this much text, the older half is let go.
const MOST_BYTES: usize = 32 << 20;

/// What a model has read or written in one mount.
#[derive(Default)]
pub(super) struct Shown {
    passages: Mutex<Passages>,
    /// Held through a check, so that none answers while another is half done.
    known: tokio::sync::Mutex<Known>,
}

#[derive(Default)]
struct Passages {
    /// Each with its place in the order of showing.
    all: HashMap<Arc<Passage>, u64>,
    count: u64,
    bytes: usize,
    unchecked: Vec<Arc<Passage>>,
    has_events: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct Passage {
    origin: Origin,
    text: String,
}

impl Passage {
    fn is_event(&self) -> bool {
        matches!(self.origin, Origin::Event { .. })
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Origin {
    Note { path: MemoryPath, version: VersionId },
    Event { transcript: String, number: u64 },
}

#[derive(Clone, Default)]
struct Known {
    notes: Redactions,
    transcripts: Redactions,
    lost: Arc<Lost>,
}

/// How far a store's log has been looked through, and the newest redaction in that part.
#[derive(Clone, Copy, Default)]
struct Redactions {
    through: Position,
    newest: Position,
}

impl Redactions {
    /// True if there is a new one.
    async fn catch_up(&mut self, store: &dyn Store) -> Result<bool> {
        let (before, now) = (self.newest, store.status().await?.position());
        if now > self.through && has_marker_since(store, Operation::Redacted, self.through).await? {
            let markers = Query::markers(Operation::Redacted, self.through);
            let newest = Query { positions: self.through + 1..=now, oldest_first: false, limit: 1, ..markers };
            self.newest = store.versions(&newest).await?.pop().map_or(before, |marker| marker.position());
        }
        self.through = self.through.max(now);
        Ok(self.newest > before)
    }
}

impl Shown {
    /// Takes in a note that the model read or wrote.
    pub fn note(&self, note: &Memory) {
        self.version(&note.path, note.record.id, &note.text);
    }

    /// Like [`note`](Self::note), from its parts.
    pub fn version(&self, path: &MemoryPath, version: VersionId, text: &str) {
        self.add(Passage { origin: Origin::Note { path: path.clone(), version }, text: text.into() });
    }

    /// Takes in a result of a search, a recall or a look at a transcript.
    pub fn hit(&self, hit: &Hit) {
        match &hit.address {
            Address::Note { path, version, .. } => self.version(path, *version, &hit.snippet),
            Address::Event { session, number, .. } => self.event(session, *number, &hit.snippet),
        }
    }

    /// Takes in some of an event's text.
    pub fn event(&self, transcript: &str, number: u64, text: &str) {
        self.add(Passage { origin: Origin::Event { transcript: transcript.into(), number }, text: text.into() });
    }

    fn add(&self, passage: Passage) {
        let (passage, Passages { all, count, bytes, unchecked, has_events }) =
            (Arc::new(passage), &mut *self.passages.lock());
        *count += 1;
        *has_events |= passage.is_event();
        if all.insert(passage.clone(), *count).is_none() {
            *bytes += passage.text.len();
            unchecked.push(passage);
        }
        if *bytes > MOST_BYTES {
            let mut order: Vec<_> = all.values().copied().collect();
            let middle = *order.select_nth_unstable(all.len() / 2).1;
            all.retain(|_, shown| *shown >= middle);
            unchecked.retain(|passage| all.contains_key(passage));
            *bytes = all.keys().map(|passage| passage.text.len()).sum();
        }
    }

    /// All that was shown and has been erased or forgotten since.
    pub async fn lost(&self, mount: &Mount) -> Result<Arc<Lost>> {
        let mut kept = self.known.lock().await;
        // Nothing is marked as checked until all of it has been.
        let mut known = kept.clone();
        let (any, any_event) = {
            let passages = self.passages.lock();
            (passages.count > 0, passages.has_events)
        };
        let mut redacted = any && known.notes.catch_up(&*mount.store).await?;
        if any_event {
            redacted |= known.transcripts.catch_up(&**mount.companions.transcripts().await?.store()).await?;
        }
        let due: HashSet<_> = {
            let passages = self.passages.lock();
            let due: Vec<_> =
                if redacted { passages.all.keys().collect() } else { passages.unchecked.iter().collect() };
            due.into_iter().filter(|passage| any_event || !passage.is_event()).cloned().collect()
        };
        for passage in &due {
            if let Some(left) = known.left_of(&passage.origin, mount).await? {
                Arc::make_mut(&mut known.lost).add(&passage.text, &left);
            }
        }
        self.passages.lock().unchecked.retain(|passage| !due.contains(passage));
        *kept = known;
        Ok(kept.lost.clone())
    }
}

impl Known {
    /// The text that is now in the place of `origin`, if an erasure may have changed it.
    async fn left_of(&self, origin: &Origin, mount: &Mount) -> Result<Option<String>> {
        let left = match origin {
            Origin::Note { path, version } if self.notes.newest > version.position() => {
                let now = match if_found(mount.store.version(*version).await)? {
                    Some(record) if record.content_sha256.is_some() => return Ok(None),
                    Some(record) => mount.store.latest(record.memory_id).await?,
                    // It was pruned, which hides whether it was redacted first.
                    None => mount.store.head(path, None).await?,
                };
                mount.store.load_sound(now.into_iter().collect()).await?.memories.pop().map(|note| note.text)
            }
            Origin::Event { transcript, number } if self.transcripts.newest > 0 => {
                let events = mount.companions.transcripts().await?.read(transcript, *number..=*number).await;
                if_found(events)?.and_then(|mut events| events.pop()).map(|event| event.text)
            }
            _ => return Ok(None),
        };
        Ok(Some(left.unwrap_or_default()))
    }
}
