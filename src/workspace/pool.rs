//! The stores that a workspace has open: those that a handle refers to, and those used most recently.

use std::{
    collections::HashMap,
    num::NonZero,
    sync::{Arc, OnceLock, Weak},
};

use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{Store, search::Search, session::Reads, task::detach, transcript::Transcripts};

/// How many stores stay open with no handle. Their connections and indexes have tighter bounds of their own.
const MOST_RECENT: NonZero<usize> = NonZero::new(1024).unwrap();

/// What every handle to one store shares, so that their commits share syncs too.
///
/// Nothing here may refer to the workspace, which would then never be dropped.
pub(super) struct Parts {
    pub notes: Arc<dyn Store>,
    pub transcripts: OnceCell<Transcripts>,
    pub search: OnceCell<Search>,
    pub reads: OnceLock<Reads>,
}

pub(super) struct StorePool(Mutex<OpenStores>);

/// Both are keyed by the store's id.
struct OpenStores {
    all: HashMap<String, Weak<Parts>>,
    recent: LruCache<String, Arc<Parts>>,
}

impl Default for StorePool {
    fn default() -> Self {
        Self(Mutex::new(OpenStores { all: HashMap::new(), recent: LruCache::sparse(MOST_RECENT) }))
    }
}

impl StorePool {
    /// The parts of store `id`, if it is open. This counts as a use.
    pub fn get(&self, id: &str) -> Option<Arc<Parts>> {
        self.0.lock().get(id)
    }

    /// Adds a store whose notes were just opened, unless another task was quicker.
    pub fn add(&self, id: &str, notes: Arc<dyn Store>) -> Arc<Parts> {
        let mut open = self.0.lock();
        if let Some(parts) = open.get(id) {
            return parts;
        }
        // Sweeping only when the map would have to grow keeps the cost of an addition constant on average.
        if open.all.len() == open.all.capacity() {
            open.all.retain(|_, parts| parts.strong_count() > 0);
            let live = open.all.len();
            open.all.reserve(live);
        }
        let (transcripts, search, reads) = Default::default();
        let parts = Arc::new(Parts { notes, transcripts, search, reads });
        open.all.insert(id.into(), Arc::downgrade(&parts));
        open.keep(id, parts.clone());
        parts
    }

    /// Forgets a store that is gone. The handles that remain keep parts that no longer work.
    pub fn remove(&self, id: &str) {
        let mut open = self.0.lock();
        open.all.remove(id);
        open.recent.pop(id).into_iter().for_each(close);
    }
}

impl OpenStores {
    fn get(&mut self, id: &str) -> Option<Arc<Parts>> {
        if let Some(parts) = self.recent.get(id) {
            return Some(parts.clone());
        }
        let parts = self.all.get(id)?.upgrade()?;
        self.keep(id, parts.clone());
        Some(parts)
    }

    fn keep(&mut self, id: &str, parts: Arc<Parts>) {
        if let Some((id, oldest)) = self.recent.push(id.into(), parts) {
            if Arc::strong_count(&oldest) == 1 {
                self.all.remove(&id);
            }
            close(oldest);
        }
    }
}

/// Closing a store can free much memory, and a custom backend's may wait for its storage.
fn close(parts: Arc<Parts>) {
    detach(move || drop(parts));
}
