//! Sorted terms, each with the documents that hold it. An entry is decoded only when it is looked up, so a
//! dictionary is used as the journal has it.

use bytes::Bytes;
use serde::Deserialize;
use tantivy::DocId;

use crate::{Result, search::index::failed};

/// A term, a document that holds it, and how often.
pub type Occurrence<'t> = (&'t str, DocId, u32);

pub struct Dictionary {
    /// For each term: its text, its documents, and how often each holds it.
    pub entries: Bytes,
    /// Where each entry starts, in four bytes.
    pub starts: Bytes,
}

impl Dictionary {
    /// The occurrences of a term must come in the order of their documents. Those in one document are added up.
    pub fn of(occurrences: Vec<Occurrence>) -> Result<Self> {
        let mut sorted =
            Vec::from_iter(occurrences.into_iter().map(|(term, doc, times)| ((head(term), term), doc, times)));
        sorted.sort_by_key(|&(key, ..)| key);
        let (mut entries, mut starts, mut docs, mut times) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for of_term in sorted.chunk_by(|a, b| a.0 == b.0) {
            docs.clear();
            times.clear();
            for in_doc in of_term.chunk_by(|a, b| a.1 == b.1) {
                docs.push(in_doc[0].1);
                times.push(in_doc.iter().map(|&(.., times)| times).sum::<u32>());
            }
            starts.extend((entries.len() as u32).to_le_bytes());
            let ((_, term), ..) = of_term[0];
            entries = postcard::to_extend(&(term, &docs, &times), entries).map_err(failed)?;
        }
        Ok(Self { entries: entries.into_boxed_slice().into(), starts: starts.into_boxed_slice().into() })
    }

    /// How many documents hold `term`.
    pub fn count(&self, term: &[u8]) -> usize {
        // A list is encoded with its length first.
        self.find::<(&[u8], usize)>(term).1
    }

    /// The documents that hold `term`, in order, and how often each does.
    pub fn postings(&self, term: &[u8]) -> (Vec<DocId>, Vec<u32>) {
        self.find::<(&[u8], _)>(term).1
    }

    /// The terms that start with `start`, in order.
    pub fn terms_from(&self, start: &str) -> impl Iterator<Item = &str> {
        let later = self.starts_from(start.as_bytes()).iter().map(|entry| self.decode::<&str>(entry));
        later.take_while(move |term| term.starts_with(start))
    }

    pub fn occurrences(&self) -> impl Iterator<Item = Occurrence<'_>> {
        self.starts_from(b"").iter().flat_map(|entry| {
            let (term, docs, times): (_, Vec<_>, Vec<_>) = self.decode(entry);
            docs.into_iter().zip(times).map(move |(doc, times)| (term, doc, times))
        })
    }

    pub fn bytes(&self) -> usize {
        self.entries.len() + self.starts.len()
    }

    fn find<'d, T: Deserialize<'d> + Default>(&'d self, term: &[u8]) -> T {
        let found = self.starts_from(term).first().filter(|entry| self.decode::<&[u8]>(entry) == term);
        found.map(|entry| self.decode(entry)).unwrap_or_default()
    }

    /// The starts of the entries whose terms are not before `term`.
    fn starts_from(&self, term: &[u8]) -> &[[u8; 4]] {
        let (starts, _) = self.starts.as_chunks();
        &starts[starts.partition_point(|entry| self.decode::<&[u8]>(entry) < term)..]
    }

    /// As much of the entry at `start` as `T` takes.
    fn decode<'d, T: Deserialize<'d> + Default>(&'d self, start: &[u8; 4]) -> T {
        let entry = self.entries.get(u32::from_le_bytes(*start) as usize..).unwrap_or_default();
        postcard::from_bytes(entry).unwrap_or_default()
    }
}

/// The first bytes of a term, as a number that sorts as they do. It spares most comparisons of text.
fn head(term: &str) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|at| term.as_bytes().get(at).copied().unwrap_or(0)))
}
