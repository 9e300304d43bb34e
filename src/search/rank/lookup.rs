//! Finding the passages that hold each word and date of a query.

use std::{ops::Range, sync::Arc};

use tantivy::DocId;

use super::{
    Query,
    forms::{self, Form},
    postings::{self, Discounts, Postings},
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

const FRAMING_WEIGHT: f32 = 0.15;
const DATE_WEIGHT: f32 = 2.0;
/// A word that matches nothing is taken for a typo if it has this many letters, or the fewer if no
/// other word matches either. Only a few are tried, since each takes about a millisecond.
const LEAST_TYPO_LETTERS: usize = 7;
const LEAST_LONE_TYPO_LETTERS: usize = 4;
const MOST_TYPOS: usize = 3;
const CORRECTED: f32 = 0.5;
/// What a short word's correction is worth as a sign of relevance: it may well be another word.
const DOUBTFUL: f32 = 0.4;
/// A word that this many passages hold needs no help from its family.
const LEAST_TO_STAND_ALONE: usize = 64;
/// Whoever has said this much is a person in the conversation, and no label such as "Note:".
const LEAST_SPOKEN_PASSAGES: usize = 10;

/// Something for each segment of each view.
type BySegment<T> = Vec<Vec<T>>;

/// A word or a date of the query.
pub struct Term {
    pub weight: f32,
    /// Its weight by rarity alone.
    pub rarity: f32,
    pub postings: BySegment<Vec<Postings>>,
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
    /// By view: the mean length of a passage, and the discounts that follow from it.
    pub mean_lengths: Vec<f32>,
    pub discounts: Vec<Discounts>,
    passages: usize,
}

impl Lookup {
    pub fn new(views: Vec<Arc<View>>, query: &Query) -> Result<Self> {
        let mean = |view: &Arc<View>| view.length.max(1) as f32 / view.size().max(1) as f32;
        let mean_lengths: Vec<_> = views.iter().map(mean).collect();
        let passages = views.iter().map(|view| view.size()).sum();
        let mut lookup = Self {
            terms: Vec::new(),
            rarest: rarity(1, passages),
            whole_rarity: 0.0,
            spoken: views.iter().map(|view| vec![Vec::new(); view.segments.len()]).collect(),
            speakers: Vec::new(),
            discounts: mean_lengths.iter().copied().map(Discounts::new).collect(),
            mean_lengths,
            passages,
            views,
        };
        lookup.add_words(&query.words)?;
        let is_all_dates = query.words.iter().all(|word| word.part == Part::Framing);
        for readings in &query.days {
            let forms = forms::of_day(readings, is_all_dates);
            let postings = lookup.read(|segment, _| postings::of_forms(segment, &forms))?;
            if !lookup.add_term(postings, DATE_WEIGHT) && readings[0].day.is_some() {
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
            let mut postings = self.read(|segment, scope| postings::of_word(segment, scope, word))?;
            if word.part == Part::Subject && holding(&postings) < LEAST_TO_STAND_ALONE {
                let related = self.read(|segment, _| postings::of_forms(segment, &forms::related(word, segment)?))?;
                postings
                    .iter_mut()
                    .flatten()
                    .zip(related.into_iter().flatten())
                    .for_each(|(own, more)| own.extend(more));
            }
            if self.add_term(postings, if word.part == Part::Framing { FRAMING_WEIGHT } else { 1.0 }) {
                self.add_speaker(word)?;
            } else if word.part == Part::Subject {
                absent.push(word);
            }
        }
        self.whole_rarity += absent.len() as f32 * self.rarest;
        let subjects = words.iter().filter(|word| word.part == Part::Subject).count();
        let is_lone = self.terms.is_empty() && subjects <= MOST_TYPOS;
        let least = if is_lone { LEAST_LONE_TYPO_LETTERS } else { LEAST_TYPO_LETTERS };
        absent.retain(|word| word.text.chars().count() >= least && word.text.chars().all(char::is_lowercase));
        absent.into_iter().take(MOST_TYPOS).try_for_each(|word| self.add_correction(word))
    }

    fn add_correction(&mut self, word: &Word) -> Result<()> {
        let forms = Vec::from_iter(self.likeliest(forms::corrections(&word.text))?);
        let postings = self.read(|segment, _| postings::of_forms(segment, &forms))?;
        if self.add_term(postings, 1.0)
            && let Some(term) = self.terms.last_mut()
        {
            // The term takes the word's place in the whole.
            self.whole_rarity -= self.rarest;
            term.rarity *= if word.text.chars().count() < LEAST_TYPO_LETTERS { DOUBTFUL } else { 1.0 };
        }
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

    /// Leaves out past versions, or each edit of a note would make its words seem more common.
    fn read(&self, read: impl Fn(&Segment, Scope) -> Result<Vec<Postings>>) -> Result<BySegment<Vec<Postings>>> {
        let current = |view: &View, at: usize| {
            let all = read(&view.segments[at], view.scope)?.into_iter();
            Ok(all.filter_map(|postings| postings.without(view.outdated(at))).collect())
        };
        self.views.iter().map(|view| (0..view.segments.len()).map(|at| current(view, at)).collect()).collect()
    }

    /// Adds a term unless no passage holds it, and says whether it did.
    fn add_term(&mut self, postings: BySegment<Vec<Postings>>, weight: f32) -> bool {
        let all = || postings.iter().flatten().flatten();
        let passages: usize = all().map(|postings| postings.docs.len()).sum();
        if passages > 0 {
            let rarity = rarity(Some(holding(&postings)).filter(|&exact| exact > 0).unwrap_or(passages), self.passages)
                * weight.min(1.0);
            // A word that a passage repeats once it has used it is a subject, and no turn of phrase.
            let occurrences: u64 = all().flat_map(|postings| &postings.times).map(|&times| u64::from(times)).sum();
            let repetition = (occurrences as f32 / passages as f32).sqrt();
            self.terms.push(Term { weight: rarity * weight.max(1.0) * repetition, rarity, postings });
            self.whole_rarity += rarity;
        }
        passages > 0
    }

    fn add_speaker(&mut self, word: &Word) -> Result<()> {
        let (tag, mut passages) = (Tag::Speaker.term(&word.stem), 0);
        for (view, spoken) in
            self.views.iter().zip(&mut self.spoken).filter(|(view, _)| view.scope == Scope::Transcripts)
        {
            for (segment, spoken) in view.segments.iter().zip(spoken) {
                let more = segment.postings(&tag)?.0;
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

/// About how many passages hold a term itself. One that has it in two languages counts once.
fn holding(postings: &BySegment<Vec<Postings>>) -> usize {
    let exact = |forms: &Vec<Postings>| forms.iter().filter(|of| of.share >= 1.0).map(|of| of.docs.len()).max();
    postings.iter().flatten().filter_map(exact).sum()
}

/// BM25's inverse document frequency.
fn rarity(holding: usize, all: usize) -> f32 {
    ((all.saturating_sub(holding) as f32 + 0.5) / (holding as f32 + 0.5)).ln_1p()
}
