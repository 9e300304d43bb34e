//! How near passages are to a query in meaning.

use std::sync::Arc;

use tantivy::DocId;

use super::scorer::{At, Best, Scorer};
use crate::search::{
    index::View,
    index::vectors::{Coverage, Model, Probe, Table, Vectors},
};

/// Up to this many rows, every one is compared in full.
const MOST_COMPARED_ROWS: usize = 8000;
/// Of more, this many times as many as are wanted.
const SHORTLIST_FACTOR: usize = 12;
/// A passage that is near the mean of all is near any query, which counts against it by this much.
const BLANDNESS: f32 = 0.25;
/// With fewer rows, their mean says more of each than of what is bland.
const LEAST_ROWS_FOR_MEAN: usize = 200;

/// A query's vector, beside those of one view.
pub struct Nearness<'v> {
    table: &'v Table,
    coverage: Vec<Arc<Coverage>>,
    vector: &'v [f32],
    query: Probe,
    mean: Probe,
    /// The cosine that the model gives unrelated texts.
    unrelated: f32,
}

impl<'v> Nearness<'v> {
    pub fn new(vectors: &'v Vectors, view: &View, model: &Model, vector: &'v [f32]) -> Option<Self> {
        let table = vectors.table(&model.fingerprint)?;
        let (coverage, unrelated) = (vectors.coverage(view, &model.fingerprint), model.fingerprint.unrelated());
        Some(Self { table, coverage, vector, query: Probe::new(vector), mean: Probe::new(&table.mean()), unrelated })
    }

    /// From 0 for unrelated texts to 1, so that one weight suits every model.
    fn scaled(&self, row: u32, probe: &Probe) -> f32 {
        (self.table.cosine(row, probe) - self.unrelated) / (1.0 - self.unrelated)
    }

    fn nearest_row(&self, at: At) -> Option<(f32, u32)> {
        let rows = self.coverage[at.segment].rows[at.doc as usize].clone();
        rows.map(|row| (self.scaled(row, &self.query), row)).max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// How near a passage is, if it has a vector, and what is left of that once its blandness is taken off.
    pub fn of(&self, at: At) -> Option<(f32, f32)> {
        let (nearness, row) = self.nearest_row(at)?;
        let trust = (self.table.size() as f32 / LEAST_ROWS_FOR_MEAN as f32).min(1.0);
        Some((nearness, nearness - BLANDNESS * trust * self.scaled(row, &self.mean)))
    }

    /// Whether a passage is still waiting for its vector.
    pub fn is_missing(&self, at: At) -> bool {
        self.coverage[at.segment].missing.binary_search(&at.doc).is_ok()
    }

    /// The `most` passages that score best by their meaning alone.
    pub fn best_alone(&self, scorer: &Scorer, most: usize) -> Vec<At> {
        let mut best = Best::new(most);
        let mut consider = |at| {
            let score = self.nearest_row(at).map_or(0.0, |(nearness, _)| nearness * scorer.prior(at));
            if score > best.floor && scorer.allows(at) {
                best.offer(score, at);
            }
        };
        if self.table.size() <= MOST_COMPARED_ROWS {
            self.passages().for_each(|(at, _)| consider(at));
        } else {
            self.shortlist(scorer, most.saturating_mul(SHORTLIST_FACTOR)).into_iter().for_each(consider);
        }
        best.into_passages()
    }

    fn shortlist(&self, scorer: &Scorer, most: usize) -> Vec<At> {
        let (distances, mut best) = (self.table.distances(self.vector), Best::new(most));
        for (at, rows) in self.passages() {
            let least = distances[rows].iter().min();
            let agreement = least.map_or(0.0, |&distance| f32::from(u16::MAX - distance));
            if agreement > best.floor && scorer.allows(at) {
                best.offer(agreement, at);
            }
        }
        best.into_passages()
    }

    /// Each passage, with its rows.
    fn passages(&self) -> impl Iterator<Item = (At, std::ops::Range<usize>)> {
        self.coverage.iter().enumerate().flat_map(|(segment, coverage)| {
            let rows = coverage.rows.iter().map(|rows| rows.start as usize..rows.end as usize);
            rows.enumerate().map(move |(doc, rows)| (At { segment, doc: doc as DocId }, rows))
        })
    }
}
