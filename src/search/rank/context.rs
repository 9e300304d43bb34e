//! Scoring a passage in its surroundings. A turn is short and leans on the turns around it, so their
//! words count for it too, as those of a note's other passages do for one of its passages.

use std::ops::Range;

use tantivy::DocId;

use super::{
    Candidate,
    scorer::{At, K1, Scorer, saturate},
};
use crate::{
    search::{Scope, index::Traits, text::Cue},
    transcript::Role,
};

/// What a word counts for when it is in the event before or after, divided by that event's passages.
const BEFORE: f32 = 0.1;
const AFTER: f32 = 0.25;
/// More for one in the question that a passage answers, and in the model's answer to a person.
const ASKED: f32 = 0.55;
const ANSWERED: f32 = 0.09;
const TWO_AWAY: f32 = 0.1;
const NEAR: usize = 2;
/// Events this far to each side set the topic.
const TOPIC: usize = 8;
const TOPIC_WEIGHT: f32 = 0.7;

/// A place in a conversation or a note.
#[derive(Clone, Copy, Default)]
struct Slot {
    passages: u32,
    /// Its first passage, and the traits of its last.
    first: Option<At>,
    last: Traits,
}

/// Consecutive documents of one segment, and what to take from their places to get their slots.
struct Piece {
    segment: usize,
    docs: Range<DocId>,
    offset: u64,
}

/// The stretches around some passages, laid end to end.
struct Stretches {
    slots: Vec<Slot>,
    pieces: Vec<Piece>,
    /// The passages to score, each with its slot.
    candidates: Vec<(At, usize)>,
}

/// Scores `seeds`, and for a question the turns beside them, by their words.
pub fn score(scorer: &Scorer, seeds: &[At]) -> Vec<Candidate> {
    let Stretches { slots, pieces, candidates: placed } = Stretches::around(scorer, seeds);
    let shares: Vec<_> = placed.iter().map(|&(_, slot)| Shares::at(&slots, slot)).collect();
    let mut candidates: Vec<_> = placed.iter().map(|&(at, _)| Candidate::new(scorer, at)).collect();
    let (mut strengths, discounts) = (vec![0.0_f32; slots.len()], &scorer.lookup.discounts[scorer.number]);
    for (number, term) in scorer.lookup.terms.iter().enumerate() {
        let postings = &term.postings[scorer.number];
        // Each form that some documents of a segment hold, with the document and how strongly.
        let held = |segment: usize, docs: Range<DocId>| {
            let strength = move |doc, times: u32| times as f32 * discounts.of(&scorer.view.segments[segment], doc);
            postings[segment].iter().flat_map(move |form| {
                form.within(docs.clone()).map(move |(doc, times)| (form, doc, form.share * strength(doc, times)))
            })
        };
        strengths.fill(0.0);
        for Piece { segment, docs, offset } in &pieces {
            for (_, doc, strength) in held(*segment, docs.clone()) {
                let strongest = &mut strengths[(scorer.view.segments[*segment].place(doc) - offset) as usize];
                *strongest = strongest.max(strength);
            }
        }
        for ((candidate, &(at, slot)), shares) in candidates.iter_mut().zip(&placed).zip(&shares) {
            let (mut own, mut share) = (0.0_f32, 0.0_f32);
            if strengths[slot] > 0.0 {
                for (form, _, strength) in held(at.segment, at.doc..at.doc + 1) {
                    (own, share) = (own.max(strength), share.max(form.share));
                    candidate.matches |= form.matches;
                }
            }
            let near: f32 =
                strengths[slot - NEAR..].iter().zip(shares.near).map(|(strength, share)| strength * share).sum();
            let topic: f32 = strengths[slot - TOPIC..=slot + TOPIC].iter().sum();
            candidate.score += term.weight * (saturate(own + near) + shares.topic * topic / (topic + K1));
            if share > 0.0 {
                candidate.hold(number, term.rarity * share.sqrt());
            }
        }
    }
    candidates
}

/// What the words around one passage count for.
struct Shares {
    near: [f32; 2 * NEAR + 1],
    topic: f32,
}

