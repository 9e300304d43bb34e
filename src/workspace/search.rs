//! A store's search, and the part of a purge that falls to its index.

use std::path::PathBuf;

use super::NamedStore;
use crate::{Result, search::Search};

impl NamedStore {
    /// Searches this store's notes and transcripts. Every handle shares one index, which is kept in
    /// the backend's [cache folder](crate::backend::Backend::cache_dir) or else in RAM.
    pub async fn search(&self) -> Result<Search> {
        let embedder = self.workspace.embedder().await?;
        Ok(embedder.into_iter().fold(self.search_by_words().await?, Search::with_embedder))
    }

    async fn search_by_words(&self) -> Result<Search> {
        let make = async || {
            let search =
                Search::new(self.parts.notes.clone()).of_store(self.id()).with_transcripts(self.transcripts().await?);
            #[cfg(feature = "search")]
            let search = search.pooled_in(self.workspace.shared.indexes.clone());
            Ok(self.index_folder().into_iter().fold(search, Search::cached_in))
        };
        self.parts.search.get_or_try_init(make).await.cloned()
    }

    fn index_folder(&self) -> Option<PathBuf> {
        self.workspace.shared.backend.cache_dir(self.id()).map(|cache| cache.join("search"))
    }

    fn may_have_index(&self) -> bool {
        self.parts.search.initialized()
            || self.index_folder().is_some_and(|folder| !matches!(folder.try_exists(), Ok(false)))
    }

    pub(super) async fn purge_index(&self) -> Result<()> {
        if self.may_have_index() { self.search_by_words().await?.purge().await } else { Ok(()) }
    }

    /// Starts to load the index, so that a session's first recall finds it ready.
    #[cfg(feature = "search")]
    pub(super) async fn load_index_ahead(&self) {
        if let Ok(search) = self.search_by_words().await {
            search.load_ahead();
        }
    }

    /// Finishes a purge of the index that a crash cut short, or that another machine made due.
    pub(super) async fn resume_index_purge(&self) -> Result<()> {
        #[cfg(feature = "search")]
        if self.may_have_index() {
            self.search_by_words().await?.resume_purge().await?;
        }
        Ok(())
    }
}
