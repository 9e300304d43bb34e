//! Reading the lines of a note and the quotes behind them, without a model.

mod outline;
pub(super) mod quote;
mod subject;

use std::sync::LazyLock;

use regex::Regex;

pub(super) use self::{
    outline::{Kind, Line, outline},
    subject::{Pool, Subject, is_negated, keywords, reversed_in},
};
use super::TOOL_OUTPUT_MARK;
use crate::{text::BOM, words::expiry};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static MARKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\s>]*(#+|[-*+•]( \[[ xX]\])?|[0-9]{1,3}[.)])\s"));
/// The parts of links to notes that say where they lead.
static TARGET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\[[^\[\]\s]*\.md\]\([^:)]*\)|\]\([^:)]*\)|\[\[[^\]|]*(\]\]|\|)"));

/// What a line says, without its list marker, the targets of its links and our own marks.
pub(super) fn prose(line: &str) -> String {
    let mut line = line.trim_start_matches(BOM).replace(TOOL_OUTPUT_MARK, "");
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

/// Only the library starts a line of a prompt, so no stored text can pass for an id or a heading.
pub(super) fn one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\t' || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}