impl Shares {
    fn at(slots: &[Slot], slot: usize) -> Self {
        let (before, own, after) = (slots[slot - 1], slots[slot], slots[slot + 1]);
        let asked = if before.last.has(Cue::Asks) { ASKED } else { 0.0 };
        let is_answered = (own.last.role(), after.last.role()) == (Some(Role::User), Some(Role::Assistant));
        let per_passage = |share: f32, of: Slot| share / of.passages.max(1) as f32;
        let after = per_passage(AFTER, after) + if is_answered { ANSWERED } else { 0.0 };
        // Among long texts, most words are found somewhere.
        let passages: u32 = slots[slot - TOPIC..=slot + TOPIC].iter().map(|slot| slot.passages).sum();
        let density = (passages as f32 / (2 * TOPIC + 1) as f32).max(1.0);
        Self {
            near: [TWO_AWAY, per_passage(BEFORE + asked, before), 0.0, after, TWO_AWAY],
            topic: TOPIC_WEIGHT / density,
        }
    }
}

impl Stretches {
    fn around(scorer: &Scorer, seeds: &[At]) -> Self {
        const MARGIN: u64 = (NEAR + TOPIC) as u64;
        let place = |at: At| scorer.view.segments[at.segment].place(at.doc);
        let mut seeds: Vec<_> = seeds.iter().map(|&at| (place(at), at)).collect();
        seeds.sort_unstable();
        let mut all = Self { slots: Vec::new(), pieces: Vec::new(), candidates: Vec::new() };
        for close in seeds.chunk_by(|a, b| b.0 - a.0 <= 2 * MARGIN) {
            let places = close[0].0 - MARGIN..close[close.len() - 1].0 + MARGIN + 1;
            let offset = places.start - all.slots.len() as u64;
            all.slots.resize((places.end - offset) as usize, Slot::default());
            match scorer.view.scope {
                Scope::Notes => close
                    .chunk_by(|a, b| a.1.segment == b.1.segment)
                    .for_each(|same| all.lay_out_note(scorer, same[0].1, places.clone(), offset)),
                Scope::Transcripts => all.lay_out_events(scorer, places, offset),
            }
            for &(place, at) in close {
                let slot = (place - offset) as usize;
                all.candidates.push((at, slot));
                let beside = (slot - NEAR..=slot + NEAR).filter(|_| scorer.query.is_question);
                let turns = beside.filter(|&near| near != slot && all.slots[near].last.is_said());
                let turns = turns.filter_map(|near| Some((all.slots[near].first?, near)));
                all.candidates.extend(turns.filter(|&(at, _)| scorer.allows(at)));
            }
        }
        all.candidates.sort_unstable();
        all.candidates.dedup();
        all
    }

    /// A note's passages lie side by side in a segment, so those at `places` are next to `seed`.
    fn lay_out_note(&mut self, scorer: &Scorer, seed: At, places: Range<u64>, offset: u64) {
        let reader = &scorer.view.segments[seed.segment];
        let is_near = |doc: &DocId| places.contains(&reader.place(*doc));
        let start = (0..seed.doc).rev().take_while(is_near).last().unwrap_or(seed.doc);
        let last = (seed.doc..reader.size() as DocId).take_while(is_near).last().unwrap_or(seed.doc);
        self.pieces.push(Piece { segment: seed.segment, docs: start..last + 1, offset });
    }

    fn lay_out_events(&mut self, scorer: &Scorer, places: Range<u64>, offset: u64) {
        for (segment, reader) in scorer.view.segments.iter().enumerate() {
            let (layout, traits) = (reader.layout(), reader.traits());
            // Injected context is about everything, so it would set every topic.
            let counts = |doc: DocId| {
                traits[doc as usize].role() != Some(Role::Context) || scorer.selection.allows_event(Role::Context)
            };
            for docs in layout.docs_at(places.clone()).filter(|docs| scorer.view.is_current(segment, docs.start)) {
                let mut start = docs.start;
                for doc in docs.clone() {
                    if counts(doc) {
                        let slot = &mut self.slots[(layout.place(doc) - offset) as usize];
                        slot.first.get_or_insert(At { segment, doc });
                        (slot.passages, slot.last) = (slot.passages + 1, traits[doc as usize]);
                    } else {
                        self.pieces.extend((start < doc).then_some(Piece { segment, docs: start..doc, offset }));
                        start = doc + 1;
                    }
                }
                self.pieces.push(Piece { segment, docs: start..docs.end, offset });
            }
        }
    }
}
