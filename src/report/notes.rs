//! The notes with their blame, and the links between them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::RawValue;

use super::{
    json,
    markdown::{self, Block},
};
use crate::{
    Actor, Error, Evidence, Memory, MemoryPath, Position, Prefix, Record, Result, Store, StoreExt,
    history::{self, Line},
    links::{DeadLink, Graph},
    session::INDEX,
    store::batches,
    task::blocking,
};

const MOST_NOTES: usize = 20_000;
const MOST_EDGES: usize = 200_000;
const MOST_DEAD_LINKS: usize = 2000;

#[derive(Serialize)]
pub(super) struct Notes {
    /// Those listed, in path order. Edges and orphans are places in this list.
    notes: Vec<Note>,
    edges: BTreeSet<(usize, usize)>,
    orphans: Vec<usize>,
    dead: Vec<DeadLink>,
    totals: Totals,
}

/// Of the whole store, listed or not.
#[derive(Default, Serialize)]
struct Totals {
    notes: usize,
    bytes: u64,
    links: usize,
    dead: usize,
    orphans: usize,
    /// Notes whose links were not all read.
    cut: usize,
}

#[derive(Serialize)]
struct Note {
    path: MemoryPath,
    size: u32,
    time: Timestamp,
    actor: Actor,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Box<RawValue>>,
}

#[derive(Serialize)]
struct Body {
    text: String,
    blocks: Vec<Block>,
    runs: Vec<Run>,
    /// By line number.
    evidence: BTreeMap<usize, Vec<Evidence>>,
}

/// Neighbouring lines that one version added.
#[derive(Serialize)]
struct Run {
    lines: usize,
    position: Position,
    actor: Actor,
    time: Timestamp,
    reason: Option<Arc<str>>,
    gap: bool,
}

pub(super) async fn gather(store: &dyn Store, text_bytes: usize) -> Result<Notes> {
    let graph = Arc::new(Graph::of(store, Prefix::root()).await?);
    let (listed, totals) = newest(store).await?;
    let mut notes: BTreeMap<_, _> = listed.iter().filter_map(Note::of).map(|note| (note.path.clone(), note)).collect();
    for (path, body) in bodies(store, listed, &graph, text_bytes).await? {
        notes.entry(path).and_modify(|note| note.body = Some(body));
    }
    blocking(move || Ok(with_links(notes.into_values().collect(), totals, &graph))).await
}

/// The first of `listed` as the page holds them, until `allowance` is spent.
async fn bodies(
    store: &dyn Store,
    mut listed: Vec<Record>,
    graph: &Arc<Graph>,
    mut allowance: usize,
) -> Result<Vec<(MemoryPath, Box<RawValue>)>> {
    // A note whose text alone does not fit is not worth loading.
    let (mut bodies, mut for_text) = (Vec::new(), allowance);
    listed.retain(|record| spend(&mut for_text, record.content_size_bytes.unwrap_or(0) as usize));
    for batch in batches(listed) {
        for memory in store.load(batch).await? {
            let lines = match history::blame_version(store, &memory).await {
                Err(Error::TooLarge { .. }) => continue,
                lines => lines?,
            };
            let (path, graph) = (memory.path.clone(), graph.clone());
            let body = blocking(move || json::raw(&Body::of(memory, lines, &graph))).await?;
            if !spend(&mut allowance, body.get().len()) {
                return Ok(bodies);
            }
            bodies.push((path, body));
        }
    }
    Ok(bodies)
}

fn spend(allowance: &mut usize, bytes: usize) -> bool {
    allowance.checked_sub(bytes).map(|left| *allowance = left).is_some()
}

/// The notes to list, the index first and then the newest.
async fn newest(store: &dyn Store) -> Result<(Vec<Record>, Totals)> {
    let (mut kept, mut totals, mut heads) = (BTreeMap::new(), Totals::default(), store.walk(Prefix::root()));
    while let Some(head) = heads.try_next().await? {
        totals.notes += 1;
        totals.bytes += u64::from(head.content_size_bytes.unwrap_or(0));
        let is_index = head.path.as_ref().is_some_and(|path| &path.as_str()[1..] == INDEX);
        kept.insert(Reverse((is_index, head.id)), head);
        if kept.len() > MOST_NOTES {
            kept.pop_last();
        }
    }
    Ok((kept.into_values().collect(), totals))
}

fn with_links(notes: Vec<Note>, totals: Totals, graph: &Graph) -> Notes {
    let places: HashMap<_, _> = notes.iter().enumerate().map(|(at, note)| (&note.path, at)).collect();
    let (orphans, mut dead) = (graph.orphans(), graph.dead_links());
    let (links, cut) = (graph.edges().count(), graph.cut_pages().count());
    let totals = Totals { links, cut, dead: dead.len(), orphans: orphans.len(), ..totals };
    let edges = graph.edges().filter_map(|edge| Some((*places.get(edge.from)?, *places.get(edge.to)?)));
    let edges = edges.filter(|(from, to)| from != to).take(MOST_EDGES).collect();
    let orphans = orphans.into_iter().filter_map(|path| places.get(path).copied()).collect();
    dead.truncate(MOST_DEAD_LINKS);
    Notes { notes, edges, orphans, dead, totals }
}

impl Note {
    fn of(record: &Record) -> Option<Self> {
        let (path, size) = (record.path.clone()?, record.content_size_bytes?);
        Some(Self { path, size, time: record.created_at, actor: record.created_by.clone(), body: None })
    }
}

impl Body {
    fn of(memory: Memory, lines: Vec<Line>, graph: &Graph) -> Self {
        let run = |lines: &[Line]| {
            let Line { version, actor, time, reason, after_gap, .. } = lines[0].clone();
            Run { lines: lines.len(), position: version.position(), actor, time, reason, gap: after_gap }
        };
        let runs = lines.chunk_by(|a, b| a.version == b.version).map(run).collect();
        let cited = lines.into_iter().filter(|line| !line.evidence.is_empty());
        let evidence = cited.map(|line| (line.number, line.evidence)).collect();
        Self { blocks: markdown::blocks(&memory.path, &memory.text, graph), text: memory.text, runs, evidence }
    }
}
