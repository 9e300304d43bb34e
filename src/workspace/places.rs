//! Every place in which one store of a workspace keeps text.

use std::sync::Arc;

use async_trait::async_trait;

use super::{NamedStore, StoreInfo, Workspace, catalog::Catalog, transcripts_name};
use crate::{
    Error, MemoryPath, Result, Store, StoreExt,
    erase::{Erased, Erasure, Needle, Place, Places, Scanned},
    error::if_found,
};

/// The parts of a store, opened to go through them.
pub(super) enum OpenedStore {
    Whole {
        store: Box<NamedStore>,
        transcripts: Result<Arc<dyn Store>>,
    },
    /// A fork or a copy that is being made, or was killed. It has no index, and a part may be missing.
    Unfinished {
        notes: Option<Arc<dyn Store>>,
        transcripts: Option<Arc<dyn Store>>,
    },
}

impl OpenedStore {
    pub async fn whole(store: NamedStore) -> Self {
        let transcripts = store.transcript_store().await.map_err(|error| match error {
            Error::NotFound(what) => Error::damaged("the store of transcripts", format!("{what} is missing")),
            other => other,
        });
        Self::Whole { store: store.into(), transcripts }
    }

    pub async fn of(workspace: &Workspace, info: &StoreInfo) -> Result<Self> {
        if !info.unfinished {
            return Ok(Self::whole(workspace.attach(info.clone()).await?).await);
        }
        let notes = if_found(workspace.open_part(&info.id).await)?;
        Ok(Self::Unfinished { notes, transcripts: if_found(workspace.open_part(&transcripts_name(&info.id)).await)? })
    }

    /// Whoever is filling an unfinished store may have read the text already. A commit of ours makes
    /// their next one fail, so that they start again from the source, which has been cleared.
    pub async fn stop_filling(&self) -> Result<()> {
        let Self::Unfinished { notes, transcripts } = self else { return Ok(()) };
        for part in notes.iter().chain(transcripts) {
            part.write(MemoryPath::system("interrupted.json")?, part.status().await?.position().to_string()).await?;
        }
        Ok(())
    }

    pub fn notes(&self) -> Option<&dyn Store> {
        match self {
            Self::Whole { store, .. } => Some(&*store.parts.notes),
            Self::Unfinished { notes, .. } => notes.as_deref(),
        }
    }

    /// All but the store's entry in the catalog, which is [`CatalogEntry`].
    pub fn places(&self) -> Places<'_> {
        let transcripts = match self {
            Self::Whole { transcripts, .. } => Some(transcripts.as_deref().map_err(Error::clone)),
            Self::Unfinished { transcripts, .. } => transcripts.as_deref().map(Ok),
        };
        self.add_notes(transcripts.into_iter().fold(Places::default(), Places::with_transcripts))
    }

    /// The places that a fork can have from its source. Its transcripts are its own.
    pub fn inherited_places(&self) -> Places<'_> {
        self.add_notes(Places::default())
    }

    fn add_notes<'s>(&'s self, places: Places<'s>) -> Places<'s> {
        match self {
            Self::Whole { store, .. } => {
                places.with_notes(&*store.parts.notes, Some(store.parts.notes.clone())).with(SearchIndex(store))
            }
            Self::Unfinished { notes: Some(notes), .. } => places.with_unfinished(&**notes, None),
            Self::Unfinished { notes: None, .. } => places,
        }
    }
}

/// It follows the notes and the transcripts, and holds nothing that they do not.
struct SearchIndex<'s>(&'s NamedStore);

#[async_trait]
impl Place for SearchIndex<'_> {
    async fn purge(&self) -> Result<()> {
        self.0.purge_index().await
    }
}

/// A store's name, description and metadata, with their history.
pub(super) struct CatalogEntry<'s> {
    pub catalog: &'s Catalog,
    pub id: &'s str,
}

#[async_trait]
impl Place for CatalogEntry<'_> {
    async fn erase(&mut self, erasure: &Erasure, _: bool, receipt: &mut Erased) -> Result<bool> {
        let found = self.catalog.erase(self.id, erasure).await?;
        receipt.details += found;
        Ok(found > 0)
    }

    async fn purge(&self) -> Result<()> {
        self.catalog.store.purge().await
    }

    async fn scan(&self, needle: &Needle, scanned: &mut Scanned) -> Result<()> {
        self.catalog.scan(self.id, needle).await.map(|leaks| scanned.leaks.extend(leaks))
    }

    async fn verify(&self) -> Result<()> {
        self.catalog.store.check_storage().await?;
        self.catalog.history(self.id).await.map(drop)
    }
}
