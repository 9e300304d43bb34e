//! Ranking events. A turn is short and leans on the turns around it, so their words count for it too.
//!
//! The events that score best alone pick out stretches of conversation, which are then scored in full.

use std::ops::Range;

use tantivy::DocId;

use super::{K1, Query, Scored, Scorer, Tagged, keep_best, saturate, weigh};
use crate::{
    Result,
    search::index::{Column, Tag},
    transcript::Role,
};

/// How many stretches are scored, beyond the limit.
const SEEDS: usize = 200;
/// What a word counts for, from two events before to two after. A reply leans on what it answers.
const NEIGHBOURS: [f32; 5] = [0.25, 0.5, 1.0, 0.25, 0.125];
const NEAR: usize = NEIGHBOURS.len() / 2;
/// Events this far to each side set the topic.
const TOPIC: usize = 8;
/// For an event on a date, or by a speaker, that the query names.
const DATE_WEIGHT: f32 = 2.0;
const SPEAKER_FACTOR: f32 = 1.5;
/// Short remarks and questions hold fewer facts.
const LENGTH_POWER: f32 = 0.15;
const ASKING_FACTOR: f32 = 0.9;

pub(super) fn best(scorer: &Scorer, query: &Query, limit: usize) -> Result<Vec<Scored>> {
    let view = scorer.view;
    let speakers: Vec<_> = scorer.terms.iter().map(|term| Tag::Speaker.term(&term.text)).collect();
    let spoke = Tagged::new(view, &speakers)?;
    let dates = weigh(&view.segments, &query.dates, |text| Tag::Date.term(text))?.into_iter();
    let dates = dates.map(|date| Ok((Tagged::new(view, &[date.term])?, date.weight))).collect::<Result<Vec<_>>>()?;
    let with_names = |segment, doc, score: f32| {
        let dated: f32 = dates.iter().filter(|(on, _)| on.has(segment, doc)).map(|(_, weight)| weight).sum();
        (score + DATE_WEIGHT * dated) * if spoke.has(segment, doc) { SPEAKER_FACTOR } else { 1.0 }
    };

    let seeds = scorer.best_alone(limit.saturating_add(SEEDS), with_names)?;
    let stretches = Stretches::around(scorer, &seeds);
    let (scores, matches) = stretches.score(scorer)?;
    let mut best = Vec::new();
    for &slot in stretches.candidates.iter().filter(|&&slot| query.is_question || matches[slot]) {
        let Some((segment, doc)) = stretches.events[slot].filter(|&(at, doc)| scorer.allows(at, doc)) else { continue };
        let reader = &view.segments[segment];
        let length = ((reader.lengths.fieldnorm(doc) + 1) as f32 / scorer.mean_length).min(2.0);
        let substance = length.powf(LENGTH_POWER) * if reader.traits(doc).asks { ASKING_FACTOR } else { 1.0 };
        best.push(Scored { score: with_names(segment, doc, scores[slot]) * substance, segment, doc });
    }
    keep_best(&mut best, limit);
    Ok(best)
}

/// Stretches of conversation laid end to end, a slot for each place in them.
struct Stretches {
    /// The segment and document in each slot, where there is an event.
    events: Vec<Option<(usize, DocId)>>,
    /// The slots near a seed. Each has its whole topic around it.
    candidates: Vec<usize>,
}

impl Stretches {
    fn around(scorer: &Scorer, seeds: &[Scored]) -> Self {
        const MARGIN: u64 = (NEAR + TOPIC) as u64;
        let view = scorer.view;
        let mut seeds: Vec<_> =
            seeds.iter().map(|seed| view.segments[seed.segment].get(Column::Place, seed.doc)).collect();
        seeds.sort_unstable();
        let (mut events, mut candidates) = (Vec::new(), Vec::new());
        for close in seeds.chunk_by(|a, b| b - a <= 2 * MARGIN) {
            let places: Range<u64> = close[0] - MARGIN..close[close.len() - 1] + MARGIN + 1;
            let first = events.len();
            let slot = |place: u64| first + (place - places.start) as usize;
            events.resize(slot(places.end), None);
            candidates.extend(close.iter().flat_map(|&seed| slot(seed) - NEAR..=slot(seed) + NEAR));
            for (segment, reader) in view.segments.iter().enumerate() {
                // Injected context is about everything, so it would set every topic.
                let counts =
                    |doc| scorer.filter.allows_event(Role::Context, false) || reader.traits(doc).role != Role::Context;
                for (place, doc) in reader.events_at(places.clone()) {
                    if view.is_current(segment, doc) && counts(doc) {
                        events[slot(place)] = Some((segment, doc));
                    }
                }
            }
        }
        candidates.sort_unstable();
        candidates.dedup();
        Self { events, candidates }
    }

    /// Each candidate's score, and whether it holds a term itself, by slot.
    fn score(&self, scorer: &Scorer) -> Result<(Vec<f32>, Vec<bool>)> {
        let slots = self.events.len();
        let mut by_segment = vec![Vec::new(); scorer.view.segments.len()];
        for (slot, (segment, doc)) in self.events.iter().enumerate().filter_map(|(slot, at)| Some((slot, (*at)?))) {
            by_segment[segment].push((doc, slot));
        }
        by_segment.iter_mut().for_each(|docs| docs.sort_unstable());

        let (mut scores, mut matches) = (vec![0.0; slots], vec![false; slots]);
        for term in scorer.terms {
            let (mut counts, mut discounted) = (vec![0.0; slots], vec![0.0; slots]);
            for (reader, docs) in scorer.view.segments.iter().zip(&by_segment).filter(|(_, docs)| !docs.is_empty()) {
                let mut wanted = docs.iter().peekable();
                reader.postings(&term.term, |doc, times| {
                    while let Some(&(next, slot)) = wanted.next_if(|(next, _)| *next <= doc) {
                        if next == doc {
                            (counts[slot], discounted[slot]) = (times as f32, scorer.discounted(reader, doc, times));
                            matches[slot] = true;
                        }
                    }
                })?;
            }
            for &slot in &self.candidates {
                let near: f32 =
                    discounted[slot - NEAR..].iter().zip(NEIGHBOURS).map(|(times, share)| times * share).sum();
                let topic: f32 = counts[slot - TOPIC..=slot + TOPIC].iter().sum();
                scores[slot] += term.weight * (saturate(near) + topic / (topic + K1));
            }
        }
        Ok((scores, matches))
    }
}
