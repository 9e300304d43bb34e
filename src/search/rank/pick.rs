//! Choosing the hits among scored passages, so that each adds something to those before it.

use std::collections::{HashMap, HashSet, VecDeque};

use jiff::Timestamp;

use super::{Candidate, Lookup};
use crate::{
    VersionId,
    search::{
        index::{Column, Traits},
        request::Passages,
        text::{Cue, Sketch},
    },
    transcript::Role,
};

/// Passages that share this much of their words, and have the same values, are copies.
const COPY: f32 = 0.9;
/// Those that share this much say much the same, so each counts for less than the one before.
const ALIKE: f32 = 0.6;
const REPEAT_FACTOR: f32 = 0.8;
/// Notes at different paths are about different things, unless they have this many words and all are the same.
const LEAST_COPIED_NOTE_WORDS: u32 = 8;
/// Each further passage of a note counts for less.
const FURTHER_PASSAGE_FACTOR: f32 = 0.8;
const MOST_PASSAGES_OF_NOTE: usize = 5;
/// For each note that is taken the other notes count for less, and likewise events.
const CROWDING: f32 = 0.15;
/// Only this many of the best are compared with each other.
const MOST_COMPARED: usize = 100;
/// A later statement has the subject of an earlier one if it holds this much of what that matched.
const SAME_SUBJECT: f32 = 0.6;
/// One that shares this much of its words says it anew, even if it speaks of no change.
const RESTATED: f32 = 0.5;

/// A passage that may be a hit.
pub struct Pick {
    pub candidate: Candidate,
    pub version: VersionId,
    /// An event's number.
    pub number: u64,
    traits: Traits,
    sketch: Sketch,
    digest: Option<u64>,
    /// When it was said, and where, which orders the events of one moment.
    moment: Option<(Timestamp, u64)>,
}

impl Pick {
    fn new(lookup: &Lookup, candidate: Candidate) -> Self {
        let (segment, doc) = (lookup.segment(&candidate), candidate.at.doc);
        Self {
            version: segment.version(doc),
            number: segment.get(Column::Number, doc),
            traits: segment.traits_of(doc),
            sketch: segment.sketch(doc),
            digest: segment.optional(Column::Digest, doc),
            moment: segment.time(doc).map(|time| (time, segment.get(Column::Number, doc))),
            candidate,
        }
    }

    fn is_note(&self) -> bool {
        self.traits.role().is_none()
    }

    fn is_copy_of(&self, other: &Self, passages: Passages) -> bool {
        match (self.traits.role(), other.traits.role()) {
            (None, None) => {
                passages == Passages::Several
                    && self.digest == other.digest
                    && self.sketch.size() >= LEAST_COPIED_NOTE_WORDS
            }
            (ours, theirs) => {
                ours == theirs && self.traits.has_values_of(other.traits) && self.sketch.likeness(other.sketch) >= COPY
            }
        }
    }

    /// Whether this later statement, or note, takes the place of `other`. Words alone cannot be sure
    /// of that, so it only decides their order.
    fn replaces(&self, other: &Self, lookup: &Lookup) -> bool {
        let is_later = self.moment.zip(other.moment).is_some_and(|(ours, theirs)| ours > theirs);
        let says_so = self.traits.has(Cue::Change);
        let overrules = || match (self.traits.role(), other.traits.role()) {
            (None, Some(_)) => other.traits.is_said(),
            (None, None) => says_so && self.version != other.version,
            (Some(role), None) => says_so && role == Role::User,
            (Some(ours), Some(theirs)) => {
                let may = self.traits.is_said() && (ours == theirs || (ours, theirs) == (Role::User, Role::Assistant));
                may && (says_so || self.sketch.likeness(other.sketch) >= RESTATED)
            }
        };
        is_later && !self.traits.has(Cue::Asks) && overrules() && self.has_subject_of(other, lookup)
    }

