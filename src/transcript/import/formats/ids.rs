//! The ids of events, by which a second import knows them.

use std::collections::HashMap;

use crate::transcript::{Event, known::hash, time::Moment};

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

pub fn is_uuid(id: &str) -> bool {
    id.len() == 36 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}
