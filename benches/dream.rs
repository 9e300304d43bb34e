//! Dreams and links at size, with a scripted model: this measures mechanics, not quality.

mod common;
#[path = "../tests/dream/script.rs"]
mod script;

use std::{sync::Arc, time::Duration};

use common::{compare, median, note, scratch, time, word};
use dreamstore::{
    Actor, Change, Commit, NamedStore, Prefix, Store, StoreExt, Workspace,
    dream::{Consolidate, Job, Limits, Options},
    links::Graph,
    transcript::Event,
};
use futures_util::TryStreamExt;

const LATENCY: Duration = Duration::from_millis(300);

async fn fill(workspace: &Workspace, notes: usize, text: impl Fn(usize) -> String) -> NamedStore {
    let store = workspace.create("bench").await.unwrap();
    for start in (0..notes).step_by(5000) {
        let create = |n| Change::create(format!("f{}/page-{n}.md", n % 100).parse().unwrap(), text(n));
        store.commit(Commit::by(Actor::Host).with_all((start..notes.min(start + 5000)).map(create))).await.unwrap();
    }
    store
}

async fn links(workspace: &Workspace) {
    let pages = 100_000;
    let link = |n: usize| format!("[[page-{}]]\n\n", n % pages);
    let page = |n| (1..=5).map(|k| note((n * 5 + k) as u64, 380) + &link(n * 7 + k * 131)).collect();
    let store = fill(workspace, pages, page).await;
    let read = median(3, async |_| store.memories(Prefix::root()).try_for_each(async |_| Ok(())).await.unwrap()).await;
    let report = async |_| {
        let graph = Graph::of(&store, Prefix::root()).await.unwrap();
        assert!(graph.dead_links().is_empty() && graph.orphans().is_empty());
    };
    compare("Links of 100,000 pages, 5 in each 2 KB", median(3, report).await, "Reading them", read);
}

/// 1,000 transcripts of 8 KB, one in four with a fact, through a window of 32,000 tokens.
async fn dream(workspace: &Workspace, notes: usize, parallel: usize, latency: Duration) -> (Job, Duration) {
    let store = fill(workspace, notes, |n| note(n as u64, 300)).await;
    let transcripts = store.transcripts().await.unwrap();
    for n in 0..1000 {
        let fact = if n % 4 == 0 {
            format!("t{0} => subject{0} now uses {1}.", n % 160, word(60_000 + n))
        } else {
            String::new()
        };
        let events = [Event::user(note(n as u64, 1000) + "\n" + &fact), Event::assistant(note(!n as u64, 7000))];
        transcripts.append(&format!("s{n}"), events).await.unwrap();
    }
    store.search().await.unwrap().refresh().await.unwrap();
    let (dreams, model) = (store.dreams().await.unwrap(), script::editing(script::file).with_delay(latency));
    let options = Options { limits: Limits { parallel, ..Limits::default() }, ..Options::default() };
    let took = time(dreams.run(&Consolidate::new(Arc::new(model)), options)).await;
    let job = dreams.jobs().await.unwrap().remove(0);
    assert!(job.summary.is_some_and(|summary| summary.created > 0), "{job:?}");
    (job, took)
}

#[tokio::main]
async fn main() {
    let dir = scratch();
    let workspace = Workspace::open(dir.path()).await.unwrap();
    links(&workspace).await;
    for notes in [100, 10_000] {
        let (Job { progress, .. }, took) = dream(&workspace, notes, 8, Duration::ZERO).await;
        let (calls, tokens) = (progress.calls, progress.usage.total());
        println!("1,000 transcripts, {notes} notes: {calls} calls, {tokens} tokens, {took:.1?} outside the model");
    }
    let (parallel, serial) =
        (dream(&workspace, 10_000, 8, LATENCY).await.1, dream(&workspace, 10_000, 1, LATENCY).await.1);
    compare(&format!("A dream with 8 calls of {LATENCY:?} in flight"), parallel, "One at a time", serial);
}
