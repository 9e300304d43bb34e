//! Finding the passages that hold each word and date of a query.

use std::{ops::Range, sync::Arc};

use tantivy::{DocId, fieldnorm::FieldNormReader};

use super::{
    Query,
    forms::{self, Form},
    query::{Part, Word},
};
use crate::{
    Result,
    search::{
        Scope,
        index::{Segment, Tag, View},
    },
    words,
};

/// BM25's parameter for how much a passage's length discounts its words.
const B: f32 = 0.45;
const FRAMING_WEIGHT: f32 = 0.15;
const DATE_WEIGHT: f32 = 2.0;
/// A word that matches nothing is taken for a typo if it has this many letters, or the fewer if no
/// other word matches either. Only a few are tried, since each takes about a millisecond.
const LEAST_TYPO_LETTERS: usize = 7;
const LEAST_LONE_TYPO_LETTERS: usize = 4;
const MOST_TYPOS: usize = 3;
const CORRECTED: f32 = 0.5;
/// Whoever has said this much is a person in the conversation, and no label such as "Note:".
const LEAST_SPOKEN_PASSAGES: usize = 10;

/// One passage that holds a term.
#[derive(Clone, Copy)]
pub struct Posting {
    pub doc: DocId,
    /// How often it does, discounted for the passage's length.
    pub strength: f32,
    /// What its best form counts for.
    pub share: f32,
    pub matches: bool,
}

/// Something for each segment of each view.
type BySegment<T> = Vec<Vec<T>>;

/// A word or a date of the query.
pub struct Term {
    pub weight: f32,
    /// Its weight by rarity alone.
    pub rarity: f32,
    pub postings: BySegment<Vec<Posting>>,
}

pub struct Lookup {
    pub views: Vec<Arc<View>>,
    /// Those that occur.
    pub terms: Vec<Term>,
    /// The rarity of a word that no passage holds, and the sum of those of the query's terms.
    pub rarest: f32,
    pub whole_rarity: f32,
    /// The passages, in order, that were said by someone whom the query names.
    pub spoken: BySegment<Vec<DocId>>,
    /// Where the query names such a person.
    speakers: Vec<Range<usize>>,
    /// By view: the mean length of a passage, and what one occurrence counts for by the code of a length.
    pub mean_lengths: Vec<f32>,
    discounts: Vec<[f32; 256]>,
    passages: usize,
}

impl Lookup {
    pub fn new(views: Vec<Arc<View>>, query: &Query) -> Result<Self> {
        let sum =
            |view: &View, of: fn(&Segment) -> usize| view.segments.iter().map(|segment| of(segment)).sum::<usize>();
        let mean = |view: &Arc<View>| {
            sum(view, |of| of.total_length() as usize).max(1) as f32 / sum(view, Segment::size).max(1) as f32
        };
        let discounts = |mean: &f32| {
            std::array::from_fn(|code| 1.0 / (1.0 - B + B * FieldNormReader::id_to_fieldnorm(code as u8) as f32 / mean))
        };
        let mean_lengths: Vec<_> = views.iter().map(mean).collect();
        let passages = views.iter().map(|view| sum(view, Segment::size)).sum();
        let mut lookup = Self {
            terms: Vec::new(),
            rarest: rarity(1, passages),
            whole_rarity: 0.0,
            spoken: views.iter().map(|view| vec![Vec::new(); view.segments.len()]).collect(),
            speakers: Vec::new(),
            discounts: mean_lengths.iter().map(discounts).collect(),
            mean_lengths,
            passages,
            views,
        };
        lookup.add_words(&query.words)?;
        let is_all_dates = query.words.iter().all(|word| word.part == Part::Framing);
        for readings in &query.days {
            let forms = forms::of_day(readings, is_all_dates);
            if !lookup.add_term(DATE_WEIGHT, |reader| reader.any_of(&forms))? && readings[0].day.is_some() {
                lookup.whole_rarity += lookup.rarest;
            }
        }
        Ok(lookup)
    }

    /// The query as it would be put to the speakers that it names. People do not say their own names,
    /// and to an embedder a name outweighs the rest of a question.
    pub fn addressed(&self, query: &Query) -> Option<String> {
        let mut text = query.text.clone();
        for name in self.speakers.iter().rev() {
            let possessive = ["'s", "’s"].into_iter().find(|ending| text[name.end..].starts_with(ending));
            text.replace_range(
                name.start..name.end + possessive.map_or(0, str::len),
                possessive.map_or("you", |_| "your"),
            );
        }
        (!self.speakers.is_empty()).then_some(text)
    }

    fn add_words(&mut self, words: &[Word]) -> Result<()> {
        let mut absent = Vec::new();
        for word in words {
            let weight = if word.part == Part::Framing { FRAMING_WEIGHT } else { 1.0 };
            if self.add_term(weight, |reader| reader.word(word))? {
                self.add_speaker(word)?;
            } else if word.part == Part::Subject {
                absent.push(word);
            }
        }
        let least = if self.terms.is_empty() { LEAST_LONE_TYPO_LETTERS } else { LEAST_TYPO_LETTERS };
        let may_be_typo =
            |word: &&&Word| word.text.chars().count() >= least && word.text.chars().all(char::is_lowercase);
        let mut missed = absent.len();
        for word in absent.iter().filter(may_be_typo).take(MOST_TYPOS) {
            if let Some(form) = self.likeliest(forms::corrections(&word.text))? {
                missed -= usize::from(self.add_term(1.0, |reader| reader.any_of(std::slice::from_ref(&form)))?);
            }
        }
        self.whole_rarity += missed as f32 * self.rarest;
        Ok(())
    }

