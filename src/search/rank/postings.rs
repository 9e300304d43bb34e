//! Reading which passages of a segment hold a word.

use std::ops::Range;

use tantivy::{DocId, fieldnorm::FieldNormReader};

use super::{
    forms::{self, Form},
    query::Word,
};
use crate::{
    Result,
    search::{Scope, index::Segment},
    words,
};

/// BM25's parameter for how much a passage's length discounts its words.
const B: f32 = 0.45;

/// The passages that hold one [`Form`], in order.
#[derive(Default)]
pub struct Postings {
    pub docs: Vec<DocId>,
    /// How often each does.
    pub times: Vec<u32>,
    pub share: f32,
    pub matches: bool,
}

impl Postings {
    /// `None` if `docs`, which are in order, are all that it has.
    pub fn without(self, docs: &[DocId]) -> Option<Self> {
        if docs.is_empty() {
            return Some(self);
        }
        let others = self.within(0..DocId::MAX).filter(|(doc, _)| docs.binary_search(doc).is_err());
        let (docs, times): (Vec<_>, _) = others.unzip();
        (!docs.is_empty()).then_some(Self { docs, times, ..self })
    }

    /// Those within `docs`, each with how often it holds the form.
    pub fn within(&self, docs: Range<DocId>) -> impl Iterator<Item = (DocId, u32)> {
        let from = self.docs.partition_point(|&doc| doc < docs.start);
        self.docs[from..]
            .iter()
            .copied()
            .zip(self.times[from..].iter().copied())
            .take_while(move |&(doc, _)| doc < docs.end)
    }
}

/// What one occurrence counts for, by the code of its passage's length.
pub struct Discounts([f32; 256]);

impl Discounts {
    pub fn new(mean_length: f32) -> Self {
        let length = |code| FieldNormReader::id_to_fieldnorm(code as u8) as f32 / mean_length;
        Self(std::array::from_fn(|code| 1.0 / (1.0 - B + B * length(code))))
    }

    #[inline]
    pub fn of(&self, segment: &Segment, doc: DocId) -> f32 {
        self.0[usize::from(segment.lengths.fieldnorm_id(doc))]
    }
}

/// The postings of each of `forms` that occurs.
pub fn of_forms(segment: &Segment, forms: &[Form]) -> Result<Vec<Postings>> {
    let mut all = Vec::new();
    for &Form { ref term, share, matches } in forms {
        let (docs, times) = segment.postings(term)?;
        all.extend((!docs.is_empty()).then_some(Postings { docs, times, share, matches }));
    }
    Ok(all)
}

/// The postings of `word`, whole or in all its parts.
pub fn of_word(segment: &Segment, scope: Scope, word: &Word) -> Result<Vec<Postings>> {
    let mut all = of_forms(segment, &forms::of_word(word, segment, scope))?;
    let mut apart = None::<Vec<DocId>>;
    for part in forms::parts(word) {
        let holding = of_forms(segment, &forms::of_spelling(&part, &words::stem(&part), segment))?;
        let mut docs: Vec<_> = holding.into_iter().flat_map(|postings| postings.docs).collect();
        docs.retain(|doc| apart.as_ref().is_none_or(|others| others.binary_search(doc).is_ok()));
        docs.sort();
        docs.dedup();
        apart = Some(docs);
    }
    let apart = apart.filter(|docs| !docs.is_empty());
    all.extend(apart.map(|docs| Postings { times: vec![1; docs.len()], docs, share: forms::NEARLY, matches: true }));
    Ok(all)
}
