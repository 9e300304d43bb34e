//! Versions and events as plain text. Whatever a person or a model wrote is indented, so none can pass for a heading.

use serde::Serialize;

use crate::{
    Error, Record, Result,
    transcript::{Event, TranscriptInfo},
};

/// An entry of `history.txt`. `file` holds the version's text.
pub(super) fn version(record: &Record, file: Option<&str>) -> String {
    let path = record.path.as_ref().map_or("(a path that was erased)", |path| path.as_str());
    let Record { created_at, operation, created_by, .. } = record;
    let mut entry = heading(&format!("{created_at:.0} {operation} {path}, by {created_by}"));
    match (file, record.redacted_at) {
        (Some(file), _) => entry += &indented(&format!("Text: {file}")),
        (None, Some(time)) => entry += &indented(&format!("Its text was erased at {time:.0}.")),
        (None, None) => {}
    }
    entry.extend(record.message.iter().map(|message| indented(&format!("Why: {message}"))));
    for evidence in &*record.evidence {
        entry +=
            &indented(&format!("Line: {}\n  rests on \"{}\" ({})", evidence.line, evidence.quote, evidence.source));
    }
    entry + "\n"
}

/// The start of a transcript's file.
pub(super) fn transcript(info: &TranscriptInfo) -> String {
    heading(&format!("Transcript {}", info.id)) + &indented(&info.details.to_string()) + "\n"
}

pub(super) fn event(event: &Event) -> String {
    let time = event.time.map(|time| format!("{time:.0} ")).unwrap_or_default();
    let name = event.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    heading(&format!("{time}{}{name}, event {}", event.role, event.id)) + &indented(&event.text) + "\n"
}

pub(super) fn json_line(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map(|json| json + "\n").map_err(|e| Error::storage("encoding an export", e))
}

/// One of the library's records, laid out over several lines if it is JSON.
pub(super) fn spread_out(json: String) -> String {
    serde_json::from_str::<serde_json::Value>(&json).map_or(json, |value| format!("{value:#}\n"))
}

fn heading(text: &str) -> String {
    text.replace(char::is_control, " ") + "\n"
}

/// Control characters are left to the JSON, since they could take over the reader's terminal.
fn indented(text: &str) -> String {
    text.lines()
        .map(|line| format!("    {}\n", line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")))
        .collect()
}
