//! dreamstore's local backend, as it comes.

use std::path::Path;

use async_trait::async_trait;
use dreamstore::{
    Actor, Commit, NamedStore, Sha256, StoreExt, Workspace,
    folder::{self, Overwrite},
};
use tokio::task::JoinSet;

use super::Peer;

pub struct Dreamstore(pub NamedStore);

impl Dreamstore {
    pub async fn empty(dir: &Path) -> Self {
        Self(Workspace::open(dir).await.unwrap().create("bench").await.unwrap())
    }
}

#[async_trait]
impl Peer for Dreamstore {
    async fn import(dir: &Path, source: &Path) -> Self {
        let store = Self::empty(dir).await;
        let done = folder::import(&store.0, source, Commit::by(Actor::Host), Overwrite::No).await.unwrap();
        assert!(done.skipped.is_empty());
        store
    }

    async fn replay(dir: &Path, commits: &[(String, String)]) -> Option<Self> {
        let store = Self::empty(dir).await;
        for commits in commits.chunks(100) {
            let write = |(path, text): (String, String)| {
                let store = store.0.clone();
                async move { store.write(path, text).await.unwrap() }
            };
            JoinSet::from_iter(commits.iter().cloned().map(write)).join_all().await;
        }
        Some(store)
    }

    async fn history(&self, path: &str, limit: usize) -> Option<usize> {
        Some(self.0.history(path, limit).await.unwrap().len())
    }

    async fn read(&self, path: &str) -> String {
        self.0.read(path).await.unwrap().text
    }

    async fn write_if(&self, path: &str, old: &str, new: &str) {
        self.0.write_if(path, new, Sha256::of(old)).await.unwrap();
    }
}
