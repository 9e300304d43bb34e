//! One query against one view: what it may return, and the passages that match it best alone.

use tantivy::DocId;

use super::{Lookup, Query, prior};
use crate::{
    Result,
    search::{
        Scope,
        index::{Segment, Tag, View},
        request::Selection,
    },
};

/// BM25's parameter for how soon repeats stop counting.
pub const K1: f32 = 1.2;
/// Scores are added up for this many documents at a time, which fit the processor's cache.
const WINDOW: usize = 8192;

/// What `times` occurrences are worth, where one is worth 1.
pub fn saturate(times: f32) -> f32 {
    times * (K1 + 1.0) / (times + K1)
}

/// A passage of a view.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct At {
    pub segment: usize,
    pub doc: DocId,
}

/// The best of the passages that it is offered.
pub struct Best {
    most: usize,
    /// What a passage has to beat.
    pub floor: f32,
    kept: Vec<(f32, At)>,
}

impl Best {
    pub fn new(most: usize) -> Self {
        Self { most, floor: 0.0, kept: Vec::new() }
    }

    pub fn offer(&mut self, score: f32, at: At) {
        self.kept.push((score, at));
        if self.kept.len() >= self.most.saturating_mul(2) {
            self.cut();
        }
    }

    fn cut(&mut self) {
        if self.kept.len() > self.most {
            self.floor = self.kept.select_nth_unstable_by(self.most, |a, b| b.0.total_cmp(&a.0)).1.0;
            self.kept.truncate(self.most);
        }
    }

    pub fn into_passages(mut self) -> Vec<At> {
        self.cut();
        self.kept.into_iter().map(|(_, at)| at).collect()
    }
}

pub struct Scorer<'s> {
    pub view: &'s View,
    pub query: &'s Query,
    pub selection: &'s Selection,
    pub lookup: &'s Lookup,
    /// The view's place among those of the lookup.
    pub number: usize,
    /// By segment, the documents of the folder or session to stay within, and of the session to leave out.
    within: Option<Vec<Vec<DocId>>>,
    without: Option<Vec<Vec<DocId>>>,
}

impl<'s> Scorer<'s> {
    pub fn new(lookup: &'s Lookup, number: usize, query: &'s Query, selection: &'s Selection) -> Result<Self> {
        let (view, filter) = (&*lookup.views[number], &selection.filter);
        let tagged = |tags: Vec<_>| {
            let docs_in = |segment: &Segment| {
                let mut docs =
                    tags.iter().map(|tag| Ok(segment.postings(tag)?.0)).collect::<Result<Vec<_>>>()?.concat();
                docs.sort();
                Ok(docs)
            };
            view.segments.iter().map(|segment| docs_in(segment)).collect::<Result<Vec<_>>>()
        };
        let within = match view.scope {
            Scope::Notes => (!filter.prefix.is_root()).then(|| vec![Tag::Folder.term(&filter.prefix)]),
            Scope::Transcripts => {
                selection.sessions.as_ref().map(|ids| ids.iter().map(|id| Tag::Session.term(id)).collect())
            }
        };
        let without = selection.without_session.as_ref().map(|id| vec![Tag::Session.term(id)]);
        let (within, without) = (within.map(tagged).transpose()?, without.map(tagged).transpose()?);
        Ok(Self { view, query, selection, lookup, number, within, without })
    }

    pub fn allows(&self, at: At) -> bool {
        let (segment, filter) = (&self.view.segments[at.segment], &self.selection.filter);
        let allows_event = || {
            let traits = segment.traits()[at.doc as usize];
            traits.role().is_some_and(|role| self.selection.allows_event(role))
        };
        self.within.as_ref().is_none_or(|within| holds(within, at))
            && !self.without.as_ref().is_some_and(|without| holds(without, at))
            && (self.view.scope == Scope::Notes || allows_event())
            && self.view.is_current(at.segment, at.doc)
            && (filter.allows_time(None) || filter.allows_time(segment.time(at.doc)))
    }

