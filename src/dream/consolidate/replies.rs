//! What is shown of the agent's own words: its prose, but not its listings or its running commentary.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::entry::{Entry, ends};
use crate::transcript::Role;

/// A longer block of code or table, and a longer reply, is shown by its start and its end.
const LISTING_BYTES: usize = 240;
const REPLY_BYTES: usize = 2400;

static LISTING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?ms)^[ \t]*```.*?^[ \t]*```|(^\|[^\n]*\n)+").expect("a valid pattern"));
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
    Some(ends(&LISTING.replace_all(text, |listing: &Captures| ends(&listing[0], LISTING_BYTES)), REPLY_BYTES))
}
