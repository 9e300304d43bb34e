//! Which changes of a proposal a decision is about.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Error, MemoryPath, Result,
    dream::{Proposal, ProposedChange, State, lines::one_line},
};

const MOST_REASON_BYTES: usize = 2000;

/// Which changes of a proposal to apply or reject.
///
/// ```
/// # use dreamstore::dream::Selection;
/// let mine = Selection::changes([1, 4]).rewording(2, "- Deploy on weekdays only.").because("Never at weekends");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Selection {
    coverage: Coverage,
    numbers: BTreeSet<usize>,
    held: Vec<usize>,
    rewordings: BTreeMap<usize, String>,
    pub(super) reason: String,
}

#[derive(Clone, Debug, Default)]
enum Coverage {
    #[default]
    Everything,
    Notes(Vec<MemoryPath>),
    NumbersOnly,
}

impl Selection {
    /// Every change that passed the gate and still waits.
    pub fn all() -> Self {
        Self::default()
    }

    /// Those of [`all`](Self::all) that are to these notes.
    pub fn files(paths: impl IntoIterator<Item = MemoryPath>) -> Self {
        Self { coverage: Coverage::Notes(paths.into_iter().collect()), ..Self::default() }
    }

    /// The changes with these [numbers](ProposedChange::number), whether they passed or were held.
    pub fn changes(numbers: impl IntoIterator<Item = usize>) -> Self {
        Self { coverage: Coverage::NumbersOnly, numbers: numbers.into_iter().collect(), ..Self::default() }
    }

    /// Also these of [`Proposal::held`], by their index there.
    pub fn accepting(self, held: impl IntoIterator<Item = usize>) -> Self {
        Self { held: held.into_iter().collect(), ..self }
    }

    /// Also this change, with `text` in place of the lines that it adds.
    pub fn rewording(mut self, number: usize, text: impl Into<String>) -> Self {
        self.numbers.insert(number);
        self.rewordings.insert(number, text.into());
        self
    }

    /// Says why the changes are rejected or reworded, in at most 2,000 bytes.
    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    /// The changes that are named by number, and those in its coverage that are `included`.
    pub(super) fn pick(
        &self,
        proposal: &Proposal,
        included: impl Fn(&ProposedChange) -> bool,
    ) -> Result<Vec<ProposedChange>> {
        Error::check_size("the reason, in bytes,", self.reason.len(), MOST_REASON_BYTES)?;
        let mut numbers = self.numbers.clone();
        for &index in &self.held {
            numbers.insert(
                proposal.held.get(index).ok_or_else(|| Error::NotFound(format!("held change {}", index + 1)))?.number,
            );
        }
        if let Some(stray) = numbers.iter().find(|number| proposal.change(**number).is_none()) {
            return Err(Error::NotFound(match proposal.forgotten.contains(stray) {
                true => format!("change {stray}, whose source was forgotten,"),
                false => format!("change {stray} of this proposal"),
            }));
        }
        if let Coverage::Notes(paths) = &self.coverage
            && let Some(stray) = paths.iter().find(|path| proposal.changes.iter().all(|change| change.path != **path))
        {
            return Err(Error::NotFound(format!("a proposed change to {stray}")));
        }
        let is_picked =
            |change: &&ProposedChange| numbers.contains(&change.number) || self.covers(change) && included(change);
        let reword = |change: &ProposedChange| {
            let text = self.rewordings.get(&change.number).map(|text| text.trim_end().lines().map(one_line).collect());
            ProposedChange { reworded: text.or(change.reworded.clone()), ..change.clone() }
        };
        Ok(proposal.changes.iter().filter(is_picked).map(reword).collect())
    }

    fn covers(&self, change: &ProposedChange) -> bool {
        match &self.coverage {
            Coverage::Everything => true,
            Coverage::Notes(paths) => paths.contains(&change.path),
            Coverage::NumbersOnly => false,
        }
    }

    /// The changes to apply, in order: those that are picked, those that they need, and those that follow them.
    pub(super) fn to_apply(&self, proposal: &Proposal) -> Result<Vec<ProposedChange>> {
        let passed = |change: &ProposedChange| change.state.is_waiting() && change.hold.is_none();
        let mut chosen: BTreeMap<_, _> = self
            .pick(proposal, |change| passed(change) && change.follows.is_empty())?
            .into_iter()
            .map(|change| (change.number, change))
            .collect();
        if let Some(done) = chosen
            .values()
            .find(|change| change.state == State::Applied && self.rewordings.contains_key(&change.number))
        {
            return Err(Error::Invalid(format!(
                "change {} is applied already; edit {} instead",
                done.number, done.path
            )));
        }
        chosen.retain(|_, change| change.state != State::Applied);
        let mut needed: Vec<_> = chosen
            .values()
            .filter(|change| self.numbers.contains(&change.number))
            .flat_map(|change| change.needs.clone())
            .collect();
        while let Some(number) = needed.pop() {
            if let Some(change) =
                proposal.change(number).filter(|change| passed(change) && !chosen.contains_key(&number))
            {
                needed.extend(&change.needs);
                chosen.insert(number, change.clone());
            }
        }
        let goes_along = |change: &&ProposedChange| {
            let is_applied = |leader: &usize| {
                passed(change) && proposal.change(*leader).is_some_and(|leader| leader.state == State::Applied)
            };
            let is_free = change.hold.is_none() && !matches!(change.state, State::Applied | State::Rejected { .. });
            is_free
                && change
                    .follows
                    .iter()
                    .any(|leader| chosen.contains_key(leader) || self.covers(change) && is_applied(leader))
        };
        for follower in Vec::from_iter(proposal.changes.iter().filter(goes_along)) {
            chosen.entry(follower.number).or_insert_with(|| follower.clone());
        }
        Ok(chosen.into_values().collect())
    }
}
