//! What the rules ask of a backend that has to wait for its reads.

use async_trait::async_trait;
use futures_util::TryStreamExt;

use crate::{
    CommitId, Listing, MemoryId, MemoryPath, Prefix, Query, Receipt, Record, Result, Status, Store, StoreExt,
    StoreUsage, VersionId, error::if_found,
};

/// A [`State`](super::State) behind a connection, for [`Batch::plan_async`](super::Batch::plan_async).
///
/// Each lookup takes all its keys at once, so that it can be one query. It is never given none. It
/// leaves out what does not exist, and may answer in any order. Several lookups may run at a time.
#[async_trait]
pub trait AsyncState: Sync {
    /// The store's status.
    async fn status(&self) -> Result<Status>;

    /// The [receipts](Receipt::replay) of those of `commits` that were applied before, even if
    /// their versions have been pruned since.
    async fn receipts(&self, commits: &[CommitId]) -> Result<Vec<Receipt>>;

    /// The current versions at `paths`.
    async fn heads(&self, paths: &[MemoryPath]) -> Result<Vec<Record>>;

    /// The current versions at the first `limit` paths in each of `folders`, at any depth.
    async fn first_in(&self, folders: &[Prefix], limit: usize) -> Result<Vec<Record>>;

    /// The newest version of each of `memories`, which may be its deletion.
    async fn latest(&self, memories: &[MemoryId]) -> Result<Vec<Record>>;

    /// The versions with these ids.
    async fn versions(&self, ids: &[VersionId]) -> Result<Vec<Record>>;

    /// For each of `versions`, all the earlier versions of its memory. Only a prune asks for these.
    async fn earlier(&self, versions: &[Record]) -> Result<Vec<Record>>;
}

/// Answers each lookup through a store's own reads, a key at a time.
pub(super) struct StoreReads<'s>(pub &'s dyn Store);

#[async_trait]
impl AsyncState for StoreReads<'_> {
    async fn status(&self) -> Result<Status> {
        let status = self.0.status().await?;
        // A backend from before there were quotas may not store the usage that they need.
        if status.usage().is_none() && !status.settings.quota.is_unlimited() {
            return Ok(status.with_usage(StoreUsage::count(self.0).await?));
        }
        Ok(status)
    }

    async fn receipts(&self, commits: &[CommitId]) -> Result<Vec<Receipt>> {
        let mut found = Vec::new();
        for &id in commits {
            let versions = self.0.versions(&Query { commit: Some(id), limit: usize::MAX, ..Query::since(0) }).await?;
            found.extend(versions.first().map(Record::position).map(|at| Receipt::replay(id, at, versions)));
        }
        Ok(found)
    }

    async fn heads(&self, paths: &[MemoryPath]) -> Result<Vec<Record>> {
        let mut found = Vec::new();
        for path in paths {
            found.extend(self.0.head(path, None).await?);
        }
        Ok(found)
    }

    async fn first_in(&self, folders: &[Prefix], limit: usize) -> Result<Vec<Record>> {
        let mut found = Vec::new();
        for folder in folders {
            found.extend(self.0.list(&Listing { limit, ..Listing::of(folder.clone()) }).await?);
        }
        Ok(found)
    }

    async fn latest(&self, memories: &[MemoryId]) -> Result<Vec<Record>> {
        let mut found = Vec::new();
        for &memory in memories {
            found.extend(self.0.latest(memory).await?);
        }
        Ok(found)
    }

    async fn versions(&self, ids: &[VersionId]) -> Result<Vec<Record>> {
        let mut found = Vec::new();
        for &id in ids {
            found.extend(if_found(self.0.version(id).await)?);
        }
        Ok(found)
    }

    async fn earlier(&self, versions: &[Record]) -> Result<Vec<Record>> {
        let mut found = Vec::new();
        for version in versions {
            let earlier = Query { after: Some(version.id), ..Query::of(version.memory_id) };
            found.extend(self.0.pages(earlier).try_concat().await?);
        }
        Ok(found)
    }
}
