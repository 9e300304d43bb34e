//! A segment of the latest changes. tantivy takes a millisecond and 10 MB to build even the smallest one, and a
//! session needs a new one for each turn.

use bytes::Bytes;
use tantivy::{
    DocId, Term, directory::FileSlice, fastfield::AliveBitSet, fieldnorm::FieldNormReader, index::SegmentId,
};

use super::{
    Contents,
    dictionary::{Dictionary, Occurrence},
};
use crate::{
    Result,
    search::index::{
        document::Document,
        failed,
        schema::{Column, Row, TEXT},
    },
};

pub struct Unsaved {
    id: SegmentId,
    text: Dictionary,
    tags: Dictionary,
    /// How many terms each document has.
    lengths: Vec<u32>,
    /// One [`Row`] after another.
    rows: Bytes,
}

impl Unsaved {
    pub fn of(documents: &[Document]) -> Result<Self> {
        let (mut text, mut tags, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for (doc, document) in (0..).zip(documents) {
            let before = text.len();
            text.extend(document.terms.split_ascii_whitespace().map(|term| (term, doc, 1)));
            tags.extend(document.tags.iter().map(|tag| (tag.as_str(), doc, 1)));
            lengths.push((text.len() - before) as u32);
        }
        Self::new(text, tags, lengths, documents.iter().map(|document| document.row))
    }

    /// The documents of all `parts`, in order, except those that each lists as outdated.
    pub fn merge<'p>(parts: impl Iterator<Item = (&'p Self, &'p [DocId])>) -> Result<Self> {
        let (mut text, mut tags, mut lengths, mut rows) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (part, outdated) in parts {
            let first = rows.len() as DocId;
            let renumbered = |doc| outdated.binary_search(&doc).err().map(|dropped| first + doc - dropped as DocId);
            let kept = |(term, doc, times)| Some((term, renumbered(doc)?, times));
            text.extend(part.text.occurrences().filter_map(kept));
            tags.extend(part.tags.occurrences().filter_map(kept));
            for (doc, (&length, row)) in (0..).zip(part.lengths.iter().zip(part.rows())) {
                if renumbered(doc).is_some() {
                    lengths.push(length);
                    rows.push(row);
                }
            }
        }
        Self::new(text, tags, lengths, rows.into_iter())
    }

    fn new(
        text: Vec<Occurrence>,
        tags: Vec<Occurrence>,
        lengths: Vec<u32>,
        rows: impl Iterator<Item = Row>,
    ) -> Result<Self> {
        let (text, tags) = (Dictionary::of(text)?, Dictionary::of(tags)?);
        let rows = Vec::from_iter(rows.map(|row| row.0)).into_flattened().into();
        Ok(Self { id: SegmentId::generate_random(), text, tags, lengths, rows })
    }

    /// Adds it to the end of `bytes`.
    pub fn encode(&self, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let parts = [&self.text.entries, &self.text.starts, &self.tags.entries, &self.tags.starts, &self.rows];
        bytes = postcard::to_extend(&(&self.lengths, parts.map(Bytes::len)), bytes).map_err(failed)?;
        parts.into_iter().for_each(|part| bytes.extend_from_slice(part));
        Ok(bytes)
    }

    /// It goes on using `bytes`.
    pub fn decode(bytes: Bytes) -> Option<Self> {
        let ((lengths, sizes), rest): ((_, [usize; 5]), _) = postcard::take_from_bytes(&bytes).ok()?;
        let mut sizes = sizes.into_iter();
        let mut rest = bytes.slice_ref(rest);
        let mut part = || sizes.next().filter(|&size| size <= rest.len()).map(|size| rest.split_to(size));
        let mut dictionary = || Some(Dictionary { entries: part()?, starts: part()? });
        let (text, tags) = (dictionary()?, dictionary()?);
        Some(Self { id: SegmentId::generate_random(), text, tags, lengths, rows: part()? })
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Rounded as a saved segment's are, so that saving changes no score.
    pub fn lengths(&self) -> Result<FieldNormReader> {
        let codes: Vec<_> = self.lengths.iter().copied().map(FieldNormReader::fieldnorm_to_id).collect();
        FieldNormReader::open(FileSlice::from(codes)).map_err(failed)
    }

    fn rows(&self) -> impl Iterator<Item = Row> {
        self.rows.as_chunks().0.iter().copied().map(Row)
    }

    fn dictionary(&self, term: &Term) -> &Dictionary {
        if term.field() == TEXT { &self.text } else { &self.tags }
    }
}

impl Contents for Unsaved {
    fn id(&self) -> SegmentId {
        self.id
    }

    fn bytes_in_ram(&self) -> usize {
        (1 << 10) + self.text.bytes() + self.tags.bytes() + self.rows.len()
    }

    fn total_length(&self) -> u64 {
        self.lengths.iter().copied().map(u64::from).sum()
    }

    fn alive(&self) -> Option<&AliveBitSet> {
        None
    }

    fn count(&self, term: &Term) -> Result<usize> {
        Ok(self.dictionary(term).count(term.serialized_value_bytes()))
    }

    fn postings(&self, term: &Term) -> Result<(Vec<DocId>, Vec<u32>)> {
        let (docs, mut times) = self.dictionary(term).postings(term.serialized_value_bytes());
        if term.field() != TEXT {
            times.fill(1);
        }
        Ok((docs, times))
    }

    fn terms(&self, visit: &mut dyn FnMut(&str)) -> Result<()> {
        self.text.terms_from("").chain(self.tags.terms_from("")).for_each(visit);
        Ok(())
    }

    fn terms_from(&self, start: &str, most: usize) -> Result<Vec<String>> {
        Ok(self.text.terms_from(start).take(most).map(String::from).collect())
    }

    fn whole(&self, column: Column) -> Vec<u64> {
        self.rows().map(|row| row.get(column).unwrap_or_default()).collect()
    }

    fn optional(&self, column: Column, doc: DocId) -> Option<u64> {
        Row(*self.rows.as_chunks().0.get(doc as usize)?).get(column)
    }
}
