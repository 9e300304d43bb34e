//! Finding a passage's neighbours, which other chunks or segments may hold.

use std::ops::Range;

use tantivy::DocId;

/// The places of one segment's documents.
pub struct Layout {
    places: Vec<u64>,
    /// By their first place.
    runs: Vec<Run>,
}

/// Consecutive documents of one version, whose places follow each other.
struct Run {
    first: u64,
    docs: Range<DocId>,
    /// The last place that this run or any before it reaches. Rewritten chunks overlap.
    reach: u64,
}

impl Layout {
    pub fn new(places: Vec<u64>, versions: &[u64]) -> Self {
        let mut runs = Vec::<Run>::new();
        for (doc, &place) in (0..).zip(&places) {
            let is_of = |run: &Run| versions[run.docs.start as usize] == versions[doc as usize];
            match runs.last_mut() {
                Some(run) if is_of(run) && place.wrapping_sub(run.reach) <= 1 => {
                    (run.docs.end, run.reach) = (doc + 1, place)
                }
                _ => runs.push(Run { first: place, docs: doc..doc + 1, reach: place }),
            }
        }
        runs.sort_unstable_by_key(|run| run.first);
        let mut reach = 0;
        for run in &mut runs {
            reach = run.reach.max(reach);
            run.reach = reach;
        }
        Self { places, runs }
    }

    pub fn place(&self, doc: DocId) -> u64 {
        self.places[doc as usize]
    }

    /// The documents at `places`, in ranges that are each of one version.
    pub fn docs_at(&self, places: Range<u64>) -> impl Iterator<Item = Range<DocId>> {
        let reaching = &self.runs[self.runs.partition_point(|run| run.reach < places.start)..];
        let part = move |run: &Run| {
            let held = &self.places[run.docs.start as usize..run.docs.end as usize];
            let before = |limit| run.docs.start + held.partition_point(|&place| place < limit) as DocId;
            before(places.start)..before(places.end)
        };
        reaching.iter().take_while(move |run| run.first < places.end).map(part).filter(|docs| !docs.is_empty())
    }
}
