//! Where a store's bytes are.

use std::{cmp::Reverse, collections::HashMap};

use futures_util::TryStreamExt;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{MemoryId, Prefix, Result, Store, StoreExt};

/// Of notes, and of folders. The page draws the smaller ones as one tile.
const MOST_LISTED: usize = 5000;

#[derive(Serialize)]
struct Entry {
    path: String,
    size: u64,
    notes: usize,
    /// `None` for a folder.
    id: Option<MemoryId>,
}

/// The largest folders, from the root down, and the largest notes.
pub async fn sizes(store: &dyn Store) -> Result<Value> {
    let (mut folders, mut notes, mut heads) =
        (HashMap::<String, (u64, usize)>::new(), Vec::new(), store.walk(Prefix::root()));
    while let Some(head) = heads.try_next().await? {
        let Some((path, size)) = head.path.zip(head.content_size_bytes.map(u64::from)) else { continue };
        for (slash, _) in path.as_str().match_indices('/') {
            let (bytes, count) = folders.entry(path.as_str()[..=slash].into()).or_default();
            *bytes += size;
            *count += 1;
        }
        notes.push(Entry { path: path.to_string(), size, notes: 1, id: Some(head.memory_id) });
    }
    let folders = folders.into_iter().map(|(path, (size, notes))| Entry { path, size, notes, id: None }).collect();
    Ok(json!({ "folders": largest(folders), "notes": largest(notes) }))
}

fn largest(mut all: Vec<Entry>) -> Vec<Entry> {
    all.sort_by(|a, b| (Reverse(a.size), &a.path).cmp(&(Reverse(b.size), &b.path)));
    all.truncate(MOST_LISTED);
    all
}
