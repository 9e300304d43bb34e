//! A submission laid out for the rules: its notes, its changes, and the quotes behind each.

use std::collections::HashSet;

use super::{Gate, Ground, Submission};
use crate::{
    Error, MemoryPath, Result, Store, StoreExt,
    dream::{
        Check, FileChange, Hold, ProposedChange, index_path,
        lines::{Line, outline},
        proposal::split,
    },
    history,
    links::Graph,
};

pub(in crate::dream) struct Batch<'b> {
    pub(super) gate: &'b Gate,
    pub(super) before: &'b dyn Store,
    pub(super) notes: Vec<Note<'b>>,
    pub(super) entries: Vec<Entry<'b>>,
    /// The links that the changes could kill, before any of them and after all.
    pub(super) links_before: Graph,
    pub(super) links_after: Graph,
}

pub(super) struct Note<'b> {
    pub file: &'b FileChange,
    pub old: Vec<Line<'b>>,
    pub new: Vec<Line<'b>>,
    /// Where each old line came from, if any is removed.
    pub origins: Vec<history::Line>,
    /// The entries with its changes.
    pub entries: std::ops::Range<usize>,
}

impl Note<'_> {
    pub fn is_index(&self) -> bool {
        self.file.path == index_path()
    }
}

/// One change. `needs` and `follows` hold places in [`Batch::entries`].
pub(super) struct Entry<'b> {
    pub change: ProposedChange,
    pub note: usize,
    /// The added and removed lines that no rule has yet found harmless, by their place in the note.
    pub added: Vec<(usize, Line<'b>)>,
    pub removed: Vec<(usize, Line<'b>)>,
    pub grounds: Vec<Ground>,
}

impl Entry<'_> {
    pub fn grounds_for(&self, line: &str) -> Vec<&Ground> {
        self.grounds.iter().filter(|ground| ground.evidence.line == line.trim()).collect()
    }

    /// Holds it for `line`, unless that is only a doubt and a model has settled it.
    pub fn hold(&mut self, gate: &Gate, line: &str, hold: Option<Hold>) {
        self.change.hold_for(hold.filter(|hold| !(hold.unsure && gate.is_cleared(line))));
    }
}

impl<'b> Batch<'b> {
    pub(super) async fn of(
        gate: &'b Gate,
        submission: &Submission<'b>,
        links_before: Graph,
        links_after: Graph,
    ) -> Result<Self> {
        let Submission { before, files, .. } = *submission;
        let (mut notes, mut entries) = (Vec::new(), Vec::new());
        for file in files {
            let (old, new, first) = (outline(file.old_text()), outline(file.new_text()), entries.len());
            for change in split(file, &old, &new) {
                entries.push(Self::entry(gate, before, notes.len(), change, &old, &new).await?);
            }
            let removes = entries[first..].iter().any(|entry: &Entry| !entry.removed.is_empty());
            let origins = match file.base.filter(|_| removes) {
                Some(base) => origins(before, &before.read_version(base).await?).await?,
                None => Vec::new(),
            };
            notes.push(Note { file, old, new, origins, entries: first..entries.len() });
        }
        Ok(Self { gate, before, notes, entries, links_before, links_after })
    }

    async fn entry(
        gate: &Gate,
        before: &dyn Store,
        note: usize,
        mut change: ProposedChange,
        old: &[Line<'b>],
        new: &[Line<'b>],
    ) -> Result<Entry<'b>> {
        let mut grounds = Vec::new();
        for cited in change.evidence.clone() {
            match gate.verify(before, &cited).await? {
                Some(ground) => grounds.extend((!grounds.contains(&ground)).then_some(ground)),
                None => change.hold_for(Hold::fault(
                    Check::Evidence,
                    format!("“{}” is not evidence found in {}", cited.quote, cited.source),
                )),
            }
        }
        change.reason = gate.reason_for(&change).unwrap_or(change.reason);
        let positions = change.place.lines.clone().unwrap_or_default();
        let in_question =
            |(_, line): &(usize, Line)| !line.text.trim().is_empty() && !gate.is_written_by_library(line.text);
        let added = positions.added.iter().map(|&(_, at)| (at, new[at])).filter(in_question).collect();
        let removed = positions.removed.iter().map(|&at| (at, old[at])).filter(in_question).collect();
        Ok(Entry { change, note, added, removed, grounds })
    }

    /// The text of the note at `path` once every change is made.
    pub(super) async fn text_after(&self, path: &MemoryPath) -> Result<Option<String>> {
        let changed = || self.notes.iter().map(|note| note.file);
        match changed().rfind(|file| file.path == *path).map(|file| file.text.clone()) {
            Some(text) => Ok(text),
            None if changed().any(|file| file.old_path() == path) => Ok(None),
            None => match self.before.get(path).await {
                Err(Error::Damaged { .. }) => Ok(None),
                note => Ok(note?.map(|note| note.text)),
            },
        }
    }

    /// The places of the changes that would be applied as things stand.
    pub(super) fn passing(&self) -> HashSet<usize> {
        let is_free = |at: usize| self.entries[at].change.hold.is_none();
        let passes = |&at: &usize| {
            let leaders = &self.entries[at].change.follows;
            is_free(at) && (leaders.is_empty() || leaders.iter().any(|&leader| is_free(leader)))
        };
        (0..self.entries.len()).filter(passes).collect()
    }

    /// What those changes make of `note`; `None` if they leave it alone.
    pub(super) fn outcome(&self, note: &Note, passing: &HashSet<usize>) -> Option<FileChange> {
        let changes: Vec<_> =
            note.entries.clone().filter(|at| passing.contains(at)).map(|at| &self.entries[at].change).collect();
        FileChange::of(&changes, note.file.before.clone())
    }

    pub(super) fn into_changes(self) -> Vec<ProposedChange> {
        let with_evidence = |Entry { change, grounds, .. }| ProposedChange {
            evidence: grounds.into_iter().map(|ground: Ground| ground.evidence).collect(),
            ..change
        };
        self.entries.into_iter().map(with_evidence).collect()
    }
}

/// Where each line of `note` came from. It is empty for a note whose history is too long or is damaged.
async fn origins(store: &dyn Store, note: &crate::Memory) -> Result<Vec<history::Line>> {
    match history::blame_version(store, note).await {
        Err(Error::TooLarge { .. } | Error::Damaged { .. }) => Ok(Vec::new()),
        lines => lines,
    }
}
