//! A named store's dreams.

use std::sync::Arc;

use super::{NamedStore, StoreDetails};
use crate::{Result, dream::Dreams};

impl NamedStore {
    /// This store's dreams, with its transcripts and its search index.
    pub async fn dreams(&self) -> Result<Dreams> {
        let dreams = Dreams::new(Arc::new(self.clone())).with_transcripts(self.transcripts().await?);
        #[cfg(feature = "search")]
        let dreams = dreams.with_search(self.search().await?);
        Ok(dreams)
    }

    /// Saves a dream's result as a new store: a fork from where the dream began, with the proposal
    /// applied. This store stays as it is.
    pub async fn save_dream_as(&self, dream: &str, details: impl Into<StoreDetails>) -> Result<NamedStore> {
        let dreams = self.dreams().await?;
        dreams.proposal(dream).await?;
        let position = dreams.job(dream).await?.base.map(|base| base.position);
        let workspace = &self.parts.workspace;
        let fork = workspace.fork(self.id(), position, details).await?;
        if let Err(error) = dreams.apply_to(dream, Arc::new(fork.clone())).await {
            workspace.delete(fork.id()).await?;
            return Err(error);
        }
        Ok(fork)
    }
}
