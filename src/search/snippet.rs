//! Choosing the part of a text that best shows why it was found.

use std::ops::Range;

use super::{
    hit::{SNIPPET_BYTES, widen},
    rank::Weighted,
};
use crate::words::{self, Purpose};

pub struct Snippets<'q> {
    terms: &'q [Weighted],
    beginnings: Vec<&'q str>,
}

impl<'q> Snippets<'q> {
    pub fn new(terms: &'q [Weighted]) -> Self {
        Self { terms, beginnings: terms.iter().flat_map(|term| words::beginnings(&term.text)).collect() }
    }

    /// The lines around the closest run of matches that holds the weightiest set of terms.
    pub fn choose(&self, text: &str) -> Range<usize> {
        if text.len() <= SNIPPET_BYTES {
            return 0..text.len();
        }
        let matches = self.matches(text);
        let mut counts = vec![0_usize; self.terms.len()];
        let (mut best, mut most, mut first) = (0..text.floor_char_boundary(SNIPPET_BYTES), 0.0, 0);
        for (last, (term, bytes)) in matches.iter().enumerate() {
            counts[*term] += 1;
            while first < last && (bytes.end - matches[first].1.start > SNIPPET_BYTES || counts[matches[first].0] > 1) {
                counts[matches[first].0] -= 1;
                first += 1;
            }
            let present = self.terms.iter().zip(&counts).filter(|(_, count)| **count > 0);
            let weight: f32 = present.map(|(term, _)| term.weight).sum();
            if weight > most {
                (best, most) = (matches[first].1.start..bytes.end, weight);
            }
        }
        widen(text, best)
    }

    /// Each occurrence of a term, by the term's place in the query.
    fn matches(&self, text: &str) -> Vec<(usize, Range<usize>)> {
        let mut matches = Vec::new();
        words::each(text, Purpose::Text, |word, bytes| {
            let opens = |start: &&str| word.as_bytes().first() == start.as_bytes().first() && word.starts_with(start);
            if self.beginnings.iter().any(opens) {
                let stem = words::stem(word);
                matches.extend(self.terms.iter().position(|term| term.text == stem).map(|term| (term, bytes)));
            }
        });
        matches
    }
}
