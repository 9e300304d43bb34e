//! What a dream would change, with its evidence and what the checks made of it.

mod apply;
mod base;

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

pub(super) use self::apply::Landing;
pub use self::apply::Selection;
use crate::{Evidence, MemoryPath, VersionId, history::FileDiff};

/// A finished dream's result. It changes nothing until it is [applied](super::Dreams::apply).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proposal {
    /// The changes that passed every check, in path order.
    #[serde(default)]
    pub files: Vec<FileChange>,
    /// What failed a check, and is left out.
    #[serde(default)]
    pub held: Vec<Held>,
    /// What the dream noticed and left alone, in the library's words and never the model's.
    pub remarks: Vec<String>,
    /// What passes [keep](super::Context::keep) for their next run, once all of this is applied.
    pub(super) kept: BTreeMap<String, serde_json::Value>,
}

impl Proposal {
    /// Whether nothing was held out.
    pub fn passed(&self) -> bool {
        self.held.is_empty()
    }

    /// Each check, with how many things it held out.
    pub fn checks(&self) -> Vec<(Check, usize)> {
        Check::ALL.map(|check| (check, self.held.iter().filter(|held| held.check == check).count())).into()
    }

    /// The unified diff of every file.
    pub fn diff(&self) -> String {
        self.files.iter().map(|file| file.diff().to_string()).collect()
    }

    /// Counted from the changes themselves.
    pub fn summary(&self) -> Summary {
        let count = |is: fn(&FileChange) -> bool| self.files.iter().filter(|file| is(file)).count();
        Summary {
            created: count(|file| file.base.is_none()),
            modified: count(|file| file.base.is_some() && file.text.is_some()),
            deleted: count(|file| file.text.is_none()),
            losses: self.files.iter().map(|file| file.losses.len()).sum(),
            held: self.held.len(),
        }
    }
}

/// The net change to one memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileChange {
    /// Where the memory ends up, or was deleted from.
    pub path: MemoryPath,
    /// Where it was, if it moves.
    pub renamed_from: Option<MemoryPath>,
    /// The version that the dream started from; `None` for a new memory.
    pub base: Option<VersionId>,
    /// The text of `base`, or what an erasure left of it; `None` if it was otherwise redacted, or pruned.
    #[serde(skip)]
    pub before: Option<String>,
    /// The new text; `None` for a deletion.
    pub text: Option<String>,
    /// Why, as the dream put it.
    pub reason: String,
    /// The quotes behind the new lines.
    pub evidence: Vec<Evidence>,
    /// What the change removes that is nowhere else in the result.
    pub losses: Vec<Loss>,
    /// The other notes that hold what it removes.
    pub kept_in: Vec<MemoryPath>,
}

impl FileChange {
    pub(super) fn new(path: MemoryPath, text: Option<String>) -> Self {
        let (reason, evidence, losses, kept_in) = Default::default();
        Self { path, renamed_from: None, base: None, before: None, text, reason, evidence, losses, kept_in }
    }

    /// The change as a diff, which displays in unified form.
    pub fn diff(&self) -> FileDiff {
        let old = self.base.map(|_| (self.old_path(), self.old_text()));
        let mut diff = FileDiff::new(old, self.text.as_deref().map(|text| (&self.path, text)));
        diff.hunks.take_if(|_| self.base.is_some() && self.before.is_none());
        diff
    }

    pub(super) fn old_path(&self) -> &MemoryPath {
        self.renamed_from.as_ref().unwrap_or(&self.path)
    }

    pub(super) fn old_text(&self) -> &str {
        self.before.as_deref().unwrap_or_default()
    }

    pub(super) fn new_text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// The lines of the new text that the old one lacks, trimmed.
    pub(super) fn added_lines(&self) -> Vec<&str> {
        lines_missing(self.new_text(), self.old_text())
    }

    pub(super) fn removed_lines(&self) -> Vec<&str> {
        lines_missing(self.old_text(), self.new_text())
    }
}

fn lines_missing<'t>(text: &'t str, from: &str) -> Vec<&'t str> {
    let other: std::collections::HashSet<_> = from.lines().map(str::trim).collect();
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !other.contains(line)).collect()
}

/// A line whose content a change drops. The reason is [the change's](FileChange::reason).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    /// The removed line.
    pub line: String,
    /// The names, numbers, URLs and commands in it that are gone. Empty if only its words are.
    pub items: Vec<String>,
}

/// Something that a dream wanted and a check refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Held {
    /// The check that it failed.
    pub check: Check,
    /// The note that it was meant for, if any.
    pub path: Option<MemoryPath>,
    /// What is wrong with it.
    pub reason: String,
    /// The lines that it would have added.
    pub adds: Vec<String>,
    /// The lines that it would have removed.
    pub removes: Vec<String>,
    /// The quotes that it gave.
    pub evidence: Vec<Evidence>,
}

impl Held {
    pub(super) fn new(check: Check, path: Option<MemoryPath>, reason: impl Into<String>) -> Self {
        Self { check, path, reason: reason.into(), adds: Vec::new(), removes: Vec::new(), evidence: Vec::new() }
    }
}

/// A rule that code holds every dream to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Check {
    /// The model's answer can be understood and carried out.
    Form,
    /// Claims cite events or notes, and each quote is really there.
    Evidence,
    /// What rests only on a tool's output reaches the index only when a person
    /// [accepts](Selection::accepting) it.
    ToolOutput,
    /// Nothing vanishes without a reason, and most of a store never does.
    Losses,
    /// Notes with `pinned: true` in their front matter are untouched.
    Pinned,
    /// No link goes dead.
    Links,
    /// The index, and a wiki, fit their budgets.
    Budget,
    /// No credential is added.
    Secrets,
}

impl Check {
    const ALL: [Self; 8] = [
        Self::Form,
        Self::Evidence,
        Self::ToolOutput,
        Self::Losses,
        Self::Pinned,
        Self::Links,
        Self::Budget,
        Self::Secrets,
    ];
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Form => "form",
            Self::Evidence => "evidence",
            Self::ToolOutput => "tool output",
            Self::Losses => "losses",
            Self::Pinned => "pinned",
            Self::Links => "links",
            Self::Budget => "budget",
            Self::Secrets => "secrets",
        })
    }
}

/// A proposal in numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// New notes.
    pub created: usize,
    /// Edited or moved notes.
    pub modified: usize,
    /// Deleted notes.
    pub deleted: usize,
    /// Lines whose content is dropped.
    pub losses: usize,
    /// Things held out by a check.
    pub held: usize,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { created, modified, deleted, losses, held } = self;
        write!(f, "{created} created, {modified} modified, {deleted} deleted, {losses} lost lines, {held} held out")
    }
}
