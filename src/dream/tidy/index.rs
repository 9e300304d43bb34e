//! Adding notes to `MEMORY.md`.

use std::collections::HashSet;

use crate::{
    Change, MemoryPath, Result, StoreExt,
    dream::{Context, TOOL_OUTPUT_MARK, index_path, is_pinned, with_lines_added, words::clip},
    links::{FrontMatter, Graph, is_markdown, relative},
};

const MOST_TITLE_BYTES: usize = 80;
const MOST_HOOK_BYTES: usize = 120;

/// [`list_in_index`] for a few pages. Looking back from them to the index reads less than going
/// forward, since pages of contents may list the whole store.
pub(in crate::dream) async fn list_new_in_index(context: &Context, pages: Vec<&MemoryPath>) -> Result<()> {
    let passes_on = |page: &MemoryPath| is_contents(page) && *page != index_path();
    list_in_index(context, &context.links().leading_to(&pages, passes_on).await?, pages).await
}

/// Adds a line to the end of the index for each of `pages` that it does not lead to, while they fit.
pub(super) async fn list_in_index(context: &Context, graph: &Graph, mut pages: Vec<&MemoryPath>) -> Result<()> {
    let (draft, path) = (context.draft(), index_path());
    let mut index = draft.get(&path).await?.map(|index| index.text).unwrap_or_default();
    let mut listed = HashSet::from([&path]);
    follow(graph, &path, &mut listed);
    pages.retain(|page| is_markdown(page) && !page.as_str().contains("/."));
    // A page of contents comes first, since it may list the others.
    pages.sort_by_key(|page| !is_contents(page));
    let (mut added, mut left_out) = (0, 0);
    for page in pages {
        if listed.contains(page) || index.contains(&format!("`{}`", &page.as_str()[1..])) {
            continue;
        }
        if left_out == 0 && !is_pinned(&index) {
            let longer = with_lines_added(&index, [entry(&path, page, &draft.read(page).await?.text).as_str()]);
            if context.dreams.checker.budget.holds(&longer) {
                (index, added) = (longer, added + 1);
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
    if added > 0 {
        draft.change(Change::write(path, index).because("List notes that the index did not lead to")).await?;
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

/// `- [Title](note.md) — hook`, from the note's own words.
pub(in crate::dream) fn entry(index: &MemoryPath, path: &MemoryPath, note: &str) -> String {
    let fields = FrontMatter::of(note);
    // What a tool wrote must not reach the index this way either.
    let usable = |text: &&str| !note.contains(TOOL_OUTPUT_MARK) && !text.contains(['[', ']', '<', '\\']);
    let heading = fields.body.lines().find(|line| !line.trim().is_empty()).and_then(|line| line.strip_prefix("# "));
    let file_name = path.file_name().replace(['[', ']', '<', '\\', '`'], " ");
    let title = fields.get("title").or(fields.get("name")).or(heading).filter(usable).unwrap_or(&file_name);
    let link = format!("- [{}]({})", shorten(&title.replace('`', ""), MOST_TITLE_BYTES), relative(index, path));
    match fields.get("description").filter(usable) {
        Some(hook) => format!("{link} — {}", shorten(hook, MOST_HOOK_BYTES)),
        None => link,
    }
}

fn shorten(text: &str, bytes: usize) -> String {
    let (text, start) = (text.trim(), clip(text.trim(), bytes));
    if start == text { text.into() } else { format!("{}…", start.rsplit_once(' ').map_or(start, |(words, _)| words)) }
}
