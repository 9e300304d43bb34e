//! A store that counts what is read from it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use dreamstore::{
    Commit, Listing, MemoryPath, Position, Query, Receipt, Record, Result, Status, Store, VersionId,
    backend::MemoryStore,
};

#[derive(Default)]
pub struct Counting {
    store: MemoryStore,
    reads: AtomicUsize,
}

impl Counting {
    /// How many records and contents were read since the last call.
    pub fn take_reads(&self) -> usize {
        self.reads.swap(0, Relaxed)
    }

    fn count<T>(&self, read: Result<Vec<T>>) -> Result<Vec<T>> {
        self.reads.fetch_add(read.as_ref().map_or(0, Vec::len), Relaxed);
        read
    }
}

#[async_trait::async_trait]
impl Store for Counting {
    async fn status(&self) -> Result<Status> {
        self.store.status().await
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        self.reads.fetch_add(1, Relaxed);
        self.store.head(path, at).await
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        self.count(self.store.list(listing).await)
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        self.count(self.store.versions(query).await)
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        self.count(self.store.contents(versions).await)
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        self.store.commit(commit).await
    }

    async fn purge(&self) -> Result<()> {
        self.store.purge().await
    }
}
