//! The changed files that may hold erased or forgotten text, and so must not be uploaded.

use std::collections::BTreeSet;

use super::checkout::{Checkout, FoundFile, SharedCheckout};
use crate::{
    Content, MemoryId, MemoryPath, Result, Store,
    folder::{scan, tombstones::Tombstones},
};

#[derive(Default)]
pub(super) struct Suspects {
    tombstones: Tombstones,
    /// The new files that look like removed versions.
    files: BTreeSet<MemoryPath>,
}

impl Suspects {
    /// Call this after the survey. In a first sync the folder may have any old version of a note,
    /// so every file at the path of a note that lost text is suspect.
    pub async fn find(store: &dyn Store, checkout: &SharedCheckout, is_first: bool) -> Result<Self> {
        if checkout.lock().dirty.is_empty() {
            return Ok(Self::default());
        }
        let tombstones = Tombstones::read(store).await?;
        let tombstones = if is_first { tombstones.with_paths(store).await? } else { tombstones };
        if tombstones.is_empty() {
            return Ok(Self::default());
        }
        let find = move |checkout: &mut Checkout| {
            let is_removed = |path: &&MemoryPath| {
                checkout.found.get(*path).is_some_and(|FoundFile { location, .. }| {
                    let is_same = |text: Content| tombstones.has_file(path, &text.bytes, || location.metadata().ok());
                    tombstones.has_path(path) && is_first
                        || scan::read_text(location, checkout.limit).is_ok_and(is_same)
                })
            };
            let new = checkout.dirty.iter().filter(|path| checkout.baseline.get(path).is_none());
            Ok(Self { files: new.filter(is_removed).cloned().collect(), tombstones })
        };
        checkout.with(find).await
    }

    /// Whether the file at `path`, which is in the way of `arriving`, may hold removed text.
    pub fn cover(&self, path: &MemoryPath, arriving: MemoryId) -> bool {
        self.files.contains(path) || self.tombstones.has_memory(arriving)
    }

    /// Sets aside those that the pull has neither replaced nor found to be the same as their notes.
    pub async fn set_aside(self, checkout: &SharedCheckout) -> Result<()> {
        if self.files.is_empty() {
            return Ok(());
        }
        let set_aside = move |checkout: &mut Checkout| {
            for path in &self.files {
                if checkout.dirty.contains(path) && checkout.baseline.get(path).is_none() {
                    checkout.keep_off_store(path)?;
                }
            }
            Ok(())
        };
        checkout.with(set_aside).await
    }
}
