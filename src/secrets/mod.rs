//! Recognises credentials, to keep them out of notes and transcripts.

mod commands;
mod formats;
mod name;
mod named;
mod repeats;
mod rule;
mod separator;
mod unescaped;
mod value;

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet},
    ops::Range,
    sync::Arc,
};

use regex::Regex;

pub(crate) use self::repeats::Repeats;
use self::unescaped::Unescaped;
use crate::{Error, Result};

/// The rules that say what a credential looks like. Cheap to clone.
///
/// The default knows a credential by its format, such as a GitHub token's, or by where it stands:
/// after a name such as `DB_PASSWORD`, or in a header, a URL or a command. Variables, placeholders
/// and references to the environment pass. So do hashes, UUIDs and base64 that nothing calls a secret.
///
/// ```
/// let secrets = dreamstore::secrets::Secrets::default().with_rule("door code", r"door code (\d{6})")?;
/// assert_eq!(secrets.mask("The door code 493817 works."), "The door code [secret: door code] works.");
/// # Ok::<(), dreamstore::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Secrets {
    built_in: bool,
    added: Arc<[(String, Regex)]>,
}

/// Where a text holds a likely credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret<'r> {
    /// The name of the rule that found it, such as `GitHub token`.
    pub kind: &'r str,
    /// Its bytes in the text.
    pub range: Range<usize>,
}

impl Default for Secrets {
    fn default() -> Self {
        Self { built_in: true, added: Arc::default() }
    }
}

impl Secrets {
    /// No rules at all: nothing is masked or refused.
    pub fn none() -> Self {
        Self { built_in: false, ..Self::default() }
    }

    /// Adds a rule. The secret is the first group of the regular expression if it has one, else the
    /// whole match.
    pub fn with_rule(self, kind: &str, pattern: &str) -> Result<Self> {
        let pattern = Regex::new(pattern)
            .map_err(|e| Error::Invalid(format!("the rule for {kind:?} is not a regular expression: {e}")))?;
        Ok(Self { added: self.added.iter().cloned().chain([(kind.into(), pattern)]).collect(), ..self })
    }

    /// The secrets in `text`, in order. Those that overlap are joined.
    pub fn find(&self, text: &str) -> Vec<Secret<'_>> {
        let mut found = if self.built_in { built_in(text) } else { Vec::new() };
        for (kind, pattern) in &*self.added {
            let matches = pattern.captures_iter(text).map(|groups| groups.get(1).unwrap_or(groups.get_match()));
            found.extend(matches.filter(|each| !each.is_empty()).map(|each| Secret { kind, range: each.range() }));
        }
        joined(found)
    }

    /// `text` with each secret replaced by `[secret: KIND]`.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        masked(text, self.find(text))
    }

    /// Fails with [`Error::Secret`] if `new_text` holds a secret that `old_text` does not, so that
    /// a note which already holds one can still be edited. For a new note, `old_text` is empty.
    pub fn check_added(&self, path: impl std::fmt::Display, old_text: &str, new_text: &str) -> Result<()> {
        let found = self.find(new_text);
        if found.is_empty() {
            return Ok(());
        }
        let old: HashSet<_> = self.find(old_text).into_iter().map(|secret| &old_text[secret.range]).collect();
        match found.into_iter().find(|secret| !old.contains(&new_text[secret.range.clone()])) {
            None => Ok(()),
            Some(Secret { kind, range }) => Err(Error::Secret {
                path: self.mask(&path.to_string()).into(),
                line: new_text[..range.start].matches('\n').count() + 1,
                kind: kind.into(),
            }),
        }
    }
}

/// A secret's format tells its kind and its end more exactly than its place does.
fn built_in(text: &str) -> Vec<Secret<'static>> {
    let mut found = formats::find(text);
    let plain = Unescaped::of(text);
    let placed = commands::find(plain.text()).into_iter().chain(named::find(plain.text()));
    let starts: BTreeSet<_> = found.iter().map(|secret| secret.range.start).collect();
    let placed = placed.map(|secret| Secret { range: plain.original(secret.range), ..secret });
    found.extend(placed.filter(|secret| starts.range(secret.range.clone()).next().is_none()));
    found
}

fn joined(mut found: Vec<Secret<'_>>) -> Vec<Secret<'_>> {
    found.sort_by_key(|secret| secret.range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    found
}

fn masked<'t>(text: &'t str, secrets: Vec<Secret>) -> Cow<'t, str> {
    let (mut masked, mut done) = (String::new(), 0);
    for Secret { kind, range } in secrets {
        masked.extend([&text[done..range.start], "[secret: ", kind, "]"]);
        done = range.end;
    }
    if done == 0 { text.into() } else { (masked + &text[done..]).into() }
}
