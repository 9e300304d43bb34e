//! The live page's server, and the library calls behind its actions. `tests/browser` drives the page itself.

#[path = "../common/mod.rs"]
mod common;
mod corrections;
mod guards;
mod undo;

use dreamstore::{Actor, Commit, NamedStore, StoreExt, Workspace};

async fn store_of(notes: &[(&str, &str)]) -> NamedStore {
    let store = Workspace::open("memory://").await.unwrap().create("team").await.unwrap();
    for (path, text) in notes {
        store.write(*path, *text).await.unwrap();
    }
    store
}

fn by_ada() -> Commit {
    Commit::by(Actor::user("ada")).message("Not so")
}
