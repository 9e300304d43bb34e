//! libgit2 on a bare repository, which has no working tree, index or reflog to update.
//! `core.fsyncObjectFiles` makes it sync objects, packs and references.

use std::{path::Path, sync::Mutex};

use async_trait::async_trait;
use git2::{FileMode, Oid, Repository, Signature, build::TreeUpdateBuilder};

use super::{Peer, files_in};

/// Writers queue here, which is quicker than failing on the branch's lock and trying again.
pub struct Git(Mutex<Repository>);

const BRANCH: &str = "refs/heads/main";

impl Git {
    /// Makes `commits` in RAM and saves them as one pack.
    fn packed<C: Iterator<Item = (String, String)>>(dir: &Path, commits: impl Iterator<Item = C>) -> Self {
        let mut config = Repository::init_bare(dir).unwrap().config().unwrap();
        config.set_bool("core.fsyncObjectFiles", true).unwrap();
        // libgit2 seeks no deltas for objects above this size, which makes packing and reading quicker.
        config.set_i64("pack.deltaCacheSize", 1).unwrap();
        let repository = Repository::open_bare(dir).unwrap();
        let objects = repository.odb().unwrap();
        objects.add_new_mempack_backend(1000).unwrap();
        let (mut pack, mut head) = (repository.packbuilder().unwrap(), None);
        for files in commits {
            head = Some(commit(&repository, head, files, None));
        }
        let mut history = repository.revwalk().unwrap();
        history.push(head.unwrap()).unwrap();
        pack.set_threads(0);
        pack.insert_walk(&mut history).unwrap();
        pack.write(&dir.join("objects/pack"), 0).unwrap();
        repository.reference(BRANCH, head.unwrap(), false, "").unwrap();
        Self(Repository::open_bare(dir).unwrap().into())
    }

    /// The last `limit` commits that changed `path`.
    fn changes_to(&self, path: &str, limit: usize) -> Vec<Oid> {
        let repository = self.0.lock().unwrap();
        let blob = |commit: &git2::Commit| commit.tree().unwrap().get_path(path.as_ref()).ok().map(|entry| entry.id());
        let mut newer = repository.find_commit(repository.refname_to_id(BRANCH).unwrap()).unwrap();
        let (mut held, mut changes) = (blob(&newer), Vec::new());
        while changes.len() < limit {
            let older = newer.parent(0).ok();
            let before = older.as_ref().and_then(blob);
            changes.extend((before != held).then(|| newer.id()));
            let Some(older) = older else { break };
            (newer, held) = (older, before);
        }
        changes
    }
}

fn commit(
    repository: &Repository,
    parent: Option<Oid>,
    files: impl Iterator<Item = (String, String)>,
    branch: Option<&str>,
) -> Oid {
    let parent = parent.map(|id| repository.find_commit(id).unwrap());
    let empty = || repository.treebuilder(None).unwrap().write().unwrap();
    let base = repository.find_tree(parent.as_ref().map_or_else(empty, git2::Commit::tree_id)).unwrap();
    let mut update = TreeUpdateBuilder::new();
    for (path, text) in files {
        update.upsert(path, repository.blob(text.as_bytes()).unwrap(), FileMode::Blob);
    }
    let tree = repository.find_tree(update.create_updated(repository, &base).unwrap()).unwrap();
    let author = Signature::now("bench", "bench@example.com").unwrap();
    repository.commit(branch, &author, &author, "", &tree, &parent.iter().collect::<Vec<_>>()).unwrap()
}

/// The branch's commit, and the blob at `path` in it.
fn look_up(repository: &Repository, path: &str) -> (Oid, Oid) {
    let head = repository.refname_to_id(BRANCH).unwrap();
    (head, repository.find_commit(head).unwrap().tree().unwrap().get_path(path.as_ref()).unwrap().id())
}

#[async_trait]
impl Peer for Git {
    async fn import(dir: &Path, source: &Path) -> Self {
        Self::packed(dir, [files_in(source)].into_iter())
    }

    async fn replay(dir: &Path, commits: &[(String, String)]) -> Option<Self> {
        Some(Self::packed(dir, commits.iter().cloned().map(std::iter::once)))
    }

    async fn history(&self, path: &str, limit: usize) -> Option<usize> {
        Some(self.changes_to(path, limit).len())
    }

    async fn read(&self, path: &str) -> String {
        let repository = self.0.lock().unwrap();
        let blob = repository.find_blob(look_up(&repository, path).1).unwrap();
        String::from_utf8(blob.content().into()).unwrap()
    }

    async fn write_if(&self, path: &str, old: &str, new: &str) {
        let repository = self.0.lock().unwrap();
        let (head, blob) = look_up(&repository, path);
        assert_eq!(blob, Oid::hash_object(git2::ObjectType::Blob, old.as_bytes()).unwrap());
        commit(&repository, Some(head), [(path.into(), new.into())].into_iter(), Some(BRANCH));
    }
}
