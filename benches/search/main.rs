//! Search beside SQLite's FTS5: speed on generated text and, given `DREAMSTORE_DATA`, recall.
//!
//! `cargo bench --all-features --bench search -- recall` or `-- speed` runs one half. Recall with embeddings takes some
//! minutes, and needs the default model, or the folder of another in `DREAMSTORE_MODEL`.

#[path = "../common/mod.rs"]
mod common;
mod fts5;
mod recall;
mod sets;

use std::{path::PathBuf, sync::Arc};

use common::{compare, median, note, scratch, time};
use dreamstore::{
    Actor, Change, Commit, Store, StoreExt, Workspace,
    embed::{Embedder, LocalModel},
    search::{Filter, Pattern, Search},
    transcript::Event,
};
use fts5::{Fts5, query};
use futures_util::StreamExt;

const DOCUMENTS: u64 = 100_000;
const QUERIES: usize = 101;

#[tokio::main]
async fn main() {
    let skipped = |other: &str| std::env::args().any(|argument| argument == other);
    match std::env::var_os("DREAMSTORE_DATA") {
        _ if skipped("speed") => {}
        Some(data) => recall::report(data.as_ref(), model()).await,
        None => println!("recall: set DREAMSTORE_DATA to a folder with locomo/, memora/ and recall/"),
    }
    if !skipped("recall") {
        notes().await;
        events().await;
    }
}

fn model() -> Option<Arc<dyn Embedder>> {
    let folder =
        std::env::var_os("DREAMSTORE_MODEL").map_or_else(|| LocalModel::default_folder().unwrap(), PathBuf::from);
    let model = LocalModel::open(folder).inspect_err(|error| println!("without embeddings: {error}")).ok()?;
    Some(Arc::new(model))
}

async fn notes() {
    let dir = scratch();
    let store = Workspace::open(&dir).await.unwrap().create("bench").await.unwrap();
    let texts: Vec<_> = (0..DOCUMENTS).map(|seed| note(seed, 1000)).collect();
    for (folder, texts) in texts.chunks(1000).enumerate() {
        let write = |(file, text)| Change::write(format!("{folder}/{file}.md").parse().unwrap(), text);
        store.commit(Commit::by(Actor::Host).with_all(texts.iter().enumerate().map(write))).await.unwrap();
    }
    let (search, all, mut fts5) = (store.search().await.unwrap(), Filter::default(), None);
    let theirs = time(async { fts5 = Some(Fts5::build(dir.path().join("fts5.db"), texts.into_iter())) }).await;
    compare("index 100,000 notes of 1 KB", time(async { search.refresh().await.unwrap() }).await, "FTS5", theirs);

    let theirs = their_median(fts5.unwrap());
    let find = async |run| assert_eq!(search.find(&query(run), &all, 10).await.unwrap().len(), 10);
    let reading = time(store.memories(Default::default()).count()).await;
    warm(&search).await;
    let settled = median(QUERIES, find).await;
    compare("top 10 of those, with snippets", settled, "FTS5", theirs);
    let mut times = Vec::new();
    for run in 0..QUERIES {
        store.write(format!("new/{run}.md"), note(run as u64, 1000)).await.unwrap();
        times.push(time(find(run)).await);
    }
    compare("the same after a write, mean", times.iter().sum::<std::time::Duration>() / QUERIES as u32, "FTS5", theirs);
    compare("the same after a write, median", common::middle(times), "FTS5", theirs);

    let pattern = Pattern::regex(r"needle\d+").unwrap();
    compare("grep them", time(search.grep(&pattern, &all, 10)).await, "reading them", reading);
}

async fn events() {
    let dir = scratch();
    let store = Workspace::open(&dir).await.unwrap().create("bench").await.unwrap();
    let texts: Vec<_> = (0..DOCUMENTS).map(|seed| note(seed, 300)).collect();
    for (session, texts) in texts.chunks(100).enumerate() {
        let events = texts.iter().map(Event::user).collect::<Vec<_>>();
        store.transcripts().await.unwrap().append(&session.to_string(), events).await.unwrap();
    }
    let (search, all) = (store.search().await.unwrap(), Filter::default());
    search.refresh().await.unwrap();
    let theirs = their_median(Fts5::build(dir.path().join("fts5.db"), texts.into_iter()));
    warm(&search).await;
    let ours = median(QUERIES, async |run| assert_eq!(search.find(&query(run), &all, 10).await.unwrap().len(), 10));
    compare("top 10 of 100,000 events of 300 bytes", ours.await, "FTS5", theirs);
}

/// Brings the index into RAM, as FTS5's is, with other queries than those that are timed.
async fn warm(search: &Search) {
    for run in QUERIES..QUERIES * 30 {
        search.find(&query(run), &Filter::default(), 10).await.unwrap();
    }
}

fn their_median(fts5: Fts5) -> std::time::Duration {
    let timed = |run| {
        let start = std::time::Instant::now();
        assert_eq!(fts5.top_ten(&query(run)).len(), 10);
        start.elapsed()
    };
    common::middle((0..QUERIES).map(timed).collect())
}
