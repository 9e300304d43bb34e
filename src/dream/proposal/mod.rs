//! What a dream would change, with its evidence and what the gate made of it.

mod change;
mod check;
mod file;
pub(super) mod patch;
mod split;

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
};

use serde::{Deserialize, Serialize};

pub use self::{
    change::{Action, Hold, Loss, ProposedChange, State},
    check::Check,
    file::FileChange,
};
pub(super) use self::{
    change::{Place, Positions, number},
    file::{by_note, join_reasons},
    split::split,
};
use crate::{Evidence, MemoryPath, Prefix};

/// A finished dream's result: a list of numbered changes. It changes nothing until it is
/// [applied](super::Dreams::apply).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Proposal {
    /// Every change, with where it stands now.
    pub changes: Vec<ProposedChange>,
    /// The numbers of the changes that were removed because their source was forgotten.
    pub forgotten: Vec<usize>,
    /// What the changes that passed or were accepted come to, note by note, in path order.
    pub files: Vec<FileChange>,
    /// The changes that the gate held.
    pub held: Vec<Held>,
    /// What the dream noticed and left alone, in the library's words and never the model's.
    pub remarks: Vec<String>,
    /// How many links the dream found dead and left so.
    pub dead_links: usize,
    /// What passes [keep](super::Context::keep) for their next run, once all that passed is applied.
    pub(super) kept: BTreeMap<String, serde_json::Value>,
}

impl Proposal {
    /// The change with this number, unless it was forgotten.
    pub fn change(&self, number: usize) -> Option<&ProposedChange> {
        self.changes.binary_search_by_key(&number, |change| change.number).ok().map(|at| &self.changes[at])
    }

    /// The changes that wait for a decision. Those that only follow others need none.
    pub fn waiting(&self) -> impl Iterator<Item = &ProposedChange> {
        self.changes
            .iter()
            .filter(|change| change.state.is_waiting() && (change.follows.is_empty() || change.hold.is_some()))
    }

    /// Whether nothing was held out.
    pub fn passed(&self) -> bool {
        self.held.is_empty()
    }

    /// Each check, with how many faults it found: changes that it held, and links that stay dead.
    pub fn checks(&self) -> Vec<(Check, usize)> {
        let held = |check| self.held.iter().filter(|held| held.check == check).count();
        Check::ALL.map(|check| (check, held(check) + if check == Check::Links { self.dead_links } else { 0 })).into()
    }

    /// The unified diff of every file.
    pub fn diff(&self) -> String {
        self.files.iter().map(|file| file.diff().to_string()).collect()
    }

    /// Adds what a dream made of another `folder`, numbering its changes on from these.
    pub(super) fn append(&mut self, part: Self, folder: &Prefix) {
        let before = self.changes.len();
        for mut change in part.changes {
            let numbers = [&mut change.number].into_iter().chain(&mut change.needs).chain(&mut change.follows);
            numbers.for_each(|number| *number += before);
            self.held.extend(Held::of(&change));
            self.changes.push(change);
        }
        let placed = |remark| if folder.is_root() { remark } else { format!("In {folder}: {remark}") };
        self.remarks.extend(part.remarks.into_iter().map(placed));
        self.files.extend(part.files);
        self.kept.extend(part.kept);
        self.dead_links += part.dead_links;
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

/// `leading`, with the changes that passed the gate and follow any of them.
pub(super) fn with_followers(
    all: &[ProposedChange],
    leading: impl Fn(&ProposedChange) -> bool,
) -> Vec<&ProposedChange> {
    let leaders: HashSet<_> = all.iter().filter(|change| leading(change)).map(|change| change.number).collect();
    let goes_along = |change: &ProposedChange| {
        let is_free = change.hold.is_none() && !matches!(change.state, State::Rejected { .. });
        is_free && change.follows.iter().any(|leader| leaders.contains(leader))
    };
    all.iter().filter(|change| leaders.contains(&change.number) || goes_along(change)).collect()
}

/// The changes that passed the gate, but for those that only follow held ones.
pub(super) fn passing(all: &[ProposedChange]) -> Vec<&ProposedChange> {
    with_followers(all, |change| change.hold.is_none() && change.follows.is_empty())
}

/// A change that the gate held.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Held {
    /// Its [number](ProposedChange::number).
    #[serde(default)]
    pub number: usize,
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
    pub(super) fn of(change: &ProposedChange) -> Option<Self> {
        let (Hold { check, reason, .. }, ProposedChange { number, path, adds, removes, evidence, .. }) =
            (change.hold.clone()?, change.clone());
        Some(Self { number, check, path: Some(path), reason, adds, removes, evidence })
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
