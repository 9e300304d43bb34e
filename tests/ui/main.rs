//! The live page's server, and the library calls behind its actions. `tests/browser` drives the page itself.

#[path = "../common/mod.rs"]
mod common;
mod corrections;
mod guards;
mod undo;
mod views;

use dreamstore::{
    Actor, Commit, NamedStore, StoreExt, Workspace,
    ui::{Options, Ui},
};
use reqwest::{Client, Url, redirect::Policy};

async fn store_of(notes: &[(&str, &str)]) -> NamedStore {
    let store = Workspace::open("memory://").await.unwrap().create("team").await.unwrap();
    for (path, text) in notes {
        store.write(*path, *text).await.unwrap();
    }
    store
}

fn client() -> Client {
    Client::builder().no_proxy().redirect(Policy::none()).build().unwrap()
}

/// Serves one store with one note, and gives it with the address and the one-time address.
async fn serve() -> (NamedStore, Url, String) {
    let workspace = Workspace::open("memory://").await.unwrap();
    let store = workspace.create("team").await.unwrap();
    store.write("a.md", "Run make ship.").await.unwrap();
    let options = Options { store: Some(store.id().into()), ..Options::default() };
    let page = Ui::bind(workspace, "127.0.0.1:0".parse().unwrap(), options).await.unwrap();
    let served = (store, page.address().parse().unwrap(), page.one_time_address());
    tokio::spawn(page.serve(std::future::pending()));
    served
}

fn route(address: &Url, path: &str) -> Url {
    let mut route = address.clone();
    route.set_path(path);
    route
}

fn by_ada() -> Commit {
    Commit::by(Actor::user("ada")).message("Not so")
}
