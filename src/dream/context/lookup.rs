//! Finding notes and links, at a cost that follows what a dream touches.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;

use super::Context;
use crate::{
    MemoryPath, Prefix, Result, Store, StoreExt,
    links::{Directory, Focus, Graph, Links},
};

impl Context {
    /// The paths of the stored notes that best match `query`.
    #[cfg(feature = "search")]
    pub(in crate::dream) async fn related_notes(&self, query: &str, most: usize) -> Result<Vec<MemoryPath>> {
        use crate::search::{Address, Filter};
        let hits = self.search.find(query, &Filter::notes(Prefix::root()), most).await?;
        Ok(hits
            .into_iter()
            .filter_map(|hit| if let Address::Note { path, .. } = hit.address { Some(path) } else { None })
            .collect())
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
            let page = self.draft.get(&path).await?;
            Arc::make_mut(&mut graph).set(&path, page.as_ref().map(|page| page.text.as_str()));
        }
        Ok(known.insert(graph).clone())
    }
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
