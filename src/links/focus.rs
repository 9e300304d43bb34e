//! The part of a link graph that one question needs.
//!
//! A link can lead only to a page that has its last segment as a file name or an alias. So the pages
//! with some names are enough to resolve every link to those names, just as the whole graph would.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::{Graph, Link, PageLinks, resolve::fold};
use crate::MemoryPath;

/// What a cut page is taken to link to, since it may link to any page. No page has this name.
const ANY: &str = "/";

/// Which links a question is about.
#[derive(Clone, Default)]
pub(crate) struct Focus {
    /// The pages with these names are needed.
    pub named: BTreeSet<String>,
    /// So are the pages that link to these, which are among `named`.
    pub linked: BTreeSet<String>,
    /// The pages that the question may change.
    pub(super) pages: BTreeSet<MemoryPath>,
    /// Links that no stored page need hold yet.
    pub(super) links: Vec<(MemoryPath, Link)>,
}

impl Focus {
    /// Adds the links that `text` would have at `path`.
    pub fn links_in(&mut self, path: &MemoryPath, text: &str) {
        for link in PageLinks::parse(path, text).links {
            self.named.extend([link.name(), fold(path.file_name())]);
            self.links.push((path.clone(), link));
        }
        self.pages.insert(path.clone());
    }

    /// Adds the links that may lead to the page at `path`, whose text is `text`.
    pub fn links_to(&mut self, path: &MemoryPath, text: &str) {
        self.links_by(names(path, text));
        self.pages.insert(path.clone());
    }

    /// Adds the links that use any of `names`.
    pub fn links_by(&mut self, names: impl IntoIterator<Item = String>) {
        for name in names {
            self.named.insert(name.clone());
            self.linked.extend([name, ANY.into()]);
        }
    }

    /// The first line of `text` with a name that the links in focus use, whether in a link or not.
    pub(super) fn first_mention(&self, text: &str) -> Option<u32> {
        let text = percent_decode_str(text).decode_utf8_lossy().to_lowercase();
        let text = if text.is_ascii() { text } else { text.nfc().collect() };
        let at = self.linked.iter().filter(|name| *name != ANY).filter_map(|name| text.find(name)).min()?;
        Some(text[..at].matches('\n').count() as u32 + 1)
    }

    /// `page` with only the links in focus, if it is needed.
    pub(super) fn keep(&self, path: &MemoryPath, page: PageLinks) -> Option<PageLinks> {
        let needed = page.names(path).any(|name| self.named.contains(&name))
            || page.linked_names().any(|name| self.linked.contains(&name));
        let in_focus = |link: &Link| self.named.contains(&link.name());
        needed.then(|| PageLinks { links: page.links.into_iter().filter(in_focus).collect(), ..page })
    }
}

/// What links can call the page at `path`.
pub(crate) fn names(path: &MemoryPath, text: &str) -> BTreeSet<String> {
    PageLinks::without_links(path, text).names(path).collect()
}

/// The [`names`] of the page at `path`, and what its links call other pages.
#[cfg(feature = "search")]
pub(crate) fn own_and_linked_names(path: &MemoryPath, text: &str) -> (BTreeSet<String>, BTreeSet<String>) {
    let page = PageLinks::parse(path, text);
    (page.names(path).collect(), page.linked_names().collect())
}

impl PageLinks {
    fn linked_names(&self) -> impl Iterator<Item = String> {
        self.links.iter().map(Link::name).chain(self.cut.then(|| ANY.into()))
    }
}

impl Graph {
    /// The pages that `focus` needs.
    pub(crate) fn pages_in(&self, focus: &Focus) -> BTreeSet<MemoryPath> {
        let named = focus.named.iter().flat_map(|name| [self.names.get(name), self.aliases.get(name)]);
        let mut pages: BTreeSet<_> = named.flatten().flatten().cloned().collect();
        if !focus.linked.is_empty() {
            let is_linking = |page: &PageLinks| page.linked_names().any(|name| focus.linked.contains(&name));
            pages.extend(self.pages.iter().filter(|(_, page)| is_linking(page)).map(|(path, _)| path.clone()));
        }
        pages
    }
}
