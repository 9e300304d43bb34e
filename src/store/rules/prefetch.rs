//! Reading ahead the state that some commits touch, since the rules themselves never wait.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Bound,
};

use futures_util::future::{try_join3, try_join4};

use super::{AsyncState, State};
use crate::{
    Commit, CommitId, MemoryId, MemoryPath, Operation, Prefix, Receipt, Record, Result, Status, Target, VersionId,
    store::Action,
};

/// A [`State`] that is right about all that the given commits can ask.
pub(super) struct Prefetched {
    status: Status,
    receipts: HashMap<CommitId, Receipt>,
    heads: BTreeMap<MemoryPath, Record>,
    latest: HashMap<MemoryId, Record>,
    versions: HashMap<VersionId, Record>,
}

/// What the changes name.
#[derive(Default)]
struct Keys {
    paths: BTreeSet<MemoryPath>,
    /// The paths that must not be folders.
    files: BTreeSet<MemoryPath>,
    memories: BTreeSet<MemoryId>,
    versions: BTreeSet<VersionId>,
    /// The versions whose history is pruned, and so leaves the store's usage.
    pruned_before: BTreeSet<VersionId>,
}

impl Keys {
    fn add(&mut self, action: &Action) {
        match action {
            Action::Create { path, revives, .. } => {
                self.memories.extend(revives);
                self.add_destination(path);
            }
            Action::Write { path, .. } => self.add_destination(path),
            Action::Update { target, path, .. } => {
                self.add_target(target);
                path.iter().for_each(|path| self.add_destination(path));
            }
            Action::Delete(target) | Action::Require(target) => self.add_target(target),
            Action::RequireText(id) | Action::Redact(id, _) => self.versions.extend([id]),
            Action::Prune(id) => self.pruned_before.extend([id]),
            Action::CopyRedaction(record) => self.versions.extend([record.id]),
            Action::Copy(record, _) => {
                self.memories.insert(record.memory_id);
                self.pruned_before.extend(record.previous.filter(|_| record.operation == Operation::Pruned));
            }
        }
    }

    fn add_target(&mut self, target: &Target) {
        match target {
            Target::Path(path) => self.add_file(path),
            Target::Id(id) => self.memories.extend([id]),
        }
    }

    fn add_destination(&mut self, path: &MemoryPath) {
        self.paths.extend(path.ancestors());
        self.add_file(path);
    }

    fn add_file(&mut self, path: &MemoryPath) {
        self.paths.insert(path.clone());
        self.files.insert(path.clone());
    }
}

impl Prefetched {
    pub async fn read(state: &dyn AsyncState, commits: &[Commit]) -> Result<Self> {
        let mut keys = Keys::default();
        commits.iter().flat_map(|commit| &commit.changes).for_each(|change| keys.add(&change.action));
        keys.versions.extend(&keys.pruned_before);
        let ids: Vec<_> = commits.iter().map(Commit::id).collect();
        let (paths, versions) = (Vec::from_iter(keys.paths), Vec::from_iter(keys.versions));
        let (status, receipts, heads, versions) = try_join4(
            state.status(),
            unless_empty(&ids, |ids| state.receipts(ids)),
            unless_empty(&paths, |paths| state.heads(paths)),
            unless_empty(&versions, |ids| state.versions(ids)),
        )
        .await?;
        let mut heads: BTreeMap<_, _> = by_path(heads).collect();

        keys.memories.extend(versions.iter().map(|record| record.memory_id));
        let memories = Vec::from_iter(keys.memories);
        let vacant = keys.files.iter().filter(|path| !heads.contains_key(*path));
        let folders: Vec<_> = vacant.map(MemoryPath::as_folder).collect();
        // Each change frees at most one path, so one memory more proves that a folder stays occupied.
        let limit = commits.iter().map(|commit| commit.changes.len()).sum::<usize>() + 1;
        let kept: Vec<_> = versions.iter().filter(|record| keys.pruned_before.contains(&record.id)).cloned().collect();
        let (latest, inside, earlier) = try_join3(
            unless_empty(&memories, |memories| state.latest(memories)),
            unless_empty(&folders, |folders| state.first_in(folders, limit)),
            unless_empty(&kept, |kept| state.earlier(kept)),
        )
        .await?;
        heads.extend(by_path(inside));

        Ok(Self {
            status,
            receipts: receipts.into_iter().map(|receipt| (receipt.commit_id, receipt)).collect(),
            heads,
            latest: latest.into_iter().map(|record| (record.memory_id, record)).collect(),
            versions: versions.into_iter().chain(earlier).map(|record| (record.id, record)).collect(),
        })
    }
}

async fn unless_empty<'k, K, T, F>(keys: &'k [K], look_up: impl FnOnce(&'k [K]) -> F) -> Result<Vec<T>>
where
    F: Future<Output = Result<Vec<T>>>,
{
    if keys.is_empty() { Ok(Vec::new()) } else { look_up(keys).await }
}

fn by_path(heads: Vec<Record>) -> impl Iterator<Item = (MemoryPath, Record)> {
    heads.into_iter().filter_map(|head| Some((head.path.clone()?, head)))
}

impl State for Prefetched {
    fn status(&self) -> Result<Status> {
        Ok(self.status)
    }

    fn receipt(&self, commit: CommitId) -> Result<Option<Receipt>> {
        Ok(self.receipts.get(&commit).cloned())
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
