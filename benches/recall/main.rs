//! Recall and the local embedding model.
//!
//! `cargo bench --all-features --bench recall -- [embedding|turn|facts|conversations]`
//!
//! The model is the default one, or that in the folder `DREAMSTORE_MODEL`. See docs/recall.md.

#[path = "../common/mod.rs"]
mod common;
mod conversations;
mod embedding;
mod facts;
#[path = "../search/sets.rs"]
#[allow(dead_code, reason = "the search benchmark uses the rest")]
mod sets;
mod turn;

use std::{env, path::PathBuf, sync::Arc};

use dreamstore::{
    NamedStore, Workspace,
    embed::LocalModel,
    session::{Access, Recall, Session},
};

/// The default of the `recall` command.
const BUDGET: usize = 2000;

#[tokio::main]
async fn main() {
    let parts: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wanted = |part: &str| parts.is_empty() || parts.iter().any(|named| named == part);
    let folder = env::var_os("DREAMSTORE_MODEL").map_or_else(|| LocalModel::default_folder().unwrap(), PathBuf::from);
    let model = LocalModel::open(&folder).inspect_err(|error| println!("without embeddings: {error}")).ok();
    if wanted("facts") {
        facts::report(model.as_ref()).await;
    }
    match env::var_os("DREAMSTORE_DATA") {
        Some(data) if wanted("conversations") => conversations::report(data.as_ref(), model.as_ref()).await,
        None if wanted("conversations") => println!("skipped the conversations: set DREAMSTORE_DATA"),
        _ => {}
    }
    if let Some(model) = &model {
        if wanted("embedding") {
            embedding::report(&folder).await;
        }
        if wanted("turn") {
            turn::report(model).await;
        }
    }
}

async fn empty_store(model: Option<&LocalModel>) -> NamedStore {
    let workspace = Workspace::open("memory://").await.unwrap();
    let workspace =
        model.into_iter().fold(workspace, |workspace, model| workspace.with_embedder(Arc::new(model.clone())));
    workspace.create("bench").await.unwrap()
}

/// The first turn of a new session.
async fn recall(store: &NamedStore, message: &str) -> Recall {
    Session::new([store.mount(Access::ReadOnly)]).unwrap().recall(message, BUDGET).await.unwrap()
}

/// The share of the held-back `messages`, which are every second one, for which recall says nothing.
async fn silence<'m>(store: &NamedStore, messages: impl IntoIterator<Item = &'m str>) -> f64 {
    let (mut silent, mut asked) = (0.0, 0.0);
    for message in messages.into_iter().skip(1).step_by(2) {
        silent += f64::from(recall(store, message).await.text.is_empty());
        asked += 1.0;
    }
    silent / asked
}

fn small_talk() -> std::str::Lines<'static> {
    include_str!("small-talk.txt").lines()
}

fn unrelated() -> std::str::Lines<'static> {
    include_str!("unrelated.txt").lines()
}

fn mode(model: Option<&LocalModel>) -> &'static str {
    if model.is_some() { "with embeddings" } else { "by words" }
}
