//! Deleting a store, with or without its forks.

use super::{StoreInfo, Workspace, transcripts_name};
use crate::{Error, Result, StoreExt};

impl Workspace {
    /// Deletes a store with all its history and transcripts. Handles and sessions that have it open
    /// stop working. Its [forks](Self::forks) stay. If interrupted, call it again.
    pub async fn delete(&self, name_or_id: &str) -> Result<StoreInfo> {
        self.check_writable()?;
        let info = self.entry(name_or_id).await?;
        for name in [transcripts_name(&info.id), info.id.clone()] {
            let seal = async { self.open_part(&name).await?.configure(|settings| settings.deleted = true).await };
            match seal.await {
                // Nobody else can be writing to a store that is half deleted or damaged.
                Ok(()) | Err(Error::NotFound(_) | Error::StoreDeleted | Error::Damaged { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        // A handle on an object store learns of the seal by reading it, which it can only do now.
        if let Some(open) = self.shared.pool.get(&info.id) {
            for part in std::iter::once(&open.notes).chain(open.transcripts.get().map(|all| all.store())) {
                let _ = part.status().await;
            }
            #[cfg(feature = "search")]
            if let Some(search) = open.search.get() {
                search.release().await;
            }
        }
        self.destroy_parts(&info.id).await?;
        self.shared.catalog.remove(&info.id).await.map(|()| info)
    }

    /// [Deletes](Self::delete) a store and all its [forks](Self::forks), and gives the store. It
    /// goes last, so that an interrupted call can be repeated.
    pub async fn delete_with_forks(&self, name_or_id: &str) -> Result<StoreInfo> {
        let id = self.entry(name_or_id).await?.id;
        for fork in self.forks(&id).await? {
            self.delete(&fork.id).await?;
        }
        self.delete(&id).await
    }

    /// The stores that began with a copy of this one's history, oldest first: its forks and their
    /// forks, even [unfinished](Self::unfinished) ones.
    pub async fn forks(&self, name_or_id: &str) -> Result<Vec<StoreInfo>> {
        self.shared.lineage.forks(&self.shared.catalog, &self.entry(name_or_id).await?.id).await
    }

    /// Like [`info`](Self::info), but an id may be that of an unfinished store.
    async fn entry(&self, name_or_id: &str) -> Result<StoreInfo> {
        match self.shared.catalog.get(name_or_id).await? {
            Some((info, _)) => Ok(info),
            None => self.info(name_or_id).await,
        }
    }
}
