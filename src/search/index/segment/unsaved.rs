//! A segment of the latest changes. tantivy takes a millisecond and 10 MB to build even the smallest one, and a
//! session needs a new one for each turn.

use serde::{Deserialize, Serialize};
use tantivy::{
    DocId, Term, directory::FileSlice, fastfield::AliveBitSet, fieldnorm::FieldNormReader, index::SegmentId,
};

use super::{Contents, dictionary::Dictionary};
use crate::{
    Result,
    search::index::{
        document::Document,
        failed,
        schema::{Column, Row, TEXT},
    },
};

#[derive(Serialize, Deserialize)]
pub struct Unsaved {
    #[serde(skip, default = "SegmentId::generate_random")]
    id: SegmentId,
    text: Dictionary,
    tags: Dictionary,
    /// How many terms each document has.
    lengths: Vec<u32>,
    rows: Vec<Row>,
}

impl Unsaved {
    pub fn of(documents: &[Document]) -> Self {
        let text = Dictionary::of(documents.iter().map(|document| document.terms.split_ascii_whitespace()));
        Self {
            id: SegmentId::generate_random(),
            lengths: text.lengths(documents.len()),
            text,
            tags: Dictionary::of(documents.iter().map(|document| document.tags.iter().map(String::as_str))),
            rows: documents.iter().map(|document| document.row).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Rounded as a saved segment's are, so that saving changes no score.
    pub fn lengths(&self) -> Result<FieldNormReader> {
        let codes: Vec<_> = self.lengths.iter().copied().map(FieldNormReader::fieldnorm_to_id).collect();
        FieldNormReader::open(FileSlice::from(codes)).map_err(failed)
    }

    fn find(&self, term: &Term) -> &[(DocId, u32)] {
        if term.field() == TEXT { &self.text } else { &self.tags }.postings(term.serialized_value_bytes())
    }
}

impl Contents for Unsaved {
    fn id(&self) -> SegmentId {
        self.id
    }

    fn bytes_in_ram(&self) -> usize {
        (1 << 10) + self.text.bytes() + self.tags.bytes() + size_of_val(&self.rows[..])
    }

    fn total_length(&self) -> u64 {
        self.lengths.iter().copied().map(u64::from).sum()
    }

    fn alive(&self) -> Option<&AliveBitSet> {
        None
    }

    fn count(&self, term: &Term) -> Result<usize> {
        Ok(self.find(term).len())
    }

    fn postings(&self, term: &Term) -> Result<(Vec<DocId>, Vec<u32>)> {
        let most_times = if term.field() == TEXT { u32::MAX } else { 1 };
        Ok(self.find(term).iter().map(|&(doc, times)| (doc, times.min(most_times))).unzip())
    }

    fn terms(&self, visit: &mut dyn FnMut(&str)) -> Result<()> {
        self.text.terms_from("").chain(self.tags.terms_from("")).for_each(visit);
        Ok(())
    }

    fn terms_from(&self, start: &str, most: usize) -> Result<Vec<String>> {
        Ok(self.text.terms_from(start).take(most).map(String::from).collect())
    }

    fn whole(&self, column: Column) -> Vec<u64> {
        self.rows.iter().map(|row| row.get(column).unwrap_or_default()).collect()
    }

    fn optional(&self, column: Column, doc: DocId) -> Option<u64> {
        self.rows.get(doc as usize)?.get(column)
    }
}
