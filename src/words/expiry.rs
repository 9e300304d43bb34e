//! The mark with which a line says until when it holds: `[expires 2026-05-20]`.

use std::ops::Range;

use jiff::civil::Date;

use super::values;

/// How a mark starts.
pub const OPENING: &str = "[expires";

/// Where a line's mark is, and the last day on which the line holds.
pub fn mark(line: &str) -> Option<(Range<usize>, Date)> {
    line.match_indices('[').find_map(|(start, _)| {
        line[start..].get(..OPENING.len()).filter(|opening| opening.eq_ignore_ascii_case(OPENING))?;
        let end = start + line[start..].bytes().take(60).position(|byte| byte == b']')? + 1;
        // Of two readings of one date, the later loses nothing early.
        let last_day = values::dates(&line[start..end]).into_iter().map(|(_, day)| day).max()?;
        Some((start..end, last_day))
    })
}

/// Whether `line` held only until some day before `today`.
pub fn has_passed(line: &str, today: Date) -> bool {
    mark(line).is_some_and(|(_, last_day)| last_day < today)
}

/// For each of a note's lines, whether it has passed or is indented under one that has.
pub fn ended<'l>(lines: impl Iterator<Item = &'l str>, today: Date) -> impl Iterator<Item = bool> {
    lines.scan(None, move |ended_indent, line| {
        let indent = line.len() - line.trim_start().len();
        if ended_indent.is_none_or(|above| indent <= above) {
            *ended_indent = has_passed(line, today).then_some(indent);
        }
        Some(ended_indent.is_some())
    })
}

/// The day on this machine's clock.
pub fn today() -> Date {
    jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now()).date()
}
