//! The [`Store`] that the backend gives out.

use std::sync::{Arc, atomic::Ordering};

use async_trait::async_trait;
use bytes::Bytes;

use super::{batch::Committer, open_store::OpenStore, probe::ServerProbe};
use crate::{
    Commit, Error, Listing, MemoryPath, Position, Query, Receipt, Record, Result, Status, Store, VersionId,
    backend::{CommitQueue, Open},
};

/// What all the handles to one store share, so that they have one replica and batch their commits.
pub(super) struct SharedStore {
    pub store: Arc<OpenStore>,
    commits: CommitQueue,
}

impl SharedStore {
    pub fn new(store: Arc<OpenStore>) -> Arc<Self> {
        Arc::new(Self { commits: CommitQueue::new(Committer::new(store.clone())), store })
    }
}

pub(super) struct Handle {
    shared: Arc<SharedStore>,
    mode: Open,
    probe: Arc<ServerProbe>,
}

impl Handle {
    /// Unless `mode` only reads, this finishes any purge that was interrupted.
    pub async fn new(shared: Arc<SharedStore>, mode: Open, probe: Arc<ServerProbe>) -> Result<Self> {
        let handle = Self { shared, mode, probe };
        if mode != Open::ReadOnly && handle.store().replica.read().last_removal > handle.store().log.latest().purged {
            handle.purge().await?;
        }
        Ok(handle)
    }

    fn store(&self) -> &Arc<OpenStore> {
        &self.shared.store
    }

    /// Brings the replica up to date, and at least as far as the position that a read `names`.
    async fn freshen(&self, names: Option<Position>) -> Result<()> {
        self.store().freshen(names).await?;
        self.store().replica.read().index.status.check_exists()
    }

    async fn check_writable(&self) -> Result<()> {
        if self.mode == Open::ReadOnly {
            return Err(Error::ReadOnly("this store".into()));
        }
        self.probe.check(&self.store().options).await
    }
}

#[async_trait]
impl Store for Handle {
    async fn status(&self) -> Result<Status> {
        self.store().freshen(None).await?;
        Ok(self.store().replica.read().index.status)
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        self.freshen(at).await?;
        self.store().replica.read().index.head_at(path, at)
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        self.freshen(listing.at).await?;
        self.store().replica.read().index.list(listing)
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        let end = Some(*query.positions.end()).filter(|&end| end < Position::MAX);
        self.freshen(query.id.map(VersionId::position).or(end)).await?;
        Ok(self.store().replica.read().index.versions(query))
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        self.freshen(versions.iter().map(|id| id.position()).max()).await?;
        self.store().contents(versions).await
    }

    async fn content_just_found(&self, version: VersionId) -> Result<Option<Bytes>> {
        Ok(self.store().contents(&[version]).await?.pop().flatten())
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        self.check_writable().await?;
        self.shared.commits.commit(commit).await
    }

    /// Runs in a task of its own, so that a caller who stops polling holds nobody up.
    async fn purge(&self) -> Result<()> {
        self.check_writable().await?;
        tokio::spawn(self.store().clone().purge()).await.map_err(|e| Error::storage("a purge", e))?
    }

    async fn check_storage(&self) -> Result<()> {
        let store = self.store();
        store.bypasses_disk.store(true, Ordering::Relaxed);
        store.log.check().await?;
        store.check_packs().await?;
        // The contents that are hashed next have to come from the bucket too.
        store.options.ram.remove_store(store.log.store_id());
        Ok(())
    }
}
