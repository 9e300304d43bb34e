//! Turning text into terms, in the same way for the index, queries and snippets.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    ops::Range,
    sync::LazyLock,
};

use frostem::{Algorithm, Stemmer};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Longer words, which are hashes and encoded data, are known by their start.
const MOST_WORD_BYTES: usize = 64;

/// Each irregular form, with the word that it is a form of.
static IRREGULAR: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("irregular.txt").lines().filter_map(|line| line.split_once(' '));
    lines.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
});

/// Whether a word says too little to search for beside others.
pub fn is_common(word: &str) -> bool {
    static COMMON: LazyLock<HashSet<&str>> = LazyLock::new(|| include_str!("common.txt").split_whitespace().collect());
    COMMON.contains(word)
}

/// The term for one of the words that [`each`] gives.
pub fn stem(word: &str) -> Cow<'_, str> {
    if word.starts_with(|first: char| first.is_ascii_digit()) {
        let number = ["st", "nd", "rd", "th"].iter().find_map(|ordinal| word.strip_suffix(ordinal));
        return number.unwrap_or(word).into();
    }
    if !word.is_ascii() {
        return word.into();
    }
    Stemmer::new(Algorithm::English).stem(IRREGULAR.get(word).unwrap_or(&word))
}

/// Starts of words, one of which every word with this stem has. Testing them spares most stemming.
pub fn beginnings(term: &str) -> Vec<&str> {
    static BY_STEM: LazyLock<Vec<(Cow<str>, &str)>> =
        LazyLock::new(|| IRREGULAR.keys().map(|&form| (stem(form), form)).collect());
    // Stemming rewrites at most the last two letters that it keeps.
    let kept = &term[..term.ceil_char_boundary(term.len().saturating_sub(2).max(1))];
    BY_STEM.iter().filter(|(stem, _)| stem == term).map(|&(_, form)| form).chain([kept]).collect()
}

/// What words are wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To be found: unspaced text also gives each character, for queries of one.
    Text,
    /// To find with.
    Query,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Gap,
    Letter,
    /// Of a script that puts no spaces between words, or joins particles to them.
    Unspaced,
}

#[inline]
fn class(character: char) -> Class {
    match character {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => Class::Letter,
        '\0'..='\x7f' | '・' => Class::Gap,
        '\u{e01}'..='\u{eff}' // Thai and Lao
        | '\u{1100}'..='\u{11ff}' | '\u{3131}'..='\u{318e}' | '\u{ac00}'..='\u{d7a3}' // Hangul
        | '\u{3041}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' // Kana
        | '々' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}' => Class::Unspaced,
        '\u{fe00}'..='\u{fe0f}' => Class::Gap, // Emoji styles
        _ if character.is_alphanumeric() || is_combining_mark(character) => Class::Letter,
        _ => Class::Gap,
    }
}

/// Visits each word of `text`, in lower case and without accents, with the bytes that it came from.
///
/// An identifier gives itself without underscores, and then its parts. Unspaced text gives
/// overlapping pairs of characters.
pub fn each(text: &str, purpose: Purpose, mut visit: impl FnMut(&str, Range<usize>)) {
    let (mut word, mut start, mut run) = (String::new(), 0, Class::Gap);
    for (at, character) in text.char_indices().chain([(text.len(), ' ')]) {
        let next = class(character);
        if next == run {
            continue;
        }
        match run {
            Class::Gap => {}
            Class::Letter => spaced(&text[start..at], &mut word, |word| visit(word, start..at)),
            Class::Unspaced => unspaced(&text[start..at], purpose, |word, offset| {
                let from = text.floor_char_boundary((start + offset).min(at));
                visit(word, from..text.ceil_char_boundary((from + word.len()).min(at)));
            }),
        }
        (start, run) = (at, next);
    }
}

fn spaced(run: &str, word: &mut String, mut visit: impl FnMut(&str)) {
    if run.len() <= MOST_WORD_BYTES && run.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return visit(run);
    }
    let mut give = |letters: &str| {
        fold(letters, word);
        if !word.is_empty() {
            visit(word);
        }
    };
    let run = run.trim_matches('_');
    give(run);
    if run.len() > MOST_WORD_BYTES {
        return;
    }
    let (bytes, mut start) = (run.as_bytes(), 0);
    for at in 1..bytes.len() {
        let (before, rest) = (bytes[at - 1], &bytes[at + 1..]);
        // The `S` of `HTTPServer` starts a part; the `L` of `URLs` does not.
        let opens_word =
            before.is_ascii_alphanumeric() && rest.first().is_some_and(u8::is_ascii_lowercase) && rest != b"s";
        if before == b'_' || bytes[at].is_ascii_uppercase() && (before.is_ascii_lowercase() || opens_word) {
            give(&run[start..at]);
            start = at;
        }
    }
    if start > 0 {
        give(&run[start..]);
    }
}

fn fold(letters: &str, word: &mut String) {
    word.clear();
    if letters.is_ascii() {
        word.extend(letters.split('_'));
        word.make_ascii_lowercase();
    } else {
        // Going through upper case makes one letter of σ and ς, and ss of ß.
        let plain = letters.nfkd().filter(|letter| !matches!(letter, '_' | ' ' | '\u{300}'..='\u{36f}'));
        word.extend(plain.flat_map(char::to_uppercase).flat_map(char::to_lowercase));
    }
    word.truncate(word.floor_char_boundary(MOST_WORD_BYTES));
}

/// Gives each word with its rough offset, since normalising can change the length.
fn unspaced(run: &str, purpose: Purpose, mut visit: impl FnMut(&str, usize)) {
    let run: String = run.nfkc().filter(|&character| character != ' ').collect();
    let mut previous = None;
    for (at, character) in run.char_indices() {
        let end = at + character.len_utf8();
        if let Some(start) = previous.replace(at) {
            visit(&run[start..end], start);
        }
        if purpose == Purpose::Text || end - at == run.len() {
            visit(&run[at..end], at);
        }
    }
}

/// The distinct terms of a short text, in order.
pub fn terms(text: &str, keep: impl Fn(&str) -> bool) -> Vec<String> {
    let (mut terms, mut seen) = (Vec::new(), HashSet::new());
    each(text, Purpose::Query, |word, _| {
        let term = stem(word).into_owned();
        if keep(word) && seen.insert(term.clone()) {
            terms.push(term);
        }
    });
    terms
}

/// The terms that a person would name a day by: its day, month and year.
pub fn of_date(date: jiff::civil::Date) -> [String; 3] {
    [date.day().to_string(), stem(&date.strftime("%B").to_string().to_lowercase()).into(), date.year().to_string()]
}
