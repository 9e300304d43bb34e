//! Turning text into terms, in one way for search and for dreams.
//!
//! A word is a piece of text in lower case. A term is what the forms of a word share: its stem,
//! without accents.

// Without search, only some of this is called.
#![cfg_attr(not(feature = "search"), allow(dead_code, unused_imports))]

pub mod expiry;
mod language;
mod split;
mod stem;
pub mod values;

use std::collections::HashSet;

pub use self::{
    language::{CommonIn, Language},
    split::{Purpose, each, parts},
    stem::{is_latin, stem, stem_in},
};

/// The distinct terms that carry the meaning of `text`, in order.
pub fn terms(text: &str) -> Vec<String> {
    let (language, words) = content(text);
    let with_parts = words.iter().flat_map(|word| [word.clone()].into_iter().chain(parts(word)));
    distinct(with_parts.map(|word| stem_in(language, &word)))
}

/// The language of `text`, and its distinct words but for those that are common in that language.
pub fn content(text: &str) -> (Language, Vec<String>) {
    let mut words = all(text);
    let language = Language::of(words.iter().map(|word| CommonIn::of(word)));
    words.retain(|word| !CommonIn::of(word).text_in(language));
    (language, words)
}

/// The distinct words of `text`, in order.
pub fn all(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    each(text, Purpose::Query, |word, _| words.push(word.to_owned()));
    distinct(words.into_iter())
}

fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}
