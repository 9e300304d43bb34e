//! The line by which an index lists a note.

use super::lines::{Kind, is_from_tool, outline};
use crate::{
    MemoryPath,
    links::{FrontMatter, relative},
    text::{line_ending, with_lines_added},
};

const MOST_TITLE_BYTES: usize = 120;
const MOST_HOOK_BYTES: usize = 240;

/// `index` with the `line` that lists `note`: under the heading that names the note's `type`, as in Claude
/// Code's memory folders, or else at the end.
pub(super) fn added_to(index: &str, line: &str, note: &str) -> String {
    let (lines, kind) = (outline(index), FrontMatter::of(note).get("type"));
    let names_it = |text: &str| {
        kind.is_some_and(|kind| {
            text.trim_matches(['#', ' ']).trim_end_matches('s').eq_ignore_ascii_case(kind.trim_end_matches('s'))
        })
    };
    let Some(heading) = lines.iter().position(|line| line.kind == Kind::Heading && names_it(line.text)) else {
        return with_lines_added(index, [line]);
    };
    let section = lines[heading + 1..].iter().take_while(|line| line.kind != Kind::Heading).count();
    let last = (heading..=heading + section).rfind(|&at| lines[at].kind != Kind::Blank).unwrap_or(heading);
    let (start, rest) = index.split_at(index.split_inclusive('\n').take(last + 1).map(str::len).sum());
    let gap = if last == heading { line_ending(index) } else { "" };
    with_lines_added(start, [format!("{gap}{line}").as_str()]) + rest
}

/// `- [Title](note.md) — hook`, from the note's own words. A title or hook that is too long is left out
/// and not cut, since erasure finds only whole text.
pub(super) fn line(index: &MemoryPath, path: &MemoryPath, note: &str) -> String {
    let fields = FrontMatter::of(note);
    // What a tool wrote must not reach the index this way either.
    let usable =
        |text: &str, bytes| text.len() <= bytes && !is_from_tool(note) && !text.contains(['[', ']', '<', '\\']);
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
