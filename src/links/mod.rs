//! The link graph of a store, from markdown links and `[[wikilinks]]`.
//!
//! A [`Graph`] holds all of it. [`Links`] answers for one page, and reads less.
//!
//! ```
//! # use dreamstore::{Prefix, StoreExt, backend::MemoryStore, links::Graph};
//! # #[tokio::main] async fn main() -> dreamstore::Result<()> {
//! # let store = MemoryStore::default();
//! store.write("deal.md", "See [[escrow-agreement]].").await?;
//! store.write("forms/buyer-escrow-agreement.md", "").await?;
//! let dead = Graph::of(&store, Prefix::root()).await?.dead_links();
//! assert_eq!(dead[0].likely[0].as_str(), "/forms/buyer-escrow-agreement.md");
//! # Ok(()) }
//! ```

mod broken;
mod focus;
mod front_matter;
mod likely;
mod lookup;
mod parse;
mod read;
mod resolve;
mod rewrite;

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

#[cfg(feature = "search")]
pub(crate) use self::focus::own_and_linked_names;
pub use self::lookup::{Backlink, Links};
pub(crate) use self::{
    broken::links_to,
    focus::{Focus, names},
    front_matter::FrontMatter,
    lookup::Directory,
    parse::Link,
    resolve::Destination,
    rewrite::{Moves, relative},
};
use self::{likely::NameWords, resolve::fold};
use crate::{MemoryPath, Prefix, Result, Store, StoreExt};

/// The pages under one folder and the links between them. It holds no page's text.
#[derive(Clone, Debug)]
pub struct Graph {
    root: Prefix,
    pages: BTreeMap<MemoryPath, PageLinks>,
    /// Pages by their folded file names.
    names: HashMap<String, Vec<MemoryPath>>,
    /// Pages by the folded `name` and `aliases` of their front matter.
    aliases: HashMap<String, Vec<MemoryPath>>,
}

#[derive(Clone, Debug, Default)]
struct PageLinks {
    links: Box<[Link]>,
    aliases: Box<[Box<str>]>,
    title: Option<Box<str>>,
    /// Whether it may have more links than these.
    cut: bool,
}

/// A link that leads to a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Edge<'g> {
    /// The page that holds the link.
    pub from: &'g MemoryPath,
    /// The link's line, from 1.
    pub line: u32,
    /// The page that it leads to.
    pub to: &'g MemoryPath,
}

/// A link that leads to no page.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DeadLink {
    /// The page that holds the link.
    pub from: MemoryPath,
    /// The link's line, from 1.
    pub line: u32,
    /// What it names, without any heading or label.
    pub target: String,
    /// Up to five pages that it may mean.
    pub likely: Vec<MemoryPath>,
    /// Whether there is one likely page, sure enough for [`Tidy`](crate::dream::Tidy) to use it.
    pub evident: bool,
}

impl Graph {
    /// Reads every page under `root`, which links that start with `/` are taken from.
    pub async fn of(store: &dyn Store, root: Prefix) -> Result<Self> {
        Self::read(root.clone(), store.memories(root), |_, page| Some(page)).await
    }

    /// Every page, in path order.
    pub fn pages(&self) -> impl ExactSizeIterator<Item = &MemoryPath> {
        self.pages.keys()
    }

    /// The pages that are too long, or have too many links, for all of their links to be here.
    pub fn cut_pages(&self) -> impl Iterator<Item = &MemoryPath> {
        self.pages.iter().filter(|(_, page)| page.cut).map(|(path, _)| path)
    }

