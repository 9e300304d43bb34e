//! Stores in an object store, shared by any number of hosts with no server and no lock service.
//!
//! A commit uploads *packs*, which hold everything that can be erased, and then creates the next
//! numbered slot of the *log*, which holds a *manifest* of the live packs and nothing erasable.
//! Each process keeps a *replica* of a store's records in RAM, and follows the log to keep it current.
//! `docs/object-storage.md` gives the format and the protocol.
//!
//! | Layer | Files |
//! |---|---|
//! | The public types | `url`, `handle` |
//! | What is done with an `OpenStore` | `opening`, `follow`, `contents`, `mirror`, `batch`, `publish`, `upkeep` |
//! | Its parts | `log`, `turns`, `turn_request`, `replica`, `cache` |
//! | Objects and requests | `format`, `marker`, `probe`, `bucket` |

mod batch;
mod bucket;
mod cache;
mod contents;
mod follow;
mod format;
mod handle;
mod log;
mod marker;
mod mirror;
mod open_store;
mod opening;
mod probe;
mod publish;
mod replica;
mod turn_request;
mod turns;
mod upkeep;
mod url;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use async_trait::async_trait;
use object_store::{ObjectStore, path::Path};
use parking_lot::Mutex;

use self::{
    bucket::Bucket,
    cache::{DiskCache, RamCache},
    handle::{Handle, SharedStore},
    marker::Marker,
    open_store::StoreOptions,
    opening::Opening,
    probe::ServerProbe,
};
use super::{Backend, Open};
use crate::{Error, Result, Store, task::blocking};

/// Keeps stores under one prefix of S3, Google Cloud Storage, Azure, or any [`ObjectStore`] that
/// enforces create-if-absent and lists consistently.
///
/// However many stores are open, they share one cache in RAM and at most 64 requests at a time.
/// Handles to the same store share its state.
///
/// ```
/// # use std::{sync::Arc, time::Duration};
/// use dreamstore::{Workspace, backend::{ObjectBackend, Open, object_store::memory::InMemory}};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// let backend = ObjectBackend::new(Arc::new(InMemory::new()), "memory").allow_staleness(Duration::from_secs(1));
/// let workspace = Workspace::on(Arc::new(backend), Open::Create).await?;
/// # Ok(()) }
/// ```
pub struct ObjectBackend {
    bucket: Bucket,
    /// Tells this workspace from the others that share a cache folder.
    address: String,
    cache_dir: Option<PathBuf>,
    disk_cache_bytes: u64,
    options: StoreOptions,
    probe: Arc<ServerProbe>,
    open: Mutex<HashMap<String, Weak<SharedStore>>>,
}

impl ObjectBackend {
    /// Uses the keys under `prefix`. Makes no request until a store is opened, and keeps nothing on
    /// disk unless it is [given a folder](Self::with_cache_dir).
    pub fn new(objects: Arc<dyn ObjectStore>, prefix: impl AsRef<str>) -> Self {
        // The prefix is spelled as in a URL where it can be, so that both name one workspace.
        let prefix = Path::parse(&prefix).unwrap_or_else(|_| prefix.as_ref().into());
        Self::in_bucket(Bucket::new(objects.to_string(), objects, prefix), "")
    }

    /// `server` says whose bucket it is, where its name does not.
    fn in_bucket(bucket: Bucket, server: &str) -> Self {
        let ram = RamCache::new(64 << 20).into();
        Self {
            address: format!("{server}{}", bucket.name("")),
            cache_dir: None,
            disk_cache_bytes: 1 << 30,
            options: StoreOptions { staleness: Duration::ZERO, checkpoint_every: 16, ram, disk: None },
            probe: ServerProbe::new(bucket.clone()).into(),
            open: Mutex::default(),
            bucket,
        }
    }

    /// Lets a read miss what other processes committed in the last `staleness`, redactions included,
    /// and so make no request. Commits and their preconditions are never stale.
    pub fn allow_staleness(mut self, staleness: Duration) -> Self {
        self.options.staleness = staleness;
        self
    }

