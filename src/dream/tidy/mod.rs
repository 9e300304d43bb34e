//! The dream that needs no model.

mod index;

use std::collections::{BTreeMap, HashMap};

use async_trait::async_trait;
use futures_util::TryStreamExt;

use self::index::list_in_index;
pub(super) use self::index::{entry, list_new_in_index};
use super::{
    Context, Dream, index_path, is_pinned,
    words::{clip, is_structure},
};
use crate::{
    Actor, Change, Commit, Evidence, Memory, MemoryId, MemoryPath, Prefix, Result, Source, Store, StoreExt, history,
    links::{Destination, Moves, is_markdown},
};

const FEW_WORDS_BYTES: usize = 80;
const MOST_ROUNDS: usize = 20;
const MOST_REMARKS: usize = 50;

/// Merges identical notes and repoints the links to them, repairs each dead link that has one
/// evident target, and adds unlisted notes to `MEMORY.md`. It changes no wording and no order, and
/// a second run finds nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tidy;

#[async_trait]
impl Dream for Tidy {
    fn name(&self) -> String {
        "tidy".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        // A repaired link can make two notes identical, and a merge can leave a link one target.
        for _ in 0..MOST_ROUNDS {
            if !(merge_identical(context).await? | repair_links(context).await?) {
                break;
            }
        }
        let graph = context.whole_graph().await?;
        let dead = graph.dead_links();
        for link in dead.iter().take(MOST_REMARKS) {
            let likely: Vec<_> = link.likely.iter().map(MemoryPath::as_str).collect();
            let guess =
                if likely.is_empty() { String::new() } else { format!("; it may mean {}", likely.join(" or ")) };
            context.remark(format!("{}:{}: the link to {:?} is dead{guess}", link.from, link.line, link.target));
        }
        if dead.len() > MOST_REMARKS {
            context.remark(format!("{} more links are dead", dead.len() - MOST_REMARKS));
        }
        list_in_index(context, &graph, graph.pages().collect()).await
    }
}

async fn merge_identical(context: &Context) -> Result<bool> {
    let (draft, groups) = (context.draft(), identical(context.draft()).await?);
    if groups.is_empty() {
        return Ok(false);
    }
    let graph = context.whole_graph().await?;
    let mut linked: HashMap<_, _> = groups.iter().flatten().map(|(_, path)| (path.clone(), Vec::new())).collect();
    graph.edges().for_each(|edge| linked.get_mut(edge.to).into_iter().for_each(|from| from.push(edge.from)));
    let mut moves = Moves::new();
    for mut twins in groups {
        // The note that is kept is the most linked, and else the oldest.
        twins.sort_by_key(|(id, path)| (std::cmp::Reverse(linked.get(path).map_or(0, Vec::len)), *id));
        let kept = draft.read(&twins[0].1).await?;
        // An empty note says nothing but its name, and the same relative link can lead to two places.
        let targets = |page| graph.edges_from(page).map(|edge| edge.to).collect::<Vec<_>>();
        for (_, twin) in twins[1..].iter().filter(|_| !kept.text.trim().is_empty() && !is_pinned(&kept.text)) {
            // The same few words in `alice/status.md` and `bob/status.md` are two facts.
            let told_apart_by_folder = twin.file_name() == kept.path.file_name() && kept.text.len() < FEW_WORDS_BYTES;
            if !told_apart_by_folder
                && targets(twin) == targets(&twins[0].1)
                && !any_pinned(draft, linked.get(twin).map_or(&[], Vec::as_slice)).await?
            {
                moves.insert(twin.clone(), kept.path.clone());
            }
        }
    }
    merge_pages(context, &moves, "Identical to").await.map(|()| !moves.is_empty())
}

/// Each group of pages with one text.
async fn identical(store: &dyn Store) -> Result<Vec<Vec<(MemoryId, MemoryPath)>>> {
    let (mut pages, mut heads, index) = (Vec::new(), store.walk(Prefix::root()), index_path());
    while let Some(head) = heads.try_next().await? {
        let mergeable = head.path.filter(|path| is_markdown(path) && *path != index);
        pages.extend(head.content_sha256.zip(mergeable).map(|(hash, path)| (hash.0, (head.memory_id, path))));
    }
    pages.sort_unstable();
    let groups = pages.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1);
    Ok(groups.map(|group| group.iter().map(|(_, page)| page.clone()).collect()).collect())
}

async fn any_pinned(store: &dyn Store, pages: &[&MemoryPath]) -> Result<bool> {
    for page in pages {
        if is_pinned(&store.read(*page).await?.text) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Deletes each page that moves, and points the links to it at the page that takes its place.
pub(super) async fn merge_pages(context: &Context, moves: &Moves, because: &str) -> Result<()> {
    let (draft, graph) = (context.draft(), context.links().around(moves).await?);
    let after = graph.moved(moves);
    let mut commit = Commit::by(Actor::Host);
    for path in graph.disturbed_by(&after, moves).into_iter().filter(|path| !moves.contains_key(*path)) {
        let page = draft.read(path).await?;
        let text = graph.follow_moves(&after, moves, path, &page.text);
        commit = commit.with(relink(context, &page, &text).await?.because("Point links at the note that was kept"));
    }
    for (gone, kept) in moves {
        let evidence = [quote_start(&draft.read(kept).await?)];
        context.note_verified(&evidence);
        commit = commit.with(Change::delete(gone).because(format!("{because} {kept}")).citing(evidence));
    }
    draft.commit(commit).await.map(drop)
}

/// Names the note that keeps what a deleted one said.
fn quote_start(note: &Memory) -> Evidence {
    let body = crate::links::FrontMatter::of(&note.text).body;
    let quote = clip(body.lines().find(|line| !is_structure(line)).unwrap_or(body).trim(), 200).to_owned();
    let source = Source::Memory { path: note.path.to_string(), version: note.record.id };
    Evidence { line: quote.clone(), quote, source, said_at: None, tool_output: false }
}

/// Writes `text`, which differs from `page` only in its links, so each line keeps its evidence.
async fn relink(context: &Context, page: &Memory, text: &str) -> Result<Change> {
    let mut evidence = Vec::new();
    for (old, new) in history::blame_version(context.draft(), page).await?.into_iter().zip(text.lines()) {
        let follow = |quote| Evidence { line: new.trim().into(), ..quote };
        evidence.extend(old.evidence.into_iter().filter(|_| old.text != new).map(follow));
    }
    context.note_verified(&evidence);
    Ok(Change::write(page.path.clone(), text).citing(evidence))
}

async fn repair_links(context: &Context) -> Result<bool> {
    let (draft, graph) = (context.draft(), context.whole_graph().await?);
    let mut repairs: BTreeMap<_, HashMap<_, _>> = BTreeMap::new();
    for mut dead in graph.dead_links().into_iter().filter(|dead| dead.evident) {
        repairs.entry(dead.from).or_default().insert(dead.target, dead.likely.remove(0));
    }
    let mut commit = Commit::by(Actor::Host).message("Repair dead links");
    for (path, targets) in repairs {
        let page = draft.read(&path).await?;
        let is_dead = |link: &_| matches!(graph.destination(&path, link), Destination::Dead);
        let text =
            graph.repoint(&path, &page.text, |link| targets.get(&*link.target).filter(|_| is_dead(link)).cloned());
        if !is_pinned(&page.text) {
            commit = commit.with(relink(context, &page, &text).await?);
        }
    }
    Ok(!draft.commit(commit).await?.versions.is_empty())
}
