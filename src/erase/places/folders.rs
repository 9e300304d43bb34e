//! The folders that a store is synced to, and those that it was imported from.

use std::{collections::HashSet, path::Path, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::Place;
use crate::{
    Actor, Result, Store,
    erase::{
        Erased, Erasure, Forgotten, Leak, Needle, Scanned, Unreached,
        subject::{Subject, Traces},
    },
    folder::{self, Skipped, Tombstone},
};

pub(super) struct Folders<'s> {
    store: &'s dyn Store,
    visited: bool,
}

impl<'s> Folders<'s> {
    pub fn of(store: &'s dyn Store) -> Self {
        Self { store, visited: false }
    }
}

#[async_trait]
impl Place for Folders<'_> {
    /// What a sync uploads before its folder's turn comes, the next round finds in the store.
    async fn erase(&mut self, erasure: &Erasure, is_stale: bool, receipt: &mut Erased) -> Result<bool> {
        if std::mem::replace(&mut self.visited, true) && !is_stale {
            return Ok(false);
        }
        if !erasure.dry_run {
            Tombstone::enforce(self.store, &erasure.actor).await?;
        }
        let needle = erasure.needle.clone();
        let rewrite = move |text: &str| needle.erase_from(text);
        let done = folder::erase_in_folders(self.store, rewrite, &erasure.actor, erasure.dry_run).await?;
        receipt.files += done.files as u64;
        done.unreached.iter().for_each(|file| receipt.cannot_reach(&file.path, &file.reason));
        Ok(done.files > 0)
    }

    async fn forget(&self, traces: &Traces, _: &Actor, forgotten: &mut Forgotten) -> Result<()> {
        let Subject::Memories(memories) = &traces.subject else { return Ok(()) };
        let done = folder::forget_in_folders(self.store, memories, &traces.hashes).await?;
        forgotten.files += done.files as u64;
        forgotten.unreached.extend(done.unreached.iter().map(unreached));
        Ok(())
    }

    async fn scan(&self, needle: &Needle, scanned: &mut Scanned) -> Result<()> {
        let (sought, leaks) = (needle.clone(), Arc::new(Mutex::new(Vec::new())));
        let found = leaks.clone();
        let look = move |version, place: &Path, text: &str| {
            for (leak, value) in Leak::all_in(text, &sought, "file", version) {
                let path = Some(sought.scrub(&place.to_string_lossy()));
                found.lock().push((Leak { path, current: true, ..leak }, value));
            }
        };
        scanned.unreached.extend(folder::search_folders(self.store, look).await?.iter().map(unreached));
        let (mut seen, leaks) = (HashSet::new(), std::mem::take(&mut *leaks.lock()));
        let distinct = leaks.into_iter().filter(|(leak, value)| seen.insert((leak.path.clone(), *value)));
        scanned.leaks.extend(distinct.map(|(leak, _)| leak));
        Ok(())
    }
}

fn unreached(file: &Skipped) -> Unreached {
    Unreached::new(&file.path, &file.reason)
}
