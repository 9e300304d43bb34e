//! Keeping the disk cache in step with an open store, and reading from it.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering},
};

use bytes::Bytes;

use super::{
    cache::{CachedLog, DiskCache, StoreFiles},
    format::{PackHeader, PackRef},
    open_store::OpenStore,
};
use crate::{
    MemoryPath, Result,
    backend::{CATALOG, FEED},
    task::blocking,
};

impl OpenStore {
    /// Makes the disk cache show what the replica does, which removes whatever has been erased.
    /// `fronts` are the first bytes of packs that may be new to it.
    pub async fn mirror(self: &Arc<Self>, fronts: HashMap<PackRef, Bytes>) -> Result<()> {
        let Some(disk) = self.options.disk.clone() else { return Ok(()) };
        let store = self.clone();
        blocking(move || store.save_to(&disk, &fronts)).await
    }

    /// Like [`mirror`](Self::mirror), for a read or a commit, which has succeeded in any case.
    pub async fn mirror_or_warn(self: &Arc<Self>, fronts: HashMap<PackRef, Bytes>) {
        if let Err(error) = self.mirror(fronts).await {
            tracing::warn!(%error, "the cache may hold erased text; delete its folder");
        }
    }

    /// The part of a purge that falls to this machine's cache.
    pub async fn purge_disk(self: &Arc<Self>) -> Result<()> {
        let Some(disk) = self.options.disk.clone() else { return Ok(()) };
        let store = self.clone();
        blocking(move || {
            disk.remove_aliases(&store.name, store.log.store_id());
            store.save_to(&disk, &HashMap::new())
        })
        .await
    }

    fn save_to(&self, disk: &DiskCache, fronts: &HashMap<PackRef, Bytes>) -> Result<()> {
        let files = disk.files(&self.name);
        let (manifest, last_removal, packs) = {
            let replica = self.replica.read();
            (replica.manifest.clone(), replica.last_removal, replica.clean_packs())
        };
        let log = CachedLog { store: self.log.store_id(), etag: manifest.etag.clone(), manifest, last_removal };
        if log.manifest.status.settings.deleted || self.log.is_deleted() {
            let is_successor = files.log().is_some_and(|cached| cached.store != log.store);
            return if is_successor { Ok(()) } else { files.remove() };
        }
        disk.create_dir(&self.name);
        let before = files.save(&log, &packs, fronts)?;
        // Deleting a store redacts its entry in the catalog.
        if self.name == CATALOG && before.is_none_or(|before| before.last_removal < last_removal) {
            let mut deleted = disk.names();
            deleted.retain(|name| name != CATALOG && name != FEED && !self.lists_store(name));
            disk.remove_all(&deleted);
        }
        disk.count(fronts.values().map(Bytes::len).sum());
        Ok(())
    }

    /// Whether this catalog has an entry for the store of which `name` is a part. A store that was
    /// deleted on another machine is never opened here again, so nothing else would clear its folder.
    fn lists_store(&self, name: &str) -> bool {
        let id = name.split_once('.').map_or(name, |(id, _)| id);
        let entry = format!("/stores/{id}.json").parse::<MemoryPath>();
        entry.is_ok_and(|entry| matches!(self.replica.read().index.head_at(&entry, None), Ok(Some(_))))
    }

    /// What `read` finds in the disk cache, if there is one to read.
    pub async fn read_disk<T: Send + 'static>(
        &self,
        read: impl FnOnce(&StoreFiles) -> Option<T> + Send + 'static,
    ) -> Option<T> {
        let disk = self.options.disk.as_ref().filter(|_| !self.bypasses_disk.load(Ordering::Relaxed))?;
        let files = disk.files(&self.name);
        blocking(move || Ok(read(&files))).await.ok()?
    }

    pub async fn cached_header(&self, pack: PackRef) -> Option<PackHeader> {
        self.read_disk(move |files| {
            let (fronts, size) = files.read(pack, std::iter::once(pack.front())).ok()?;
            PackHeader::decode(pack, fronts.first()?, size).ok()
        })
        .await
    }

    /// Adds a range that was downloaded to the disk cache, if that keeps the pack.
    pub async fn cache_range(&self, pack: PackRef, start: u64, bytes: Bytes) {
        let Some(disk) = self.options.disk.clone() else { return };
        let files = disk.files(&self.name);
        let _ = blocking(move || Ok(files.write(pack, start, &bytes).map(|()| disk.count(bytes.len())))).await;
    }
}
