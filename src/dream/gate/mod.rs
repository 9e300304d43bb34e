//! The one verifier that every proposal passes, whoever drafted it.
//!
//! It cuts the edits into [changes](ProposedChange), finds each quote in its source, and puts every
//! change to the [`rules`]. A pass that calls a model asks the same gate early, while the model can
//! still repair its answer.

pub(super) mod age;
mod batch;
mod grounds;
pub(super) mod rules;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jiff::civil::Date;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::batch::Batch;
pub(super) use self::{
    grounds::{Ground, Weight, weigh},
    rules::refusals::Refusal,
};
use super::{
    Action, FileChange, Proposal, ProposedChange, Setup,
    lines::{unmarked, wording},
    proposal::{join_reasons, number},
};
use crate::{Evidence, Position, Result, Source, Store, links::Links};

pub(super) struct Gate {
    setup: Arc<Setup>,
    /// The day after which a line that expires no longer holds.
    today: Date,
    /// The store's position when the dream began. Later versions are the dream's own.
    began_at: Position,
    settled: Mutex<Settled>,
    /// Read when they are first needed.
    corrections: tokio::sync::OnceCell<Vec<rules::corrections::PastCorrection>>,
}

/// All that passes have [established](Established), ready to look up.
#[derive(Default)]
struct Settled {
    quotes: HashMap<(Source, String), Ground>,
    cleared: HashSet<String>,
    written: HashSet<String>,
    withdrawn: HashSet<String>,
    reasons: HashMap<String, String>,
}

/// What a pass has found out that the gate could not find out again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Established {
    /// Quotes that were taken straight from their sources, which may be in another store.
    pub quotes: Vec<Ground>,
    /// Lines that the gate was unsure of, and that a model found right to add or remove.
    pub cleared: Vec<String>,
    /// Lines that the library itself writes or removes, such as a page's list of sources.
    pub written: Vec<String>,
    /// Lines of a wiki whose source no longer says what they quote.
    pub withdrawn: Vec<String>,
    /// Lines, each with why it is added or removed.
    pub reasons: Vec<(String, String)>,
}

/// The edits to judge, with the store that they are made to.
pub(super) struct Submission<'s> {
    pub before: &'s dyn Store,
    pub links: &'s Links<'s>,
    pub files: &'s [FileChange],
    pub refusals: &'s [Refusal],
}

impl Gate {
    pub fn new(setup: Arc<Setup>, today: Date, began_at: Position) -> Self {
        Self { setup, today, began_at, settled: Mutex::default(), corrections: Default::default() }
    }

    pub fn take_as(&self, Established { quotes, cleared, written, withdrawn, reasons }: &Established) {
        let mut settled = self.settled.lock();
        for ground in quotes {
            let key = (ground.evidence.source.clone(), ground.evidence.quote.clone());
            settled.quotes.entry(key).or_insert_with(|| ground.clone());
        }
        settled.cleared.extend(cleared.iter().map(|line| key(line)));
        settled.written.extend(written.iter().map(|line| key(line)));
        settled.withdrawn.extend(withdrawn.iter().map(|line| key(line)));
        settled.reasons.extend(reasons.iter().map(|(line, why)| (key(line), why.clone())));
    }

    /// A quote as it was found, or as it is if it has not been looked for.
    pub fn ground(&self, evidence: &Evidence) -> Ground {
        let settled = self.settled.lock().quotes.get(&(evidence.source.clone(), evidence.quote.clone())).cloned();
        settled.map_or_else(|| evidence.clone().into(), |settled| Ground { evidence: evidence.clone(), ..settled })
    }

    /// The submission as numbered changes, each passed or held.
    pub async fn judge(&self, submission: Submission<'_>) -> Result<Vec<ProposedChange>> {
        let links_before = submission.links.graph(&rules::links::at_stake(submission.files)).await?;
        let links_after = rules::links::after(&links_before, submission.files);
        let mut batch = Batch::of(self, &submission, links_before, links_after).await?;
        rules::moves::find(&mut batch);
        rules::structure::check(&mut batch).await?;
        rules::claims::check(&mut batch);
        rules::removals::check(&mut batch).await?;
        rules::time::check(&mut batch).await?;
        rules::tool_output::check(&mut batch);
        rules::refusals::check(&mut batch, submission.refusals);
        rules::corrections::check(&mut batch).await?;
        rules::notes::check(&mut batch);
        rules::removals::limit(&mut batch).await?;
        // Holding one change can kill a link in another, or strand what another moved to it.
        while rules::links::check(&mut batch)
            | rules::removals::check_needs(&mut batch)
            | rules::notes::fit_index(&mut batch)
        {}
        Ok(number(batch.into_changes()))
    }

    /// Keeps secrets out of what is saved of a proposal, held changes included.
    pub fn mask(&self, proposal: &mut Proposal) {
        let mut texts: Vec<_> = proposal.remarks.iter_mut().collect();
        for change in &mut proposal.changes {
            texts.extend(change.evidence.iter_mut().flat_map(|Evidence { line, quote, .. }| [line, quote]));
            texts.extend(change.losses.iter_mut().flat_map(|loss| loss.items.iter_mut().chain([&mut loss.line])));
            texts.push(&mut change.reason);
            texts.extend(change.hold.iter_mut().map(|hold| &mut hold.reason));
            texts.extend(change.adds.iter_mut().filter(|_| change.state != super::State::Proposed));
        }
        texts.into_iter().for_each(|text| *text = self.setup.mask(text));
    }

    /// The reasons that a pass gave for a change's own lines, if it gave any.
    fn reason_for(&self, change: &ProposedChange) -> Option<String> {
        let settled = self.settled.lock();
        let mut reasons = Vec::new();
        for why in change.adds.iter().chain(&change.removes).filter_map(|line| settled.reasons.get(&key(line))) {
            reasons.extend(Some(why.as_str()).filter(|why| !why.is_empty() && !reasons.contains(why)));
        }
        let is_explained = change.adds.iter().any(|line| settled.reasons.contains_key(&key(line)));
        (change.action == Action::Edit && (is_explained || !reasons.is_empty())).then(|| join_reasons(reasons))
    }

    fn is_cleared(&self, line: &str) -> bool {
        self.settled.lock().cleared.contains(&key(line))
    }

    fn is_withdrawn(&self, line: &str) -> bool {
        self.settled.lock().withdrawn.contains(&key(line))
    }

    fn is_written_by_library(&self, line: &str) -> bool {
        self.settled.lock().written.contains(&key(line))
    }
}

/// What is settled about a line holds wherever it stands, and whether or not it is marked.
fn key(line: &str) -> String {
    wording(&unmarked(line))
}
