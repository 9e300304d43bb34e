//! Which stores are forks of which, so that erasing or deleting one store need not read every store's entry.

use std::collections::{BTreeSet, HashMap};

use tokio::sync::Mutex;

use super::{StoreInfo, catalog::Catalog};
use crate::{Cursor, Result, StoreExt};

/// It reads the whole catalog once, and from then on only what has changed.
#[derive(Default)]
pub(super) struct Lineage(Mutex<Option<Known>>);

struct Known {
    cursor: Cursor,
    /// The ids of each store's forks and of their forks, deleted ones included.
    forks: HashMap<String, BTreeSet<String>>,
}

impl Lineage {
    /// The entries of the stores that began with a copy of store `id`, oldest first.
    pub async fn forks(&self, catalog: &Catalog, id: &str) -> Result<Vec<StoreInfo>> {
        let mut forks = Vec::new();
        for fork in self.fork_ids(catalog, id).await? {
            let entry = catalog.get(&fork).await?.map(|(info, _)| info);
            forks.extend(entry.filter(|info| info.forked_from.iter().any(|source| source == id)));
        }
        Ok(forks)
    }

    async fn fork_ids(&self, catalog: &Catalog, id: &str) -> Result<BTreeSet<String>> {
        let mut slot = self.0.lock().await;
        // Following fails if the catalog was restored from a backup, or a past entry is damaged.
        let known = if let Some(known) = slot.take()
            && let Ok(current) = known.follow(catalog).await
        {
            current
        } else {
            Known::read(catalog).await?
        };
        Ok(slot.insert(known).forks.get(id).cloned().unwrap_or_default())
    }
}

impl Known {
    async fn read(catalog: &Catalog) -> Result<Self> {
        let mut known = Self { cursor: catalog.store.status().await?.cursor, forks: HashMap::new() };
        catalog.all().await?.into_iter().for_each(|info| known.add(info));
        Ok(known)
    }

    async fn follow(mut self, catalog: &Catalog) -> Result<Self> {
        loop {
            let changes = catalog.store.changes(self.cursor).await?;
            if changes.records.is_empty() {
                return Ok(self);
            }
            catalog.entries_among(changes.records).await?.into_iter().for_each(|info| self.add(info));
            self.cursor = changes.cursor;
        }
    }

    fn add(&mut self, info: StoreInfo) {
        for source in info.forked_from {
            self.forks.entry(source).or_default().insert(info.id.clone());
        }
    }
}
