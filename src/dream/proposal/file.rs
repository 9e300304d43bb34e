//! The net change to one note.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Deserialize, Serialize};

use super::{Action, Loss, ProposedChange, patch};
use crate::{Evidence, MemoryPath, VersionId, history::FileDiff};

const MOST_REASON_BYTES: usize = 4000;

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
    /// The text of `base`; `None` if it was redacted, erased from or pruned.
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
    pub(in crate::dream) fn new(path: MemoryPath, text: Option<String>) -> Self {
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

    pub(in crate::dream) fn old_path(&self) -> &MemoryPath {
        self.renamed_from.as_ref().unwrap_or(&self.path)
    }

    pub(in crate::dream) fn old_text(&self) -> &str {
        self.before.as_deref().unwrap_or_default()
    }

    pub(in crate::dream) fn new_text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// The net effect of some `changes` to one note. `before` is the text of their base, if it can be read.
    pub(in crate::dream) fn of(changes: &[&ProposedChange], before: Option<String>) -> Option<Self> {
        let first = changes.first()?;
        let is_deleted = changes.iter().any(|change| change.action == Action::Delete);
        let only_new_lines =
            || changes.iter().flat_map(|change| change.lines()).map(|line| format!("{line}\n")).collect();
        let base = before.as_deref().or(first.place.base.is_none().then_some(""));
        let text = base.and_then(|base| patch::by_position(base, changes)).unwrap_or_else(only_new_lines);
        let mut file =
            Self { base: first.place.base, before, ..Self::new(first.path.clone(), (!is_deleted).then_some(text)) };
        let mut reasons = Vec::new();
        for change in changes {
            if let Action::MoveFrom(from) = &change.action {
                file.renamed_from = Some(from.clone());
            }
            reasons
                .extend(Some(change.reason.as_str()).filter(|reason| !reason.is_empty() && !reasons.contains(reason)));
            file.evidence.extend(change.evidence_as_written());
            file.losses.extend(change.losses.iter().cloned());
            file.kept_in.extend(change.kept_in.iter().cloned());
        }
        file.kept_in.sort();
        file.kept_in.dedup();
        Some(Self { reason: join_reasons(reasons), ..file })
    }
}

impl ProposedChange {
    /// Its quotes, under the lines that applying it writes.
    fn evidence_as_written(&self) -> Vec<Evidence> {
        let Some(lines) = &self.reworded else { return self.evidence.clone() };
        let quotes = || self.evidence.iter().filter(|each| self.adds.iter().any(|line| line.trim() == each.line));
        let lines = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
        lines.flat_map(|line| quotes().map(move |each| Evidence { line: line.into(), ..each.clone() })).collect()
    }
}

/// As many `reasons` as fit a version's message. None is cut, since erasure finds only whole text.
pub(in crate::dream) fn join_reasons<'r>(reasons: impl IntoIterator<Item = &'r str>) -> String {
    let mut left = MOST_REASON_BYTES;
    let fits = |reason: &&str| left.checked_sub(reason.len() + 2).map(|rest| left = rest).is_some();
    reasons.into_iter().filter(fits).collect::<Vec<_>>().join("; ")
}

/// `changes` by the note that they are to, in path order.
pub(in crate::dream) fn by_note<'c>(
    changes: impl IntoIterator<Item = &'c ProposedChange>,
) -> Vec<Vec<&'c ProposedChange>> {
    let mut notes = BTreeMap::<_, Vec<_>>::new();
    changes
        .into_iter()
        .for_each(|change| notes.entry((&change.path, Reverse(change.place.base))).or_default().push(change));
    notes.into_values().collect()
}
