//! Finding text in notes and transcripts: ranked search, grep, and reading around a hit.
//!
//! Ranked search needs the `search` feature. Its index is disposable: it follows the store's change
//! feed, and each search catches up first.

mod damage;
mod filter;
mod grep;
mod hit;
#[cfg(feature = "search")]
mod index;
mod links;
mod pattern;
#[cfg(feature = "search")]
mod rank;
#[cfg(feature = "search")]
mod ranked;
#[cfg(feature = "search")]
mod read;
mod request;
#[cfg(feature = "search")]
mod text;
#[cfg(feature = "search")]
mod upkeep;

use std::{path::PathBuf, sync::Arc};

#[cfg(feature = "search")]
pub(crate) use self::index::IndexPool;
#[cfg(feature = "search")]
pub use self::upkeep::Progress;
pub use self::{
    filter::{Filter, Scope},
    hit::{Address, Hit, Relevance},
    pattern::Pattern,
    request::{Found, Request, Warning},
};
use crate::{Store, as_one_read, embed::Embedder, spans, transcript::Transcripts};

/// Searches a store's notes and, if given them, its transcripts. Clones share one index.
///
/// ```
/// # use std::sync::Arc;
/// # use dreamstore::{StoreExt, backend::MemoryStore, search::{Filter, Pattern, Search}};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// let store = Arc::new(MemoryStore::default());
/// store.write("deploy.md", "# Deploying\nRun make ship.").await?;
/// let search = Search::new(store);
/// let hits = search.grep(&Pattern::exact("make ship")?, &Filter::default(), 10).await?;
/// assert_eq!(hits[0].address.to_string(), "/deploy.md:2");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Search {
    notes: Arc<dyn Store>,
    /// For spans.
    store_id: Option<Arc<str>>,
    transcripts: Option<Transcripts>,
    cache: Option<PathBuf>,
    embedder: Option<Arc<dyn Embedder>>,
    #[cfg(feature = "search")]
    pool: Arc<IndexPool>,
    /// One for the notes and one for any transcripts, made on first use.
    #[cfg(feature = "search")]
    indexes: Arc<std::sync::OnceLock<Vec<Arc<index::Index>>>>,
}

impl Search {
    /// Searches the notes of `store`. The index is kept in RAM, and built by the first search.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self {
            notes: store,
            store_id: None,
            transcripts: None,
            cache: None,
            embedder: None,
            #[cfg(feature = "search")]
            pool: Arc::new(IndexPool::new(false)),
            #[cfg(feature = "search")]
            indexes: Arc::default(),
        }
    }

    /// Names the workspace's store in the spans of its searches.
    pub(crate) fn of_store(self, id: &str) -> Self {
        Self { store_id: Some(id.into()), ..self }
    }

    fn traced<F>(&self, method: &'static str, limit: usize, search: F) -> impl Future<Output = F::Output> + use<F>
    where
        F: Future<Output = crate::Result<Found>>,
    {
        let span = spans::search(self.store_id.as_deref(), method, limit);
        spans::run(span, as_one_read(search), |span, found| {
            spans::record_hits(span, found.hits.len(), found.warnings.len())
        })
    }

    /// Searches these transcripts too.
    pub fn with_transcripts(self, transcripts: Transcripts) -> Self {
        Self { transcripts: Some(transcripts), ..self.unshared() }
    }

    /// Keeps the index in `folder`, which any number of processes may share. It is made when needed,
    /// private to its owner, and must serve this store alone.
    pub fn cached_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self.unshared() }
    }

    /// Finds passages by their meaning too, with vectors from `embedder`. They are kept in the index,
    /// and made again if the model changes. If it fails, a search goes by words and has a [`Warning`].
    pub fn with_embedder(self, embedder: Arc<dyn Embedder>) -> Self {
        Self { embedder: Some(embedder), ..self }
    }

    /// Shares the RAM and the embedding calls of `pool` with the other searches that use it.
    #[cfg(feature = "search")]
    pub(crate) fn pooled_in(self, pool: Arc<IndexPool>) -> Self {
        Self { pool, ..self.unshared() }
    }

    /// Whether it searches by meaning too.
    pub fn has_embedder(&self) -> bool {
        self.embedder.is_some()
    }

    /// The same search, with an index that no clone has.
    fn unshared(self) -> Self {
        Self {
            #[cfg(feature = "search")]
            indexes: Arc::default(),
            ..self
        }
    }

    /// This build cannot edit an index that another build made, so it removes it.
    #[cfg(not(feature = "search"))]
    #[doc(hidden)]
    pub async fn purge(&self) -> crate::Result<()> {
        let Some(folder) = self.cache.clone() else { return Ok(()) };
        crate::task::blocking(move || crate::private::remove_dir(&folder)).await
    }
}

impl std::fmt::Debug for Search {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Search").field("cache", &self.cache).finish_non_exhaustive()
    }
}
