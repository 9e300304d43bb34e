//! What to erase, and where a text holds it.

use std::{fmt, ops::Range, sync::Arc};

use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use super::{
    pieces::{self, Originals},
    views::View,
};
use crate::{Error, Result, secrets::Secrets, transcript::ERASED};

const FEWEST_CHARACTERS: usize = 4;
const MOST_BYTES: usize = 64 << 10;
/// How many times over a text may have been escaped.
const MOST_ESCAPINGS: usize = 4;

/// What to erase. It is found as given, under JSON's escapes and with a tool's line numbers in it. It is
/// never stored, and appears in no message.
#[derive(Clone)]
pub struct Needle {
    finder: Finder,
    pieces: Pieces,
}

#[derive(Clone)]
enum Finder {
    Text(Arc<Regex>, Arc<str>),
    Pattern(Arc<Regex>),
    Secrets(Secrets),
    Quotes(Arc<Originals>),
}

/// Which parts of a text count as the text. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Pieces {
    None,
    /// Those next to the mark of a cut, as in a search result that a transcript recorded.
    Cut,
    /// Its lines, where each is kept by itself.
    Lines,
}

/// One place that holds a needle.
pub(super) struct Match<'n> {
    pub range: Range<usize>,
    /// The rule that found a secret.
    pub kind: &'n str,
}

impl Needle {
    /// This text, less the white space around it, with any white space between its words and in
    /// either Unicode form. Case matters. It needs at least 4 characters.
    pub fn text(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        Error::check_size("the text to erase, in bytes,", text.len(), MOST_BYTES)?;
        if text.nfc().count() < FEWEST_CHARACTERS {
            return Err(too_short("the text to erase has"));
        }
        let mut forms = vec![text.to_owned(), text.nfc().collect(), text.nfd().collect()];
        forms.dedup();
        let words = |form: &String| form.split_ascii_whitespace().map(regex::escape).collect::<Vec<_>>();
        let patterns: Vec<_> = forms.iter().map(|form| words(form).join(r"(?-u:\s)+")).collect();
        Ok(Self::new(Finder::Text(compile(&patterns.join("|"))?, text.into())))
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
        Ok(Self::new(Finder::Pattern(compile(pattern)?)))
    }

    /// Whatever these rules find, so that what [`scan`](super::scan) reports can be erased unseen.
    pub fn secrets(secrets: Secrets) -> Self {
        Self::new(Finder::Secrets(secrets))
    }

    /// Every line that quotes one of these texts.
    pub(super) fn quoting(originals: Originals) -> Self {
        Self::new(Finder::Quotes(originals.into()))
    }

    fn new(finder: Finder) -> Self {
        Self { finder, pieces: Pieces::None }
    }

    /// This needle, for a copy that may have these pieces of it.
    pub(super) fn with_pieces(&self, pieces: Pieces) -> Self {
        Self { pieces, ..self.clone() }
    }

    /// Whether it finds whatever two texts have in common, which names of fields often are.
    pub(super) fn is_loose(&self) -> bool {
        matches!(self.finder, Finder::Quotes(_))
    }

    /// Whether `text` holds it.
    pub fn is_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    /// Whether `value` is a secret only by virtue of the name that it is kept under.
    pub(crate) fn is_under(&self, label: &str, value: &str) -> bool {
        let is_plain = || !self.is_in(label) && !self.is_in(value);
        matches!(self.finder, Finder::Secrets(_)) && is_plain() && self.is_in(&Self::labelled(label, value))
    }

    pub(crate) fn labelled(label: &str, value: &str) -> String {
        serde_json::json!({ label: value }).to_string()
    }

    /// `text` with `[erased]` in each place that holds it; `None` if none does.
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
        let (mut erased, mut done) = (String::new(), 0);
        for Match { range, .. } in self.find(text) {
            erased.extend([&text[done..range.start], ERASED]);
            done = range.end;
        }
        (done > 0).then(|| erased + &text[done..])
    }

    /// Its matches in order, with those that overlap joined. One that takes part of a marker takes it
    /// all, and one inside a marker is none.
    pub(super) fn find(&self, text: &str) -> Vec<Match<'_>> {
        let marker_around = |at: usize| {
            let mut starts = at.saturating_sub(ERASED.len() - 1)..at;
            starts.find(|&start| text.as_bytes()[start..].starts_with(ERASED.as_bytes()))
        };
        let mut found = self.in_all_views(text, MOST_ESCAPINGS);
        found.retain_mut(|Match { range, .. }| {
            range.start = marker_around(range.start).unwrap_or(range.start);
            range.end = marker_around(range.end).map_or(range.end, |start| start + ERASED.len());
            text[range.clone()] != *ERASED
        });
        found.sort_by_key(|each| each.range.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            kept.range.end = if overlaps { kept.range.end.max(next.range.end) } else { kept.range.end };
            overlaps
        });
        found
    }

    fn in_all_views(&self, text: &str, escapings: usize) -> Vec<Match<'_>> {
        let mut found = self.in_plain(text);
        if let Some(view) = View::unframed(text) {
            found.extend(self.in_plain(&view.text).into_iter().map(|each| each.outside(&view)));
        }
        if escapings > 0
            && let Some(view) = View::unescaped(text)
        {
            found.extend(self.in_all_views(&view.text, escapings - 1).into_iter().map(|each| each.outside(&view)));
        }
        found
    }

    fn in_plain(&self, text: &str) -> Vec<Match<'_>> {
        let mut ranges: Vec<_> = match &self.finder {
            Finder::Text(regex, _) | Finder::Pattern(regex) => regex.find_iter(text).map(|each| each.range()).collect(),
            Finder::Quotes(originals) => originals.quoted_in(text),
            Finder::Secrets(secrets) => {
                return secrets.find(text).into_iter().map(|it| Match { range: it.range, kind: it.kind }).collect();
            }
        };
        if let Finder::Text(_, whole) = &self.finder
            && self.pieces >= Pieces::Cut
        {
            ranges.extend(pieces::at_cuts(text, whole));
            ranges.extend((self.pieces >= Pieces::Lines).then(|| pieces::as_line(text, whole)).flatten());
        }
        ranges.into_iter().map(|range| Match { range, kind: "" }).collect()
    }
}

impl Match<'_> {
    fn outside(self, view: &View) -> Self {
        Self { range: view.origin(self.range), ..self }
    }
}

/// A clone of a bare `Regex` would start with an empty cache.
fn compile(pattern: &str) -> Result<Arc<Regex>> {
    let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).size_limit(64 << 20).build();
    regex.map(Arc::new).map_err(|_| Error::Invalid("the pattern is too complex; simplify it".into()))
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
