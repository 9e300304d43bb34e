//! Reading a transcript's events past damage.

use crate::{
    Damage, Memory,
    transcript::{Event, chunk},
};

/// The events of a chunk that can be read, and what is wrong with the first that cannot.
pub(super) fn sound_events(chunk: &Memory) -> (Vec<Event>, Option<Damage>) {
    let (lost, sound): (Vec<_>, _) = match chunk::events(chunk) {
        Ok(events) => events.into_iter().partition(Event::is_damaged),
        Err(cause) => return (Vec::new(), Some(Damage::of(&chunk.record, cause))),
    };
    (sound, lost.first().map(|event| Damage::of(&chunk.record, format!("event {} cannot be read", event.number))))
}
