//! One numbered change of a proposal.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Check;
use crate::{Actor, Evidence, MemoryPath, Prefix, Result, VersionId};

/// One thing that a dream wants to do to one note, which its owner can take, reword or refuse.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProposedChange {
    /// Its number in the proposal, from 1. It never changes.
    pub number: usize,
    /// The note.
    pub path: MemoryPath,
    /// What happens to the note.
    pub action: Action,
    /// The lines that it removes.
    pub removes: Vec<String>,
    /// The lines that it adds, as the dream wrote them.
    pub adds: Vec<String>,
    /// Why, as the dream put it.
    pub reason: String,
    /// The quotes behind each line that it adds or removes.
    pub evidence: Vec<Evidence>,
    /// What it removes that is nowhere else in the result.
    pub losses: Vec<Loss>,
    /// The notes that hold what it removes; its own only if the line is there twice.
    pub kept_in: Vec<MemoryPath>,
    /// The changes that add what it removes. Taking it by number takes them too.
    pub needs: Vec<usize>,
    /// For a heading, an entry in the index or a mended link: the changes that it serves. It is
    /// applied with the first of them, and not otherwise.
    pub follows: Vec<usize>,
    /// Why the gate did not let it pass.
    pub hold: Option<Hold>,
    /// The lines that its owner wrote in place of `adds`.
    pub reworded: Option<Vec<String>>,
    /// Where it stands now.
    pub state: State,
    pub(in crate::dream) place: Place,
}

/// What a [`ProposedChange`] does to its note.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Adds or removes lines, and makes the note if it is new.
    Edit,
    /// Deletes it.
    Delete,
    /// Moves it here from this path.
    MoveFrom(MemoryPath),
}

/// Where a [`ProposedChange`] stands, as the store shows it now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// It passed the gate, and waits to be applied.
    Proposed,
    /// It did not pass, and is applied only if its owner names it.
    Held,
    /// It waits, but the note has changed so that it no longer fits.
    Conflicts {
        /// What happened to the note.
        cause: String,
    },
    /// It is in the store.
    Applied,
    /// It was applied, and has since been reverted, deleted or overwritten.
    Undone {
        /// By whom, unless that history is gone.
        by: Option<Actor>,
        /// Their message.
        reason: String,
    },
    /// Its owner refused it.
    Rejected {
        /// Why, in their words.
        reason: String,
    },
    /// It was dropped with the rest of the proposal, or with the changes that it follows.
    Discarded,
}

impl State {
    /// The state in one word, as JSON spells it, such as `held`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Proposed => "proposed",
            Self::Held => "held",
            Self::Conflicts { .. } => "conflicts",
            Self::Applied => "applied",
            Self::Undone { .. } => "undone",
            Self::Rejected { .. } => "rejected",
            Self::Discarded => "discarded",
        }
    }

    /// Whether it still waits for a decision.
    pub fn is_waiting(&self) -> bool {
        matches!(self, Self::Proposed | Self::Held | Self::Conflicts { .. })
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (state, detail) = match self {
            Self::Conflicts { cause: detail } | Self::Rejected { reason: detail } => {
                (self.name().into(), detail.as_str())
            }
            Self::Undone { by: Some(actor), reason } => (format!("applied, then undone by {actor}"), reason.as_str()),
            Self::Undone { by: None, reason } => ("applied, then undone".into(), reason.as_str()),
            Self::Proposed | Self::Held | Self::Applied | Self::Discarded => (self.name().into(), ""),
        };
        write!(f, "{state}{}{detail}", if detail.is_empty() { "" } else { ": " })
    }
}

/// Why the gate held a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hold {
    /// The check that it did not pass.
    pub check: Check,
    /// What is wrong with it.
    pub reason: String,
    /// Code found no fault, but could not tell from the words that the change is right.
    pub unsure: bool,
}

impl Hold {
    pub(in crate::dream) fn fault(check: Check, reason: impl Into<String>) -> Self {
        Self { check, reason: reason.into(), unsure: false }
    }

    pub(in crate::dream) fn doubt(check: Check, reason: impl Into<String>) -> Self {
        Self { unsure: true, ..Self::fault(check, reason) }
    }
}

/// A line whose content a change drops.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    /// The removed line.
    pub line: String,
    /// The names, numbers, URLs and commands in it that are gone. Empty if only its words are.
    pub items: Vec<String>,
}

/// Where a change goes in the version that the dream started from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::dream) struct Place {
    /// That version; `None` for a new note.
    pub base: Option<VersionId>,
    /// `None` for a change that never reached the draft, whose lines are found by their text.
    pub lines: Option<Positions>,
    /// How many names at the start of the note's path are the folder that it was dreamed in.
    #[serde(default)]
    pub depth: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::dream) struct Positions {
    /// The index in the base of each removed line.
    pub removed: Vec<usize>,
    /// For each added line, the line of the base that it goes before, and its index in the dreamed text.
    pub added: Vec<(usize, usize)>,
    /// A new note's lines end in CRLF.
    pub crlf: bool,
    /// Its last line ends the note, with no line ending.
    pub open: bool,
}

impl ProposedChange {
    /// An edit of `path` that does nothing yet.
    pub(in crate::dream) fn to(path: MemoryPath) -> Self {
        let (removes, adds, reason, evidence, losses, kept_in, needs, follows, hold, reworded, place) =
            Default::default();
        let (number, action, state) = (0, Action::Edit, State::Proposed);
        Self {
            number,
            path,
            action,
            removes,
            adds,
            reason,
            evidence,
            losses,
            kept_in,
            needs,
            follows,
            hold,
            reworded,
            state,
            place,
        }
    }

    /// The folder that the dream had in view when it made this change.
    pub(in crate::dream) fn dreamed_in(&self) -> Result<Prefix> {
        Vec::from_iter(self.path.as_str().split('/').take(self.place.depth + 1)).join("/").parse()
    }

    /// The lines that applying it writes.
    pub fn lines(&self) -> &[String] {
        self.reworded.as_ref().unwrap_or(&self.adds)
    }

    /// Holds it, unless it is held already. A fault takes the place of a doubt.
    pub(in crate::dream) fn hold_for(&mut self, hold: impl Into<Option<Hold>>) {
        if let Some(hold) = hold.into().filter(|new| self.hold.as_ref().is_none_or(|old| old.unsure && !new.unsure)) {
            self.hold = Some(hold);
            self.state = State::Held;
        }
    }

    pub(in crate::dream) fn held(mut self, hold: Hold) -> Self {
        self.hold_for(hold);
        self
    }
}

/// Numbers `changes` from 1, with those that follow others last. Until then `needs` and `follows`
/// hold places in the list.
pub(in crate::dream) fn number(changes: Vec<ProposedChange>) -> Vec<ProposedChange> {
    let mut ordered: Vec<_> = changes.into_iter().enumerate().collect();
    ordered.sort_by_key(|(_, change)| !change.follows.is_empty());
    let mut numbers = vec![0; ordered.len()];
    ordered.iter().zip(1..).for_each(|((at, _), number)| numbers[*at] = number);
    let renumber = |(at, mut change): (usize, ProposedChange)| {
        change.number = numbers[at];
        change.needs.iter_mut().chain(&mut change.follows).for_each(|other| *other = numbers[*other]);
        change
    };
    ordered.into_iter().map(renumber).collect()
}
