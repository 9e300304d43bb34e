//! Stores in an object store, shared by any number of hosts with no server and no lock service.
//!
//! A commit uploads *packs*, which hold everything that can be erased, and then creates the next
//! numbered slot of the *log*, which holds a *manifest* of the live packs and nothing erasable.
//! `docs/object-storage.md` gives the format and the protocol.

mod batch;
mod bucket;
mod cache;
mod contents;
mod follow;
mod format;
mod knock;
mod log;
mod marker;
mod publish;
mod state;
mod store;
mod turns;
mod upkeep;
mod url;

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use object_store::{ObjectStore, path::Path};
use tokio::sync::OnceCell;

use self::{
    bucket::{Bucket, Created},
    format::Id,
    marker::Marker,
    store::BucketStore,
};
use super::{Backend, Open};
use crate::{Error, Result, Store, private, task::blocking};

/// Keeps stores under one prefix of S3, Google Cloud Storage, Azure, or any [`ObjectStore`] that
/// enforces create-if-absent and lists consistently.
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
    options: Options,
    cache_dir: Option<PathBuf>,
    /// Set once the server has been seen to enforce create-if-absent.
    probed: OnceCell<()>,
}

#[derive(Clone, Copy)]
struct Options {
    staleness: Duration,
    cache_bytes: usize,
    checkpoint_every: u32,
}

impl ObjectBackend {
    /// Uses the keys under `prefix`. Makes no request until a store is opened.
    pub fn new(objects: Arc<dyn ObjectStore>, prefix: impl AsRef<str>) -> Self {
        // Spelled as in a URL where it can be, so that both name one workspace.
        let prefix = Path::parse(&prefix).unwrap_or_else(|_| prefix.as_ref().into());
        Self::in_bucket(Bucket::new(objects.to_string(), objects, prefix))
    }

    fn in_bucket(bucket: Bucket) -> Self {
        let options = Options { staleness: Duration::ZERO, cache_bytes: 32 << 20, checkpoint_every: 16 };
        Self { bucket, options, cache_dir: None, probed: OnceCell::new() }
    }

    /// Lets a read miss what other processes committed in the last `staleness`, redactions included,
    /// and so make no request. Commits and their preconditions are never stale.
    pub fn allow_staleness(mut self, staleness: Duration) -> Self {
        self.options.staleness = staleness;
        self
    }

    /// Keeps search indexes in this local folder, in place of RAM. They hold stored text, which an
    /// erasure on another host removes only when this one next uses them.
    pub fn with_cache_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(dir.into());
        self
    }

    /// Sets how much content each open store keeps in RAM; 32 MiB by default.
    pub fn with_cache_bytes(mut self, bytes: usize) -> Self {
        self.options.cache_bytes = bytes;
        self
    }

    /// Sets how many packs pile up before they are merged; 16 by default. More makes writing cheaper
    /// and opening dearer.
    pub fn checkpoint_every(mut self, packs: u32) -> Self {
        self.options.checkpoint_every = packs.max(2);
        self
    }

    async fn probe(&self) -> Result<()> {
        // No store's name has a hyphen.
        const KEY: &str = "create-if-absent";
        for _ in 0..2 {
            match self.bucket.create(KEY, Id::random().to_string().into()).await? {
                Created::Ours => {}
                Created::Theirs(_) => return Ok(()),
                Created::Unknown(error) => return Err(error),
            }
        }
        let fault = "the server ignores create-if-absent (If-None-Match), so writers would overwrite each other; \
                     use one that enforces it";
        Err(Error::storage(self.bucket.name(""), fault))
    }
}

#[async_trait]
impl Backend for ObjectBackend {
    async fn open(&self, name: &str, mode: Open) -> Result<Arc<dyn Store>> {
        let folder = self.bucket.inside(name);
        let marker = match Marker::read(&folder).await? {
            None if mode != Open::Create => {
                // Reading an object cannot tell a missing bucket from a missing key.
                folder.list("").await?;
                return Err(Error::NotFound(format!("store {name}")));
            }
            found => found,
        };
        if mode != Open::ReadOnly {
            self.probed.get_or_try_init(|| self.probe()).await?;
        }
        let marker = match marker {
            Some(marker) => marker,
            None => Marker::create(&folder).await?,
        };
        Ok(Arc::new(BucketStore::open(marker, mode, self.options).await?))
    }

    async fn destroy(&self, name: &str) -> Result<()> {
        Marker::destroy(&self.bucket.inside(name)).await?;
        let Some(dir) = self.cache_dir(name) else { return Ok(()) };
        blocking(move || private::remove_dir(&dir)).await
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn cache_dir(&self, name: &str) -> Option<PathBuf> {
        // A store and its copy in another bucket have the same name.
        let place = crate::Sha256::of(self.bucket.name(""));
        Some(self.cache_dir.as_ref()?.join(format!("{name}-{place:.12}")))
    }
}
