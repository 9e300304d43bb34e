//! Recently used content of all of a backend's stores, up to a number of bytes.

use bytes::Bytes;
use parking_lot::Mutex;
use quick_cache::{Weighter, unsync::Cache};

use crate::{VersionId, backend::object::format::Id};

/// What an entry costs beyond its content.
const OVERHEAD_BYTES: u64 = 150;

/// A store's id, and a version in it.
type Key = (Id, VersionId);

/// It has one lock and no shards, because a shard could hold no content larger than itself.
pub struct RamCache(Mutex<Cache<Key, Bytes, BySize>>);

#[derive(Clone)]
struct BySize;

impl Weighter<Key, Bytes> for BySize {
    fn weight(&self, _: &Key, content: &Bytes) -> u64 {
        content.len() as u64 + OVERHEAD_BYTES
    }
}

impl RamCache {
    pub fn new(most_bytes: usize) -> Self {
        Self(Cache::with_weighter(most_bytes as u64, BySize).into())
    }

    pub fn most_bytes(&self) -> u64 {
        self.0.lock().capacity()
    }

    pub fn get(&self, store: Id, version: VersionId) -> Option<Bytes> {
        self.0.lock().get(&(store, version)).cloned()
    }

    /// `content` must not be a slice of a larger buffer, which would keep its neighbours after their erasure.
    pub fn insert(&self, store: Id, version: VersionId, content: Bytes) {
        self.0.lock().insert((store, version), content);
    }

    pub fn remove(&self, store: Id, version: VersionId) {
        self.0.lock().remove(&(store, version));
    }

    pub fn remove_store(&self, store: Id) {
        self.0.lock().retain(|&(owner, _), _| owner != store);
    }
}
