//! Scoring: BM25 for notes, and BM25 within the surrounding conversation for events.

mod conversation;
mod query;

use std::sync::Arc;

use tantivy::{DocId, Term, fieldnorm::FieldNormReader};

pub use self::query::Query;
use super::{
    Hit, Relevance, Scope,
    index::{BLOCK, Column, Segment, TEXT, Tag, View},
    request::Selection,
};
use crate::{Result, VersionId};

/// BM25's parameters: how soon repeats stop counting, and how much length discounts them.
const K1: f32 = 1.2;
const B: f32 = 0.5;
/// Events also score for their surroundings. This keeps a note level with an event like it.
const NOTE_WEIGHT: f32 = 1.5;

/// A term, weighted by its rarity.
pub struct Weighted {
    pub text: String,
    pub weight: f32,
    term: Term,
}

pub struct Found {
    pub scope: Scope,
    pub version: VersionId,
    /// An event's number.
    pub number: u64,
    pub score: f32,
}

pub struct Ranking {
    pub terms: Vec<Weighted>,
    /// Best first.
    pub found: Vec<Found>,
    /// How many of the query's terms no document holds, and the weight of each.
    absent: usize,
    rarest: f32,
}

impl Ranking {
    pub fn scored(&self, place: usize, hit: Hit) -> Hit {
        let held: Vec<_> = crate::words::all(&hit.snippet).iter().map(|word| crate::words::stem(word)).collect();
        let matched: f32 = self.terms.iter().filter(|term| held.contains(&term.text)).map(|term| term.weight).sum();
        let all = self.terms.iter().map(|term| term.weight).sum::<f32>() + self.absent as f32 * self.rarest;
        let relevance = Relevance { words: matched / all, weight: matched / self.rarest, meaning: None };
        Hit { score: Some(self.found[place].score), relevance: Some(relevance), ..hit }
    }
}

/// The `limit` best documents of `views` that pass `filter`.
pub fn best(views: &[Arc<View>], query: &Query, filter: &Selection, limit: usize) -> Result<Ranking> {
    let segments: Vec<_> = views.iter().flat_map(|view| &view.segments).cloned().collect();
    let terms = weigh(&segments, &query.terms, |text| Term::from_field_text(TEXT, text))?;
    let mut found = Vec::new();
    for view in views.iter().filter(|_| limit > 0 && !terms.is_empty()) {
        let scorer = Scorer::new(view, &terms, filter)?;
        let best = match view.scope {
            Scope::Notes => scorer.best_alone(limit, |_, _, score| score * NOTE_WEIGHT)?,
            Scope::Transcripts => conversation::best(&scorer, query, limit)?,
        };
        found.extend(best.into_iter().map(|Scored { score, segment, doc }| {
            let segment = &view.segments[segment];
            Found { scope: view.scope, version: segment.version(doc), number: segment.get(Column::Number, doc), score }
        }));
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found.truncate(limit);
    let rarest = (segments.iter().map(|segment| segment.size()).sum::<usize>() as f32).ln_1p();
    Ok(Ranking { absent: query.terms.len() - terms.len(), terms, found, rarest })
}

/// How many index entries ranking has to visit.
pub fn postings(views: &[Arc<View>], query: &Query) -> Result<usize> {
    let terms: Vec<_> = query.terms.iter().map(|text| Term::from_field_text(TEXT, text)).collect();
    let segments = views.iter().flat_map(|view| &view.segments);
    segments.flat_map(|segment| terms.iter().map(|term| segment.count(term))).sum()
}

/// Those of `texts` that occur, each weighted by its inverse document frequency.
fn weigh(segments: &[Arc<Segment>], texts: &[String], term: impl Fn(&str) -> Term) -> Result<Vec<Weighted>> {
    let all = segments.iter().map(|segment| segment.size()).sum::<usize>() as f32;
    let mut weighted = Vec::new();
    for text in texts {
        let term = term(text);
        let holding = segments.iter().map(|segment| segment.count(&term)).sum::<Result<usize>>()? as f32;
        if holding > 0.0 {
            let weight = ((all - holding + 0.5) / (holding + 0.5)).ln_1p();
            weighted.push(Weighted { text: text.clone(), weight, term });
        }
    }
    Ok(weighted)
}

/// What `times` occurrences are worth, where one is worth 1.
fn saturate(times: f32) -> f32 {
    times * (K1 + 1.0) / (times + K1)
}

/// Adds to the scores of `docs`, lists in `new` those that had none, and says how many they are.
fn add_gains(scores: &mut [f32], new: &mut [DocId], docs: &[DocId], gains: &[f32]) -> usize {
    let mut count = 0;
    for (&doc, gain) in docs.iter().zip(gains) {
        // Written without a branch, which would be mispredicted half of the time.
        new[count] = doc;
        count += usize::from(scores[doc as usize] == 0.0);
        scores[doc as usize] += gain;
    }
    count
}

#[derive(Clone, Copy)]
struct Scored {
    score: f32,
    segment: usize,
    doc: DocId,
}

/// Keeps the `limit` best, in order.
fn keep_best(scored: &mut Vec<Scored>, limit: usize) {
    scored.sort_by(|a, b| b.score.total_cmp(&a.score));
    scored.truncate(limit);
}

/// Which documents of each segment have any of some tags.
struct Tagged(Vec<Vec<bool>>);

impl Tagged {
    fn new(view: &View, tags: &[Term]) -> Result<Self> {
        let mark = |segment: &Arc<Segment>| {
            let mut marks = Vec::new();
            for tag in tags {
                segment.postings(tag, |doc, _| {
                    marks.resize(segment.size(), false);
                    marks[doc as usize] = true;
                })?;
            }
            Ok(marks)
        };
        view.segments.iter().map(mark).collect::<Result<_>>().map(Self)
    }

    fn has(&self, segment: usize, doc: DocId) -> bool {
        self.0[segment].get(doc as usize) == Some(&true)
    }
}

/// One query against one view.
struct Scorer<'s> {
    view: &'s View,
    terms: &'s [Weighted],
    filter: &'s Selection,
    /// The filter's folder or session.
    within: Option<Tagged>,
    without: Tagged,
    mean_length: f32,
    /// What one occurrence counts for, by the code of a document's length.
    discounts: [f32; 256],
}

