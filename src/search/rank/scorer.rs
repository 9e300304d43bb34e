//! One query against one view: what it may return, and the passages that match it best alone.

use tantivy::DocId;

use super::{Lookup, Query, lookup::Posting, prior};
use crate::{
    Result,
    search::{
        Scope,
        index::{Tag, View},
        request::Selection,
    },
};

/// BM25's parameter for how soon repeats stop counting.
pub const K1: f32 = 1.2;
/// Scores are added up for this many documents at a time, which fit the processor's cache.
const WINDOW: usize = 4096;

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
        let tagged = |tag| view.segments.iter().map(|segment| segment.tagged(&tag)).collect::<Result<Vec<_>>>();
        let session = |id: &Option<String>| id.as_ref().map(|id| Tag::Session.term(id));
        let folder =
            Some(&filter.prefix).filter(|prefix| prefix.as_str() != "/").map(|prefix| Tag::Folder.term(prefix));
        let within = folder.or(session(&filter.session)).map(tagged).transpose()?;
        let without = session(&selection.without_session).map(tagged).transpose()?;
        Ok(Self { view, query, selection, lookup, number, within, without })
    }

    pub fn allows(&self, at: At) -> bool {
        let (segment, filter) = (&self.view.segments[at.segment], &self.selection.filter);
        let traits = segment.traits()[at.doc as usize];
        self.within.as_ref().is_none_or(|within| holds(within, at))
            && !self.without.as_ref().is_some_and(|without| holds(without, at))
            && traits.role().is_none_or(|role| self.selection.allows_event(role, traits.of_dream()))
            && self.view.is_current(at.segment, at.doc)
            && (filter.allows_time(None) || filter.allows_time(segment.time(at.doc)))
    }

    pub fn prior(&self, at: At) -> f32 {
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

    /// Each term's weight, and its postings in `segment`.
    fn terms_in(&self, segment: usize) -> Vec<(f32, &[Posting])> {
        self.lookup.terms.iter().map(|term| (term.weight, &term.postings[self.number][segment][..])).collect()
    }

    /// The `most` passages that score best by their own words.
    pub fn best_alone(&self, most: usize) -> Vec<At> {
        let (mut best, mut scores, mut matched) = (Best::new(most), vec![0.0; WINDOW], vec![0; WINDOW + 1]);
        let highest = if self.view.scope == Scope::Notes { prior::NOTE } else { prior::HIGHEST };
        for segment in 0..self.view.segments.len() {
            let mut terms = self.terms_in(segment);
            while let Some(first) = terms.iter().filter_map(|(_, postings)| postings.first()).map(|of| of.doc).min() {
                let mut count = 0;
                for (weight, postings) in &mut terms {
                    let inside;
                    (inside, *postings) =
                        postings.split_at(postings.partition_point(|of| of.doc - first < WINDOW as DocId));
                    for posting in inside {
                        let score = &mut scores[(posting.doc - first) as usize];
                        // Written without a branch, which would be mispredicted half of the time.
                        matched[count] = posting.doc;
                        count += usize::from(*score == 0.0);
                        *score += *weight * saturate(posting.strength);
                    }
                }
                for &doc in &matched[..count] {
                    let (at, score) = (At { segment, doc }, std::mem::take(&mut scores[(doc - first) as usize]));
                    if score * highest > best.floor
                        && let score = score * self.prior(at)
                        && score > best.floor
                        && self.allows(at)
                    {
                        best.offer(score, at);
                    }
                }
            }
        }
        best.into_passages()
    }
}

fn holds(by_segment: &[Vec<DocId>], at: At) -> bool {
    by_segment[at.segment].binary_search(&at.doc).is_ok()
}
