//! Cutting text into words.

use std::ops::Range;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Longer words, which are hashes and encoded data, are known by their start.
const MOST_WORD_BYTES: usize = 64;
/// Chinese characters that only join or point to words.
const PARTICLES: &str = "的了是在和与與吗嗎呢吧啊们們我你您他她它这這那哪什么麼怎也都很把被";

/// What words are wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To be found: unspaced text also gives each character, for queries of one.
    Text,
    /// To find with: `TS2345` stays whole, and unspaced text is first cut at its particles.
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

/// Visits each word of `text` in lower case, with the bytes that it came from.
///
/// A compound such as `cold-resume`, `parseHTTP` or `Python3.12` gives itself without hyphens and
/// underscores, and then its parts. Unspaced text gives overlapping pairs of characters.
pub fn each(text: &str, purpose: Purpose, mut visit: impl FnMut(&str, Range<usize>)) {
    let (mut word, mut start, mut run) = (String::new(), 0, Class::Gap);
    for (at, character) in text.char_indices().chain([(text.len(), ' ')]) {
        let next = class(character);
        if next == run || run == Class::Letter && character != ' ' && joins(&text[start..at], &text[at..]) {
            continue;
        }
        match run {
            Class::Gap => {}
            Class::Letter => spaced(&text[start..at], purpose, &mut word, &mut |word| visit(word, start..at)),
            Class::Unspaced => unspaced(&text[start..at], purpose, |word, offset| {
                let from = text.floor_char_boundary((start + offset).min(at));
                visit(word, from..text.ceil_char_boundary((from + word.len()).min(at)));
            }),
        }
        (start, run) = (at, next);
    }
}

/// Whether the sign that starts `rest` belongs to the `word` before it.
fn joins(word: &str, rest: &str) -> bool {
    let mut after = rest.chars();
    let (Some(sign), Some(last)) = (after.next(), word.chars().next_back()) else { return false };
    let digits = after.as_str().bytes().take(4).take_while(u8::is_ascii_digit).count();
    let opens_word = |text: &str| text.starts_with(|first| class(first) == Class::Letter);
    match sign {
        '-' => opens_word(after.as_str()) && !(last.is_ascii_digit() && digits > 0),
        '.' => last.is_ascii_digit() && digits > 0,
        ',' | '\'' | '’' | '\u{a0}' | '\u{202f}' => last.is_ascii_digit() && digits == 3,
        '#' => word.len() == 1 && last.is_ascii_alphabetic() && !opens_word(after.as_str()),
        '+' => last.is_ascii_alphabetic() && rest.starts_with("++") || last == '+' && !word.ends_with("++"),
        _ => false,
    }
}

/// Where a compound comes apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Seam {
    Hyphen,
    /// An underscore, or a change of letter case.
    Identifier,
    /// A change between letters and digits.
    Digit,
}

/// From the widest to the finest.
const SEAMS: [Seam; 3] = [Seam::Hyphen, Seam::Identifier, Seam::Digit];

impl Seam {
    fn is_between(self, before: u8, after: &[u8]) -> bool {
        match (self, before, after) {
            (Self::Hyphen, b'-', _) | (Self::Identifier, b'_', _) => true,
            (Self::Identifier, b'a'..=b'z', [b'A'..=b'Z', ..]) => true,
            // The `S` of `HTTPServer` starts a part; the `L` of `URLs` does not.
            (Self::Identifier, _, [b'A'..=b'Z', b'a'..=b'z', ..]) => {
                before.is_ascii_alphanumeric() && &after[1..] != b"s"
            }
            (Self::Digit, b'+', [next, ..]) => *next != b'+',
            (Self::Digit, _, [b'0'..=b'9', ..]) => before.is_ascii_alphabetic(),
            (Self::Digit, b'0'..=b'9', [next, ..]) => next.is_ascii_alphabetic(),
            _ => false,
        }
    }
}

