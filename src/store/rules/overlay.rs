//! A state with steps on top that are not stored yet.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Bound,
};

use super::{Plan, State, Step};
use crate::{CommitId, MemoryId, MemoryPath, Prefix, Receipt, Record, Result, Status, VersionId};

/// Lets a change see those before it in its commit, and a commit those before it in its batch.
pub(super) struct Overlay<'b> {
    base: &'b dyn State,
    pub(super) status: Status,
    versions: HashMap<VersionId, Record>,
    /// `None` marks a path that was vacated.
    heads: BTreeMap<MemoryPath, Option<VersionId>>,
    latest: HashMap<MemoryId, VersionId>,
    pruned: HashMap<MemoryId, u64>,
    receipts: HashMap<CommitId, Receipt>,
}

impl<'b> Overlay<'b> {
    pub fn new(base: &'b dyn State, status: Status) -> Self {
        let (versions, heads, latest, pruned, receipts) = Default::default();
        Self { base, status, versions, heads, latest, pruned, receipts }
    }

    /// Takes in a whole commit.
    pub fn accept(&mut self, plan: &Plan) {
        plan.steps.iter().for_each(|step| self.apply(step));
        self.status = plan.status;
        if !plan.steps.is_empty() {
            let Receipt { commit_id, position, versions, .. } = plan.receipt.clone();
            self.receipts.insert(commit_id, Receipt::replay(commit_id, position, versions));
        }
    }

    pub(super) fn apply(&mut self, step: &Step) {
        match step {
            Step::Append { record, vacates, .. } => {
                self.heads.extend(vacates.iter().map(|(_, path)| (path.clone(), None)));
                self.heads.extend(record.live_path().map(|path| (path.clone(), Some(record.id))));
                self.latest.insert(record.memory_id, record.id);
                self.versions.insert(record.id, record.clone());
            }
            Step::Redact { record, .. } => {
                self.versions.insert(record.id, record.clone());
            }
            Step::Prune { memory, through } => {
                let pruned = self.pruned.entry(*memory).or_default();
                *pruned = (*pruned).max(*through);
            }
        }
    }

    /// A record from either layer, as the pending redactions and prunes leave it.
    fn revise(&self, record: Option<Record>) -> Option<Record> {
        let record = record?;
        let pruned = self.pruned.get(&record.memory_id).is_some_and(|&through| record.id.sequence() <= through);
        (!pruned).then(|| self.versions.get(&record.id).cloned().unwrap_or(record))
    }

    fn own(&self, id: &VersionId) -> Option<Record> {
        self.revise(self.versions.get(id).cloned())
    }
}

impl State for Overlay<'_> {
    fn status(&self) -> Result<Status> {
        Ok(self.status)
    }

    fn receipt(&self, commit: CommitId) -> Result<Option<Receipt>> {
        self.receipts.get(&commit).map_or_else(|| self.base.receipt(commit), |own| Ok(Some(own.clone())))
    }

    fn head(&self, path: &MemoryPath) -> Result<Option<Record>> {
        match self.heads.get(path) {
            Some(own) => Ok(own.and_then(|id| self.own(&id))),
            None => Ok(self.revise(self.base.head(path)?)),
        }
    }

    fn first_in(&self, folder: &Prefix, after: &str) -> Result<Option<Record>> {
        let mut stored = self.base.first_in(folder, after)?;
        while let Some(path) = stored.as_ref().and_then(|head| head.path.clone())
            && self.heads.contains_key(&path)
        {
            stored = self.base.first_in(folder, path.as_str())?;
        }
        let own = self
            .heads
            .range::<str, _>((Bound::Excluded(after), Bound::Unbounded))
            .take_while(|(path, _)| folder.contains(path))
            .find_map(|(_, id)| self.own(&(*id)?));
        Ok(own.into_iter().chain(stored).min_by(|a, b| a.path.cmp(&b.path)))
    }

    fn latest(&self, memory: MemoryId) -> Result<Option<Record>> {
        match self.latest.get(&memory) {
            Some(id) => Ok(self.own(id)),
            None => Ok(self.revise(self.base.latest(memory)?)),
        }
    }

    fn version(&self, id: VersionId) -> Result<Option<Record>> {
        if self.versions.contains_key(&id) { Ok(self.own(&id)) } else { Ok(self.revise(self.base.version(id)?)) }
    }
}
