//! What to erase, and where a text holds it.

use std::{fmt, ops::Range};

use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use super::escapes::Unescaped;
use crate::{Error, Result, secrets::Secrets, transcript::ERASED};

const FEWEST_CHARACTERS: usize = 4;
const MOST_BYTES: usize = 64 << 10;
/// How many times over a text may have been escaped.
const MOST_ESCAPINGS: usize = 4;

/// What to erase. It is found as given and under JSON's escapes, is never stored, and appears in
/// no message.
#[derive(Clone)]
pub struct Needle(Finder);

#[derive(Clone)]
enum Finder {
    Regex(Regex),
    Secrets(Secrets),
}

impl Needle {
    /// This text, less the white space around it, with either line ending and in either Unicode
    /// form. Case matters. It needs at least 4 characters.
    pub fn text(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        Error::check_size("the text to erase, in bytes,", text.len(), MOST_BYTES)?;
        if text.nfc().count() < FEWEST_CHARACTERS {
            return Err(too_short("the text to erase has"));
        }
        let mut forms = vec![text.to_owned(), text.nfc().collect(), text.nfd().collect()];
        forms.dedup();
        let pattern = |form: &String| form.lines().map(regex::escape).collect::<Vec<_>>().join(r"\r?\n");
        Self::compile(&forms.iter().map(pattern).collect::<Vec<_>>().join("|"))
    }

    /// Every match of a regular expression, in which `^` and `$` match at each line. It must be
    /// unable to match fewer than 4 bytes.
    pub fn pattern(pattern: &str) -> Result<Self> {
        Error::check_size("the pattern, in bytes,", pattern.len(), MOST_BYTES)?;
        // The parser's own message would quote the pattern.
        let parsed = regex_syntax::parse(pattern).map_err(|error| {
            let fault = match error {
                regex_syntax::Error::Parse(error) => error.kind().to_string(),
                regex_syntax::Error::Translate(error) => error.kind().to_string(),
                _ => "it cannot be parsed".into(),
            };
            Error::Invalid(format!("the pattern is not a regular expression: {fault}"))
        })?;
        if parsed.properties().minimum_len().is_some_and(|bytes| bytes < FEWEST_CHARACTERS) {
            return Err(too_short("the pattern can match"));
        }
        Self::compile(pattern)
    }

    /// Whatever these rules find, so that what [`scan`](super::scan) reports can be erased unseen.
    pub fn secrets(secrets: Secrets) -> Self {
        Self(Finder::Secrets(secrets))
    }

    fn compile(pattern: &str) -> Result<Self> {
        let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).size_limit(64 << 20).build();
        let regex = regex.map_err(|_| Error::Invalid("the pattern is too complex; simplify it".into()))?;
        Ok(Self(Finder::Regex(regex)))
    }

    /// Whether `text` holds it.
    pub fn is_in(&self, text: &str) -> bool {
        !self.places(text).is_empty()
    }

    /// `text` with [`ERASED`] in each place that holds it; `None` if none does.
    pub fn erase_from(&self, text: &str) -> Option<String> {
        const MOST_PASSES: usize = 8;
        let mut erased = self.replace(text)?;
        // A marker can join with the text beside it to make a new match.
        for _ in 0..MOST_PASSES {
            match self.replace(&erased) {
                Some(again) => erased = again,
                None => return Some(erased),
            }
        }
        Some(ERASED.into())
    }

    /// Like [`erase_from`](Self::erase_from), for a caller that needs the text either way.
    pub(crate) fn scrub(&self, text: &str) -> String {
        self.erase_from(text).unwrap_or_else(|| text.into())
    }

    fn replace(&self, text: &str) -> Option<String> {
        let mut places = self.places(text);
        places.sort_by_key(|place| place.start);
        let (mut erased, mut done) = (String::new(), 0);
        for place in &places {
            if place.start >= done {
                erased.extend([&text[done..place.start], ERASED]);
            }
            done = done.max(place.end);
        }
        (!places.is_empty()).then(|| erased + &text[done..])
    }

    /// Its matches, but for those inside a marker. One that takes part of a marker takes it all.
    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let marker_around = |at: usize| {
            let mut starts = at.saturating_sub(ERASED.len() - 1)..at;
            starts.find(|&start| text.as_bytes()[start..].starts_with(ERASED.as_bytes()))
        };
        let mut places = self.matches(text, MOST_ESCAPINGS);
        places.retain_mut(|place| {
            place.start = marker_around(place.start).unwrap_or(place.start);
            place.end = marker_around(place.end).map_or(place.end, |start| start + ERASED.len());
            text[place.clone()] != *ERASED
        });
        places
    }

    fn matches(&self, text: &str, escapings: usize) -> Vec<Range<usize>> {
        let mut found: Vec<_> = match &self.0 {
            Finder::Regex(regex) => regex.find_iter(text).map(|each| each.range()).collect(),
            Finder::Secrets(secrets) => secrets.find(text).into_iter().map(|secret| secret.range).collect(),
        };
        if escapings > 0
            && let Some(unescaped) = Unescaped::of(text)
        {
            let inner = self.matches(&unescaped.text, escapings - 1).into_iter();
            found.extend(inner.map(|place| unescaped.origin(place.start)..unescaped.origin(place.end)));
        }
        found
    }
}

fn too_short(subject: &str) -> Error {
    Error::Invalid(format!(
        "{subject} fewer than {FEWEST_CHARACTERS} characters, which is too short to erase safely; add the text around it"
    ))
}

impl fmt::Debug for Needle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Needle(..)")
    }
}
