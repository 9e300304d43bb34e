//! The dream that needs no model.

use std::collections::{BTreeMap, HashMap};

use async_trait::async_trait;
use futures_util::TryStreamExt;

use super::{
    Context, Dream,
    index::list_in_index,
    index_path, is_pinned,
    lines::{Subject, outline},
    removal::{merge_notes, relink, retire_expired},
};
use crate::{
    Actor, Commit, MemoryId, MemoryPath, Prefix, Result, Store, StoreExt,
    links::{Destination, Moves, is_markdown},
};

const MOST_ROUNDS: usize = 20;
const MOST_REMARKS: usize = 50;
/// Words in the name of a copy, which say nothing of what it is about.
const COPY_WORDS: [&str; 9] = ["copy", "backup", "bak", "untitled", "note", "notes", "duplicate", "kopie", "copia"];

/// Retires lines that have expired, merges identical notes and repoints the links to them, repairs
/// each dead link that has one evident target, and adds unlisted notes to `MEMORY.md`. It changes no
/// meaning, and a second run finds nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tidy;

#[async_trait]
impl Dream for Tidy {
    fn name(&self) -> String {
        "tidy".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        retire_expired(context, context.notes_that_expire().await?).await?;
        // A repaired link can make two notes identical, and a merge can leave a link one target.
        for _ in 0..MOST_ROUNDS {
            if !(merge_identical(context).await? | repair_links(context).await?) {
                break;
            }
        }
        let graph = context.whole_graph().await?;
        let dead = graph.dead_links();
        context.note_dead_links(dead.len());
        for link in dead.iter().take(MOST_REMARKS) {
            let likely: Vec<_> = link.likely.iter().map(MemoryPath::as_str).collect();
            let guess =
                if likely.is_empty() { String::new() } else { format!("; it may mean {}", likely.join(" or ")) };
            context.remark(format!("{}:{}: the link to \"{}\" is dead{guess}", link.from, link.line, link.target));
        }
        if dead.len() > MOST_REMARKS {
            context.remark(format!("{} more links are dead", dead.len() - MOST_REMARKS));
        }
        list_in_index(context, &graph, graph.pages().collect()).await
    }
}

async fn merge_identical(context: &Context) -> Result<bool> {
    let groups = identical(context.draft()).await?;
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
        let Some(kept) = context.note(&twins[0].1).await? else { continue };
        // A note that states nothing says only its name, as pages fresh from one template do.
        if is_pinned(&kept.text) || !outline(&kept.text).iter().any(|line| line.states_something()) {
            continue;
        }
        // The same relative link can lead to two places.
        let (said, targets) =
            (Subject::of(&kept.text), |page| Vec::from_iter(graph.edges_from(page).map(|edge| edge.to)));
        for (_, twin) in &twins[1..] {
            if !is_told_apart_by_name(&kept.path, twin, &said)
                && targets(twin) == targets(&twins[0].1)
                && !any_pinned(context, linked.get(twin).map_or(&[], Vec::as_slice)).await?
            {
                moves.insert(twin.clone(), kept.path.clone());
            }
        }
    }
    merge_notes(context, &moves, "Identical to").await.map(|()| !moves.is_empty())
}

/// Whether a name or folder says what one of two identical notes is about: it has a word that neither
/// the other's path nor their text has. "On leave" in `alice.md` and in `bob.md` are two facts.
fn is_told_apart_by_name(one: &MemoryPath, other: &MemoryPath, said: &Subject) -> bool {
    fn words(path: &MemoryPath) -> Vec<&str> {
        let name = path.as_str().rsplit_once('.').map_or(path.as_str(), |(name, _)| name);
        let numbered = name
            .strip_suffix(')')
            .and_then(|name| name.rsplit_once('('))
            .filter(|(_, count)| count.parse::<u8>().is_ok());
        numbered.map_or(name, |(name, _)| name).split(|c: char| !c.is_alphanumeric()).collect()
    }
    let names_nothing = |word: &str| match word.as_bytes() {
        [] | [b'a'..=b'z'] => true,
        _ if COPY_WORDS.iter().any(|copy| copy.eq_ignore_ascii_case(word)) => true,
        // A text may mention both of the people whose pages it is on.
        _ => !word.starts_with(char::is_uppercase) && Subject::of(word).shared(said) > 0,
    };
    let says_more = |own: &[&str], theirs: &[&str]| {
        own.iter().any(|word| !names_nothing(word) && theirs.iter().all(|other| !other.eq_ignore_ascii_case(word)))
    };
    says_more(&words(one), &words(other)) || says_more(&words(other), &words(one))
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

async fn any_pinned(context: &Context, pages: &[&MemoryPath]) -> Result<bool> {
    for page in pages {
        if context.note(page).await?.is_none_or(|page| is_pinned(&page.text)) {
            return Ok(true);
        }
    }
    Ok(false)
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
