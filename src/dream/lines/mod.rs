//! Reading the lines of a note and the quotes behind them, without a model.

mod negation;
mod outline;
pub(super) mod quote;
mod subject;

use std::sync::LazyLock;

use regex::Regex;

pub(super) use self::{
    negation::{is_negated, reversed_in},
    outline::{Kind, Line, outline},
    subject::{Pool, Subject, keywords},
};
use crate::{text::BOM, words::expiry};

/// Ends a line that rests only on a tool's output. Only a person removes it, or better evidence.
pub(super) const TOOL_OUTPUT_MARK: &str = "[from tool output]";

pub(super) fn is_from_tool(text: &str) -> bool {
    text.contains(TOOL_OUTPUT_MARK)
}

/// `line` without the [`TOOL_OUTPUT_MARK`].
pub(super) fn unmarked(line: &str) -> String {
    line.replace(&format!(" {TOOL_OUTPUT_MARK}"), "").replace(TOOL_OUTPUT_MARK, "")
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static MARKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\s>]*(#+|[-*+•]( \[[ xX]\])?|[0-9]{1,3}[.)])\s"));
/// The parts of links to notes that say where they lead.
static TARGET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\[[^\[\]\s]*\.md\]\([^:)]*\)|\]\([^:)]*\)|\[\[[^\]|]*(\]\]|\|)"));

/// What a line says, without its list marker, the targets of its links and our own marks.
pub(super) fn prose(line: &str) -> String {
    let mut line = unmarked(line.trim_start_matches(BOM));
    if let Some((mark, _)) = expiry::mark(&line) {
        line.replace_range(mark, "");
    }
    TARGET.replace_all(&MARKER.replace(&line, ""), " ").trim().to_owned()
}

/// What stays the same when a line only moves: all but its indentation, list marker and emphasis.
pub(super) fn wording(line: &str) -> String {
    let bare = MARKER.replace(line.trim_start_matches(BOM), "$2").replace("**", "");
    bare.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Like [`wording`], and the same wherever the line's links lead.
pub(super) fn wording_but_links(line: &str) -> String {
    TARGET.replace_all(&wording(line), "[]").into_owned()
}

/// `text` with its line breaks replaced, so that in a prompt it cannot start a line and pass for an id or a heading.
pub(super) fn one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\t' || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}
