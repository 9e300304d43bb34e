//! Laying events out for a model.
//!
//! One event takes one line, with all stored text in JSON strings, so that none can start a turn of its own.

use serde_json::json;

use super::entry::Entry;
use crate::{
    dream::gate::Weight,
    text::clip,
    transcript::{Details, Role},
};

/// The `wanted` entries that are shown, each under its place in the list. A result follows its call,
/// in whatever order they were logged.
pub(super) fn render(entries: &[Entry], wanted: impl Fn(usize) -> bool) -> String {
    let call_of = |result: usize| {
        let mut near = (result.saturating_sub(64)..result).rev().chain(result + 1..entries.len().min(result + 64));
        near.find(|&call| {
            entries[result].event.answers(&entries[call].event) && entries[call].session == entries[result].session
        })
    };
    let mut order: Vec<_> = (0..entries.len()).filter(|&at| entries[at].shown.is_some() && wanted(at)).collect();
    order.sort_by_cached_key(|&at| {
        (entries[at].event.role == Role::ToolResult)
            .then(|| call_of(at))
            .flatten()
            .map_or((at, false), |call| (call, true))
    });
    let (mut text, mut last) = (String::new(), None::<&Entry>);
    for at in order {
        let entry = &entries[at];
        let is_another_day =
            |last: &Entry| entry.event.time.is_some() && last.event.local_day() != entry.event.local_day();
        if last.is_none_or(|last| last.session != entry.session || is_another_day(last)) {
            text.push_str(&heading(entry));
        }
        text.push_str(&line(at, entry));
        last = Some(entry);
    }
    text
}

/// With the time on the speaker's own clock.
pub(super) fn heading(Entry { session, details, event, .. }: &Entry) -> String {
    let time = event.local_time().map_or(String::new(), |time| time.strftime(" %a %Y-%m-%d %H:%M").to_string());
    // A whole path would put its owner's home folder in the notes.
    let directory = details.directory.as_ref().and_then(|path| path.rsplit(['/', '\\']).next()).map(String::from);
    let about = Some(Details { directory, ..Details::clone(details) }.to_string())
        .filter(|about| !about.is_empty())
        .map_or(String::new(), |about| format!(" {}", quoted(clip(&about, 160))));
    format!("SESSION {}{time}{about}\n", quoted(clip(session, 12)))
}

/// Empty for an event that is not shown.
pub(super) fn line(number: usize, Entry { event, shown, weight, .. }: &Entry) -> String {
    let Some(text) = shown.as_ref().filter(|_| *weight != Weight::None) else { return String::new() };
    let role = if event.role == Role::Assistant { "agent" } else { event.role.as_str() };
    let name = event.name.as_deref().map_or(String::new(), |name| format!(" {}", quoted(clip(name, 60))));
    format!("{number} {role}{name}{}: {}\n", if event.is_error { " failed" } else { "" }, quoted(text))
}

/// The name of the person who said it, if a person did and their name is known.
pub(super) fn speaker(Entry { event, details, .. }: &Entry) -> Option<&str> {
    event.name.as_deref().or(details.speaker.as_deref()).filter(|_| event.role == Role::User)
}

/// JSON leaves these three line breaks as they are.
fn quoted(text: &str) -> String {
    json!(text).to_string().replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}
