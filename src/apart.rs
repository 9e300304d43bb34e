//! The folders of a store that are kept apart from the rest, because sessions are confined to them.
//!
//! Each has a record, `system:/apart/KEY.json`, that holds its path. Dreams take them one at a time.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;

use crate::{Actor, Change, Commit, Memory, MemoryId, MemoryPath, Prefix, Result, Sha256, Store, StoreExt};

/// Stands for a folder in the paths of records. A folder's name can be a person's, and erasure cannot rename records.
pub(crate) fn key(folder: &Prefix) -> String {
    format!("{:.24}", Sha256::of(folder.as_str()))
}

fn records() -> Result<Prefix> {
    Ok(MemoryPath::system("apart")?.as_folder())
}

/// Records that `folder` is kept apart, unless that is known.
pub(crate) async fn add(store: &dyn Store, folder: &Prefix) -> Result<()> {
    let (path, content) = (records()?.join(&format!("{}.json", key(folder)))?, serde_json::json!(folder).to_string());
    if store.head(&path, None).await?.and_then(|head| head.content_sha256) == Some(Sha256::of(&content)) {
        return Ok(());
    }
    store.commit(Commit::by(Actor::Host).with(Change::write(path, content))).await.map(drop)
}

pub(crate) async fn all(store: &dyn Store) -> Result<BTreeSet<Prefix>> {
    store.memories(records()?).and_then(async |record| record.json::<Prefix>()).try_collect().await
}

/// The records that name `folder` or a folder inside it, which go when it is forgotten.
pub(crate) async fn records_under(store: &dyn Store, folder: &Prefix) -> Result<BTreeSet<MemoryId>> {
    let names_it = async |record: Memory| {
        Ok(record.json::<String>()?.starts_with(folder.as_str()).then_some(record.record.memory_id))
    };
    store.memories(records()?).try_filter_map(names_it).try_collect().await
}
