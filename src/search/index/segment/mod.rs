//! Reading one immutable run of documents, whether it is saved or not.

mod dictionary;
mod saved;
mod unsaved;

use std::{
    any::Any,
    ops::Range,
    sync::{Arc, OnceLock},
};

use jiff::Timestamp;
use tantivy::{
    DocId, Term,
    fastfield::AliveBitSet,
    fieldnorm::FieldNormReader,
    index::{SegmentId, SegmentMeta},
};

use self::saved::Saved;
pub use self::unsaved::Unsaved;
use super::{
    layout::Layout,
    schema::{Column, Tag},
    traits::Traits,
};
use crate::{Result, VersionId, search::text::Sketch, words::Language};

/// What both kinds of segment hold. [`Segment`] explains the methods that it passes on.
trait Contents: Any + Send + Sync {
    fn id(&self) -> SegmentId;
    fn bytes_in_ram(&self) -> usize;
    fn total_length(&self) -> u64;
    /// The documents that are not deleted, if any is.
    fn alive(&self) -> Option<&AliveBitSet>;
    fn count(&self, term: &Term) -> Result<usize>;
    fn postings(&self, term: &Term) -> Result<(Vec<DocId>, Vec<u32>)>;
    fn terms(&self, visit: &mut dyn FnMut(&str)) -> Result<()>;
    fn terms_from(&self, start: &str, most: usize) -> Result<Vec<String>>;
    /// The value of each document, for a column that all have.
    fn whole(&self, column: Column) -> Vec<u64>;
    fn optional(&self, column: Column, doc: DocId) -> Option<u64>;
}

pub struct Segment {
    contents: Box<dyn Contents>,
    pub lengths: FieldNormReader,
    /// Decoded on first use, since ranking reads these for many documents.
    traits: OnceLock<Vec<Traits>>,
    layout: OnceLock<Layout>,
    languages: OnceLock<Vec<Language>>,
}

impl Segment {
    /// Every segment of `index`.
    pub fn all(index: &tantivy::Index) -> tantivy::Result<Vec<Arc<Self>>> {
        Self::listed(index, index.searchable_segment_metas()?)
    }

    /// These segments of `index`.
    pub fn listed(index: &tantivy::Index, metas: Vec<SegmentMeta>) -> tantivy::Result<Vec<Arc<Self>>> {
        let open = |meta| {
            let saved = Saved::open(&index.segment(meta))?;
            Ok(Self::new(saved.lengths()?, saved))
        };
        metas.into_iter().map(open).collect()
    }

    pub fn of(unsaved: Unsaved) -> Result<Arc<Self>> {
        Ok(Self::new(unsaved.lengths()?, unsaved))
    }

    fn new(lengths: FieldNormReader, contents: impl Contents + 'static) -> Arc<Self> {
        let (traits, layout, languages) = Default::default();
        Arc::new(Self { contents: Box::new(contents), lengths, traits, layout, languages })
    }

    pub fn id(&self) -> SegmentId {
        self.contents.id()
    }

    pub fn unsaved(&self) -> Option<&Unsaved> {
        (&*self.contents as &dyn Any).downcast_ref()
    }

    /// How many documents it has, deleted ones included.
    pub fn size(&self) -> usize {
        self.lengths.num_docs() as usize
    }

    /// An estimate.
    pub fn bytes_in_ram(&self) -> usize {
        self.contents.bytes_in_ram()
    }

    /// About how many terms it has outside `docs`. The length of a long document is kept rounded.
    pub fn length_without(&self, docs: &[DocId]) -> u64 {
        let theirs = docs.iter().map(|&doc| u64::from(self.lengths.fieldnorm(doc))).sum();
        if docs.len() == self.size() { 0 } else { self.contents.total_length().saturating_sub(theirs) }
    }

    pub fn has_deleted(&self) -> bool {
        self.contents.alive().is_some()
    }

    pub fn is_deleted(&self, doc: DocId) -> bool {
        self.contents.alive().is_some_and(|alive| alive.is_deleted(doc))
    }

    /// In order.
    pub fn deleted(&self) -> Vec<DocId> {
        let Some(alive) = self.contents.alive() else { return Vec::new() };
        (0..self.size() as DocId).filter(|&doc| alive.is_deleted(doc)).collect()
    }

    /// How many documents hold `term`, deleted ones included.
    pub fn count(&self, term: &Term) -> Result<usize> {
        self.contents.count(term)
    }

    /// The documents that hold `term`, in order, and how often each does. A tag counts once.
    pub fn postings(&self, term: &Term) -> Result<(Vec<DocId>, Vec<u32>)> {
        self.contents.postings(term)
    }

    /// Visits every term in the dictionaries.
    pub fn terms(&self, mut visit: impl FnMut(&str)) -> Result<()> {
        self.contents.terms(&mut visit)
    }

    /// The terms of the text that start with `start`, up to `most`.
    pub fn terms_from(&self, start: &str, most: usize) -> Result<Vec<String>> {
        self.contents.terms_from(start, most)
    }

    /// The languages besides English whose stems it has.
    pub fn languages(&self) -> &[Language] {
        let is_used = |language: &Language| self.count(&Tag::Language.term(language.label())).is_ok_and(|n| n > 0);
        self.languages.get_or_init(|| Language::others().filter(is_used).collect())
    }

    pub fn optional(&self, column: Column, doc: DocId) -> Option<u64> {
        self.contents.optional(column, doc)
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
        self.traits
            .get_or_init(|| self.contents.whole(Column::Traits).into_iter().map(|bits| Traits(bits as u32)).collect())
    }

    pub fn layout(&self) -> &Layout {
        self.layout
            .get_or_init(|| Layout::new(self.contents.whole(Column::Place), &self.contents.whole(Column::Sequence)))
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
