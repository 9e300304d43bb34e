//! What is shown of the agent's own words: all of its prose, but not its listings or its running commentary.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{chunks::Entry, traffic::ends};
use crate::transcript::Role;

/// A longer block of code is shown by its start and its end.
const CODE_BYTES: usize = 240;

static CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?ms)^[ \t]*```.*?^[ \t]*```").expect("a valid pattern"));
/// One short sentence that says what the next tool call is for.
static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(Now|Next|Let me|Let's|I'll)\b([^.!?\n]|\.\w){0,120}[.:]$").expect("a valid pattern")
});

/// The text to show of the agent's reply at `at` in one exchange, if any.
pub(super) fn shown(exchange: &[Entry], at: usize) -> Option<String> {
    let text = &exchange[at].event.text;
    let follows_success =
        exchange[..at].last().is_some_and(|last| last.event.role == Role::ToolResult && !last.event.is_error);
    let leads_to_call = exchange.get(at + 1).is_some_and(|next| next.event.role == Role::ToolCall);
    if follows_success && leads_to_call && ANNOUNCEMENT.is_match(text.trim()) {
        return None;
    }
    Some(CODE.replace_all(text, |block: &Captures| ends(&block[0], CODE_BYTES)).into())
}
