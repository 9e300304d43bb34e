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
    document::{Column, TAGS, TEXT, Traits},
    failed,
};
use crate::{Result, VersionId};

/// How many documents tantivy packs together.
pub const BLOCK: usize = 128;

pub struct Segment {
    reader: SegmentReader,
    text: Arc<InvertedIndexReader>,
    tags: Arc<InvertedIndexReader>,
    pub lengths: FieldNormReader,
    columns: Vec<Option<columnar::Column<u64>>>,
    runs: OnceLock<Vec<Run>>,
}

/// Consecutive documents that are consecutive events of one session.
struct Run {
    places: Range<u64>,
    first: DocId,
    /// The furthest that this run or any before it reaches. Rewritten chunks overlap.
    reach: u64,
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
            runs: OnceLock::new(),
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

    pub fn total_length(&self) -> u64 {
        self.text.total_num_tokens()
    }

    pub fn has_deleted(&self) -> bool {
        self.reader.has_deletes()
    }

    pub fn is_deleted(&self, doc: DocId) -> bool {
        self.reader.is_deleted(doc)
    }

    fn dictionary(&self, term: &Term) -> &InvertedIndexReader {
        if term.field() == TEXT { &self.text } else { &self.tags }
    }

    /// How many documents hold `term`, deleted ones included.
    pub fn count(&self, term: &Term) -> Result<usize> {
        Ok(self.dictionary(term).doc_freq(term).map_err(failed)? as usize)
    }

    /// Visits each document that holds `term`, in order, with how often it does.
    pub fn postings(&self, term: &Term, mut visit: impl FnMut(DocId, u32)) -> Result<()> {
        self.blocks(term, |docs, times| docs.iter().zip(times).for_each(|(&doc, &times)| visit(doc, times)))
    }

    /// The same, up to [`BLOCK`] documents at a time.
    pub fn blocks(&self, term: &Term, mut visit: impl FnMut(&[DocId], &[u32])) -> Result<()> {
        let blocks = self.dictionary(term).read_block_postings(term, IndexRecordOption::WithFreqs).map_err(failed)?;
        let Some(mut blocks) = blocks else { return Ok(()) };
        while !blocks.docs().is_empty() {
            visit(blocks.docs(), if term.field() == TEXT { blocks.freqs() } else { &[1; BLOCK] });
            blocks.advance();
        }
        Ok(())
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

    fn optional(&self, column: Column, doc: DocId) -> Option<u64> {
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

    pub fn traits(&self, doc: DocId) -> Traits {
        Traits::unpack(self.get(Column::Traits, doc))
    }

    /// The events at `places`, each with its place.
    pub fn events_at(&self, places: Range<u64>) -> impl Iterator<Item = (u64, DocId)> {
        let runs = self.runs.get_or_init(|| self.find_runs());
        let reaching = &runs[runs.partition_point(|run| run.reach <= places.start)..];
        reaching.iter().take_while(move |run| run.places.start < places.end).flat_map(move |run| {
            let shared = run.places.start.max(places.start)..run.places.end.min(places.end);
            shared.map(|place| (place, run.first + (place - run.places.start) as DocId))
        })
    }

    fn find_runs(&self) -> Vec<Run> {
        let mut runs = Vec::<Run>::new();
        for doc in 0..self.reader.max_doc() {
            let place = self.get(Column::Place, doc);
            match runs.last_mut() {
                Some(run) if run.places.end == place => run.places.end += 1,
                _ => runs.push(Run { places: place..place + 1, first: doc, reach: 0 }),
            }
        }
        runs.sort_unstable_by_key(|run| run.places.start);
        let mut reach = 0;
        for run in &mut runs {
            reach = run.places.end.max(reach);
            run.reach = reach;
        }
        runs
    }
}
