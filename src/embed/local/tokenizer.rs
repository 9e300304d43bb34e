//! BERT's way of cutting a text into the pieces of words that a model knows.

use std::{collections::HashMap, fs, path::Path};

use serde::Deserialize;
use unicode_general_category::{GeneralCategory, get_general_category};
use unicode_normalization::UnicodeNormalization;

use super::unusable;
use crate::{Error, Result, text::without_bom};

/// Sentence models are trained on texts no longer than this, and the time to run one grows faster than its length.
const MOST_TOKENS: usize = 256;
const LONGEST_WORD: usize = 100;

/// Cuts `text` well past the last token that the model reads.
pub(super) fn clip(text: &str) -> &str {
    crate::text::clip(text.trim_start(), MOST_TOKENS * 32)
}

pub(super) struct Tokenizer {
    pieces: HashMap<String, i32>,
    lowercase: bool,
    strip_accents: bool,
    start: i32,
    end: i32,
    unknown: i32,
}

/// The parts of a `tokenizer.json` that differ between BERT models.
#[derive(Deserialize)]
struct TokenizerFile {
    normalizer: Normalizer,
    model: WordPiece,
}

#[derive(Deserialize)]
struct Normalizer {
    lowercase: bool,
    strip_accents: Option<bool>,
}

#[derive(Deserialize)]
struct WordPiece {
    vocab: HashMap<String, i32>,
}

impl Tokenizer {
    pub fn open(path: &Path) -> Result<Self> {
        let json = fs::read_to_string(path).map_err(|error| Error::io(path, error))?;
        let TokenizerFile { normalizer: Normalizer { lowercase, strip_accents }, model: WordPiece { vocab: pieces } } =
            serde_json::from_str(without_bom(&json)).map_err(|error| unusable(path, error))?;
        let id = |name| pieces.get(name).copied().ok_or_else(|| unusable(path, format_args!("it lacks {name}")));
        let (start, end, unknown) = (id("[CLS]")?, id("[SEP]")?, id("[UNK]")?);
        Ok(Self { pieces, lowercase, strip_accents: strip_accents.unwrap_or(lowercase), start, end, unknown })
    }

    pub fn encode(&self, text: &str) -> Vec<i32> {
        let text = self.normalise(text);
        let pieces = text.split_whitespace().flat_map(|word| self.split(word).unwrap_or_else(|| vec![self.unknown]));
        [self.start].into_iter().chain(pieces.take(MOST_TOKENS - 2)).chain([self.end]).collect()
    }

    /// The text as the vocabulary spells it, with spaces around whatever is a word by itself.
    fn normalise(&self, text: &str) -> String {
        let text = if self.strip_accents { text.nfd().collect() } else { text.to_owned() };
        let mut spaced = String::with_capacity(text.len());
        for character in text.chars().filter(|&character| character != char::REPLACEMENT_CHARACTER) {
            let category = get_general_category(character);
            let is_punctuation = character.is_ascii_punctuation() || category.abbreviation().starts_with('P');
            match category {
                _ if character.is_whitespace() => spaced.push(' '),
                _ if is_punctuation || is_ideograph(character) => spaced.extend([' ', character, ' ']),
                GeneralCategory::NonspacingMark if self.strip_accents => {}
                GeneralCategory::Control | GeneralCategory::Format | GeneralCategory::PrivateUse => {}
                _ if self.lowercase => spaced.extend(character.to_lowercase()),
                _ => spaced.push(character),
            }
        }
        spaced
    }

    /// Cuts a word into known pieces, longest first. `None` if some part of it matches no piece.
    fn split(&self, word: &str) -> Option<Vec<i32>> {
        if word.chars().count() > LONGEST_WORD {
            return None;
        }
        let (mut ids, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let mark = if ids.is_empty() { "" } else { "##" };
            let marked = format!("{mark}{rest}");
            let mut ends = (1..=rest.len()).rev().filter(|&end| rest.is_char_boundary(end));
            let (end, id) = ends.find_map(|end| Some((end, *self.pieces.get(&marked[..mark.len() + end])?)))?;
            ids.push(id);
            rest = &rest[end..];
        }
        Some(ids)
    }
}

fn is_ideograph(character: char) -> bool {
    matches!(u32::from(character), 0x3400..=0x4dbf | 0x4e00..=0x9fff | 0xf900..=0xfaff | 0x20000..=0x2fa1f)
}
