//! Sorted terms, each with the documents that hold it, in three allocations.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tantivy::DocId;

#[derive(Default, Serialize, Deserialize)]
pub struct Dictionary {
    /// All terms, one after another.
    letters: String,
    /// Each document that holds a term, and how often.
    postings: Vec<(DocId, u32)>,
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    letters: Range<u32>,
    postings: Range<u32>,
}

impl Dictionary {
    /// From the terms of each document.
    pub fn of<'t>(documents: impl Iterator<Item: Iterator<Item = &'t str>>) -> Self {
        let mut occurrences = Vec::new();
        for (doc, terms) in (0..).zip(documents) {
            occurrences.extend(terms.map(|term| (head(term), term, doc)));
        }
        occurrences.sort_unstable();
        let mut all = Self::default();
        for of_term in occurrences.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (letters, postings) = (all.letters.len() as u32, all.postings.len() as u32);
            all.letters.push_str(of_term[0].1);
            all.postings.extend(of_term.chunk_by(|a, b| a.2 == b.2).map(|in_doc| (in_doc[0].2, in_doc.len() as u32)));
            all.entries.push(Entry {
                letters: letters..all.letters.len() as u32,
                postings: postings..all.postings.len() as u32,
            });
        }
        all.letters.shrink_to_fit();
        all.postings.shrink_to_fit();
        all.entries.shrink_to_fit();
        all
    }

    /// In the order of the documents.
    pub fn postings(&self, term: &[u8]) -> &[(DocId, u32)] {
        let found = self.entries.binary_search_by(|entry| self.term(entry).as_bytes().cmp(term));
        found.map_or(&[], |at| &self.postings[widen(&self.entries[at].postings)])
    }

    /// The terms that start with `start`, in order.
    pub fn terms_from(&self, start: &str) -> impl Iterator<Item = &str> {
        let later = &self.entries[self.entries.partition_point(|entry| self.term(entry) < start)..];
        later.iter().map(|entry| self.term(entry)).take_while(move |term| term.starts_with(start))
    }

    /// How many terms each of so many documents has.
    pub fn lengths(&self, documents: usize) -> Vec<u32> {
        let mut lengths = vec![0; documents];
        self.postings.iter().for_each(|&(doc, times)| lengths[doc as usize] += times);
        lengths
    }

    pub fn bytes(&self) -> usize {
        self.letters.len() + size_of_val(&self.postings[..]) + size_of_val(&self.entries[..])
    }

    fn term(&self, entry: &Entry) -> &str {
        &self.letters[widen(&entry.letters)]
    }
}

/// The first bytes of a term, as a number that sorts as they do. It spares most comparisons of text.
fn head(term: &str) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|at| term.as_bytes().get(at).copied().unwrap_or(0)))
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
