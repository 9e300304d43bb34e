//! A workspace's store, with what belongs to it.

use std::sync::Arc;

use async_trait::async_trait;

use super::{StoreInfo, Workspace, pool::Parts, sibling};
use crate::{Result, Store, transcript::Transcripts};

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
        let open = async || self.workspace.open_part(&sibling(self.id())).await.map(Transcripts::new);
        self.parts.transcripts.get_or_try_init(open).await.cloned()
    }

    /// The sibling store that holds the transcripts.
    pub(crate) async fn transcript_store(&self) -> Result<Arc<dyn Store>> {
        Ok(self.transcripts().await?.store().clone())
    }
}

#[async_trait]
impl Store for NamedStore {
    crate::forward!(reads, commit => self.parts.notes);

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
