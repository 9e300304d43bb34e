//! Keeps an import from bringing back what was erased, without knowing what that was.

use std::{collections::HashSet, path::Path, time::SystemTime};

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::{
    Change, Content, MemoryPath, Operation, Position, Query, Result, Sha256, Space, Store, StoreExt, error::if_found,
    store::has_marker_since,
};

/// The imports of one directory.
#[derive(Serialize, Deserialize)]
pub(super) struct Imports {
    /// The store's position before the first.
    first: Position,
    /// When the last began.
    last_at: SystemTime,
}

/// What an import has to be careful of.
#[derive(Default)]
pub(super) struct Guard {
    /// The notes with a redacted version.
    pub erased: HashSet<MemoryPath>,
    /// Set if anything was redacted since the directory was first imported. A file that is no newer
    /// than this has been imported already, so where the store now differs, it may be for that reason.
    /// This also covers a note whose path was erased, or whose history is gone.
    pub seen_until: Option<SystemTime>,
}

impl Imports {
    /// The record to save after an import of `root` that begins now, and the guard for it.
    pub async fn begin(store: &dyn Store, root: &Path) -> Result<(Change, Guard)> {
        let path =
            MemoryPath::system(&format!("imports/{:.32}.json", Sha256::of(root.as_os_str().as_encoded_bytes())))?;
        let mut now = Self { first: store.status().await?.position(), last_at: SystemTime::now() };
        let mut guard = Guard { erased: erased_notes(store).await?, seen_until: None };
        if let Some(earlier) = store.get(&path).await?.map(|record| record.json::<Self>()).transpose()? {
            let redacted = has_marker_since(store, Operation::Redacted, earlier.first).await?;
            guard.seen_until = redacted.then_some(earlier.last_at);
            now.first = earlier.first;
        }
        Ok((Change::write(path, Content::json(&now)?), guard))
    }
}

async fn erased_notes(store: &dyn Store) -> Result<HashSet<MemoryPath>> {
    let mut erased = HashSet::new();
    let markers = store.pages(Query::markers(Operation::Redacted, 0)).try_concat().await?;
    for id in markers.into_iter().filter_map(|marker| marker.previous) {
        let version = if_found(store.version(id).await)?;
        let Some(version) = version.filter(|it| it.space == Space::Notes && it.redacted_at.is_some()) else { continue };
        let path = store.latest(version.memory_id).await?.and_then(|latest| latest.path);
        erased.extend([version.path, path].into_iter().flatten());
    }
    Ok(erased)
}
