//! The links of one note, and of the whole store.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use futures_util::future::try_join;
use serde_json::{Value, json};

use super::{
    Views,
    markup::{self, Target},
    note_ids::NoteIds,
};
use crate::{
    Memory, MemoryId, MemoryPath, Prefix, Result, Store, StoreExt,
    links::{DeadLink, Destination, Focus, Graph, Link},
    task::blocking,
};

const MOST_BACKLINKS: usize = 200;
const MOST_LISTED: usize = 2000;
const MOST_NODES: usize = 250;
const MOST_DEAD_NODES: usize = 40;
const MOST_NEIGHBOURS: usize = 12;

/// Reads only the notes that bear on this one, if the store has a search index.
pub async fn of_note(views: &Views, id: MemoryId) -> Result<Value> {
    let (note, search, mut focus) = (views.notes.read_memory(id).await?, views.store.search().await?, Focus::default());
    focus.links_in(&note.path, &note.text);
    focus.links_to(&note.path, &note.text);
    let graph = search.links(Prefix::root()).graph(&focus).await?;
    let sources = graph.backlinks(&note.path).into_iter().map(|edge| edge.from).collect();
    let links = NoteLinks::of(&note, &graph, &sources);
    Ok(links.describe(&NoteIds::of(&*views.notes, links.paths()).await?))
}

/// Where a note's links lead, and which notes link to it.
pub struct NoteLinks<'g> {
    /// `None` for a dead link.
    destinations: BTreeMap<Target, Option<&'g MemoryPath>>,
    sources: Vec<&'g MemoryPath>,
    source_count: usize,
}

impl<'g> NoteLinks<'g> {
    pub fn of(note: &Memory, graph: &'g Graph, sources: &BTreeSet<&'g MemoryPath>) -> Self {
        let resolve =
            |target: Target| match graph.destination(&note.path, &Link::new(&target.destination, target.wiki)?) {
                Destination::Page(page) => Some((target, Some(page))),
                Destination::Dead => Some((target, None)),
                Destination::Elsewhere => None,
            };
        Self {
            destinations: markup::targets(&note.path, &note.text).into_iter().filter_map(resolve).collect(),
            sources: sources.iter().copied().take(MOST_BACKLINKS).collect(),
            source_count: sources.len(),
        }
    }

    fn paths(&self) -> BTreeSet<MemoryPath> {
        self.destinations.values().flatten().chain(&self.sources).map(|&path| path.clone()).collect()
    }

    pub fn describe(&self, ids: &NoteIds) -> Value {
        let destinations = self.destinations.iter().map(|(target, to)| (target, to.map(|to| ids.link(to))));
        json!({
            "destinations": Vec::from_iter(destinations),
            "sources": Vec::from_iter(self.sources.iter().map(|path| ids.link(path))),
            "source_count": self.source_count,
        })
    }
}

pub async fn of_store(store: &dyn Store) -> Result<Value> {
    let (graph, ids) = try_join(Graph::of(store, Prefix::root()), NoteIds::all(store)).await?;
    blocking(move || Ok(of_graph(&graph, &ids))).await
}

pub fn of_graph(graph: &Graph, ids: &NoteIds) -> Value {
    let (dead, orphans) = (graph.dead_links(), graph.orphans());
    let dead_link = |link: &DeadLink| {
        let likely = link.likely.first().map(|path| ids.link(path));
        json!({ "from": ids.link(&link.from), "line": link.line, "target": link.target, "likely": likely })
    };
    json!({
        "totals": {
            "links": graph.edges().count(),
            "dead": dead.len(),
            "orphans": orphans.len(),
            "cut": graph.cut_pages().count(),
        },
        "dead": Vec::from_iter(dead.iter().take(MOST_LISTED).map(dead_link)),
        "orphans": Vec::from_iter(orphans.iter().take(MOST_LISTED).map(|path| ids.link(path))),
        "drawing": drawing(graph, &dead, ids),
    })
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Node<'g> {
    Note(&'g MemoryPath),
    /// What a dead link names.
    Missing(&'g str),
}

/// The commonest dead links, then the best-linked notes with their neighbours, until the drawing is full.
fn drawing(graph: &Graph, dead: &[DeadLink], ids: &NoteIds) -> Value {
    let mut neighbours = HashMap::<Node, BTreeSet<Node>>::new();
    let live = graph.edges().filter(|edge| edge.from != edge.to).map(|edge| (edge.from, Node::Note(edge.to)));
    for (from, to) in live.chain(dead.iter().map(|link| (&link.from, Node::Missing(&link.target)))) {
        neighbours.entry(Node::Note(from)).or_default().insert(to);
        neighbours.entry(to).or_default().insert(Node::Note(from));
    }
    let best_linked = |mut nodes: Vec<_>| {
        nodes.sort_by_cached_key(|node| (Reverse(neighbours[node].len()), *node));
        nodes
    };
    let is_note = |node: &Node| matches!(node, Node::Note(_));
    let near =
        |node, most| best_linked(neighbours[&node].iter().copied().filter(is_note).collect()).into_iter().take(most);
    let (notes, missing): (Vec<_>, Vec<_>) =
        best_linked(neighbours.keys().copied().collect()).into_iter().partition(is_note);
    let missing = missing.into_iter().take(MOST_DEAD_NODES).flat_map(|node| [node].into_iter().chain(near(node, 1)));
    let hubs = notes.iter().flat_map(|&node| [node].into_iter().chain(near(node, MOST_NEIGHBOURS)));
    let mut seen = BTreeSet::new();
    let chosen = best_linked(missing.chain(hubs).filter(|&node| seen.insert(node)).take(MOST_NODES).collect());

    let describe = |(at, node): (usize, &Node)| {
        let (near, links) = (
            Vec::from_iter((0..at).filter(|&other| neighbours[node].contains(&chosen[other]))),
            neighbours[node].len(),
        );
        match node {
            Node::Note(path) => json!({ "note": ids.link(path), "links": links, "near": near }),
            Node::Missing(name) => json!({ "missing": name, "links": links, "near": near }),
        }
    };
    json!({ "nodes": Vec::from_iter(chosen.iter().enumerate().map(describe)), "linked_notes": notes.len() })
}
