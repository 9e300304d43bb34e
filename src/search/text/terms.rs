//! The terms that a passage is indexed under.

use foldhash::HashMap;

use super::{
    Cue, Cues,
    days::{self, Signs},
    hash,
};
use crate::words::{self, CommonIn, Language, Purpose};

/// How many words are remembered while indexing.
const MOST_KNOWN_WORDS: usize = 200_000;
/// In a passage with fewer content words, every one counts as a value.
const LEAST_WORDS_TO_DIFFER: u32 = 16;

/// The second term of a word in a text that is not in English. The label keeps the rules of one
/// language from matching the words of another.
pub fn foreign(language: Language, word: &str) -> String {
    format!("{}:{}", language.label(), words::stem_in(language, word))
}

/// The term of a word that a passage only stands under, in a heading or its note's name.
pub fn inherited(term: &str) -> String {
    format!("^{term}")
}

/// The term by which `3.12` finds `3.12.1`.
pub fn version_start(start: &str) -> String {
    format!("{start}.")
}

/// A bit for each content word of a passage, which is enough to tell how alike two passages are.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Sketch(pub u128);

impl Sketch {
    /// About how many words it has.
    pub fn size(self) -> u32 {
        self.0.count_ones()
    }

    /// The share of their words that the two have in common.
    pub fn likeness(self, other: Self) -> f32 {
        (self.0 & other.0).count_ones() as f32 / (self.0 | other.0).count_ones().max(1) as f32
    }
}

#[derive(Default)]
pub struct Analysis {
    /// With a space after each.
    pub terms: String,
    /// The language whose stems are among them.
    pub language: Option<Language>,
    pub cues: Cues,
    pub sketch: Sketch,
    /// A hash of the numbers and negations, which set apart passages whose other words are the same.
    pub values: u64,
}

/// What a word is, whatever the text around it.
struct Word {
    term: String,
    hash: u64,
    common: CommonIn,
    cues: Cues,
    signs: Signs,
}

/// Finds terms, remembering each word since most repeat.
#[derive(Default)]
pub struct Analyzer {
    known: HashMap<Box<str>, Word>,
}

impl Analyzer {
    /// The analysis of a passage's own text.
    pub fn analyze(&mut self, text: &str) -> Analysis {
        let mut analysis = Analysis { terms: String::with_capacity(text.len() * 2), ..Analysis::default() };
        let (mut common, mut signs, mut content) = (Vec::new(), Signs::default(), 0_u64);
        self.each(text, |word| {
            word.add_to(&mut analysis.terms);
            analysis.cues |= word.cues;
            signs.add(word.signs);
            if word.cues.has(Cue::Negation) || word.term.contains(|sign: char| sign.is_ascii_digit()) {
                analysis.values = analysis.values.wrapping_add(word.hash);
            } else if !word.common.text_in(Language::ENGLISH) {
                analysis.sketch.0 |= 1 << (word.hash % u64::from(u128::BITS));
                content = content.wrapping_add(word.hash);
            }
            common.push(word.common);
        });
        if analysis.sketch.size() < LEAST_WORDS_TO_DIFFER {
            analysis.values = analysis.values.wrapping_add(content);
        }
        analysis.cues |= Cues::of_ending(text);
        add_days(text, signs, &mut analysis.terms);
        analysis.language = foreign_language(&common);
        if let Some(language) = analysis.language {
            words::each(text, Purpose::Text, |word, _| {
                if words::is_latin(word) && !CommonIn::of(word).text_in(language) {
                    analysis.terms.extend([&foreign(language, word), " "]);
                }
            });
        }
        analysis
    }

    /// The terms of a name or a heading, with a space after each.
    pub fn terms(&mut self, text: &str) -> String {
        let (mut terms, mut signs) = (String::new(), Signs::default());
        self.each(text, |word| {
            word.add_to(&mut terms);
            signs.add(word.signs);
        });
        add_days(text, signs, &mut terms);
        terms
    }

    fn each(&mut self, text: &str, mut visit: impl FnMut(&Word)) {
        if self.known.len() > MOST_KNOWN_WORDS {
            self.known.clear();
        }
        words::each(text, Purpose::Text, |word, _| match self.known.get(word) {
            Some(known) => visit(known),
            None => visit(self.known.entry(word.into()).or_insert(Word::new(word))),
        });
    }
}

impl Word {
    fn new(word: &str) -> Self {
        let term = words::stem(word);
        Self {
            hash: hash(&term),
            term,
            common: CommonIn::of(word),
            cues: Cues::of_word(word),
            signs: Signs::of_word(word),
        }
    }

    fn add_to(&self, terms: &mut String) {
        terms.extend([&self.term, " "]);
        if self.term.starts_with(|first: char| first.is_ascii_digit()) {
            self.term.match_indices('.').for_each(|(at, _)| terms.extend([&version_start(&self.term[..at]), " "]));
        }
    }
}

/// The language of a passage, unless it is English. One stray "la" does not make a long passage French,
/// and each language in a segment costs every query a lookup.
fn foreign_language(words: &[CommonIn]) -> Option<Language> {
    const MOST_WORDS_TO_A_COMMON_ONE: usize = 12;
    let language = Some(Language::of(words.iter().copied())).filter(|&language| language != Language::ENGLISH)?;
    let common = words.iter().filter(|word| word.text_in(language)).count();
    (common * MOST_WORDS_TO_A_COMMON_ONE >= words.len()).then_some(language)
}

fn add_days(text: &str, signs: Signs, terms: &mut String) {
    for (_, day) in signs.days_in(text).into_iter().filter(|(_, day)| day.month.is_some()) {
        days::terms(day).iter().for_each(|term| terms.extend([term, " "]));
    }
}
