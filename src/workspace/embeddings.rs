//! The embedder that a workspace's stores search with.

use std::sync::Arc;

use super::Workspace;
use crate::{
    Content, Result, StoreExt,
    embed::{Embedder, Fingerprint, Source},
    error::if_found,
};

/// Where the catalog keeps the setting.
const SETTING: &str = "/settings/embeddings.json";

/// The embedder in use, kept so that all stores share one loaded model.
#[derive(Default)]
pub(super) enum InUse {
    #[default]
    None,
    Saved(Source, Arc<dyn Embedder>),
    Given(Arc<dyn Embedder>),
}

impl Workspace {
    /// Has this workspace, and every clone of it, search by meaning with `embedder` in place of any
    /// [saved model](Self::enable_embeddings).
    pub fn with_embedder(self, embedder: Arc<dyn Embedder>) -> Self {
        *self.shared.embedder.lock() = InUse::Given(embedder);
        self
    }

    /// Tries the model, then saves it as the one that every program uses on this workspace.
    /// Vectors of another model are rebuilt.
    pub async fn enable_embeddings(&self, source: Source) -> Result<()> {
        self.check_writable()?;
        let embedder = source.embedder();
        Fingerprint::of(&*embedder).await?;
        self.shared.catalog.store.write(SETTING, Content::json(&source)?).await.map(drop)
    }

    /// Removes the saved model, so that search goes by words alone. Repeatable.
    pub async fn disable_embeddings(&self) -> Result<()> {
        self.check_writable()?;
        if_found(self.shared.catalog.store.delete(SETTING).await).map(drop)
    }

    /// The saved model, if there is one.
    pub async fn embeddings(&self) -> Result<Option<Source>> {
        self.shared.catalog.store.get(SETTING).await?.map(|setting| setting.json()).transpose()
    }

    /// The embedder that was [given](Self::with_embedder), else that of the saved model. This loads no model.
    pub async fn embedder(&self) -> Result<Option<Arc<dyn Embedder>>> {
        let is_given = matches!(*self.shared.embedder.lock(), InUse::Given(_));
        let saved = if is_given { None } else { self.embeddings().await? };
        let mut in_use = self.shared.embedder.lock();
        Ok(match (&*in_use, saved) {
            (InUse::Given(embedder), _) => Some(embedder.clone()),
            (InUse::Saved(source, embedder), Some(saved)) if *source == saved => Some(embedder.clone()),
            (_, Some(saved)) => {
                let embedder = saved.embedder();
                *in_use = InUse::Saved(saved, embedder.clone());
                Some(embedder)
            }
            (_, None) => None,
        })
    }
}
