//! Copying, forking and watching stores.

#[path = "../common/mod.rs"]
mod common;
mod copy;
mod named;

use dreamstore::{Query, Record, Store};

async fn log(store: &dyn Store) -> Vec<Record> {
    store.versions(&Query { limit: usize::MAX, ..Query::since(0) }).await.unwrap()
}
