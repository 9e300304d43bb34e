//! Finding notes and links, at a cost that follows what a dream touches.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use futures_util::TryStreamExt;

use super::Context;
use crate::{
    Error, Memory, MemoryPath, Position, Prefix, Query, Record, Result, Store, StoreExt,
    links::{Directory, Focus, Graph, Links},
    search::{Address, Filter, Hit, Pattern},
    words::expiry,
};

/// How many notes one dream looks through for lines that have expired.
const MOST_EXPIRING: usize = 1000;

impl Context {
    /// A note of the draft. One that is damaged is remarked on and passed over.
    pub(in crate::dream) async fn note(&self, path: &MemoryPath) -> Result<Option<Memory>> {
        match self.draft.get(path).await {
            Err(Error::Damaged { .. }) => {
                self.remark(format!("{path} is damaged, and was left alone; see `dreamstore verify`"));
                Ok(None)
            }
            note => note,
        }
    }

    /// The text at `path`, which is empty if there is no note; `None` if it is damaged.
    pub(in crate::dream) async fn text_to_edit(&self, path: &MemoryPath) -> Result<Option<String>> {
        let is_free = self.draft.head(path, None).await?.is_none();
        Ok(self.note(path).await?.map(|note| note.text).or(is_free.then(String::new)))
    }

    /// The newest versions of the stored notes since `position`, newest first. It may leave out all but the last thousand.
    pub(in crate::dream) async fn versions_after(&self, position: Position) -> Result<Vec<Record>> {
        let base = self.draft.base();
        if self.scope.folder().is_root() {
            return base.versions(&Query { positions: position + 1..=u64::MAX, ..Query::default() }).await;
        }
        // A folder's notes are far fewer than the store's versions.
        let mut heads: Vec<_> = base.walk(Prefix::root()).try_collect().await?;
        heads.retain(|head| head.position() > position);
        heads.sort_by_key(|head| std::cmp::Reverse(head.id));
        Ok(heads)
    }

    /// The stored notes that have a line which expires, by reading every note.
    pub(in crate::dream) async fn notes_that_expire(&self) -> Result<BTreeSet<MemoryPath>> {
        let pattern = Pattern::exact(expiry::OPENING)?.ignoring_case()?;
        Ok(paths(self.search.grep(&pattern, &Filter::notes(Prefix::root()), 100 * MOST_EXPIRING).await?).collect())
    }

    /// The first thousand of those, from the index.
    #[cfg(feature = "search")]
    pub(in crate::dream) async fn indexed_notes_that_expire(&self) -> Result<BTreeSet<MemoryPath>> {
        let mut hits = self.best_notes("expires", MOST_EXPIRING).await?;
        hits.retain(|hit| hit.snippet.to_lowercase().contains(expiry::OPENING));
        Ok(paths(hits).collect())
    }

    /// The paths of the stored notes that best match `query`.
    #[cfg(feature = "search")]
    pub(in crate::dream) async fn related_notes(&self, query: &str, most: usize) -> Result<Vec<MemoryPath>> {
        Ok(paths(self.best_notes(query, most).await?).collect())
    }

    #[cfg(feature = "search")]
    async fn best_notes(&self, query: &str, most: usize) -> Result<Vec<Hit>> {
        let request =
            crate::search::Request::new(query).filter(Filter::notes(Prefix::root())).limit(most).each_note_once();
        Ok(self.search.find_with(&request).await?.hits)
    }

    /// The links as the draft has them now.
    pub(in crate::dream) fn links(&self) -> Links<'_> {
        Links::new(&self.draft, Prefix::root()).using(self)
    }

    /// The links before any edit.
    pub(in crate::dream) fn base_links(&self) -> Links<'_> {
        Links::new(self.draft.base(), Prefix::root()).using(self)
    }

    /// All of the draft's links, for a pass that looks at every note. The first call reads the whole
    /// store. Later ones update that graph in place, unless it is still held and has to be copied.
    pub(in crate::dream) async fn whole_graph(&self) -> Result<Arc<Graph>> {
        let mut known = self.graph.lock().await;
        let mut graph = match known.take() {
            Some(graph) => graph,
            None => Arc::new(Graph::of(self.draft.base(), Prefix::root()).await?),
        };
        for path in self.draft.touched() {
            let page = self.note(&path).await?;
            Arc::make_mut(&mut graph).set(&path, page.as_ref().map(|page| page.text.as_str()));
        }
        Ok(known.insert(graph).clone())
    }
}

fn paths(hits: Vec<Hit>) -> impl Iterator<Item = MemoryPath> {
    hits.into_iter().filter_map(|hit| if let Address::Note { path, .. } = hit.address { Some(path) } else { None })
}

#[async_trait]
impl Directory for Context {
    /// Serves the draft and its base alike, since they differ only at the paths that were touched.
    async fn candidates(&self, _: &dyn Store, focus: &Focus) -> Result<Option<BTreeSet<MemoryPath>>> {
        let whole = self.graph.lock().await.clone();
        let found = match whole {
            Some(graph) => Some(graph.pages_in(focus)),
            None => self.search.candidates(self.draft.base(), focus).await?,
        };
        Ok(found.map(|paths| paths.into_iter().chain(self.draft.touched()).collect()))
    }
}
