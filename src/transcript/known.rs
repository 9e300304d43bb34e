//! Tells the events that a transcript already holds from new ones. Nothing here is stored.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::{BuildHasher, Hash, RandomState},
    sync::LazyLock,
};

use jiff::Timestamp;

use super::{ERASED, Event, chunk};

#[derive(Default)]
pub(super) struct Known {
    /// The number of each event, by the hash of its id.
    ids: HashMap<u64, u64>,
    /// The fingerprint and number of each event that came with no id.
    anonymous: BTreeSet<(u64, u64)>,
    /// Those of them that erasure has changed, by time and number.
    erased: BTreeMap<(Option<Timestamp>, u64), Event>,
}

/// How far a log whose events have no ids has been matched with its transcript. Events of one
/// time, or of none, match in order, so that a second "yes" is not taken for the first.
#[derive(Clone, Copy, Default)]
pub(super) struct Alignment {
    time: Option<Timestamp>,
    next: u64,
    /// The number after the last that any of the log's events has.
    pub reached: u64,
}

impl Alignment {
    /// The first number that `event` could have been recorded under.
    pub fn floor(&self, event: &Event) -> u64 {
        if self.time == event.time { self.next } else { 0 }
    }

    /// Notes that the log's next event has this number.
    pub fn pass(&mut self, event: &Event, number: u64) {
        if event.id.is_empty() {
            (self.time, self.next) = (event.time, number + 1);
        }
        self.reached = self.reached.max(number + 1);
    }
}

impl Known {
    pub fn add(&mut self, event: &Event, number: u64) {
        self.add_id(event, number);
        if is_anonymous(event, number) {
            self.anonymous.insert((fingerprint(event), number));
            if event.text.contains(ERASED) || event.name.as_ref().is_some_and(|name| name.contains(ERASED)) {
                self.erased.insert((event.time, number), event.clone());
            }
        }
    }

    pub fn add_id(&mut self, event: &Event, number: u64) {
        if !event.id.is_empty() {
            self.ids.insert(hash(&event.id), number);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.ids.extend(other.ids);
        self.anonymous.extend(other.anonymous);
        self.erased.extend(other.erased);
    }

    /// The number under which `event` was recorded. One with no id is looked for only from a `floor`.
    pub fn place_of(&self, event: &Event, floor: Option<u64>) -> Option<u64> {
        if !event.id.is_empty() {
            return self.ids.get(&hash(&event.id)).copied();
        }
        let floor = floor.filter(|_| !self.anonymous.is_empty())?;
        let print = fingerprint(event);
        let exact = self.anonymous.range((print, floor)..=(print, u64::MAX)).next().map(|&(_, number)| number);
        let mut erased = self.erased.range((event.time, floor)..(event.time, exact.unwrap_or(u64::MAX)));
        let was_event = |stored: &Event| {
            stored.role == event.role
                && could_have_been(stored.name.as_deref().unwrap_or(""), event.name.as_deref().unwrap_or(""))
                && could_have_been(&stored.text, &event.text)
        };
        erased.find(|(_, stored)| was_event(stored)).map(|(&(_, number), _)| number).or(exact)
    }
}

/// Whether `event` came with no id.
pub(super) fn is_anonymous(event: &Event, number: u64) -> bool {
    event.id.is_empty() || event.id.starts_with('@') && event.id == chunk::default_id(number)
}

/// Whether erasing parts of `original` could leave `erased`.
pub(super) fn could_have_been(erased: &str, original: &str) -> bool {
    let Some((before, last)) = erased.rsplit_once(ERASED) else { return erased == original };
    let mut kept = before.split(ERASED);
    let rest = kept.next().and_then(|first| original.strip_prefix(first)?.strip_suffix(last));
    rest.and_then(|rest| kept.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

fn fingerprint(event: &Event) -> u64 {
    hash((event.role, &event.name, event.time, &event.text))
}

pub(super) fn hash(value: impl Hash) -> u64 {
    static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEYS.hash_one(value)
}