impl<'s> Scorer<'s> {
    fn new(view: &'s View, terms: &'s [Weighted], filter: &'s Selection) -> Result<Self> {
        let folder =
            Some(&filter.filter.prefix).filter(|prefix| prefix.as_str() != "/").map(|prefix| Tag::Folder.term(prefix));
        let tag = folder.or_else(|| filter.filter.session.as_ref().map(|session| Tag::Session.term(session)));
        let total: u64 = view.segments.iter().map(|segment| segment.total_length()).sum();
        let mean_length = total.max(1) as f32 / view.segments.iter().map(|of| of.size()).sum::<usize>().max(1) as f32;
        let discount = |code| 1.0 / (1.0 - B + B * FieldNormReader::id_to_fieldnorm(code as u8) as f32 / mean_length);
        let without =
            Tagged::new(view, &Vec::from_iter(filter.without_session.iter().map(|id| Tag::Session.term(id))))?;
        let within = tag.map(|tag| Tagged::new(view, &[tag])).transpose()?;
        Ok(Self { view, terms, filter, within, without, mean_length, discounts: std::array::from_fn(discount) })
    }

    fn allows(&self, segment: usize, doc: DocId) -> bool {
        let reader = &self.view.segments[segment];
        let allows_event = || {
            let traits = reader.traits(doc);
            self.filter.allows_event(traits.role, traits.of_dream)
        };
        self.within.as_ref().is_none_or(|within| within.has(segment, doc))
            && !self.without.has(segment, doc)
            && self.view.is_current(segment, doc)
            && (self.filter.filter.allows_time(None) || self.filter.filter.allows_time(reader.time(doc)))
            && (self.view.scope == Scope::Notes || allows_event())
    }

    /// `times` occurrences, discounted for the document's length.
    fn discounted(&self, segment: &Segment, doc: DocId, times: u32) -> f32 {
        times as f32 * self.discounts[usize::from(segment.lengths.fieldnorm_id(doc))]
    }

    /// What a term adds to the score of each document in a block. Apart from the lookups, the divisions
    /// are done several at a time.
    fn gains(&self, segment: &Segment, weight: f32, docs: &[DocId], times: &[u32]) -> [f32; BLOCK] {
        let mut gains = [0.0; BLOCK];
        for ((gain, &doc), &times) in gains.iter_mut().zip(docs).zip(times) {
            *gain = self.discounted(segment, doc, times);
        }
        gains.map(|times| weight * saturate(times))
    }

    /// The `limit` best documents by their own words, after `adjust` has changed each score.
    fn best_alone(&self, limit: usize, adjust: impl Fn(usize, DocId, f32) -> f32) -> Result<Vec<Scored>> {
        let (mut best, mut floor) = (Vec::new(), 0.0);
        let (mut scores, mut matched) = (Vec::new(), Vec::new());
        for (segment, reader) in self.view.segments.iter().enumerate() {
            scores.resize(reader.size().max(scores.len()), 0.0);
            matched.resize(scores.len() + 1, 0);
            let mut count = 0;
            for Weighted { term, weight, .. } in self.terms {
                reader.blocks(term, |docs, times| {
                    let gains = self.gains(reader, *weight, docs, times);
                    count += add_gains(&mut scores, &mut matched[count..], docs, &gains);
                })?;
            }
            for &doc in &matched[..count] {
                let score = adjust(segment, doc, std::mem::take(&mut scores[doc as usize]));
                if score > floor && self.allows(segment, doc) {
                    best.push(Scored { score, segment, doc });
                    if best.len() >= limit.saturating_mul(2) {
                        keep_best(&mut best, limit);
                        floor = best[limit - 1].score;
                    }
                }
            }
        }
        keep_best(&mut best, limit);
        Ok(best)
    }
}