    /// Whether it holds most of the query's terms that `other` holds, by their number or by their rarity.
    fn has_subject_of(&self, other: &Self, lookup: &Lookup) -> bool {
        let (theirs, shared) = (other.candidate.terms, other.candidate.terms & self.candidate.terms);
        shared.count_ones() as f32 > SAME_SUBJECT * theirs.count_ones() as f32
            || lookup.rarity_of(shared) > SAME_SUBJECT * lookup.rarity_of(theirs)
    }
}

/// The best `limit` of one view's candidates, and how many of those repeat nothing before them.
pub fn distinct(
    lookup: &Lookup,
    mut candidates: Vec<Candidate>,
    limit: usize,
    passages: Passages,
) -> (Vec<Pick>, usize) {
    candidates.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(b.at.cmp(&a.at)));
    let (mut picks, mut fresh) = (Vec::<Pick>::new(), 0);
    let (mut events, mut notes) = (HashSet::new(), HashMap::<_, usize>::new());
    for candidate in candidates {
        if fresh >= limit {
            break;
        }
        let mut pick = Pick::new(lookup, candidate);
        let before = if pick.is_note() { notes.get(&pick.version).copied().unwrap_or(0) } else { 0 };
        let most = if passages == Passages::Several { MOST_PASSAGES_OF_NOTE } else { 1 };
        if before >= most || !pick.is_note() && !events.insert((pick.version, pick.number)) {
            continue;
        }
        let compared = picks.len().min(MOST_COMPARED);
        if let Some(kept) = picks[..compared].iter_mut().find(|kept| pick.is_copy_of(kept, passages)) {
            // The latest copy stands for all, unless an earlier one has something that was asked for.
            if pick.moment > kept.moment && pick.candidate.matches && pick.candidate.rarity >= kept.candidate.rarity {
                pick.candidate.score = kept.candidate.score;
                *kept = pick;
            }
            continue;
        }
        let repeats = picks[..compared].iter().filter(|kept| kept.sketch.likeness(pick.sketch) >= ALIKE).count();
        pick.candidate.score *= REPEAT_FACTOR.powi(repeats as i32) * FURTHER_PASSAGE_FACTOR.powi(before as i32);
        fresh += usize::from(repeats + before == 0);
        notes.insert(pick.version, before + 1);
        picks.push(pick);
    }
    picks.sort_by(|a, b| b.candidate.score.total_cmp(&a.candidate.score));
    picks.truncate(limit);
    (picks, fresh)
}

/// Shares `limit` places out between notes and events.
pub fn merge(sides: Vec<Vec<Pick>>, limit: usize) -> Vec<Pick> {
    let mut all = Vec::new();
    for side in sides {
        all.extend(side.into_iter().enumerate().map(|(taken, mut pick)| {
            pick.candidate.score /= 1.0 + CROWDING * taken as f32;
            pick
        }));
    }
    all.sort_by(|a, b| b.candidate.score.total_cmp(&a.candidate.score));
    all.truncate(limit);
    all
}

/// Puts each statement below any that has replaced it.
pub fn latest_first(lookup: &Lookup, all: Vec<Pick>) -> Vec<Pick> {
    let scores: Vec<_> = all.iter().map(|pick| pick.candidate.score).collect();
    let (mut waiting, mut ordered) = (VecDeque::from(all), Vec::new());
    while !waiting.is_empty() {
        let compared = waiting.len().min(MOST_COMPARED.saturating_sub(ordered.len()));
        let replacing = |&at: &usize| (0..compared).find(|&other| waiting[other].replaces(&waiting[at], lookup));
        // Each step leads to a later statement, so the steps end.
        let latest = std::iter::successors(Some(0), replacing).last().unwrap_or(0);
        ordered.extend(waiting.remove(latest));
    }
    ordered.iter_mut().zip(scores).for_each(|(pick, score)| pick.candidate.score = score);
    ordered
}
