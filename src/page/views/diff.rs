//! Diffs as the page draws them, with the changed words marked.

use std::{
    ops::Range,
    sync::LazyLock,
    time::{Duration, Instant},
};

use regex::Regex;
use serde::Serialize;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use crate::{MemoryPath, history::FileDiff, text::clip};

const MOST_DIFF_BYTES: usize = 20_000;
const WORD_DIFF_TIME: Duration = Duration::from_millis(20);

/// A word, a number such as `2.5`, or any other character. In unspaced scripts each character is a word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\d+(?:[.,:]\d+)+|[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|.").expect("a valid pattern")
});

/// A text in pieces, of which every second one is marked.
#[derive(Serialize)]
pub struct Marked(Vec<String>);

impl Marked {
    /// Marks these bytes of `text`. Ranges that touch, or have one space between them, become one.
    pub fn new(text: &str, mut ranges: Vec<Range<usize>>) -> Self {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let joins = next.start <= kept.end || &text[kept.end..next.start] == " ";
            kept.end = if joins { kept.end.max(next.end) } else { kept.end };
            joins
        });
        let inner = ranges.iter().flat_map(|range| [range.start, range.end]);
        let cuts: Vec<_> = [0].into_iter().chain(inner).chain([text.len()]).collect();
        Self(cuts.windows(2).map(|cut| text[cut[0]..cut[1]].into()).collect())
    }
}

#[derive(Serialize)]
#[serde(tag = "is", content = "text", rename_all = "snake_case")]
pub enum DiffLine {
    Kept(Marked),
    Removed(Marked),
    Added(Marked),
    /// Unchanged lines that are not shown.
    Gap,
}

/// One note's diff.
#[derive(Serialize)]
pub struct File {
    old_path: Option<MemoryPath>,
    new_path: Option<MemoryPath>,
    added: usize,
    removed: usize,
    /// `None` if the text was redacted or pruned.
    lines: Option<Vec<DiffLine>>,
    /// Whether the lines stop before the diff does.
    cut: bool,
}

impl From<&FileDiff> for File {
    fn from(diff: &FileDiff) -> Self {
        let hunks = diff.hunks.as_deref();
        Self {
            old_path: diff.old_path.clone(),
            new_path: diff.new_path.clone(),
            added: diff.added(),
            removed: diff.removed(),
            lines: hunks.map(|hunks| read_hunks(clip(hunks, MOST_DIFF_BYTES))),
            cut: hunks.is_some_and(|hunks| hunks.len() > MOST_DIFF_BYTES),
        }
    }
}

fn read_hunks(hunks: &str) -> Vec<DiffLine> {
    let (mut lines, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for (sign, text) in hunks.split(['\r', '\n']).skip(1).filter_map(|line| line.split_at_checked(1)) {
        match sign {
            "-" => removed.push(text),
            "+" => added.push(text),
            " " | "@" => {
                lines.extend(replacement(&std::mem::take(&mut removed), &std::mem::take(&mut added)));
                lines.push(if sign == "@" { DiffLine::Gap } else { DiffLine::Kept(Marked::new(text, Vec::new())) });
            }
            _ => {}
        }
    }
    lines.extend(replacement(&removed, &added));
    lines
}

/// The `removed` lines and then the `added` ones, each compared with the one at its place on the other side.
pub fn replacement(removed: &[impl AsRef<str>], added: &[impl AsRef<str>]) -> Vec<DiffLine> {
    let pairs = removed.iter().zip(added);
    let (old_marks, new_marks): (Vec<_>, Vec<_>) =
        pairs.map(|(old, new)| changed_words(old.as_ref(), new.as_ref())).unzip();
    let (mut old_marks, mut new_marks) = (old_marks.into_iter(), new_marks.into_iter());
    let removed = removed.iter().map(|line| Marked::new(line.as_ref(), old_marks.next().unwrap_or_default()));
    let added = added.iter().map(|line| Marked::new(line.as_ref(), new_marks.next().unwrap_or_default()));
    removed.map(DiffLine::Removed).chain(added.map(DiffLine::Added)).collect()
}

/// The bytes of each line that the other lacks.
fn changed_words(old: &str, new: &str) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let [old, new] = [old, new].map(|line| Vec::from_iter(WORD.find_iter(line)));
    let [old_words, new_words] = [&old, &new].map(|words| Vec::from_iter(words.iter().map(regex::Match::as_str)));
    let deadline = Some(Instant::now() + WORD_DIFF_TIME);
    let mut steps = capture_diff_slices_deadline(Algorithm::Myers, &old_words, &new_words, deadline);
    steps.retain(|step| !matches!(step, DiffOp::Equal { .. }));
    (
        steps.iter().flat_map(|step| &old[step.old_range()]).map(regex::Match::range).collect(),
        steps.iter().flat_map(|step| &new[step.new_range()]).map(regex::Match::range).collect(),
    )
}
