//! One open store.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::{Mutex, RwLock};

use super::{Options, batch::Committer, follow::Freshness, log::Log, marker::Marker, state::State};
use crate::{
    Commit, Error, Listing, MemoryPath, Position, Query, Receipt, Record, Result, Status, Store, VersionId,
    backend::{CommitQueue, Open},
    task::blocking,
};

/// Work on fewer bytes than this is quicker than a hop to another thread.
const QUICK_BYTES: u64 = 256 << 10;

pub(super) struct BucketStore {
    shared: Arc<Shared>,
    writer: Option<CommitQueue>,
}

/// What a handle's readers, writer and upkeep share.
pub(super) struct Shared {
    pub options: Options,
    pub log: Log,
    pub state: RwLock<State>,
    pub freshness: Mutex<Freshness>,
    /// Held through a checkpoint or a purge. It says when this handle's last checkpoint was.
    pub upkeep: Arc<tokio::sync::Mutex<Option<tokio::time::Instant>>>,
}

impl Shared {
    /// Computes something that takes time in proportion to `bytes`.
    pub async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        bytes: u64,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if bytes < QUICK_BYTES {
            return work(self);
        }
        let shared = self.clone();
        blocking(move || work(&shared)).await
    }
}

impl BucketStore {
    /// Loads the index, and finishes any purge that was interrupted.
    pub async fn open(marker: Marker, mode: Open, options: Options) -> Result<Self> {
        let freshness = Freshness::now().into();
        let state = State::new(options.cache_bytes).into();
        let shared =
            Arc::new(Shared { options, log: Log::open(marker).await?, state, freshness, upkeep: Arc::default() });
        shared.load().await?;
        let writer = (mode != Open::ReadOnly).then(|| CommitQueue::new(Committer::new(shared.clone())));
        let store = Self { writer, shared };
        if store.writer.is_some() && store.shared.state.read().last_removal > store.shared.log.latest().purged {
            store.purge().await?;
        }
        Ok(store)
    }

    /// Gets ready for a read that `names` a position.
    async fn freshen(&self, names: Option<Position>) -> Result<()> {
        self.shared.freshen(names).await?;
        self.shared.state.read().index.status.check_exists()
    }

    fn writer(&self) -> Result<&CommitQueue> {
        self.writer.as_ref().ok_or_else(|| Error::ReadOnly("this store".into()))
    }
}

#[async_trait]
impl Store for BucketStore {
    async fn status(&self) -> Result<Status> {
        self.shared.freshen(None).await?;
        Ok(self.shared.state.read().index.status)
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        self.freshen(at).await?;
        self.shared.state.read().index.head_at(path, at)
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        self.freshen(listing.at).await?;
        self.shared.state.read().index.list(listing)
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        let end = Some(*query.positions.end()).filter(|&end| end < Position::MAX);
        self.freshen(query.id.map(VersionId::position).or(end)).await?;
        Ok(self.shared.state.read().index.versions(query))
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        self.freshen(versions.iter().map(|id| id.position()).max()).await?;
        self.shared.contents(versions).await
    }

    async fn content_just_found(&self, version: VersionId) -> Result<Option<Bytes>> {
        Ok(self.shared.contents(&[version]).await?.pop().flatten())
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        self.writer()?.commit(commit).await
    }

    /// Runs in a task of its own, so that a caller who stops polling holds nobody up.
    async fn purge(&self) -> Result<()> {
        self.writer()?;
        tokio::spawn(self.shared.clone().purge()).await.map_err(|e| Error::storage("a purge", e))?
    }

    async fn check_storage(&self) -> Result<()> {
        self.shared.log.check().await?;
        self.shared.check_packs().await?;
        // So that the contents which are hashed next come from the bucket.
        self.shared.state.read().cache.lock().clear();
        Ok(())
    }
}
