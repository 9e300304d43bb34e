//! What happened in the store since the last sync.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::TryStreamExt;

use super::{MOST_PASSES, checkout::SharedCheckout};
use crate::{
    Cursor, Error, MemoryId, MemoryPath, Operation, Prefix, Record, Result, Space, Store, StoreExt, folder::names,
};

pub(super) struct StoreChanges {
    /// The newest version of each note that changed, where one is left. Boxed, as a first sync
    /// moves them all from one collection to the next.
    pub notes: BTreeMap<MemoryId, Option<Box<Record>>>,
    pub cursor: Cursor,
    /// Whether anything may have been redacted.
    pub redactions: bool,
}

impl StoreChanges {
    /// Follows the change feed. Only a first sync, or one that pruning left behind, lists the store.
    /// The latter cannot check that this is the same store, so the folder must be `recognised`.
    pub async fn read(store: &dyn Store, checkout: &SharedCheckout, prefix: &Prefix, recognised: bool) -> Result<Self> {
        let since = checkout.lock().baseline.cursor;
        let must_list = async || {
            Ok::<_, Error>(since.position == 0 || recognised && since.position < store.status().await?.horizon)
        };
        let mut found = match must_list().await? {
            true => Self::list(store, checkout, prefix).await?,
            false => match Self::follow(store, since).await {
                // A prune came in between.
                Err(Error::PositionLost { .. }) if must_list().await? => Self::list(store, checkout, prefix).await?,
                Err(Error::PositionLost { .. }) => return Err(another_store()),
                followed => followed?,
            },
        };
        found.add_waiting(store, checkout).await.map(|()| found)
    }

    async fn follow(store: &dyn Store, since: Cursor) -> Result<Self> {
        let mut found = Self { notes: BTreeMap::new(), cursor: since, redactions: false };
        loop {
            let changes = store.changes(found.cursor).await?;
            if changes.records.is_empty() {
                return Ok(found);
            }
            found.cursor = changes.cursor;
            found.redactions |= changes.records.iter().any(|record| record.operation == Operation::Redacted);
            let notes = changes.records.into_iter().filter(|record| record.space == Space::Notes);
            found.notes.extend(notes.map(|record| (record.memory_id, Some(record.into()))));
        }
    }

    /// Starts again whenever a prune overtakes the listing.
    async fn list(store: &dyn Store, checkout: &SharedCheckout, prefix: &Prefix) -> Result<Self> {
        let mut starts = 0;
        loop {
            starts += 1;
            let cursor = store.status().await?.cursor;
            let heads = store.walk(prefix.clone()).map_ok(|head| (head.memory_id, Some(Box::new(head))));
            let mut notes: BTreeMap<_, _> = match heads.try_collect().await {
                Err(Error::PositionLost { .. }) if starts < MOST_PASSES => continue,
                heads => heads?,
            };
            let baseline = &checkout.lock().baseline;
            baseline.files().values().for_each(|entry| _ = notes.entry(entry.memory).or_default());
            return Ok(Self { notes, cursor, redactions: baseline.cursor.position > 0 });
        }
    }

    /// Takes in the notes that are to be fetched whether or not they changed.
    pub async fn add_waiting(&mut self, store: &dyn Store, checkout: &SharedCheckout) -> Result<()> {
        let waiting = checkout.lock().baseline.waiting.clone();
        for memory in waiting {
            self.notes.insert(memory, store.latest(memory).await?.map(Box::new));
        }
        Ok(())
    }

    /// Where the changed notes are.
    pub fn paths(&self) -> BTreeSet<MemoryPath> {
        self.notes.values().filter_map(|note| note.as_ref()?.live_path().cloned()).collect()
    }
}

fn another_store() -> Error {
    Error::Invalid(format!(
        "this folder was synced with another store, or with a history that this one no longer has; \
         sync another directory, or delete {} in this one to start afresh",
        names::STATE
    ))
}
