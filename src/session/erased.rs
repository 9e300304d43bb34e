//! Keeps a model from writing back text that was erased after it read it.

use std::collections::HashSet;

use super::Session;
use crate::{Result, text::lines, transcript::ERASED};

/// Shorter lines are markup that any note may hold.
const LEAST_LINE_BYTES: usize = 6;
/// A lost line this long is known inside another line too.
const LEAST_PHRASE_BYTES: usize = 16;
/// No shorter text can be erased.
const LEAST_ERASED_BYTES: usize = 4;
/// How much of the text on each side of a mark finds its place in the line that was shown.
const ANCHOR_BYTES: usize = 24;
const MOST_MARKS: usize = 100;

/// Text that a model was shown, and that memory no longer has.
#[derive(Clone, Default)]
pub(super) struct Lost {
    /// Refused as whole lines.
    lines: HashSet<String>,
    /// Refused anywhere in a line.
    phrases: HashSet<String>,
}

impl Lost {
    /// Takes in what `shown` has and `left`, which is now in its place, lacks.
    pub fn add(&mut self, shown: &str, left: &str) {
        let kept: HashSet<_> = lines(left).collect();
        let marks: HashSet<_> = lines(left).flat_map(around_marks).collect();
        for line in lines(shown).filter(|line| !kept.contains(line)) {
            // A search cuts long lines, and shows where.
            let line = line.trim_matches('…');
            let words = words(line);
            if left.contains(line.trim()) {
                continue;
            }
            if words.len() >= LEAST_PHRASE_BYTES {
                self.phrases.insert(words.into());
            } else if line.trim().len() >= LEAST_LINE_BYTES && words.len() >= LEAST_ERASED_BYTES {
                self.lines.insert(words.into());
            }
            let erased = marks.iter().take(MOST_MARKS).filter_map(|&(before, after)| between(line, before, after));
            let erased = erased.map(str::trim).filter(|text| text.len() >= LEAST_ERASED_BYTES && !left.contains(text));
            self.phrases.extend(erased.map(String::from));
        }
    }

    fn is_in(&self, line: &str) -> bool {
        self.lines.contains(words(line)) || self.phrases.iter().any(|phrase| line.contains(phrase))
    }
}

/// A line without the bullet, punctuation and white space around it.
fn words(line: &str) -> &str {
    line.trim_matches(|character: char| !character.is_alphanumeric())
}

/// The text just before and just after each erasure mark in `line`.
fn around_marks(line: &str) -> impl Iterator<Item = (&str, &str)> {
    line.split(ERASED).zip(line.split(ERASED).skip(1)).map(|(before, after)| {
        let start = before.ceil_char_boundary(before.len().saturating_sub(ANCHOR_BYTES));
        (&before[start..], crate::text::clip(after, ANCHOR_BYTES))
    })
}

/// What `line` has between these two texts. An empty one stands for that end of the line.
fn between<'l>(line: &'l str, before: &str, after: &str) -> Option<&'l str> {
    let (_, rest) = line.split_once(before)?;
    if after.is_empty() { Some(rest) } else { Some(rest.split_once(after)?.0) }
}

impl Session {
    /// Those of `lines` that hold text which this session was shown, in any mount, and which has
    /// been erased or forgotten since.
    pub(super) async fn erased<'l>(&self, lines: &[&'l str]) -> Result<HashSet<&'l str>> {
        let mut erased = HashSet::new();
        for attached in &self.mounts {
            let lost = attached.shown.lost(&attached.mount).await?;
            erased.extend(lines.iter().filter(|line| lost.is_in(line)));
        }
        Ok(erased)
    }
}

/// The lines of `new` that `old` lacks.
pub(super) fn added<'n>(old: &str, new: &'n str) -> Vec<&'n str> {
    // Edits are mostly in one place, so only the lines between the first and last change are compared.
    let (mut old, mut new): (Vec<_>, Vec<_>) = (lines(old).collect(), lines(new).collect());
    while old.last().is_some() && old.last() == new.last() {
        old.pop();
        new.pop();
    }
    let same = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let old: HashSet<_> = old.drain(same..).collect();
    new.drain(same..).filter(|line| !old.contains(line)).collect()
}

/// The one of the `added` lines that takes the place of a line of `old` with an erasure mark, and
/// fills the mark in. This needs no memory of the text, so it holds across processes too.
pub(super) fn refill<'n>(old: &str, new: &str, added_lines: &[&'n str]) -> Option<&'n str> {
    if !old.contains(ERASED) {
        return None;
    }
    let marked =
        added(new, old).into_iter().filter_map(|line| Some((line.split_once(ERASED)?.0, line.rsplit_once(ERASED)?.1)));
    marked.take(MOST_MARKS).find_map(|(before, after)| {
        let fills = |line: &&str| line.starts_with(before) && line.ends_with(after) && !line.contains(ERASED);
        added_lines.iter().copied().find(fills)
    })
}
