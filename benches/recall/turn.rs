//! The time of one recall over 100,000 passages, beside that of embedding its query.

use std::sync::Arc;

use dreamstore::{
    Actor, Change, Commit, Result, Store, Workspace,
    embed::{Embedder, LocalModel, Purpose},
};

use crate::{
    common::{compare, middle, note, scratch, time, word},
    recall,
};

const PASSAGES: u64 = 100_000;

/// The real model for queries. Passages get random vectors, which are as slow to scan and far quicker to make.
struct QueriesOnly(LocalModel);

#[async_trait::async_trait]
impl Embedder for QueriesOnly {
    async fn embed(&self, texts: &[&str], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        let mut random = fastrand::Rng::new();
        match purpose {
            Purpose::Query => self.0.embed(texts, purpose).await,
            Purpose::Passage => Ok(texts.iter().map(|_| (0..384).map(|_| random.f32() - 0.5).collect()).collect()),
        }
    }
}

pub async fn report(model: &LocalModel) {
    let dir = scratch();
    let workspace = Workspace::open(dir.path()).await.unwrap().with_embedder(Arc::new(QueriesOnly(model.clone())));
    let store = workspace.create("bench").await.unwrap();
    let notes = (0..PASSAGES)
        .map(|seed| Change::create(format!("/{seed}.md").parse().unwrap(), note(seed, 300).replace('\n', " ")));
    store.commit(Commit::by(Actor::Host).with_all(notes)).await.unwrap();
    store.search().await.unwrap().refresh().await.unwrap();
    let (mut recalls, mut embeddings, mut passages) = (Vec::new(), Vec::new(), 0);
    for run in 0..201 {
        let query = format!("What did we decide about the {} of {}?", word(20 + run), word(2000 + run));
        embeddings.push(time(model.embed(&[&query], Purpose::Query)).await);
        recalls.push(time(async { passages += recall(&store, &query).await.passages.len() }).await);
    }
    let work = format!("recall {} of {PASSAGES} passages", passages / recalls.len());
    compare(&work, middle(recalls), "embed its query", middle(embeddings));
}
