//! What the indexes of many stores share: a bound on their RAM, and the embedder.

use std::sync::{Arc, Weak};

use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{Index, vectors::Models};
use crate::task::detach;

/// Past this, the parts that were used longest ago are unloaded.
const MOST_BYTES: usize = 128 << 20;
/// What even an empty part counts for, which bounds their number.
const LEAST_BYTES: usize = 32 << 10;
/// This many parts stay whatever their size, so that a few very large stores are not loaded for each search.
const ALWAYS_KEPT: usize = 8;
const MOST_EMBEDDING_CALLS: usize = 8;

/// What an index loads, and can load again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Terms,
    Vectors,
}

pub struct IndexPool {
    loaded: Mutex<Loaded>,
    /// Whether the stores are known to be on this machine.
    pub(super) is_local: bool,
    pub(in crate::search) models: Models,
    /// The calls that embed passages. A query never waits for these.
    pub(super) embedding_calls: Semaphore,
}

struct Loaded {
    /// The size of each part, by the address of its index, which the weak reference keeps unique.
    parts: LruCache<(usize, Part), (Weak<Index>, usize)>,
    bytes: usize,
}

impl IndexPool {
    pub fn new(is_local: bool) -> Self {
        Self {
            is_local,
            loaded: Mutex::new(Loaded { parts: LruCache::unbounded(), bytes: 0 }),
            models: Models::default(),
            embedding_calls: Semaphore::new(MOST_EMBEDDING_CALLS),
        }
    }

    /// Whether any of its indexes has been used.
    pub(super) fn is_in_use(&self) -> bool {
        !self.loaded.lock().parts.is_empty()
    }

    /// Notes that `part` of `index` was just used and takes `bytes`, and unloads others to make room.
    /// A search that is under way keeps what it has.
    pub(super) fn note_use(&self, index: &Arc<Index>, part: Part, bytes: usize) {
        let (key, bytes) = ((Arc::as_ptr(index).addr(), part), bytes.max(LEAST_BYTES));
        let mut loaded = self.loaded.lock();
        let before = loaded.parts.put(key, (Arc::downgrade(index), bytes)).map_or(0, |(_, bytes)| bytes);
        loaded.bytes = loaded.bytes - before + bytes;
        while loaded.bytes > MOST_BYTES
            && loaded.parts.len() > ALWAYS_KEPT
            && let Some(((_, part), (oldest, bytes))) = loaded.parts.pop_lru()
        {
            loaded.bytes -= bytes;
            match (oldest.upgrade(), part) {
                (Some(oldest), Part::Terms) => drop(tokio::spawn(async move { oldest.unload_terms().await })),
                (Some(oldest), Part::Vectors) => detach(move || oldest.vectors.write().unload()),
                (None, _) => {}
            }
        }
    }
}