    /// The stem that the most passages hold, if any holds one.
    fn likeliest(&self, stems: impl IntoIterator<Item = String>) -> Result<Option<Form>> {
        let (mut likeliest, mut most) = (None, 0);
        for form in stems
            .into_iter()
            .filter(|stem| !words::CommonIn::of(stem).text_in(words::Language::ENGLISH))
            .map(|stem| Form::text(&stem, CORRECTED))
        {
            let segments = self.views.iter().flat_map(|view| &view.segments);
            let holding = segments.map(|segment| segment.count(&form.term)).sum::<Result<usize>>()?;
            if holding > most {
                (likeliest, most) = (Some(form), holding);
            }
        }
        Ok(likeliest)
    }

    /// Adds the term whose postings `read` gives, and says whether it has any.
    fn add_term(&mut self, weight: f32, read: impl Fn(&mut Reader) -> Result<Vec<Posting>>) -> Result<bool> {
        let (mut postings, mut tally) = (Vec::new(), Tally::default());
        for (view, discounts) in self.views.iter().zip(&self.discounts) {
            let read =
                |segment: &Arc<Segment>| read(&mut Reader { segment, scope: view.scope, discounts, tally: &mut tally });
            postings.push(view.segments.iter().map(read).collect::<Result<Vec<_>>>()?);
        }
        let all = postings.iter().flatten();
        let exact = all.clone().flatten().filter(|posting| posting.share >= 1.0).count();
        let holding = if exact > 0 { exact } else { all.map(Vec::len).sum() };
        if holding > 0 {
            let rarity = rarity(holding, self.passages) * weight.min(1.0);
            // A word that a passage repeats once it has used it is a subject, and no turn of phrase.
            let repetition = (tally.occurrences as f32 / tally.passages as f32).sqrt();
            self.terms.push(Term { weight: rarity * weight.max(1.0) * repetition, rarity, postings });
            self.whole_rarity += rarity;
        }
        Ok(holding > 0)
    }

    fn add_speaker(&mut self, word: &Word) -> Result<()> {
        let (tag, mut passages) = (Tag::Speaker.term(&word.stem), 0);
        for (view, spoken) in
            self.views.iter().zip(&mut self.spoken).filter(|(view, _)| view.scope == Scope::Transcripts)
        {
            for (segment, spoken) in view.segments.iter().zip(spoken) {
                let more = segment.tagged(&tag)?;
                passages += more.len();
                spoken.extend(more);
                spoken.sort();
            }
        }
        let is_apart = self.speakers.last().is_none_or(|last| last.end <= word.bytes.start);
        self.speakers.extend((passages >= LEAST_SPOKEN_PASSAGES && is_apart).then(|| word.bytes.clone()));
        Ok(())
    }
}

/// BM25's inverse document frequency.
fn rarity(holding: usize, all: usize) -> f32 {
    ((all.saturating_sub(holding) as f32 + 0.5) / (holding as f32 + 0.5)).ln_1p()
}

#[derive(Default)]
struct Tally {
    passages: usize,
    occurrences: usize,
}

/// Reads one segment's postings.
struct Reader<'r> {
    segment: &'r Segment,
    scope: Scope,
    discounts: &'r [f32; 256],
    tally: &'r mut Tally,
}

impl Reader<'_> {
    fn word(&mut self, word: &Word) -> Result<Vec<Posting>> {
        let whole = self.any_of(&forms::of_word(word, self.segment, self.scope)?)?;
        let ((parts, share), mut apart) = (forms::parts(word), None::<Vec<Posting>>);
        for part in parts {
            let mut holding = self.any_of(&forms::of_spelling(&part, &words::stem(&part), self.segment))?;
            let holds_rest =
                |doc| apart.as_ref().is_none_or(|rest| rest.binary_search_by_key(&doc, |of| of.doc).is_ok());
            holding.retain(|posting| holds_rest(posting.doc));
            apart = Some(holding);
        }
        let weaken = |of: Posting| Posting { strength: of.strength * share, share: of.share * share, ..of };
        Ok(union(whole, apart.into_iter().flatten().map(weaken).collect()))
    }

    fn any_of(&mut self, forms: &[Form]) -> Result<Vec<Posting>> {
        let mut all = Vec::new();
        for &Form { ref term, share, matches } in forms {
            let (mut postings, mut occurrences) = (Vec::new(), 0);
            self.segment.postings(term, |doc, times| {
                let discount = self.discounts[usize::from(self.segment.lengths.fieldnorm_id(doc))];
                postings.push(Posting { doc, strength: times as f32 * share * discount, share, matches });
                occurrences += times as usize;
            })?;
            self.tally.passages += postings.len();
            self.tally.occurrences += occurrences;
            all = union(all, postings);
        }
        Ok(all)
    }
}

/// The postings of either list, in order. A passage in both counts for the stronger.
fn union(mut left: Vec<Posting>, right: Vec<Posting>) -> Vec<Posting> {
    if left.is_empty() || right.is_empty() {
        return if left.is_empty() { right } else { left };
    }
    left.extend(right);
    left.sort_by_key(|posting| posting.doc);
    left.dedup_by(|next, kept| {
        if next.doc == kept.doc {
            kept.strength = kept.strength.max(next.strength);
            kept.share = kept.share.max(next.share);
            kept.matches |= next.matches;
        }
        next.doc == kept.doc
    });
    left
}
