//! A workspace's store, with what belongs to it.

use std::sync::Arc;

use async_trait::async_trait;

use super::{StoreInfo, Workspace, pool::Parts, transcripts_name};
use crate::{Commit, Error, MemoryPath, Receipt, Result, Settings, Space, Store, transcript::Transcripts};

/// A store in a [`Workspace`]. It is a [`Store`], and cheap to clone.
///
/// A handle is a light reference. The connections, threads and indexes behind it are pooled, so a
/// program can hold thousands, or open one for each request.
#[derive(Clone)]
pub struct NamedStore {
    pub(super) info: StoreInfo,
    pub(super) workspace: Workspace,
    pub(super) parts: Arc<Parts>,
}

impl NamedStore {
    /// The store's id.
    pub fn id(&self) -> &str {
        &self.info.id
    }

    /// Its entry in the workspace, as it was when this handle was made.
    pub fn info(&self) -> &StoreInfo {
        &self.info
    }

    /// The transcripts of this store's sessions, opened on first use.
    pub async fn transcripts(&self) -> Result<Transcripts> {
        let open = async || match self.workspace.open_part(&transcripts_name(self.id())).await {
            // If they went because the store is being deleted, that is the cause to name.
            Err(missing @ Error::NotFound(_)) => self.parts.notes.status().await?.check_exists().and(Err(missing)),
            opened => opened.map(Transcripts::new),
        };
        let shared = self.parts.transcripts.get_or_try_init(open).await?;
        Ok(shared.through(self.workspace.policy.guard(&self.info, shared.store().clone())))
    }

    /// The sibling store that holds the transcripts.
    pub(crate) async fn transcript_store(&self) -> Result<Arc<dyn Store>> {
        Ok(self.transcripts().await?.store().clone())
    }
}

#[async_trait]
impl Store for NamedStore {
    crate::forward!(reads => self.parts.notes);

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        let is_settings = |path: &MemoryPath| path.space() == Space::System && *path == Settings::path();
        let configures = commit.changes().iter().any(|change| change.path().is_some_and(is_settings));
        let receipt = self.parts.notes.commit(self.workspace.policy.attach(&self.info, commit)).await?;
        if configures {
            Box::pin(self.pass_quota_to_transcripts()).await?;
        }
        Ok(receipt)
    }

    async fn purge(&self) -> Result<()> {
        self.parts.notes.purge().await?;
        self.purge_index().await
    }

    async fn check_storage(&self) -> Result<()> {
        self.verify_places().await
    }
}

impl std::fmt::Debug for NamedStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.info.fmt(f)
    }
}
