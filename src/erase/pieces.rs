//! Finding parts of a text in copies that were cut, split into lines or quoted from.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    ops::Range,
};

/// Shorter pieces are anywhere by chance.
const LEAST_BYTES: usize = 4;
/// Where the library cuts a text, it puts this.
const CUT: char = '…';

/// Where `text` has a start of `whole` before a cut, an end of it after one, or a middle between two.
pub(super) fn at_cuts(text: &str, whole: &str) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for part in text.split(CUT) {
        let end = start + part.len();
        let (after_cut, before_cut) = (start > 0, end < text.len());
        let lengths = || (LEAST_BYTES..=part.len().min(whole.len())).rev();
        if after_cut && before_cut && part.len() >= LEAST_BYTES && whole.contains(part) {
            found.push(start..end);
        }
        if after_cut {
            let ends = |&length: &usize| part.get(..length).is_some_and(|piece| whole.ends_with(piece));
            found.extend(lengths().find(ends).map(|length| start..start + length));
        }
        if before_cut {
            let starts = |&length: &usize| whole.get(..length).is_some_and(|piece| part.ends_with(piece));
            found.extend(lengths().find(starts).map(|length| end - length..end));
        }
        start = end + CUT.len_utf8();
    }
    found
}

/// Where `text`, as one line of a longer text, has its share of `whole`: the first line at its end, the
/// last at its start, or any other as all of it.
pub(super) fn as_line(text: &str, whole: &str) -> Option<Range<usize>> {
    let (first, rest) = whole.split_once('\n')?;
    let (middle, last) = rest.rsplit_once('\n').unwrap_or(("", rest));
    let (first, last, line) = (first.trim(), last.trim(), text.trim());
    let (start, end) = (text.len() - text.trim_start().len(), text.trim_end().len());
    let shares = [
        middle.lines().any(|other| other.trim() == line).then_some(start..end),
        line.ends_with(first).then(|| end - first.len()..end),
        line.starts_with(last).then(|| start..start + last.len()),
    ];
    shares.into_iter().flatten().find(|share| share.len() >= LEAST_BYTES)
}

/// Texts that are being forgotten, by which a line that quotes any of them is known.
#[derive(Default)]
pub(super) struct Originals {
    key: RandomState,
    /// A hash of each [run](runs).
    runs: HashSet<u64>,
    /// The distinct lines, and their hashes.
    lines: (String, HashSet<u64>),
}

/// A line that shares this many bytes with an original, from the start of a word, quotes it.
const RUN_BYTES: usize = 16;
/// A shorter line has to be in an original whole, and this long.
const LEAST_QUOTED_BYTES: usize = 6;

impl Originals {
    pub fn add(&mut self, text: &str) {
        for line in text.lines().filter(|line| self.lines.1.insert(self.key.hash_one(line))) {
            self.runs.extend(runs(line).map(|run| self.key.hash_one(run)));
            self.lines.0.extend([line, "\n"]);
        }
    }

    /// The lines of `text` that quote one of them. A path is a reference, not a quote.
    pub fn quoted_in(&self, text: &str) -> Vec<Range<usize>> {
        let quotes = |line: &str| match line.len() {
            _ if line.starts_with('/') => false,
            ..LEAST_QUOTED_BYTES => false,
            LEAST_QUOTED_BYTES..RUN_BYTES => self.lines.0.contains(line),
            _ => runs(line).any(|run| self.runs.contains(&self.key.hash_one(run))),
        };
        let mut end = 0;
        let places = text.split_inclusive('\n').filter_map(|line| {
            end += line.len();
            quotes(line.trim()).then(|| end - line.len()..end - line.len() + line.trim_end().len())
        });
        places.collect()
    }
}

fn runs(line: &str) -> impl Iterator<Item = &[u8]> {
    let bytes = line.as_bytes();
    let starts_word = move |at: usize| at == 0 || !bytes[at - 1].is_ascii_alphanumeric();
    bytes.windows(RUN_BYTES).enumerate().filter(move |&(at, _)| starts_word(at)).map(|(_, run)| run)
}