    pub fn prior(&self, at: At) -> f32 {
        if self.view.scope == Scope::Notes {
            return prior::NOTE;
        }
        let traits = self.view.segments[at.segment].traits()[at.doc as usize];
        prior::of(traits, self.query, holds(&self.lookup.spoken[self.number], at))
    }

    /// The prior, with the part that is too slow to work out for every match.
    pub fn full_prior(&self, at: At) -> f32 {
        let length = self.view.segments[at.segment].lengths.fieldnorm(at.doc) as f32;
        match self.view.scope {
            Scope::Notes => self.prior(at),
            Scope::Transcripts => self.prior(at) * prior::of_length(length / self.lookup.mean_lengths[self.number]),
        }
    }

    /// The `most` passages that score best by their own words.
    pub fn best_alone(&self, most: usize) -> Vec<At> {
        let (mut best, mut window) = (Best::new(most), Window::new());
        let has_speaker = self.lookup.spoken[self.number].iter().any(|docs| !docs.is_empty());
        let (highest, discounts) =
            (prior::highest(self.view.scope, self.query, has_speaker), &self.lookup.discounts[self.number]);
        for (segment, reader) in self.view.segments.iter().enumerate() {
            let terms = self.lookup.terms.iter();
            let mut lists: Vec<_> = terms
                .flat_map(|term| term.postings[self.number][segment].iter().map(|list| (term.weight, list, 0)))
                .collect();
            while let Some(&first) = lists.iter().filter_map(|(_, list, done)| list.docs.get(*done)).min() {
                for (weight, list, done) in &mut lists {
                    let inside = *done..*done + list.docs[*done..].partition_point(|doc| doc - first < WINDOW as DocId);
                    let (docs, times) = (&list.docs[inside.clone()], &list.times[inside]);
                    window.gains.clear();
                    window
                        .gains
                        .extend(docs.iter().zip(times).map(|(&doc, &times)| times as f32 * discounts.of(reader, doc)));
                    // Apart from the lookups, the divisions are done several at a time.
                    window.gains.iter_mut().for_each(|gain| *gain = *weight * saturate(*gain * list.share));
                    window.add(docs);
                    *done += docs.len();
                }
                window.drain(|doc, score| {
                    if score * highest > best.floor
                        && let (at, score) = (At { segment, doc }, score * self.prior(At { segment, doc }))
                        && score > best.floor
                        && self.allows(at)
                    {
                        best.offer(score, at);
                    }
                });
            }
        }
        best.into_passages()
    }
}

/// The scores of documents that lie less than [`WINDOW`] apart.
struct Window {
    scores: Box<[f32; WINDOW]>,
    /// The first `count` are those that have a score.
    scored: Vec<DocId>,
    count: usize,
    gains: Vec<f32>,
}

impl Window {
    fn new() -> Self {
        Self { scores: Box::new([0.0; WINDOW]), scored: vec![0; WINDOW + 1], count: 0, gains: Vec::new() }
    }

    /// Adds each of the gains to its document's score.
    fn add(&mut self, docs: &[DocId]) {
        let mut count = self.count;
        for (&doc, gain) in docs.iter().zip(&self.gains) {
            let score = &mut self.scores[doc as usize % WINDOW];
            // Written without a branch, which would be mispredicted half of the time.
            self.scored[count] = doc;
            count += usize::from(*score == 0.0);
            *score += gain;
        }
        self.count = count;
    }

    fn drain(&mut self, mut visit: impl FnMut(DocId, f32)) {
        for &doc in &self.scored[..std::mem::take(&mut self.count)] {
            visit(doc, std::mem::take(&mut self.scores[doc as usize % WINDOW]));
        }
    }
}

fn holds(by_segment: &[Vec<DocId>], at: At) -> bool {
    by_segment[at.segment].binary_search(&at.doc).is_ok()
}