    /// Keeps what has been downloaded, and the search indexes, in this local folder, so that the next
    /// process starts quickly. It holds stored text, which an erasure on another machine removes only
    /// when this one next uses the store.
    pub fn with_cache_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(dir.into()), ..self }.with_disk_cache()
    }

    /// Sets the size at which the cache folder is kept; 1 GiB by default. With 0 nothing is kept on disk.
    pub fn with_disk_cache_bytes(self, bytes: u64) -> Self {
        Self { disk_cache_bytes: bytes, ..self }.with_disk_cache()
    }

    fn with_disk_cache(mut self) -> Self {
        let dir = self.cache_dir.clone().filter(|_| self.disk_cache_bytes > 0);
        self.options.disk = dir.map(|dir| DiskCache::new(dir, &self.address, self.disk_cache_bytes).into());
        self
    }

    /// Sets how much content is kept in RAM, for all stores together; 64 MiB by default.
    pub fn with_cache_bytes(mut self, bytes: usize) -> Self {
        self.options.ram = RamCache::new(bytes).into();
        self
    }

    /// Sets how many packs pile up before they are merged; 16 by default. More makes writing cheaper
    /// and opening dearer.
    pub fn checkpoint_every(mut self, packs: u32) -> Self {
        self.options.checkpoint_every = packs.max(2);
        self
    }

    /// The store that other handles have open under `name`, unless it has been deleted since.
    async fn reopen(&self, name: &str) -> Result<Option<Arc<SharedStore>>> {
        let Some(shared) = self.open.lock().get(name).and_then(Weak::upgrade) else { return Ok(None) };
        match tokio::try_join!(shared.store.log.check_exists(), shared.store.freshen(None)) {
            Err(Error::StoreDeleted) => Ok(None),
            checked => checked.map(|_| Some(shared)),
        }
    }

    /// Lists `new` as open. If another call has opened the same store meanwhile, gives that instead.
    fn share(&self, name: &str, new: Arc<SharedStore>) -> Arc<SharedStore> {
        let mut open = self.open.lock();
        let is_same = |other: &Arc<SharedStore>| other.store.log.store_id() == new.store.log.store_id();
        if let Some(first) = open.get(name).and_then(Weak::upgrade).filter(is_same) {
            return first;
        }
        // Closed stores are cleared out only when the map would grow, which keeps the cost for each constant.
        if open.len() == open.capacity() {
            open.retain(|_, shared| shared.strong_count() > 0);
            let left = open.len();
            open.reserve(left);
        }
        open.insert(name.into(), Arc::downgrade(&new));
        new
    }
}

#[async_trait]
impl Backend for ObjectBackend {
    async fn open(&self, name: &str, mode: Open) -> Result<Arc<dyn Store>> {
        let shared = match self.reopen(name).await? {
            Some(shared) if mode == Open::ReadOnly => shared,
            Some(shared) => self.probe.check(&self.options).await.map(|()| shared)?,
            None => {
                let folder = self.bucket.inside(name);
                let opening = Opening { name, mode, folder, options: &self.options, probe: &self.probe };
                self.share(name, SharedStore::new(opening.run().await?))
            }
        };
        Ok(Arc::new(Handle::new(shared, mode, self.probe.clone()).await?))
    }

    async fn destroy(&self, name: &str) -> Result<()> {
        let folder = self.bucket.inside(name);
        // A marker that is damaged must not keep its store from being deleted.
        let id = Marker::read(&folder).await.ok().flatten().map(|marker| marker.id);
        Marker::destroy(&folder).await?;
        let open = self.open.lock().remove(name);
        open.iter().filter_map(Weak::upgrade).for_each(|shared| shared.store.log.note_deleted());
        id.into_iter().for_each(|id| self.options.ram.remove_store(id));
        let (Some(disk), name) = (self.options.disk.clone(), name.to_owned()) else { return Ok(()) };
        blocking(move || {
            id.into_iter().for_each(|id| disk.remove_aliases(&name, id));
            disk.files(&name).remove()
        })
        .await
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn cache_dir(&self, name: &str) -> Option<PathBuf> {
        self.options.disk.as_ref()?.usable_dir(name)
    }

    fn copies_elsewhere(&self) -> Vec<String> {
        let caches = "other caches of this bucket, such as those of other machines and users; each is cleared when \
                      it next uses the store, or by deleting its folder (~/.cache/dreamstore/buckets by default)";
        vec![caches.into()]
    }
}
