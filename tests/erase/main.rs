//! Erasing, forgetting, pruning and scanning.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod copies;
mod damage;
mod everywhere;
mod folders;
mod forget;
mod needle;
mod notes;
mod prune;
mod seeded;
mod storage;
mod unfinished;

use dreamstore::{
    Evidence, NamedStore, Source, Workspace,
    erase::{Erased, Erasure, Needle},
};

const MARKER: &str = "zq7marker9xk";

/// How many seeds a random test tries: `DREAMSTORE_FUZZ_SEEDS`, or else `usual`.
fn seeds(usual: u64) -> u64 {
    std::env::var("DREAMSTORE_FUZZ_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

fn erasure(text: &str) -> Erasure {
    Erasure::of(Needle::text(text).unwrap())
}

async fn erase(store: &NamedStore, text: &str) -> Erased {
    let receipt = store.erase(&erasure(text)).await.unwrap();
    assert_eq!(receipt.unreached, []);
    receipt
}

async fn in_memory() -> (Workspace, NamedStore) {
    let workspace = Workspace::open("memory://").await.unwrap();
    let store = workspace.create("team").await.unwrap();
    (workspace, store)
}

async fn on_disk() -> (tempfile::TempDir, Workspace, NamedStore) {
    let dir = tempfile::tempdir().unwrap();
    let workspace = Workspace::open(dir.path()).await.unwrap();
    let store = workspace.create("team").await.unwrap();
    (dir, workspace, store)
}

fn quote(line: &str, quote: &str, session: &str) -> Evidence {
    let source = Source::Event { session: session.into(), event: "@0".into() };
    Evidence { line: line.into(), quote: quote.into(), source, said_at: None, tool_output: false }
}

#[track_caller]
fn assert_gone(dir: &std::path::Path, text: &str) {
    assert_eq!(common::files_holding(dir, text), Vec::<std::path::PathBuf>::new(), "{text}");
}
