//! Adding notes to `MEMORY.md`.

use std::collections::HashSet;

use crate::{
    Change, MemoryPath, Result, StoreExt,
    dream::{
        Context, TOOL_OUTPUT_MARK,
        gate::Established,
        index_path, is_pinned,
        lines::{Kind, outline},
    },
    links::{FrontMatter, Graph, is_markdown, relative},
    text::{line_ending, with_lines_added},
};

const MOST_TITLE_BYTES: usize = 120;
const MOST_HOOK_BYTES: usize = 240;

/// [`list_in_index`] for a few pages. Looking back from them to the index reads less than going
/// forward, since pages of contents may list the whole store.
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
            let longer = with_entry(&index, page, &note.text);
            if context.budget().holds(&longer) {
                index = longer;
                added.push(entry(&path, page, &note.text));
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

/// `index` with an entry for `note`: under the heading that names the note's `type`, as in Claude
/// Code's memory folders, or else at the end.
pub(super) fn with_entry(index: &str, path: &MemoryPath, note: &str) -> String {
    let (line, lines, kind) = (entry(&index_path(), path, note), outline(index), FrontMatter::of(note).get("type"));
    let names_it = |text: &str| {
        kind.is_some_and(|kind| {
            text.trim_matches(['#', ' ']).trim_end_matches('s').eq_ignore_ascii_case(kind.trim_end_matches('s'))
        })
    };
    let Some(heading) = lines.iter().position(|line| line.kind == Kind::Heading && names_it(line.text)) else {
        return with_lines_added(index, [line.as_str()]);
    };
    let section = lines[heading + 1..].iter().take_while(|line| line.kind != Kind::Heading).count();
    let last = (heading..=heading + section).rfind(|&at| lines[at].kind != Kind::Blank).unwrap_or(heading);
    let (start, rest) = index.split_at(index.split_inclusive('\n').take(last + 1).map(str::len).sum());
    let gap = if last == heading { line_ending(index) } else { "" };
    with_lines_added(start, [format!("{gap}{line}").as_str()]) + rest
}

/// `- [Title](note.md) — hook`, from the note's own words. A title or hook that is too long is left out
/// and not cut, since erasure finds only whole text.
pub(super) fn entry(index: &MemoryPath, path: &MemoryPath, note: &str) -> String {
    let fields = FrontMatter::of(note);
    // What a tool wrote must not reach the index this way either.
    let usable = |text: &str, bytes| {
        text.len() <= bytes && !note.contains(TOOL_OUTPUT_MARK) && !text.contains(['[', ']', '<', '\\'])
    };
    let heading = fields.body.lines().find(|line| !line.trim().is_empty()).and_then(|line| line.strip_prefix("# "));
    let file_name = path.file_name().replace(['[', ']', '<', '\\', '`'], " ");
    let title = fields
        .get("title")
        .or(fields.get("name"))
        .or(heading)
        .filter(|title| usable(title, MOST_TITLE_BYTES))
        .unwrap_or(&file_name);
    let link = format!("- [{}]({})", title.trim().replace('`', ""), relative(index, path));
    match fields.get("description").filter(|hook| usable(hook, MOST_HOOK_BYTES)) {
        Some(hook) => format!("{link} — {}", hook.trim()),
        None => link,
    }
}
