//! Ranking passages.
//!
//! 1. [`lookup`] finds where each word and date of the [`query`] occurs, in any of its [`forms`], as [`postings`].
//! 2. [`scorer`] takes the passages that match best alone, by BM25, and [`meaning`] the nearest ones.
//! 3. [`context`] scores those with their surroundings. Meaning is added, and the [`prior`] multiplies.
//! 4. [`pick`] drops copies, shares the places out, and puts replaced statements lower.

mod context;
mod forms;
mod lookup;
mod meaning;
mod pick;
mod postings;
mod prior;
mod query;
mod scorer;

use self::scorer::{At, Scorer};
pub use self::{lookup::Lookup, meaning::Nearness, pick::Pick, query::Query};
use super::{Relevance, Request, Scope, index::Segment};
use crate::Result;

/// How many passages are scored in full, beyond the limit. The answer to a question may owe most of
/// its score to its surroundings, so more are needed for one.
const SEEDS: usize = 20;
const QUESTION_SEEDS: usize = 100;
/// How many more are scored for their meaning.
const NEAR_SEEDS: usize = 50;
/// If too many of them repeat each other, this many times more are tried, up to the most.
const DEEPENING: usize = 8;
const MOST_SEEDS: usize = 10_000;
/// Words count 1 at best, and meaning this many times its nearness above the floor.
const MEANING_WEIGHT: f32 = 1.7;
const MEANING_FLOOR: f32 = 0.09;
/// About what a passage scores, for each unit of rarity, if it has every word once.
const FULL_MATCH: f32 = 1.3;
const LEAST_TRUST: f32 = 0.05;
/// A passage with none of the words has to be this near.
const LEAST_NEARNESS: f32 = 0.15;

/// A scored passage.
#[derive(Clone, Copy)]
pub struct Candidate {
    /// Its view's place among those of the lookup.
    pub view: usize,
    pub at: At,
    pub score: f32,
    /// A bit for each of the first terms that it holds, and the sum of their rarities.
    terms: u64,
    rarity: f32,
    /// Whether it holds a term itself, and not only stands under one.
    matches: bool,
    nearness: Option<f32>,
}

impl Candidate {
    fn new(scorer: &Scorer, at: At) -> Self {
        Self { view: scorer.number, at, score: 0.0, terms: 0, rarity: 0.0, matches: false, nearness: None }
    }

    fn hold(&mut self, term: usize, rarity: f32) {
        self.terms |= 1_u64.checked_shl(term as u32).unwrap_or(0);
        self.rarity += rarity;
    }

    pub fn relevance(&self, lookup: &Lookup) -> Relevance {
        let words = (self.rarity / lookup.whole_rarity.max(f32::MIN_POSITIVE)).min(1.0);
        Relevance { words, weight: self.rarity / lookup.rarest, meaning: self.nearness }
    }
}

impl Lookup {
    pub fn segment(&self, candidate: &Candidate) -> &Segment {
        &self.views[candidate.view].segments[candidate.at.segment]
    }

    /// The sum of the rarities of the terms whose bits are set.
    fn rarity_of(&self, terms: u64) -> f32 {
        (0..u64::BITS).zip(&self.terms).filter(|(bit, _)| terms >> bit & 1 == 1).map(|(_, term)| term.rarity).sum()
    }
}

/// The best passages for `request`, best first. `nearness` has an entry for each view of `lookup`.
pub fn best(lookup: &Lookup, query: &Query, request: &Request, nearness: &[Option<Nearness>]) -> Result<Vec<Pick>> {
    let scorers = (0..lookup.views.len()).map(|view| Scorer::new(lookup, view, query, &request.selection));
    let (scorers, limit) = (scorers.collect::<Result<Vec<_>>>()?, request.limit);
    let mut depth = limit.saturating_add(if query.is_question { QUESTION_SEEDS } else { SEEDS });
    loop {
        let mut found: Vec<_> =
            scorers.iter().zip(nearness).map(|(scorer, near)| by_words(scorer, near, depth, limit)).collect();
        let top =
            found.iter().flat_map(|(all, _)| all).map(|candidate| candidate.score).fold(f32::MIN_POSITIVE, f32::max);
        let (mut sides, mut is_short) = (Vec::new(), false);
        for ((scorer, near), (candidates, has_more)) in scorers.iter().zip(nearness).zip(&mut found) {
            let unit = top / near.as_ref().map_or(1.0, |_| trust_in_words(lookup, top, scorer.view.scope));
            candidates.retain_mut(|candidate| finish(candidate, scorer, near, unit));
            let (picks, fresh) = pick::distinct(lookup, std::mem::take(candidates), limit, request.passages);
            is_short |= fresh < limit && *has_more;
            sides.push(picks);
        }
        if !is_short || depth.saturating_mul(DEEPENING) > MOST_SEEDS {
            let picks = pick::merge(sides, limit);
            // A query that names a day asks what held then.
            return Ok(if query.days.is_empty() { pick::latest_first(lookup, picks) } else { picks });
        }
        depth *= DEEPENING;
    }
}

/// The passages that are best alone, scored by their words, and whether more than those match.
fn by_words(scorer: &Scorer, near: &Option<Nearness>, depth: usize, limit: usize) -> (Vec<Candidate>, bool) {
    let mut seeds = scorer.best_alone(depth);
    let has_more = seeds.len() == depth;
    seeds.extend(near.iter().flat_map(|near| near.best_alone(scorer, limit.min(MOST_SEEDS) + NEAR_SEEDS)));
    (context::score(scorer, &seeds), has_more)
}

/// What words count for beside meaning, given the `top` score by words. If even that passage lacks much
/// of the query, the query is a paraphrase and its matches are strays.
fn trust_in_words(lookup: &Lookup, top: f32, scope: Scope) -> f32 {
    let whole = lookup.whole_rarity.max(f32::MIN_POSITIVE);
    let trust = match scope {
        Scope::Notes => (top / whole / FULL_MATCH).powf(1.5),
        // A turn of a conversation seldom holds all of a question, so there it tells more that the store lacks a word.
        Scope::Transcripts => {
            (top / whole).min(1.0).sqrt() * lookup.terms.iter().map(|term| term.rarity).sum::<f32>() / whole
        }
    };
    trust.clamp(LEAST_TRUST, 1.0)
}

/// Gives a candidate its final score, and says whether it may be a hit.
fn finish(candidate: &mut Candidate, scorer: &Scorer, near: &Option<Nearness>, unit: f32) -> bool {
    let (at, words) = (candidate.at, candidate.score / unit);
    let meaning = match near.as_ref().map(|near| (near, near.of(at))) {
        Some((_, Some((nearness, distinct)))) => {
            candidate.nearness = Some(nearness);
            MEANING_WEIGHT * (distinct - MEANING_FLOOR).max(0.0)
        }
        // Until it has its vector, a new passage is taken to be as near as its words suggest.
        Some((near, None)) if near.is_missing(at) => words / 2.0,
        _ => 0.0,
    };
    candidate.score = (words + meaning) * scorer.full_prior(at);
    let may_answer = scorer.query.is_question && scorer.view.scope == Scope::Transcripts && words > 0.0;
    candidate.matches || may_answer || candidate.nearness.is_some_and(|nearness| nearness >= LEAST_NEARNESS)
}
