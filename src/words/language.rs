//! Telling a text's language by its most common words, which say too little to search for.

use std::sync::LazyLock;

use foldhash::HashMap;
use frostem::Algorithm;

/// The languages of the Latin script, with their labels in `common.txt`. The first label also lists
/// the words of other scripts, which cannot be mistaken. Danish stands for Norwegian too.
const LANGUAGES: [(&str, Algorithm); 14] = [
    ("any", Algorithm::English),
    ("de", Algorithm::German),
    ("es", Algorithm::Spanish),
    ("fr", Algorithm::French),
    ("pt", Algorithm::Portuguese),
    ("it", Algorithm::Italian),
    ("nl", Algorithm::Dutch),
    ("sv", Algorithm::Swedish),
    ("da", Algorithm::Danish),
    ("pl", Algorithm::Polish),
    ("cs", Algorithm::Czech),
    ("tr", Algorithm::Turkish),
    ("fi", Algorithm::Finnish),
    ("id", Algorithm::Indonesian),
];

/// A language of the Latin script. In other scripts, a word's letters tell how to stem it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Language(usize);

/// The languages in which a word is common.
#[derive(Clone, Copy, Default)]
pub struct CommonIn(u16);

impl CommonIn {
    pub fn of(word: &str) -> Self {
        static WORDS: LazyLock<HashMap<&str, CommonIn>> = LazyLock::new(|| {
            let mut words = HashMap::<_, CommonIn>::default();
            for (label, list) in include_str!("common.txt").lines().filter_map(|line| line.split_once(": ")) {
                let language = LANGUAGES.iter().position(|&(known, _)| known == label).unwrap_or_default();
                list.split(' ').for_each(|word| words.entry(word).or_default().0 |= 1 << language);
            }
            words
        });
        WORDS.get(word).copied().unwrap_or_default()
    }

    /// Whether the word is common in a text in `language`. English words turn up in every language.
    pub fn text_in(self, language: Language) -> bool {
        self.0 & (1 | 1 << language.0) != 0
    }
}

impl Language {
    pub const ENGLISH: Self = Self(0);

    /// Every language but English.
    pub fn others() -> impl Iterator<Item = Self> {
        (1..LANGUAGES.len()).map(Self)
    }

    /// The language in which the most of a text's words are common, or English if none leads it.
    pub fn of(words: impl Iterator<Item = CommonIn>) -> Self {
        let mut votes = [0_usize; LANGUAGES.len()];
        for CommonIn(languages) in words.filter(|word| word.0 != 0) {
            votes.iter_mut().enumerate().for_each(|(at, votes)| *votes += usize::from(languages >> at & 1));
        }
        Self((0..votes.len()).rev().max_by_key(|&at| votes[at]).unwrap_or_default())
    }

    pub fn label(self) -> &'static str {
        LANGUAGES[self.0].0
    }

    pub(super) fn algorithm(self) -> Algorithm {
        LANGUAGES[self.0].1
    }
}
