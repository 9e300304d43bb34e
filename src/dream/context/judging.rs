//! Putting a dream's edits before the gate, as it goes and at its end.

use super::Context;
use crate::{
    Evidence, Result, Store,
    dream::{
        Check, FileChange, Hold, Proposal, ProposedChange,
        gate::{Established, Ground, Refusal, Submission, rules::refusals},
        lines::wording,
        proposal::number,
        review::{Refusals, summarise},
    },
    links::Links,
};

impl Context {
    /// What the gate makes of `files`, which are edits to the draft as it is now.
    pub(in crate::dream) async fn judge(&self, files: &[FileChange]) -> Result<Vec<ProposedChange>> {
        self.judge_on(&self.draft, &self.links(), files).await
    }

    async fn judge_on(
        &self,
        before: &dyn Store,
        links: &Links<'_>,
        files: &[FileChange],
    ) -> Result<Vec<ProposedChange>> {
        let refusals = self.refusals_on(files.iter().flat_map(|file| &file.evidence)).await?;
        let mut changes = self.gate.judge(Submission { before, links, files, refusals: &refusals }).await?;
        for change in changes.iter_mut().filter(|change| !self.scope.may_write(&change.path)) {
            change.hold_for(Hold::fault(Check::Form, "that path is in a folder that is kept apart; choose another"));
        }
        Ok(changes)
    }

    /// What the owner has refused: all that they rejected, and what they undid that rested on such evidence.
    pub(in crate::dream) fn refusals_on<'e>(
        &self,
        evidence: impl IntoIterator<Item = &'e Evidence>,
    ) -> impl Future<Output = Result<Vec<Refusal>>> {
        let evidence = self.scope.outer_evidence(&Vec::from_iter(evidence.into_iter().cloned()));
        async move {
            let sources = evidence?.iter().flat_map(|each| Refusals::sources([each])).collect();
            let all = self.run.refusals.lock().await.on(&self.run.reviewer(), sources).await?;
            let own = |refusal: Refusal| Some(Refusal { change: self.scope.inner_change(&refusal.change)?, ..refusal });
            Ok(all.into_iter().filter_map(own).collect())
        }
    }

    pub(in crate::dream) fn establish(&self, established: &Established) {
        self.gate.take_as(established);
    }

    /// A quote as the gate has found it.
    pub(in crate::dream) fn ground(&self, evidence: &Evidence) -> Ground {
        self.gate.ground(evidence)
    }

    /// Adds changes that never reached the draft to the proposal, where their owner can accept them.
    pub(in crate::dream) fn hold(&self, held: impl IntoIterator<Item = ProposedChange>) {
        self.proposal.lock().changes.extend(held);
    }

    pub(in crate::dream) fn note_dead_links(&self, count: usize) {
        self.proposal.lock().dead_links = count;
    }

    /// The proposal that the draft comes to, with the paths of the store.
    pub(super) async fn conclude(&self) -> Result<Proposal> {
        let files = self.draft.file_changes().await?;
        let mut proposal = std::mem::take(&mut *self.proposal.lock());
        let mut changes = self.judge_on(self.draft.base(), &self.base_links(), &files).await?;
        // Back from numbers to places in the list, which grows.
        changes
            .iter_mut()
            .flat_map(|change| change.needs.iter_mut().chain(&mut change.follows))
            .for_each(|number| *number -= 1);
        let refused =
            self.refusals_on(Vec::from_iter(proposal.changes.iter().flat_map(|change| &change.evidence))).await?;
        for mut held in std::mem::take(&mut proposal.changes) {
            let lines = |change: &ProposedChange| {
                Vec::from_iter(change.adds.iter().chain(&change.removes).map(|line| wording(line)))
            };
            // A later step may have made the same change, or had it held too.
            if changes.iter().all(|other| lines(other) != lines(&held) || other.path != held.path) {
                let stored = self.draft.base().head(&held.path, None).await?.map(|head| head.id);
                held.place.base = files.iter().rfind(|file| file.path == held.path).map_or(stored, |file| file.base);
                refusals::check_held(&mut held, &refused);
                changes.push(held);
            }
        }
        proposal.changes = number(changes);
        self.gate.mask(&mut proposal);
        let before = |base| files.iter().find(|file| file.base == base).and_then(|file| file.before.clone());
        summarise(&mut proposal, before);
        let graph = self.links().graph(&crate::dream::gate::rules::links::at_stake(&proposal.files)).await?;
        let dead = proposal.files.iter().map(|file| graph.dead_targets(&file.path, file.new_text()).count());
        proposal.dead_links = proposal.dead_links.max(dead.sum());
        if !self.scope.folder().is_root() {
            proposal.changes =
                proposal.changes.into_iter().map(|change| self.scope.outer_change(change)).collect::<Result<_>>()?;
            summarise(&mut proposal, before);
        }
        Ok(proposal)
    }
}
