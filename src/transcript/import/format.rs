//! What the readers of each log format share.

use std::collections::HashMap;

use serde_json::Value;

use super::{claude_code::ClaudeCode, codex::Codex, managed::Managed, plain::Plain};
use crate::transcript::{Event, known::hash, time::Moment};

/// The events of one row, and the transcript that they belong to.
pub(super) type Found = (String, Vec<Event>);

/// Why a row gave no events, where it was not just bookkeeping.
pub(super) enum Fault {
    /// Its type is not one that this release knows.
    Unknown,
    /// It is broken in this way.
    Malformed(&'static str),
}

/// Reads the rows of one file, in order.
pub(super) trait Format {
    fn read(&mut self, row: &Value, found: &mut Vec<Found>) -> Result<(), Fault>;

    /// Gives what was held back for rows that never came.
    fn finish(&mut self, _found: &mut Vec<Found>) {}
}

/// The format that `row` is a sure sign of. `session` is for rows that name none.
pub(super) fn recognise(row: &Value, session: &str) -> Option<Box<dyn Format>> {
    let has = |key| row.get(key).is_some();
    let kind = row["type"].as_str().unwrap_or_default();
    if has("session") && has("role") && has("text") {
        Some(Box::new(Plain::default()))
    } else if has("payload") && matches!(kind, "session_meta" | "response_item" | "event_msg" | "turn_context") {
        Some(Box::new(Codex::new(session)))
    } else if has("id") && Managed::knows(kind) {
        Some(Box::new(Managed::new(session.into(), false)))
    } else if has("type") && ["sessionId", "uuid", "leafUuid", "snapshot"].into_iter().any(has) {
        Some(Box::new(ClaudeCode::new(session)))
    } else {
        None
    }
}

/// Dates the events of one row, and names them `id`, `id.1` and so on.
pub(super) fn stamp(events: &mut [Event], id: &str, moment: Option<Moment>) {
    for (place, event) in events.iter_mut().enumerate() {
        event.id = if place == 0 || id.is_empty() { id.into() } else { format!("{id}.{place}") };
        event.date(moment);
    }
}

/// Keeps apart different events of one file that share an id, as they do once a scrubber has
/// replaced ids. A true repeat keeps its id, and so is left out.
#[derive(Default)]
pub(super) struct Collisions {
    uses: HashMap<u64, u32>,
    given: HashMap<u64, u32>,
}

impl Collisions {
    /// Bounds memory, at the price of missing a collision this many events apart.
    const MOST_REMEMBERED: usize = 400_000;

    pub fn resolve(&mut self, transcript: &str, event: &mut Event) {
        if event.id.is_empty() {
            return;
        }
        if self.given.len() >= Self::MOST_REMEMBERED {
            self.given.clear();
            self.uses.retain(|_, uses| *uses > 1);
        }
        let id = hash((transcript, &event.id));
        let nth = *self.given.entry(hash((id, event.role, event.time, &event.text))).or_insert_with(|| {
            let uses = self.uses.entry(id).or_default();
            *uses += 1;
            *uses
        });
        if nth > 1 {
            event.id = format!("{}~{nth}", event.id);
        }
    }
}
