//! Reading one immutable run of documents.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use jiff::Timestamp;
use tantivy::{
    DocId, InvertedIndexReader, SegmentReader, Term, columnar, fieldnorm::FieldNormReader, schema::IndexRecordOption,
};

use super::{
    failed,
    layout::Layout,
    schema::{Column, TAGS, TEXT, Tag},
    traits::Traits,
};
use crate::{Result, VersionId, search::text::Sketch, words::Language};

pub struct Segment {
    reader: SegmentReader,
    text: Arc<InvertedIndexReader>,
    tags: Arc<InvertedIndexReader>,
    pub lengths: FieldNormReader,
    columns: Vec<Option<columnar::Column<u64>>>,
    /// Decoded on first use, since ranking reads these for many documents.
    traits: OnceLock<Vec<Traits>>,
    layout: OnceLock<Layout>,
    languages: OnceLock<Vec<Language>>,
}

impl Segment {
    /// Every segment of `index`.
    pub fn all(index: &tantivy::Index) -> tantivy::Result<Vec<Arc<Self>>> {
        index.searchable_segments()?.iter().map(|segment| Self::open(segment).map(Arc::new)).collect()
    }

    fn open(segment: &tantivy::Segment) -> tantivy::Result<Self> {
        let reader = SegmentReader::open(segment)?;
        let columns = Column::NAMES.iter().map(|name| reader.fast_fields().column_opt(name));
        Ok(Self {
            text: reader.inverted_index(TEXT)?,
            tags: reader.inverted_index(TAGS)?,
            lengths: reader.get_fieldnorms_reader(TEXT)?,
            columns: columns.collect::<tantivy::Result<_>>()?,
            traits: OnceLock::new(),
            layout: OnceLock::new(),
            languages: OnceLock::new(),
            reader,
        })
    }

    pub fn id(&self) -> tantivy::index::SegmentId {
        self.reader.segment_id()
    }

    /// How many documents it has, deleted ones included.
    pub fn size(&self) -> usize {
        self.reader.max_doc() as usize
    }

    /// An estimate. The fixed part also bounds how many files the pool keeps mapped.
    pub fn bytes_in_ram(&self) -> usize {
        (32 << 10) + 100 * self.size() + 4 * self.total_length() as usize
    }

    fn total_length(&self) -> u64 {
        self.text.total_num_tokens()
    }

    /// About how many terms it has outside `docs`. The length of a long document is kept rounded.
    pub fn length_without(&self, docs: &[DocId]) -> u64 {
        let theirs = docs.iter().map(|&doc| u64::from(self.lengths.fieldnorm(doc))).sum();
        if docs.len() == self.size() { 0 } else { self.total_length().saturating_sub(theirs) }
    }

    pub fn has_deleted(&self) -> bool {
        self.reader.has_deletes()
    }

    pub fn is_deleted(&self, doc: DocId) -> bool {
        self.reader.is_deleted(doc)
    }

    /// In order.
    pub fn deleted(&self) -> Vec<DocId> {
        let Some(alive) = self.reader.alive_bitset() else { return Vec::new() };
        (0..self.reader.max_doc()).filter(|&doc| alive.is_deleted(doc)).collect()
    }

    fn dictionary(&self, term: &Term) -> &InvertedIndexReader {
        if term.field() == TEXT { &self.text } else { &self.tags }
    }

    /// How many documents hold `term`, deleted ones included.
    pub fn count(&self, term: &Term) -> Result<usize> {
        Ok(self.dictionary(term).doc_freq(term).map_err(failed)? as usize)
    }

    /// The documents that hold `term`, in order, and how often each does.
    pub fn postings(&self, term: &Term) -> Result<(Vec<DocId>, Vec<u32>)> {
        let blocks = self.dictionary(term).read_block_postings(term, IndexRecordOption::WithFreqs).map_err(failed)?;
        let Some(mut blocks) = blocks else { return Ok(Default::default()) };
        let count = self.size().min(blocks.doc_freq() as usize);
        let (mut docs, mut times) = (Vec::with_capacity(count), Vec::with_capacity(count));
        while !blocks.docs().is_empty() {
            docs.extend_from_slice(blocks.docs());
            if term.field() == TEXT {
                times.extend_from_slice(blocks.freqs());
            }
            blocks.advance();
        }
        times.resize(docs.len(), 1);
        Ok((docs, times))
    }

    /// Visits every term in the dictionaries.
    pub fn terms(&self, mut visit: impl FnMut(&str)) -> Result<()> {
        for dictionary in [&self.text, &self.tags] {
            let mut terms = dictionary.terms().stream().map_err(failed)?;
            while terms.advance() {
                visit(&String::from_utf8_lossy(terms.key()));
            }
        }
        Ok(())
    }

    /// The terms of the text that start with `start`, up to `most`.
    pub fn terms_from(&self, start: &str, most: usize) -> Result<Vec<String>> {
        let end = [start.as_bytes(), &[u8::MAX]].concat();
        let mut stream = self.text.terms().range().ge(start).lt(end).into_stream().map_err(failed)?;
        let next = || stream.next().map(|(term, _)| String::from_utf8_lossy(term).into_owned());
        Ok(std::iter::from_fn(next).take(most).collect())
    }

    /// The languages besides English whose stems it has.
    pub fn languages(&self) -> &[Language] {
        let is_used = |language: &Language| self.count(&Tag::Language.term(language.label())).is_ok_and(|n| n > 0);
        self.languages.get_or_init(|| Language::others().filter(is_used).collect())
    }

    /// The value of each document, for a column that all have.
    fn whole(&self, column: Column) -> Vec<u64> {
        let mut values = vec![0; self.size()];
        self.columns[column as usize].iter().for_each(|column| column.values.get_range(0, &mut values));
        values
    }

    pub fn optional(&self, column: Column, doc: DocId) -> Option<u64> {
        self.columns[column as usize].as_ref()?.first(doc)
    }

    pub fn get(&self, column: Column, doc: DocId) -> u64 {
        self.optional(column, doc).unwrap_or_default()
    }

    pub fn version(&self, doc: DocId) -> VersionId {
        VersionId::from_parts(self.get(Column::Sequence, doc), self.get(Column::Check, doc) as u32)
    }

    pub fn time(&self, doc: DocId) -> Option<Timestamp> {
        Timestamp::from_microsecond(tantivy::u64_to_i64(self.optional(Column::Time, doc)?)).ok()
    }

    pub fn traits(&self) -> &[Traits] {
        self.traits.get_or_init(|| self.whole(Column::Traits).into_iter().map(|bits| Traits(bits as u32)).collect())
    }

    pub fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::new(self.whole(Column::Place), &self.whole(Column::Sequence)))
    }

    pub fn place(&self, doc: DocId) -> u64 {
        self.layout.get().map_or_else(|| self.get(Column::Place, doc), |layout| layout.place(doc))
    }

    /// The traits of one document, without decoding all.
    pub fn traits_of(&self, doc: DocId) -> Traits {
        Traits(self.get(Column::Traits, doc) as u32)
    }

    /// Where a passage is in the text of its note or event.
    pub fn bytes(&self, doc: DocId) -> Range<usize> {
        let start = self.get(Column::Start, doc) as usize;
        start..start + self.get(Column::Length, doc) as usize
    }

    pub fn sketch(&self, doc: DocId) -> Sketch {
        Sketch(u128::from(self.get(Column::SketchHigh, doc)) << 64 | u128::from(self.get(Column::SketchLow, doc)))
    }
}
