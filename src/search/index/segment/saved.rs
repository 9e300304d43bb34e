//! A segment in tantivy's files.

use std::sync::Arc;

use tantivy::{
    DocId, InvertedIndexReader, SegmentReader, Term, columnar, fastfield::AliveBitSet, fieldnorm::FieldNormReader,
    index::SegmentId, schema::IndexRecordOption,
};

use super::Contents;
use crate::{
    Result,
    search::index::{
        failed,
        schema::{Column, TAGS, TEXT},
    },
};

pub struct Saved {
    reader: SegmentReader,
    text: Arc<InvertedIndexReader>,
    tags: Arc<InvertedIndexReader>,
    columns: Vec<Option<columnar::Column<u64>>>,
}

impl Saved {
    pub fn open(segment: &tantivy::Segment) -> tantivy::Result<Self> {
        let reader = SegmentReader::open(segment)?;
        let columns = Column::NAMES.iter().map(|name| reader.fast_fields().column_opt(name));
        Ok(Self {
            text: reader.inverted_index(TEXT)?,
            tags: reader.inverted_index(TAGS)?,
            columns: columns.collect::<tantivy::Result<_>>()?,
            reader,
        })
    }

    pub fn lengths(&self) -> tantivy::Result<FieldNormReader> {
        self.reader.get_fieldnorms_reader(TEXT)
    }

    fn size(&self) -> usize {
        self.reader.max_doc() as usize
    }

    fn dictionary(&self, term: &Term) -> &InvertedIndexReader {
        if term.field() == TEXT { &self.text } else { &self.tags }
    }
}

impl Contents for Saved {
    fn id(&self) -> SegmentId {
        self.reader.segment_id()
    }

    /// The fixed part also bounds how many files the pool keeps mapped.
    fn bytes_in_ram(&self) -> usize {
        (32 << 10) + 100 * self.size() + 4 * self.total_length() as usize
    }

    fn total_length(&self) -> u64 {
        self.text.total_num_tokens()
    }

    fn alive(&self) -> Option<&AliveBitSet> {
        self.reader.alive_bitset()
    }

    fn count(&self, term: &Term) -> Result<usize> {
        Ok(self.dictionary(term).doc_freq(term).map_err(failed)? as usize)
    }

    fn postings(&self, term: &Term) -> Result<(Vec<DocId>, Vec<u32>)> {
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

    fn terms(&self, visit: &mut dyn FnMut(&str)) -> Result<()> {
        for dictionary in [&self.text, &self.tags] {
            let mut terms = dictionary.terms().stream().map_err(failed)?;
            while terms.advance() {
                visit(&String::from_utf8_lossy(terms.key()));
            }
        }
        Ok(())
    }

    fn terms_from(&self, start: &str, most: usize) -> Result<Vec<String>> {
        let end = [start.as_bytes(), &[u8::MAX]].concat();
        let mut stream = self.text.terms().range().ge(start).lt(end).into_stream().map_err(failed)?;
        let next = || stream.next().map(|(term, _)| String::from_utf8_lossy(term).into_owned());
        Ok(std::iter::from_fn(next).take(most).collect())
    }

    fn whole(&self, column: Column) -> Vec<u64> {
        let mut values = vec![0; self.size()];
        self.columns[column as usize].iter().for_each(|column| column.values.get_range(0, &mut values));
        values
    }

    fn optional(&self, column: Column, doc: DocId) -> Option<u64> {
        self.columns[column as usize].as_ref()?.first(doc)
    }
}
