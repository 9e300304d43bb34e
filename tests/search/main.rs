//! Ranked search, grep, and the index's life on disk.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod damage;
mod erasure;
mod events;
mod grep;
mod index;
mod journal;
mod meaning;
mod notes;
mod ranking;
mod words;

use std::path::Path;

use dreamstore::{
    NamedStore, Workspace,
    search::{Address, Filter, Hit},
    transcript::Event,
};

/// A handle that shares nothing in RAM with any other, as another process's would.
async fn open(root: impl AsRef<Path>) -> NamedStore {
    Workspace::open(root).await.unwrap().open_or_create("team").await.unwrap()
}

/// Saves the index, which a search of a small store would keep in RAM.
async fn save_index(store: &NamedStore) {
    store.search().await.unwrap().refresh().await.unwrap();
}

async fn hits(store: &NamedStore, query: &str, filter: &Filter) -> Vec<Hit> {
    store.search().await.unwrap().find(query, filter, 10).await.unwrap()
}

/// The path or `session/event` of each hit, best first.
async fn found(store: &NamedStore, query: &str) -> Vec<String> {
    names(&hits(store, query, &Filter::default()).await)
}

fn names(hits: &[Hit]) -> Vec<String> {
    let name = |hit: &Hit| match &hit.address {
        Address::Note { path, .. } => path.to_string(),
        Address::Event { session, event, .. } => format!("{session}/{event}"),
    };
    hits.iter().map(name).collect()
}

async fn record(store: &NamedStore, session: &str, events: impl IntoIterator<Item = Event>) {
    store.transcripts().await.unwrap().append(session, events).await.unwrap();
}

/// Noon on a day of May 2026.
fn may(day: u8) -> jiff::Timestamp {
    format!("2026-05-{day:02}T12:00:00Z").parse().unwrap()
}

const NOTHING: [&str; 0] = [];
