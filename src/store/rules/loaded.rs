//! The state that one commit touches, read ahead through a store's async methods.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Bound,
};

use futures_util::TryStreamExt;

use super::State;
use crate::{
    Commit, CommitId, Listing, MemoryId, MemoryPath, Operation, Prefix, Query, Receipt, Record, Result, Status, Store,
    StoreExt, StoreUsage, Target, VersionId, error::if_found, store::Action,
};

#[derive(Default)]
pub(super) struct Loaded {
    status: Status,
    receipt: Option<Receipt>,
    asked: HashSet<MemoryPath>,
    heads: BTreeMap<MemoryPath, Record>,
    latest: HashMap<MemoryId, Record>,
    versions: HashMap<VersionId, Record>,
}

impl Loaded {
    pub async fn read(store: &dyn Store, commit: &Commit) -> Result<Self> {
        let earlier = Query { commit: Some(commit.id), limit: usize::MAX, ..Query::since(0) };
        let earlier = store.versions(&earlier).await?;
        let receipt = earlier.first().map(Record::position).map(|at| Receipt::replay(commit.id, at, earlier));
        let mut state = Self { status: store.status().await?, receipt, ..Self::default() };
        if state.status.usage().is_none() && !state.status.settings.quota.is_unlimited() {
            state.status = state.status.with_usage(StoreUsage::count(store).await?);
        }
        // The commit can vacate no more paths than it has changes, so one more settles occupancy.
        let descendants = commit.changes.len() + 1;
        for change in &commit.changes {
            let (target, destination) = match &change.action {
                Action::Create { path, revives, .. } => (revives.map(Target::Id), Some(path)),
                Action::Write { path, .. } => (None, Some(path)),
                Action::Update { target, path, .. } => (Some(target.clone()), path.as_ref()),
                Action::Delete(target) | Action::Require(target) => (Some(target.clone()), None),
                Action::Prune(id) => (state.read_history(store, *id).await?, None),
                Action::RequireText(id) | Action::Redact(id, _) => (state.read_version(store, *id).await?, None),
                Action::CopyRedaction(record) => (state.read_version(store, record.id).await?, None),
                Action::Copy(record, _) => {
                    if let (Operation::Pruned, Some(kept)) = (record.operation, record.previous) {
                        state.read_history(store, kept).await?;
                    }
                    (Some(record.memory_id.into()), None)
                }
            };
            match target {
                Some(Target::Path(path)) => state.read_head(store, path).await?,
                Some(Target::Id(id)) => state.latest.extend(store.latest(id).await?.map(|record| (id, record))),
                None => {}
            }
            if let Some(path) = destination {
                for path in path.ancestors().chain([path.clone()]) {
                    state.read_head(store, path).await?;
                }
                if !state.heads.contains_key(path) {
                    let inside = store.list(&Listing { limit: descendants, ..Listing::of(path.as_folder()) }).await?;
                    state.keep_heads(inside);
                }
            }
        }
        Ok(state)
    }

    async fn read_head(&mut self, store: &dyn Store, path: MemoryPath) -> Result<()> {
        if self.asked.insert(path.clone()) {
            let head = store.head(&path, None).await?;
            self.keep_heads(head);
        }
        Ok(())
    }

    /// Loads a version, and names its memory.
    async fn read_version(&mut self, store: &dyn Store, id: VersionId) -> Result<Option<Target>> {
        let found = if_found(store.version(id).await)?;
        let memory = found.as_ref().map(|record| record.memory_id.into());
        self.versions.extend(found.map(|record| (id, record)));
        Ok(memory)
    }

    /// Loads a version with those before it, which a prune takes out of the store's usage.
    async fn read_history(&mut self, store: &dyn Store, id: VersionId) -> Result<Option<Target>> {
        let target = self.read_version(store, id).await?;
        if let Some(Target::Id(memory)) = target {
            let earlier = store.pages(Query { after: Some(id), ..Query::of(memory) }).try_concat().await?;
            self.versions.extend(earlier.into_iter().map(|record| (record.id, record)));
        }
        Ok(target)
    }

    fn keep_heads(&mut self, heads: impl IntoIterator<Item = Record>) {
        self.heads.extend(heads.into_iter().filter_map(|head| Some((head.path.clone()?, head))));
    }
}

impl State for Loaded {
    fn status(&self) -> Result<Status> {
        Ok(self.status)
    }

    fn receipt(&self, _: CommitId) -> Result<Option<Receipt>> {
        Ok(self.receipt.clone())
    }

    fn head(&self, path: &MemoryPath) -> Result<Option<Record>> {
        Ok(self.heads.get(path).cloned())
    }

    fn first_in(&self, folder: &Prefix, after: &str) -> Result<Option<Record>> {
        let next = self.heads.range::<str, _>((Bound::Excluded(after), Bound::Unbounded)).next();
        Ok(next.filter(|(path, _)| folder.contains(path)).map(|(_, head)| head.clone()))
    }

    fn latest(&self, memory: MemoryId) -> Result<Option<Record>> {
        Ok(self.latest.get(&memory).cloned())
    }

    fn version(&self, id: VersionId) -> Result<Option<Record>> {
        Ok(self.versions.get(&id).cloned())
    }
}