    /// Every link that leads to a page, in the order of the pages that hold them.
    pub fn edges(&self) -> impl Iterator<Item = Edge<'_>> {
        self.pages.keys().flat_map(|from| self.edges_from(from))
    }

    /// The links in one page that lead to a page.
    pub fn edges_from<'g>(&'g self, from: &'g MemoryPath) -> impl Iterator<Item = Edge<'g>> {
        self.links_in(from).iter().filter_map(move |link| match self.destination(from, link) {
            Destination::Page(to) => Some(Edge { from, line: link.line, to }),
            _ => None,
        })
    }

    /// The links to `page` from other pages.
    pub fn backlinks(&self, page: &MemoryPath) -> Vec<Edge<'_>> {
        self.edges().filter(|edge| edge.to == page && edge.from != page).collect()
    }

    /// Every link that leads nowhere, with what it may mean.
    pub fn dead_links(&self) -> Vec<DeadLink> {
        let (mut names, mut guesses) = (None, HashMap::new());
        let dead = self.pages.keys().flat_map(|from| self.dead_in(from).map(move |link| (from, link)));
        dead.map(|(from, link)| {
            let guess = || names.get_or_insert_with(|| NameWords::of(self)).guess(&link.target);
            let likely::Guess { likely, evident } = guesses.entry(&link.target).or_insert_with(guess).clone();
            let evident = evident && likely[0] != *from && !self.names_other_folder(from, link, &likely[0]);
            DeadLink { from: from.clone(), line: link.line, target: link.target.to_string(), likely, evident }
        })
        .collect()
    }

    /// The pages that no other page links to, other than the index, `MEMORY.md`.
    pub fn orphans(&self) -> Vec<&MemoryPath> {
        let linked: HashSet<_> = self.edges().filter(|edge| edge.from != edge.to).map(|edge| edge.to).collect();
        self.pages().filter(|page| !linked.contains(page) && self.root.strip(page) != Some("MEMORY.md")).collect()
    }

    pub(crate) fn links_in(&self, page: &MemoryPath) -> &[Link] {
        self.pages.get(page).map_or(&[], |page| &page.links)
    }

    pub(crate) fn dead_in<'g>(&'g self, from: &'g MemoryPath) -> impl Iterator<Item = &'g Link> {
        self.links_in(from).iter().filter(|link| matches!(self.destination(from, link), Destination::Dead))
    }

    /// Where each link to a note would lead if `text` were at `path`; `None` for a dead one.
    pub(crate) fn destinations(&self, path: &MemoryPath, text: &str) -> Vec<Option<&MemoryPath>> {
        let destination = |link: Link| match self.destination(path, &link) {
            Destination::Page(page) => Some(Some(page)),
            Destination::Dead => Some(None),
            _ => None,
        };
        PageLinks::parse(path, text.trim_start()).links.into_iter().filter_map(destination).collect()
    }

    /// The targets of the links that would be dead if `text` were at `path`.
    pub(crate) fn dead_targets(&self, path: &MemoryPath, text: &str) -> impl Iterator<Item = Box<str>> {
        let links = PageLinks::parse(path, text).links.into_iter();
        links.filter(|link| matches!(self.destination(path, link), Destination::Dead)).map(|link| link.target)
    }

    fn empty(root: Prefix) -> Self {
        Self { root, pages: BTreeMap::new(), names: HashMap::new(), aliases: HashMap::new() }
    }

    /// Follows a write, or with `None` a deletion.
    pub(crate) fn set(&mut self, path: &MemoryPath, text: Option<&str>) {
        self.remove(path);
        if let Some(text) = text {
            self.insert(path.clone(), PageLinks::parse(path, text));
        }
    }

    fn insert(&mut self, path: MemoryPath, page: PageLinks) {
        // Most names have one page, and a vector's first growth makes room for four.
        self.names.entry(fold(path.file_name())).or_insert_with(|| Vec::with_capacity(1)).push(path.clone());
        page.aliases.iter().for_each(|alias| self.aliases.entry(fold(alias)).or_default().push(path.clone()));
        self.pages.insert(path, page);
    }

    fn remove(&mut self, path: &MemoryPath) -> Option<PageLinks> {
        let page = self.pages.remove(path)?;
        let unlist = |pages: Option<&mut Vec<MemoryPath>>| pages.into_iter().for_each(|p| p.retain(|p| p != path));
        unlist(self.names.get_mut(&fold(path.file_name())));
        page.aliases.iter().for_each(|alias| unlist(self.aliases.get_mut(&fold(alias))));
        Some(page)
    }
}

impl PageLinks {
    fn parse(path: &MemoryPath, text: &str) -> Self {
        let links = if is_markdown(path) { parse::links(text).into() } else { Box::default() };
        Self { links, cut: is_markdown(path) && parse::is_cut(text), ..Self::without_links(path, text) }
    }

    fn without_links(path: &MemoryPath, text: &str) -> Self {
        let fields = FrontMatter::of(if is_markdown(path) { parse::head(text) } else { "" });
        let aliases = fields.get("name").into_iter().chain(fields.list("aliases")).map(Box::from).collect();
        Self { links: Box::default(), aliases, title: fields.get("title").map(Box::from), cut: false }
    }

    /// Its file name and its aliases, folded.
    fn names(&self, path: &MemoryPath) -> impl Iterator<Item = String> {
        self.aliases.iter().map(|alias| fold(alias)).chain([fold(path.file_name())])
    }
}

/// Whether brackets in this file are links; in JSON or code they are not.
pub(crate) fn is_markdown(path: &MemoryPath) -> bool {
    let extension = path.file_name().rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    extension.is_none_or(|extension| ["md", "markdown", "mdx", "txt"].contains(&extension.as_str()))
}
