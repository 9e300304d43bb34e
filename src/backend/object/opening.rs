//! Finding a store, and the end of its log, in as few round trips as the cache allows.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::{
    bucket::Bucket,
    cache::{CachedLog, DiskCache},
    log::Log,
    marker::Marker,
    open_store::{OpenStore, StoreOptions},
    probe::ServerProbe,
};
use crate::{
    Error, Result,
    backend::{CATALOG, FEED, Open},
    freshness::Moment,
    task::blocking,
};

/// One attempt to open a store.
pub(super) struct Opening<'b> {
    pub name: &'b str,
    pub mode: Open,
    /// The store's folder in the bucket.
    pub folder: Bucket,
    pub options: &'b StoreOptions,
    pub probe: &'b ServerProbe,
}

/// What the bucket has under a store's name.
enum FoundStore {
    /// The store that is cached, with its log up to date.
    Cached(Box<Log>),
    Uncached(Marker),
    Nothing,
}

impl Opening<'_> {
    pub async fn run(self) -> Result<Arc<OpenStore>> {
        let began = (Moment::now(), Instant::now());
        let log = match self.find().await? {
            // The server is tested before the first write, so that a hook that only reads is spared it.
            FoundStore::Cached(log) => *log,
            FoundStore::Uncached(marker) => {
                if self.mode != Open::ReadOnly {
                    self.probe.check(self.options).await?;
                }
                Log::open(marker).await?
            }
            FoundStore::Nothing if self.mode == Open::Create => {
                self.probe.check(self.options).await?;
                Log::open(Marker::create(&self.folder).await?).await?
            }
            FoundStore::Nothing => {
                // Reading an object cannot tell a missing bucket from a missing key.
                // Writers ask for the feed often, and only once they have found the catalog.
                if self.name != FEED {
                    self.folder.list("").await?;
                }
                return Err(Error::NotFound(format!("store {}", self.name)));
            }
        };
        let mut options = self.options.clone();
        if self.name == FEED {
            // A writer that took a cleared mark for a set one would leave its commit out of the feed.
            options.staleness = Duration::ZERO;
        }
        let store = OpenStore::new(self.name, options, log, began);
        store.load().await.map(|()| store)
    }

    async fn find(&self) -> Result<FoundStore> {
        let Some(cached) = self.on_disk(|disk, name| disk.files(name).log()).await.flatten() else {
            return Ok(Marker::read(&self.folder).await?.map_or(FoundStore::Nothing, FoundStore::Uncached));
        };
        let CachedLog { store, manifest, etag, .. } = cached;
        let manifest = Arc::new(Arc::unwrap_or_clone(manifest).tagged(etag));
        let log = Log::at(Marker::with_id(&self.folder, store), manifest.clone());
        // Reading the marker shows that the store still exists, and that the credentials may still read
        // it. A catalog is never deleted and holds no note, so for that the listing is enough.
        let (marker, last_slot) = if self.name == CATALOG && manifest.slot > 0 {
            match log.last_slot_since(&manifest).await? {
                Some(slot) => (Some(Marker::with_id(&self.folder, store)), Some(slot)),
                None => (Marker::read(&self.folder).await?, None),
            }
        } else {
            tokio::try_join!(Marker::read(&self.folder), log.last_slot_since(&manifest))?
        };
        match (marker, last_slot) {
            (Some(marker), Some(slot)) if marker.id == store => {
                log.go_to(slot).await.map(|_| FoundStore::Cached(log.into()))
            }
            (Some(marker), None) if marker.id == store => {
                self.on_disk(|disk, name| disk.files(name).forget_log()).await;
                Ok(FoundStore::Uncached(marker))
            }
            (marker, _) => {
                // A workspace's stores go with its catalog.
                let gone =
                    |disk: &DiskCache, name: &str| if name == CATALOG { disk.names() } else { vec![name.into()] };
                self.on_disk(move |disk, name| disk.remove_all(&gone(disk, name))).await;
                Ok(marker.map_or(FoundStore::Nothing, FoundStore::Uncached))
            }
        }
    }

    async fn on_disk<T: Send + 'static>(&self, work: impl FnOnce(&DiskCache, &str) -> T + Send + 'static) -> Option<T> {
        let (disk, name) = (self.options.disk.clone()?, self.name.to_owned());
        blocking(move || Ok(work(&disk, &name))).await.ok()
    }
}
