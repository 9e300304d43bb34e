//! Making one term of all the forms of a word.

use std::{borrow::Cow, sync::LazyLock};

use foldhash::HashMap;
use frostem::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use super::Language;

/// Each irregular English form, with the word that it is a form of.
static IRREGULAR: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("irregular.txt").lines().filter_map(|line| line.split_once(' '));
    lines.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
});

/// The term for one of the words that [`each`](super::each) gives, whatever the text around it. A word
/// in the Latin script is taken to be English.
pub fn stem(word: &str) -> String {
    let algorithm = match word.chars().next().unwrap_or_default() {
        '0'..='9' => return word.into(),
        '\u{370}'..='\u{3ff}' => Algorithm::Greek,
        '\u{400}'..='\u{4ff}' => Algorithm::Russian,
        '\u{600}'..='\u{6ff}' => Algorithm::Arabic,
        '\u{900}'..='\u{97f}' => Algorithm::Hindi,
        _ if is_latin(word) => {
            let word = fold(word);
            return Stemmer::new(Algorithm::English).stem(IRREGULAR.get(&*word).unwrap_or(&&*word)).into();
        }
        _ => return word.into(),
    };
    fold(&Stemmer::new(algorithm).stem(word)).into()
}

/// The term for a word of a text in `language`.
pub fn stem_in(language: Language, word: &str) -> String {
    if language == Language::ENGLISH || !is_latin(word) {
        return stem(word);
    }
    // The rules need the accents. English rules come last for the English words that any text may hold.
    stem(&Stemmer::new(language.algorithm()).stem(word))
}

pub fn is_latin(word: &str) -> bool {
    word.starts_with(|first| matches!(first, 'a'..='z' | '\u{c0}'..='\u{2af}' | '\u{1e00}'..='\u{1eff}'))
}

/// A word in lower case, without its accents.
fn fold(word: &str) -> Cow<'_, str> {
    if word.is_ascii() {
        return word.into();
    }
    let mut plain = String::new();
    for letter in word.nfd() {
        match letter {
            '\u{300}'..='\u{36f}' => {}
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'þ' => plain.push_str("th"),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' | 'ð' => plain.push('d'),
            'ħ' => plain.push('h'),
            'ı' => plain.push('i'),
            _ => plain.push(letter),
        }
    }
    plain.into()
}
