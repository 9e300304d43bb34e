//! Answering a question about a few pages, without the whole graph.

use std::{
    collections::{BTreeSet, HashSet},
    fmt,
};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, future::ready, stream};
use serde::Serialize;

use super::{Focus, Graph, PageLinks};
use crate::{Listing, MemoryPath, Prefix, Result, Store, StoreExt};

/// Knows which pages have a name, and which link to it.
#[async_trait]
pub(crate) trait Directory: Send + Sync {
    /// Every page of `store` that `focus` needs, and perhaps others; `None` if it cannot tell.
    async fn candidates(&self, store: &dyn Store, focus: &Focus) -> Result<Option<BTreeSet<MemoryPath>>>;
}

/// Finds and mends the links to a page. It gives the answers of a [`Graph`], and holds only the pages
/// that bear on them.
pub struct Links<'s> {
    pub(super) store: &'s dyn Store,
    root: Prefix,
    directory: Option<&'s dyn Directory>,
}

/// A link to a page from another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Backlink {
    /// The page that holds the link.
    pub from: MemoryPath,
    /// The link's line, from 1.
    pub line: u32,
    /// Whether the line only names the page, in one whose links were [not all read](Graph::cut_pages).
    pub unsure: bool,
}

impl fmt::Display for Backlink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let doubt = if self.unsure { " (names it; this page's links were not all read)" } else { "" };
        write!(f, "{}:{}{doubt}", self.from, self.line)
    }
}

impl<'s> Links<'s> {
    /// The links between the pages under `root`. Each question streams all of those pages, which
    /// [`Search::links`](crate::search::Search::links) avoids.
    pub fn new(store: &'s dyn Store, root: Prefix) -> Self {
        Self { store, root, directory: None }
    }

    pub(crate) fn using(self, directory: &'s dyn Directory) -> Self {
        Self { directory: Some(directory), ..self }
    }

    /// The links to `page` from other pages, in path order.
    pub async fn backlinks(&self, page: &MemoryPath) -> Result<Vec<Backlink>> {
        let mut focus = Focus::default();
        focus.links_to(page, &self.store.read(page).await?.text);
        let graph = self.graph(&focus).await?;
        let mut links = self.mentions(&graph, &focus).await?;
        links.retain(|link| link.from != *page);
        let sure = graph.backlinks(page).into_iter();
        links.extend(sure.map(|edge| Backlink { from: edge.from.clone(), line: edge.line, unsure: false }));
        links.sort_by(|a, b| a.from.cmp(&b.from));
        Ok(links)
    }

    /// The cut pages of `graph` that may have links in `focus` which it lacks.
    pub(super) async fn mentions(&self, graph: &Graph, focus: &Focus) -> Result<Vec<Backlink>> {
        let mut found = Vec::new();
        for from in Vec::from_iter(graph.cut_pages()) {
            let line = focus.first_mention(&self.store.read(from).await?.text);
            found.extend(line.map(|line| Backlink { from: from.clone(), line, unsure: true }));
        }
        Ok(found)
    }

    /// A graph with the links to `pages`, and in turn those to each linking page that `passes_on`.
    pub(crate) async fn leading_to(&self, pages: &[&MemoryPath], passes_on: fn(&MemoryPath) -> bool) -> Result<Graph> {
        let mut waiting: HashSet<_> = pages.iter().map(|&page| page.clone()).collect();
        let mut focus = Focus::default();
        loop {
            for page in &waiting {
                focus.links_to(page, &self.store.read(page).await?.text);
            }
            let graph = self.graph(&focus).await?;
            let inward = graph.edges().filter(|edge| focus.pages.contains(edge.to) && !focus.pages.contains(edge.from));
            waiting = inward.filter(|edge| passes_on(edge.from)).map(|edge| edge.from.clone()).collect();
            if waiting.is_empty() {
                return Ok(graph);
            }
        }
    }

    /// A graph in which the links in `focus` lead where they do in the whole one.
    pub(crate) async fn graph(&self, focus: &Focus) -> Result<Graph> {
        let candidates = match self.directory {
            _ if focus.named.is_empty() => Some(BTreeSet::new()),
            Some(directory) => directory.candidates(self.store, focus).await?,
            None => None,
        };
        let pages = match candidates {
            None => self.store.memories(self.root.clone()),
            Some(mut paths) => {
                paths.retain(|path| self.root.contains(path));
                let pages = stream::iter(paths).then(|path| self.store.get(path));
                pages.try_filter_map(|page| ready(Ok(page))).boxed()
            }
        };
        let mut graph = Graph::read(self.root.clone(), pages, |path, page| focus.keep(path, page)).await?;
        self.add_folders(&mut graph, focus).await.map(|()| graph)
    }

    /// A link to a folder is not dead, so each folder that one names needs a page to stand for it.
    async fn add_folders(&self, graph: &mut Graph, focus: &Focus) -> Result<()> {
        let held = graph.pages.iter().flat_map(|(from, page)| page.links.iter().map(move |link| (from, link)));
        let links = held.chain(focus.links.iter().map(|(from, link)| (from, link)));
        let folders: BTreeSet<Prefix> =
            links.filter_map(|(from, link)| graph.place(from, link)?.parse().ok()).collect();
        for folder in folders {
            let mut listing = Listing { limit: 1, ..Listing::of(folder) };
            while let Some(path) = self.store.list(&listing).await?.pop().and_then(|head| head.path) {
                if !graph.pages.contains_key(&path) {
                    graph.insert(path.clone(), PageLinks::default());
                }
                // A page that may be about to be deleted does not show that the folder will still exist.
                if !focus.pages.contains(&path) {
                    break;
                }
                listing.after = Some(path.to_string());
            }
        }
        Ok(())
    }
}
