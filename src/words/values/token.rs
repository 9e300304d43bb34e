//! Cutting text into digits, words and signs, with every script's forms made one.

use std::{borrow::Cow, ops::Range};

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::words::{CommonIn, Language};

/// The zero of each script whose digits Unicode does not normalise: Arabic, Persian, Devanagari, Bengali and Thai.
const ZEROS: [u32; 5] = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Digits,
    Word,
    /// One character of a script that puts no spaces between words.
    Character,
    Sign,
}

pub(super) struct Token {
    pub kind: Kind,
    /// In lower case and without accents.
    pub text: String,
    range: Range<usize>,
    /// No space parts it from the token before.
    pub glued: bool,
    /// The number that words spell from here: the token after them, and their value.
    pub spelled: Option<(usize, f64)>,
}

pub(super) struct Tokens<'t> {
    source: &'t str,
    tokens: Vec<Token>,
    /// The label of the text's language, if any of its words tells it.
    pub language: Option<&'static str>,
}

impl<'t> Tokens<'t> {
    pub fn of(source: &'t str) -> Self {
        let (mut tokens, mut glued, mut escaped) = (Vec::<Token>::new(), false, false);
        for (at, original) in source.char_indices() {
            let range = at..at + original.len_utf8();
            // Text inside a tool's JSON spells its line breaks and quotes with backslashes.
            let is_break = std::mem::replace(&mut escaped, original == '\\') && matches!(original, 'n' | 't');
            if original.is_whitespace() || is_break {
                glued = false;
            } else if !escaped {
                plain(original, |character| {
                    let kind = kind_of(character);
                    match tokens.last_mut() {
                        Some(last) if glued && last.kind == kind && matches!(kind, Kind::Digits | Kind::Word) => {
                            last.text.push(character);
                            last.range.end = range.end;
                        }
                        _ => tokens.push(Token {
                            kind,
                            text: character.into(),
                            range: range.clone(),
                            glued,
                            spelled: None,
                        }),
                    }
                    glued = true;
                });
            }
        }
        Self { source, tokens, language: None }
    }

    /// Tells the language, and marks the numbers that are spelled in its words.
    pub fn with_number_words(mut self) -> Self {
        let words: Vec<_> = (0..self.len()).map(|at| Word(self.raw(at..at + 1).to_lowercase())).collect();
        let common = || words.iter().map(|word| CommonIn::of(&word.0));
        let language = Language::of(common());
        let is_cyrillic = self.source.contains(|letter| matches!(letter, 'а'..='я'));
        let is_told =
            self.tokens.iter().zip(common()).any(|(token, word)| token.text.len() > 1 && word.text_in(language));
        self.language = if is_cyrillic { Some("ru") } else { is_told.then(|| language.label()) };
        // Words such as "once" and "due" are numbers in other languages, so those are tried only if the text may be in one.
        let labels = if self.language == Some("any") { vec!["any"] } else { vec![language.label(), "de", "es"] };
        for number in labels.into_iter().flat_map(|label| text2num::find_numbers(words.iter(), &speller(label), 0.0)) {
            if let Some(first) = self.tokens.get_mut(number.start).filter(|first| first.kind == Kind::Word) {
                first.spelled.get_or_insert((number.end.max(number.start + 1), number.value));
            }
        }
        self
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn get(&self, at: usize) -> Option<&Token> {
        self.tokens.get(at)
    }

    /// Empty past the end.
    pub fn text(&self, at: usize) -> &str {
        self.get(at).map_or("", |token| &token.text)
    }

    pub fn into_texts(self) -> impl Iterator<Item = String> {
        self.tokens.into_iter().map(|token| token.text)
    }

    pub fn is(&self, at: usize, kind: Kind) -> bool {
        self.get(at).is_some_and(|token| token.kind == kind)
    }

    pub fn is_glued(&self, at: usize) -> bool {
        self.get(at).is_some_and(|token| token.glued)
    }

    pub fn is_alphanumeric(&self, at: usize) -> bool {
        self.is(at, Kind::Word) || self.is(at, Kind::Digits)
    }

    /// Whether one of `signs` stands at `at`, with no space before it.
    pub fn has_sign(&self, at: usize, signs: &str) -> bool {
        self.is(at, Kind::Sign) && self.is_glued(at) && signs.contains(self.text(at))
    }

    pub fn digits(&self, at: usize) -> Option<&str> {
        self.is(at, Kind::Digits).then(|| self.text(at))
    }

    /// The digits that one of `signs` at `at` joins to what is before it.
    pub fn digits_after(&self, at: usize, signs: &str) -> Option<&str> {
        self.digits(at + 1).filter(|_| self.has_sign(at, signs) && self.is_glued(at + 1))
    }

    /// The bytes of some tokens.
    pub fn range(&self, tokens: Range<usize>) -> Range<usize> {
        let inside = self.tokens.get(tokens).unwrap_or_default();
        inside.first().zip(inside.last()).map_or(0..0, |(first, last)| first.range.start..last.range.end)
    }

    pub fn raw(&self, tokens: Range<usize>) -> &'t str {
        &self.source[self.range(tokens)]
    }
}

fn speller(language: &str) -> text2num::Language {
    match language {
        "de" => text2num::Language::german(),
        "es" => text2num::Language::spanish(),
        "fr" => text2num::Language::french(),
        "it" => text2num::Language::italian(),
        "nl" => text2num::Language::dutch(),
        "pt" => text2num::Language::portugese(),
        _ => text2num::Language::english(),
    }
}

struct Word(String);

impl text2num::Token for &Word {
    fn text(&self) -> Cow<'_, str> {
        self.0.as_str().into()
    }

    fn text_lowercase(&self) -> Cow<'_, str> {
        self.text()
    }
}

fn plain(character: char, mut visit: impl FnMut(char)) {
    if character.is_ascii() {
        return visit(character.to_ascii_lowercase());
    }
    let digit = ZEROS.iter().find_map(|zero| char::from_digit(u32::from(character).checked_sub(*zero)?, 10));
    let character = digit.unwrap_or(match character {
        '‐'..='―' | '−' => '-',
        '‘' | '’' | 'ʼ' => '\'',
        '“' | '”' | '„' => '"',
        '٫' => '.',
        '٬' => ',',
        other => other,
    });
    // Kana and Hangul keep their marks, without which they are other letters.
    let keeps_marks = kind_of(character) == Kind::Character;
    let whole = keeps_marks.then(|| character.nfkc()).into_iter().flatten();
    let bare = (!keeps_marks).then(|| character.nfkd()).into_iter().flatten();
    whole.chain(bare.filter(|part| !is_combining_mark(*part))).flat_map(char::to_lowercase).for_each(visit);
}

fn kind_of(character: char) -> Kind {
    match character {
        '0'..='9' => Kind::Digits,
        '\u{e01}'..='\u{eff}' | '\u{3005}'..='\u{d7a3}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}'
            if character.is_alphabetic() =>
        {
            Kind::Character
        }
        _ if character.is_alphabetic() => Kind::Word,
        _ => Kind::Sign,
    }
}
