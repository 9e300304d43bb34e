//! Deciding which page a link leads to.

use super::{Graph, Link};
use crate::MemoryPath;

pub(crate) enum Destination<'g> {
    Page(&'g MemoryPath),
    /// A folder, or a place outside the store: neither a page nor a dead link.
    Elsewhere,
    Dead,
}

/// A name or path as links compare it: in lower case, and without `.md`.
pub(super) fn fold(name: &str) -> String {
    without_extension(name).to_lowercase()
}

pub(super) fn without_extension(name: &str) -> &str {
    let end = name.len().saturating_sub(3);
    if name.get(end..).is_some_and(|ending| ending.eq_ignore_ascii_case(".md")) { &name[..end] } else { name }
}

pub(super) fn last_segment(target: &str) -> &str {
    target.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

impl Link {
    /// The folded name of any page that it can lead to.
    pub(super) fn name(&self) -> String {
        fold(last_segment(&self.target))
    }

    /// Whether it gives a page's name alone, and no path to it.
    fn is_bare(&self) -> bool {
        self.wiki && !self.target.contains('/')
    }
}

impl Graph {
    pub(crate) fn destination(&self, from: &MemoryPath, link: &Link) -> Destination<'_> {
        let target = &*link.target;
        let named = self.names.get(&link.name()).map_or(&[][..], Vec::as_slice);
        if link.is_bare() {
            return match named {
                [only] => Destination::Page(only),
                _ => nearest(named.iter(), from, target).map_or_else(|| self.by_alias(from, target), Destination::Page),
            };
        }
        let (root, direct) = (self.root.as_str(), self.place(from, link));
        let at = |path: &str| {
            let exact = named.iter().find(|page| page.as_str() == path);
            exact.or_else(|| nearest(named.iter().filter(|page| fold(page.as_str()) == fold(path)), from, path))
        };
        let found = direct.as_deref().and_then(at).or_else(|| {
            let tail = || fold(&format!("/{}", target.trim_matches('/')));
            if link.wiki {
                nearest(named.iter().filter(|page| fold(page.as_str()).ends_with(&tail())), from, target)
            } else if target.starts_with("/memories/") || target.starts_with('/') && target.ends_with('/') {
                // The link may have folders in front of the store's root, as a tool or a web site shows it.
                let inside = |page: &MemoryPath| fold(&page.as_str()[root.len() - 1..]);
                named.iter().filter(|page| tail().ends_with(&inside(page))).max_by_key(|page| page.as_str().len())
            } else {
                None
            }
        });
        match (found, direct) {
            (Some(page), _) => Destination::Page(page),
            (None, Some(path)) if !self.is_folder(&path) => Destination::Dead,
            (None, _) => Destination::Elsewhere,
        }
    }

    /// The path that `link` spells out, if it does and that is inside the root.
    pub(super) fn place(&self, from: &MemoryPath, link: &Link) -> Option<String> {
        match link.target.strip_prefix('/') {
            _ if link.is_bare() => None,
            Some(absolute) => self.walk(self.root.as_str(), absolute),
            None => self.walk(from.parent().as_str(), &link.target),
        }
    }

    /// Whether `link` points into a folder that exists and is apart from `page`'s, in which case the
    /// folder is part of what it means: `bob/salary.md` is not `alice/salary.md`.
    pub(super) fn names_other_folder(&self, from: &MemoryPath, link: &Link, page: &MemoryPath) -> bool {
        let Some((folder, _)) = link.target.trim_end_matches('/').rsplit_once('/') else { return false };
        let apart = |folder: String| {
            let (named, own) = (format!("{folder}/"), page.parent());
            self.is_folder(&folder) && !named.starts_with(own.as_str()) && !own.as_str().starts_with(&named)
        };
        [from.parent(), self.root.clone()].iter().filter_map(|start| self.walk(start.as_str(), folder)).any(apart)
    }

    fn by_alias(&self, from: &MemoryPath, target: &str) -> Destination<'_> {
        let aliased = self.aliases.get(&fold(target)).into_iter().flatten();
        nearest(aliased, from, target).map_or(Destination::Dead, Destination::Page)
    }

    /// Follows a relative path from `folder`; `None` if it leaves the graph's root.
    fn walk(&self, folder: &str, relative: &str) -> Option<String> {
        let mut path = folder.trim_end_matches('/').to_owned();
        for segment in relative.split('/') {
            match segment {
                "" | "." => {}
                ".." => path.truncate(path.rfind('/').filter(|&end| end + 1 >= self.root.as_str().len())?),
                _ => path.extend(["/", segment]),
            }
        }
        Some(path)
    }

    fn is_folder(&self, path: &str) -> bool {
        let folder = format!("{path}/");
        let after = (std::ops::Bound::Included(folder.as_str()), std::ops::Bound::Unbounded);
        self.pages.range::<str, _>(after).next().is_some_and(|(page, _)| page.as_str().starts_with(&folder))
    }
}

/// Of pages that share a name: the one spelled as the link is, else beside it, else nearest the root.
fn nearest<'g>(pages: impl Iterator<Item = &'g MemoryPath>, from: &MemoryPath, target: &str) -> Option<&'g MemoryPath> {
    let (spelling, folder) = (without_extension(last_segment(target)), from.parent());
    pages.min_by_key(|page| {
        let beside = folder.strip(page) == Some(page.file_name());
        (without_extension(page.file_name()) != spelling, !beside, page.as_str().matches('/').count(), *page)
    })
}
