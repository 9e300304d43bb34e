//! Unified diffs of texts, versions and whole stores.

use std::fmt;

use serde::Serialize;
use similar::TextDiff;

use super::span::{NoteAt, between};
use crate::{Error, MemoryId, MemoryPath, Position, Record, Result, Store, Version};

/// The hunks of a unified diff from `old` to `new`, with three lines of context and no file
/// header. Empty if the texts are equal.
///
/// ```
/// assert_eq!(dreamstore::history::diff("tea\n", "gin\n"), "@@ -1 +1 @@\n-tea\n+gin\n");
/// ```
pub fn diff(old: &str, new: &str) -> String {
    TextDiff::from_lines(old, new).unified_diff().to_string()
}

/// How one memory differs between two moments. It displays as a unified diff with its header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileDiff {
    /// Where it was; `None` if it did not exist, or the path was redacted.
    pub old_path: Option<MemoryPath>,
    /// Where it is afterwards; `None` if it was deleted, or the path was redacted.
    pub new_path: Option<MemoryPath>,
    /// The changed lines, as [`diff`] gives them; `None` if either text was redacted or pruned.
    pub hunks: Option<String>,
}

impl FileDiff {
    /// Compares two texts, each with its path. `None` is a memory that does not exist.
    pub fn new(old: Option<(&MemoryPath, &str)>, new: Option<(&MemoryPath, &str)>) -> Self {
        let ((old_path, old), (new_path, new)) = (old.unzip(), new.unzip());
        let hunks = Some(diff(old.unwrap_or(""), new.unwrap_or("")));
        Self { old_path: old_path.cloned(), new_path: new_path.cloned(), hunks }
    }

    /// Whether the path and the text are the same on both sides.
    pub fn is_empty(&self) -> bool {
        self.old_path == self.new_path && self.hunks.as_deref() == Some("")
    }

    /// How many lines were added.
    pub fn added(&self) -> usize {
        self.count('+')
    }

    /// How many lines were removed.
    pub fn removed(&self) -> usize {
        self.count('-')
    }

    fn count(&self, sign: char) -> usize {
        self.hunks.iter().flat_map(|hunks| hunks.lines()).filter(|line| line.starts_with(sign)).count()
    }

    async fn across(store: &dyn Store, first: &Record, last: &Record) -> Result<Self> {
        fn side(moment: &NoteAt) -> Option<(&MemoryPath, &str)> {
            moment.memory().map(|memory| (&memory.path, memory.text.as_str()))
        }
        Ok(match (NoteAt::before(store, first).await?, NoteAt::after(store, last).await?) {
            (old @ NoteAt::Gone, _) | (old, NoteAt::Gone) => {
                let existed = old.memory().map(|memory| memory.path.clone());
                let old_path = existed.or(first.path.clone().filter(|_| matches!(old, NoteAt::Gone)));
                Self { old_path, new_path: last.live_path().cloned(), hunks: None }
            }
            (old, new) => Self::new(side(&old), side(&new)),
        })
    }
}

impl fmt::Display for FileDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return Ok(());
        }
        for (mark, side, path) in [("---", 'a', &self.old_path), ("+++", 'b', &self.new_path)] {
            match path {
                // `patch` reads a name with spaces up to a tab.
                Some(path) if path.as_str().contains(' ') => writeln!(f, "{mark} {side}{path}\t")?,
                Some(path) => writeln!(f, "{mark} {side}{path}")?,
                None => writeln!(f, "{mark} /dev/null")?,
            }
        }
        f.write_str(self.hunks.as_deref().unwrap_or("\\ The text was redacted or pruned\n"))
    }
}

/// Compares any two versions, even of different memories or stores.
pub async fn diff_versions(old: &dyn Version, new: &dyn Version) -> Result<FileDiff> {
    let text = async |version: &dyn Version| match version.content().await {
        Err(Error::Redacted(_)) => Ok(None),
        content => content.map(|text| Some(text.unwrap_or_default())),
    };
    let hunks = text(old).await?.zip(text(new).await?).map(|(old, new)| diff(&old, &new));
    Ok(FileDiff { old_path: old.record().live_path().cloned(), new_path: new.record().live_path().cloned(), hunks })
}

/// What one version changed.
pub async fn diff_change(store: &dyn Store, version: &Record) -> Result<FileDiff> {
    FileDiff::across(store, version, version).await
}

/// Every note that differs between two positions, in path order. It reads only what changed.
pub async fn diff_store(store: &dyn Store, from: Position, to: Position) -> Result<Vec<FileDiff>> {
    diffs(store, None, from, to).await
}

/// How one memory differs between two positions, through its renames; `None` if it does not.
pub async fn diff_memory(store: &dyn Store, id: MemoryId, from: Position, to: Position) -> Result<Option<FileDiff>> {
    Ok(diffs(store, Some(id), from, to).await?.pop())
}

async fn diffs(store: &dyn Store, memory: Option<MemoryId>, from: Position, to: Position) -> Result<Vec<FileDiff>> {
    let spans = between(store, memory, from, to).await?;
    if from > to {
        return Err(Error::Invalid(format!("position {from} is after {to}; give the earlier one first")));
    }
    let mut diffs = Vec::new();
    for span in spans {
        diffs.push(FileDiff::across(store, &span.first, &span.last).await?);
    }
    diffs.retain(|diff| !diff.is_empty());
    Ok(diffs)
}
