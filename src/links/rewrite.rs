//! Pointing links at other pages, and leaving every other byte alone.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::TryStreamExt;
use percent_encoding::percent_encode_byte;

use super::{
    Destination, Focus, Graph, Link, Links, is_markdown, parse,
    resolve::{fold, without_extension},
};
use crate::{Change, Error, MemoryPath, Result, StoreExt};

impl Links<'_> {
    /// The changes that move the page at `from`, or every page in that folder, to `to` and keep each
    /// link between the pages alive. Commit them together; they fail if any page that they
    /// touch has changed meanwhile. It is refused if a [cut page](Graph::cut_pages) moves, or names one that does.
    pub async fn rename(&self, from: &MemoryPath, to: &MemoryPath) -> Result<Vec<Change>> {
        let (store, mut moves) = (self.store, Moves::new());
        if store.head(from, None).await?.is_some() {
            moves.insert(from.clone(), to.clone());
        }
        let folder = from.as_folder();
        for path in store.walk(folder.clone()).try_collect::<Vec<_>>().await?.into_iter().filter_map(|head| head.path) {
            let moved = to.as_folder().join(folder.strip(&path).unwrap_or_default())?;
            moves.insert(path, moved);
        }
        if moves.is_empty() {
            return Err(Error::NotFound(from.to_string()));
        }
        let before = self.around(&moves).await?;
        let after = before.moved(&moves);
        let mut changes = Vec::new();
        for path in before.disturbed_by(&after, &moves).into_iter().chain(moves.keys()).collect::<BTreeSet<_>>() {
            let page = store.read(path).await?;
            let moved = moves.get(path).unwrap_or(path);
            let text = respell(moved, &page.text, |link| match before.destination(path, link) {
                Destination::Page(_) if !link.is_media() => {
                    Some(after.spell(moved, link, &before.astray(&after, &moves, path, link)?))
                }
                _ => before.rebased(link, (path, moved), (from, to)),
            });
            let astray = |link: &Link| link.wiki.then(|| before.astray(&after, &moves, path, link)).flatten();
            if before
                .links_in(path)
                .iter()
                .filter_map(astray)
                .any(|to| to.file_name().contains(['#', '^', '|', '[', ']']))
            {
                return Err(Error::Invalid(format!(
                    "{path} has a wikilink to it, which cannot spell # ^ | [ or ]; choose another name"
                )));
            }
            changes.push(Change::update(path, moves.get(path).cloned(), Some(text.into())).when(page.record.id));
        }
        Ok(changes)
    }

    /// A graph with every link that `moves` can disturb.
    pub(crate) async fn around(&self, moves: &Moves) -> Result<Graph> {
        let mut focus = Focus::default();
        for (from, to) in moves {
            let text = self.store.read(from).await?.text;
            focus.links_in(from, &text);
            focus.links_to(from, &text);
            focus.links_to(to, "");
        }
        let (graph, known) = (self.graph(&focus).await?, focus.named.len());
        // A link by alias may have to be spelled by file name, which other pages can share.
        let aliased: Vec<_> = focus.named.iter().filter_map(|name| graph.aliases.get(name)).flatten().collect();
        focus.named.extend(aliased.into_iter().map(|page| fold(page.file_name())));
        let graph = if focus.named.len() == known { graph } else { self.graph(&focus).await? };
        let mentions = self.mentions(&graph, &focus).await?;
        let moving = graph.cut_pages().filter(|page| moves.contains_key(*page));
        if let Some(page) = moving.chain(mentions.iter().map(|link| &link.from)).next() {
            return Err(Error::Invalid(format!(
                "{page} is over 1 MiB or has too many links, so not all of them can be rewritten; \
                 split it, or move without relinking"
            )));
        }
        Ok(graph)
    }
}

/// Where each moved page goes. A page that moves onto another is merged into it.
pub(crate) type Moves = BTreeMap<MemoryPath, MemoryPath>;

impl Graph {
    pub(crate) fn moved(&self, moves: &Moves) -> Self {
        let mut after = self.clone();
        let pages: Vec<_> = moves.iter().filter_map(|(old, new)| Some((new, after.remove(old)?))).collect();
        for (path, page) in pages {
            if !after.pages.contains_key(path) {
                after.insert(path.clone(), page);
            }
        }
        after
    }

    /// Where `link` has to lead after `moves`, if as written it no longer would.
    fn astray(&self, after: &Self, moves: &Moves, from: &MemoryPath, link: &Link) -> Option<MemoryPath> {
        let Destination::Page(old) = self.destination(from, link) else { return None };
        let (from, wanted) = (moves.get(from).unwrap_or(from), moves.get(old).unwrap_or(old));
        (!after.leads(from, link, wanted)).then(|| wanted.clone())
    }

