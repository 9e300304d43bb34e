//! How old a line of a note is.

use jiff::{Timestamp, tz::Offset};

use crate::{Actor, Position, history, words::values};

/// When what a line says was last known to hold. A dreamed line is as old as its newest quote, and any
/// other as the version that wrote it. Importing makes nothing new, so an imported line has a time
/// only if it states one. Versions after `began_at` are a dream's draft.
pub fn written_at(line: &history::Line, began_at: Position) -> Option<Timestamp> {
    let quoted = line.evidence.iter().filter_map(|each| each.said_at).max();
    if matches!(line.actor, Actor::Dream(_)) || line.version.position() > began_at {
        quoted
    } else if line.commit_id.is_import() {
        let stamps = values::dates(&line.text).into_iter().filter(|(at, _)| is_stamp(&line.text[..at.start]));
        let stamps = stamps.filter_map(|(_, day)| Offset::UTC.to_timestamp(day.at(0, 0, 0, 0)).ok());
        stamps.filter(|stated| *stated <= line.time).max().max(quoted)
    } else {
        quoted.max(Some(line.time))
    }
}

/// Whether a date after `before` only says when the line was learnt: "(since 2026-05-08)".
pub(super) fn is_stamp(before: &str) -> bool {
    let before = before.trim_end().to_lowercase();
    let last_word = |word: &str| {
        before.strip_suffix(word).is_some_and(|rest| !word.is_ascii() || !rest.ends_with(char::is_alphabetic))
    };
    before.rfind(['(', '（']) > before.rfind([')', '）']) || include_str!("since.txt").lines().any(last_word)
}