fn spaced(run: &str, purpose: Purpose, word: &mut String, visit: &mut impl FnMut(&str)) {
    if run.len() <= MOST_WORD_BYTES && run.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return visit(run);
    }
    let ordinal = ["st", "nd", "rd", "th"].iter().find_map(|ending| run.strip_suffix(ending));
    let run = ordinal.filter(|number| number.bytes().all(|byte| byte.is_ascii_digit())).unwrap_or(run);
    let seams = if purpose == Purpose::Text { &SEAMS[..] } else { &SEAMS[..2] };
    compound(run, seams, &mut |letters| {
        lower(letters, word);
        if !word.is_empty() {
            visit(word);
        }
    });
}

/// Gives `run`, and then the parts between its widest seams, each in the same way.
fn compound(run: &str, seams: &[Seam], give: &mut impl FnMut(&str)) {
    let run = run.trim_matches(['_', '-']);
    give(run);
    let (bytes, is_data) = (run.as_bytes(), run.len() > MOST_WORD_BYTES && !run.contains(['_', '-']));
    for (level, &seam) in seams.iter().enumerate().filter(|_| !is_data) {
        let cuts: Vec<_> = (1..bytes.len()).filter(|&at| seam.is_between(bytes[at - 1], &bytes[at..])).collect();
        // Letters and digits that alternate often are a hash, whose pieces mean nothing.
        if cuts.is_empty() || seam == Seam::Digit && cuts.len() > 2 {
            continue;
        }
        let mut start = 0;
        for end in cuts.into_iter().chain([run.len()]) {
            let part = &run[std::mem::replace(&mut start, end)..end];
            if seam != Seam::Digit || !matches!(part.as_bytes(), [letter] if letter.is_ascii_alphabetic()) {
                compound(part, &seams[level + 1..], give);
            }
        }
        return;
    }
}

/// The letters and the digits of a word such as `python3.12`, apart. Other words have no parts.
pub fn parts(word: &str) -> Vec<String> {
    let mut parts = Vec::new();
    compound(word, &[Seam::Digit], &mut |part| parts.push(part.to_owned()));
    parts.split_off(1)
}

fn lower(letters: &str, word: &mut String) {
    // Joining signs, thousands separators, and the vowel marks that Hebrew and Arabic mostly leave out.
    let is_kept = |letter: &char| {
        !matches!(letter, '_' | '-' | ',' | '\'' | '’' | ' ')
            && !matches!(letter, '\u{591}'..='\u{5c7}' | '\u{640}' | '\u{64b}'..='\u{65f}' | '\u{670}')
    };
    word.clear();
    if letters.is_ascii() {
        word.extend(letters.chars().filter(is_kept).take(MOST_WORD_BYTES));
        word.make_ascii_lowercase();
    } else {
        word.push_str(&letters.nfkc().filter(is_kept).take(MOST_WORD_BYTES).collect::<String>().to_lowercase());
        word.truncate(word.floor_char_boundary(MOST_WORD_BYTES));
    }
}

/// Gives each word with its rough offset, since normalising can change the length.
fn unspaced(run: &str, purpose: Purpose, mut visit: impl FnMut(&str, usize)) {
    let run: String = run.nfkc().filter(|&character| character != ' ').collect();
    // Beside other Japanese scripts, hiragana spells particles and endings.
    let is_hiragana = |character| matches!(character, '\u{3041}'..='\u{309f}');
    let is_mixed = !run.chars().all(is_hiragana);
    let is_particle = |character| PARTICLES.contains(character) || is_mixed && is_hiragana(character);
    let cuts = purpose == Purpose::Query && run.chars().nth(2).is_some();
    for piece in run.split(|character| cuts && is_particle(character)) {
        let (offset, mut previous) = (piece.as_ptr().addr() - run.as_ptr().addr(), None);
        for (at, character) in piece.char_indices() {
            let end = at + character.len_utf8();
            if let Some(start) = previous.replace(at) {
                visit(&piece[start..end], offset + start);
            }
            if purpose == Purpose::Text || end - at == piece.len() {
                visit(&piece[at..end], offset + at);
            }
        }
    }
}
