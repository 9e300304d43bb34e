//! A named store's dreams.

use std::sync::Arc;

use super::{NamedStore, StoreDetails, Workspace};
use crate::{
    Result, Store,
    backend::Open,
    dream::{Dreams, Job, Options, preferences::Preferences},
};

/// The name of the store that holds the signs of life of the dreams of store `id`. The first to run
/// for more than a moment makes it.
pub(super) fn heartbeats(id: &str) -> String {
    format!("{id}.heartbeats")
}

impl NamedStore {
    /// This store's dreams, with its transcripts and its search index.
    pub async fn dreams(&self) -> Result<Dreams> {
        let dreams = self.jobs().with_transcripts(self.transcripts().await?).with_reads(self.reads());
        #[cfg(feature = "search")]
        let dreams = dreams.with_search(self.search().await?);
        Ok(dreams)
    }

    /// Its dreams, for what needs neither transcripts nor an index.
    pub(crate) fn jobs(&self) -> Dreams {
        let (workspace, name) = (self.workspace.clone(), heartbeats(self.id()));
        Dreams::new(Arc::new(self.clone())).with_heartbeats(Arc::new(move |mode| {
            let (workspace, name) = (workspace.clone(), name.clone());
            Box::pin(async move {
                match mode {
                    Open::Create => workspace.shared.backend.open(&name, mode).await,
                    _ => workspace.open_in_backend(&name).await,
                }
            })
        }))
    }

    /// Saves a dream's result as a new store: a fork from where the dream began, or from as far back as
    /// pruning has left, with the proposal applied. This store stays as it is.
    pub async fn save_dream_as(&self, dream: &str, details: impl Into<StoreDetails>) -> Result<NamedStore> {
        let dreams = self.dreams().await?;
        dreams.proposal(dream).await?;
        let horizon = self.status().await?.horizon;
        let position = dreams.job(dream).await?.base.map(|base| base.position.max(horizon));
        let workspace = &self.workspace;
        let fork = workspace.fork(self.id(), position, details).await?;
        if let Err(error) = dreams.apply_to(dream, Arc::new(fork.clone())).await {
            workspace.delete(fork.id()).await?;
            return Err(error);
        }
        Ok(fork)
    }
}

impl Workspace {
    /// Proposes, for the [personal](Self::personal) store, each standing preference that the stores of
    /// several [projects](Self::projects) have. It calls no model, and the proposal always waits for
    /// review, since every project will see what it adds. `None` if there is nothing new to propose.
    pub async fn propose_preferences(&self) -> Result<Option<Job>> {
        let mut projects = Vec::<(_, Arc<dyn Store>)>::new();
        for info in self.projects().await? {
            projects.push((info.name, Arc::new(self.store(&info.id).await?)));
        }
        if projects.len() < 2 {
            return Ok(None);
        }
        let personal = self.personal().await?;
        let dreams = personal.dreams().await?;
        let Some(found) = Preferences::among(&projects, &personal, &dreams).await? else { return Ok(None) };
        dreams.run(&found, Options::default()).await.map(Some)
    }
}
