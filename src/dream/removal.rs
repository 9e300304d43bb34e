//! Taking notes and lines out of a draft, so that no link is left dead.

use std::collections::BTreeMap;

use super::{
    Context, index_path, is_pinned,
    lines::{Kind, outline},
};
use crate::{
    Actor, Change, Commit, Evidence, Memory, MemoryPath, Result, Source, Store, StoreExt,
    links::{Focus, Moves},
    words::expiry,
};

/// Whether nothing is left of a note but its headings and front matter.
pub(super) fn is_emptied(path: &MemoryPath, text: &str) -> bool {
    *path != index_path() && outline(text).iter().all(|line| !line.states_something() && line.kind != Kind::Pointer)
}

/// Deletes notes. Links follow each to its heir, and the index drops its line for one that has none.
pub(super) async fn delete_notes(context: &Context, gone: &[(MemoryPath, Option<MemoryPath>)]) -> Result<()> {
    if gone.is_empty() {
        return Ok(());
    }
    let (draft, mut moves) = (context.draft(), Moves::new());
    for (path, heir) in gone {
        if let Some(heir) = heir.as_ref().filter(|heir| gone.iter().all(|(path, _)| path != *heir))
            && draft.head(heir, None).await?.is_some()
        {
            moves.insert(path.clone(), heir.clone());
        }
    }
    // A note that other notes link to stays, with its headings, unless the links can go elsewhere.
    let mut paths = Vec::new();
    for (path, _) in gone {
        let is_linked = !moves.contains_key(path)
            && context.links().backlinks(path).await?.iter().any(|link| link.from != index_path());
        paths.extend((!is_linked).then_some(path));
    }
    unlist(context, &paths, &moves).await?;
    merge_notes(context, &moves, "Merged into").await?;
    let deletions = paths.into_iter().filter(|path| !moves.contains_key(*path)).map(Change::delete);
    draft.commit(Commit::by(Actor::Host).with_all(deletions)).await.map(drop)
}

/// Drops the lines of the index that lead only to notes with no heir, or with one that it lists too.
async fn unlist(context: &Context, gone: &[&MemoryPath], moves: &Moves) -> Result<()> {
    let mut focus = Focus::default();
    let Some(index) = context.note(&index_path()).await?.filter(|index| !is_pinned(&index.text)) else { return Ok(()) };
    focus.links_in(&index.path, &index.text);
    let (graph, lines) = (context.links().graph(&focus).await?, outline(&index.text));
    let leads_to = |path: &MemoryPath| graph.edges_from(&index.path).any(|edge| edge.to == path);
    let unlisted = |path: &MemoryPath| gone.contains(&path) && moves.get(path).is_none_or(leads_to);
    let mut pointers: BTreeMap<u32, bool> = BTreeMap::new();
    graph.edges_from(&index.path).for_each(|edge| *pointers.entry(edge.line).or_insert(true) &= unlisted(edge.to));
    let goes = |number: u32| {
        pointers.get(&number) == Some(&true)
            && lines.get(number as usize - 1).is_some_and(|line| line.kind == Kind::Pointer)
    };
    let text: String =
        index.text.split_inclusive('\n').zip(1..).filter(|(_, number)| !goes(*number)).map(|(line, _)| line).collect();
    context.draft().change(Change::write(index_path(), text).because("Unlist notes that are gone")).await.map(drop)
}

/// Deletes each note that moves, and points the links to it at the note that takes its place.
pub(super) async fn merge_notes(context: &Context, moves: &Moves, because: &str) -> Result<()> {
    let (draft, graph) = (context.draft(), context.links().around(moves).await?);
    let after = graph.moved(moves);
    let mut commit = Commit::by(Actor::Host);
    for path in graph.disturbed_by(&after, moves).into_iter().filter(|path| !moves.contains_key(*path)) {
        let page = draft.read(path).await?;
        let text = graph.follow_moves(&after, moves, path, &page.text);
        commit = commit.with(relink(context, &page, &text).await?.because("Point links at the note that was kept"));
    }
    for (gone, kept) in moves {
        let evidence = Vec::from_iter(draft.base().get(kept).await?.as_ref().and_then(quote_start));
        commit = commit.with(Change::delete(gone).because(format!("{because} {kept}")).citing(evidence));
    }
    draft.commit(commit).await.map(drop)
}

/// Names the note that keeps what a deleted one said.
fn quote_start(note: &Memory) -> Option<Evidence> {
    let lines = outline(&note.text);
    let first =
        lines.iter().find(|line| line.states_something()).or(lines.iter().find(|line| line.kind != Kind::Blank))?;
    let (quote, source) =
        (first.text.trim().to_owned(), Source::Memory { path: note.path.to_string(), version: note.record.id });
    Some(Evidence { line: quote.clone(), quote, source, said_at: None, tool_output: false })
}

/// Writes `text`, which differs from `page` only in its links. The gate carries the quotes of stored
/// lines over; those of lines that this dream added are cited again here.
pub(super) async fn relink(context: &Context, page: &Memory, text: &str) -> Result<Change> {
    let mut evidence = Vec::new();
    if !context.is_stored(page.record.id) {
        for (old, new) in crate::history::blame_version(context.draft(), page).await?.into_iter().zip(text.lines()) {
            let is_own = old.text != new && !context.is_stored(old.version);
            evidence.extend(
                old.evidence.into_iter().filter(|_| is_own).map(|quote| Evidence { line: new.trim().into(), ..quote }),
            );
        }
    }
    Ok(Change::write(page.path.clone(), text).citing(evidence))
}

/// Removes the lines of `notes` that have expired, with their reasons, and the notes that this empties.
pub(super) async fn retire_expired(context: &Context, notes: impl IntoIterator<Item = MemoryPath>) -> Result<()> {
    let mut emptied = Vec::new();
    for path in notes {
        let Some(note) = context.note(&path).await?.filter(|note| !is_pinned(&note.text)) else { continue };
        let lines = outline(&note.text);
        let has_expired = |at: usize| expiry::has_passed(lines[at].text, context.today());
        let stays = |at: usize| at >= lines.len() || !has_expired(at) && !lines[at].part_of.is_some_and(has_expired);
        let text: String =
            note.text.split_inclusive('\n').enumerate().filter(|(at, _)| stays(*at)).map(|(_, line)| line).collect();
        if text != note.text {
            emptied.extend(is_emptied(&path, &text).then(|| (path.clone(), None)));
            context.draft().change(Change::write(path, text).because("Retire what has expired")).await?;
        }
    }
    delete_notes(context, &emptied).await
}