    /// The pages with a link that `moves` would break or lead elsewhere.
    pub(crate) fn disturbed_by(&self, after: &Self, moves: &Moves) -> Vec<&MemoryPath> {
        let disturbed = |from, links: &[Link]| links.iter().any(|link| self.astray(after, moves, from, link).is_some());
        self.pages.iter().filter(|(from, page)| disturbed(from, &page.links)).map(|(from, _)| from).collect()
    }

    /// The page at `from`, with its links following `moves`.
    pub(crate) fn follow_moves(&self, after: &Self, moves: &Moves, from: &MemoryPath, text: &str) -> String {
        after.repoint(moves.get(from).unwrap_or(from), text, |link| self.astray(after, moves, from, link))
    }

    /// The page at `from`, with each link pointed at the page that `choose` gives for it.
    pub(crate) fn repoint(
        &self,
        from: &MemoryPath,
        text: &str,
        choose: impl Fn(&Link) -> Option<MemoryPath>,
    ) -> String {
        respell(from, text, |link| Some(self.spell(from, link, &choose(link).filter(|_| !link.is_media())?)))
    }

    /// A new target for a relative link to what is not a page, such as an image or a folder, if it needs one
    /// once its page has gone from `old` to `new`. What is inside a moved folder is taken to move with it.
    fn rebased(
        &self,
        link: &Link,
        (old, new): (&MemoryPath, &MemoryPath),
        (from, to): (&MemoryPath, &MemoryPath),
    ) -> Option<String> {
        if old == new || link.wiki || link.target.starts_with('/') {
            return None;
        }
        let mut place = self.place(old, link)?;
        if let Some(rest) = place.strip_prefix(from.as_str()).filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            place = format!("{to}{rest}");
        }
        if self.place(new, link).as_ref() == Some(&place) {
            return None;
        }
        if place.is_empty() || link.target.ends_with('/') {
            place.push('/');
        }
        let target = route(new, &place);
        Some(if target.is_empty() { "./".into() } else { target })
    }

    fn leads(&self, from: &MemoryPath, link: &Link, page: &MemoryPath) -> bool {
        matches!(self.destination(from, link), Destination::Page(found) if found == page)
    }

    /// A target for `page` in the style of `link`.
    fn spell(&self, from: &MemoryPath, link: &Link, page: &MemoryPath) -> String {
        let rooted = &page.as_str()[self.root.as_str().len() - 1..];
        if !link.wiki {
            return match link.target.strip_prefix('/') {
                Some(absolute) if absolute.starts_with("memories/") => encode(&format!("/memories{rooted}")),
                Some(_) => encode(rooted),
                None => relative(from, page),
            };
        }
        let short = [page.file_name(), &rooted[1..]].map(without_extension);
        let works = |target: &&str| self.leads(from, &Link { target: (*target).into(), ..link.clone() }, page);
        short.into_iter().find(works).unwrap_or(rooted).to_owned()
    }
}

/// The page at `from`, with the new target that `target` gives for any link.
fn respell(from: &MemoryPath, text: &str, target: impl Fn(&Link) -> Option<String>) -> String {
    let mut edits = BTreeMap::new();
    for link in parse::links_and_media(text).into_iter().filter(|_| is_markdown(from)) {
        let Some(new) = target(&link) else { continue };
        let old = &text[link.span.clone()];
        // A label that only repeats the target would go on naming the old page.
        if let Some(before) = text[..link.span.start].strip_suffix(&format!("[{old}](")) {
            edits.insert(before.len() + 1, (old.len(), new.clone()));
        }
        edits.insert(link.span.start, (old.len(), new));
    }
    let (mut rewritten, mut done) = (String::new(), 0);
    for (start, (length, new)) in edits {
        if let Some(kept) = text.get(done..start) {
            rewritten.extend([kept, &new]);
            done = start + length;
        }
    }
    rewritten + &text[done..]
}

/// The markdown destination that leads from one page to another.
pub(crate) fn relative(from: &MemoryPath, to: &MemoryPath) -> String {
    route(from, to.as_str())
}

fn route(from: &MemoryPath, to: &str) -> String {
    let folder = from.parent();
    let mut shared = folder.as_str();
    let mut climb = String::new();
    while !to.starts_with(shared) {
        shared = &shared[..shared[..shared.len() - 1].rfind('/').map_or(0, |end| end + 1)];
        climb.push_str("../");
    }
    climb + &encode(&to[shared.len()..])
}

/// Escapes only what would end or alter a destination, so that other scripts stay readable.
fn encode(path: &str) -> String {
    let mut encoded = String::new();
    for letter in path.chars() {
        if " ()<>[]#?%:\\&\"`".contains(letter) {
            encoded.push_str(percent_encode_byte(letter as u8));
        } else {
            encoded.push(letter);
        }
    }
    encoded
}
