//! Adding notes to `MEMORY.md`.

use std::collections::HashSet;

use super::{Context, gate::Established, index_path, is_pinned, pointer};
use crate::{
    Change, MemoryPath, Result, StoreExt,
    links::{Graph, is_markdown},
};

/// [`list_in_index`] for a few pages. It follows links backwards from them, because following them forwards
/// from the index could mean reading the whole store.
pub(super) async fn list_new_in_index(context: &Context, pages: Vec<&MemoryPath>) -> Result<()> {
    let passes_on = |page: &MemoryPath| is_contents(page) && *page != index_path();
    list_in_index(context, &context.links().leading_to(&pages, passes_on).await?, pages).await
}

/// Adds a line to the index for each of `pages` that it does not lead to, while they fit.
pub(super) async fn list_in_index(context: &Context, graph: &Graph, mut pages: Vec<&MemoryPath>) -> Result<()> {
    let (draft, path) = (context.draft(), index_path());
    let Some(mut index) = context.text_to_edit(&path).await? else { return Ok(()) };
    let mut listed = HashSet::from([&path]);
    follow(graph, &path, &mut listed);
    pages.retain(|page| is_markdown(page) && !page.as_str().contains("/."));
    // A page of contents comes first, since it may list the others.
    pages.sort_by_key(|page| !is_contents(page));
    let (mut added, mut left_out) = (Vec::new(), 0);
    for page in pages {
        if listed.contains(page) || index.contains(&format!("`{}`", &page.as_str()[1..])) {
            continue;
        }
        if left_out == 0 && !is_pinned(&index) {
            let Some(note) = context.note(page).await? else { continue };
            let line = pointer::line(&path, page, &note.text);
            let longer = pointer::added_to(&index, &line, &note.text);
            if context.budget().holds(&longer) {
                index = longer;
                added.push(line);
                if is_contents(page) {
                    follow(graph, page, &mut listed);
                }
                continue;
            }
        }
        left_out += 1;
    }
    if left_out > 0 {
        context.remark(format!("{left_out} notes are not in the index, which is full or pinned"));
    }
    if !added.is_empty() {
        let why = "List notes that the index did not lead to";
        let reasons = added.into_iter().map(|line| (line, why.into())).collect();
        context.establish(&Established { reasons, ..Established::default() });
        draft.change(Change::write(path, index).because(why)).await?;
    }
    Ok(())
}

/// Collects what `start` links to, and what any page of contents among those links to in turn.
fn follow<'g>(graph: &'g Graph, start: &'g MemoryPath, listed: &mut HashSet<&'g MemoryPath>) {
    let mut waiting = vec![start];
    while let Some(page) = waiting.pop() {
        waiting.extend(graph.edges_from(page).map(|edge| edge.to).filter(|to| listed.insert(to) && is_contents(to)));
    }
}

fn is_contents(page: &MemoryPath) -> bool {
    let name = page.file_name().to_ascii_lowercase();
    ["index.md", "_index.md", "readme.md", "memory.md", "contents.md"].contains(&name.as_str())
}
