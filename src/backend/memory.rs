//! Stores that live in RAM, for tests and short-lived work.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};

use super::{Backend, Index, Open};
use crate::{
    Commit, Error, Listing, MemoryPath, Position, Query, Receipt, Record, Result, Status, Store, VersionId,
    rules::{self, Body, Step},
};

/// A [`Store`] that lasts as long as this value.
#[derive(Default)]
pub struct MemoryStore(RwLock<Kept>);

#[derive(Default)]
struct Kept {
    index: Index,
    contents: HashMap<VersionId, Bytes>,
}

#[async_trait]
impl Store for MemoryStore {
    async fn status(&self) -> Result<Status> {
        Ok(self.0.read().index.status)
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        self.0.read().index.head_at(path, at)
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        self.0.read().index.list(listing)
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        Ok(self.0.read().index.versions(query))
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        let kept = self.0.read();
        Ok(versions.iter().map(|id| kept.contents.get(id).cloned()).collect())
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        let Kept { index, contents } = &mut *self.0.write();
        let plan = rules::plan(index, &commit, Timestamp::now())?;
        for step in &plan.steps {
            if let Step::Append { record, body, .. } = step {
                let bytes = match body {
                    Body::None => None,
                    Body::Bytes(bytes) => Some(bytes.clone()),
                    Body::SameAs(earlier) => contents.get(earlier).cloned(),
                };
                contents.extend(bytes.map(|bytes| (record.id, bytes)));
            }
            for removed in index.apply(step) {
                contents.remove(&removed);
            }
        }
        index.status = plan.status;
        Ok(plan.receipt)
    }

    /// The commit that removes content has already freed it.
    async fn purge(&self) -> Result<()> {
        Ok(())
    }
}

/// Keeps [`MemoryStore`]s.
#[derive(Default)]
pub struct MemoryBackend(Mutex<HashMap<String, Arc<MemoryStore>>>);

#[async_trait]
impl Backend for MemoryBackend {
    async fn open(&self, name: &str, mode: Open) -> Result<Arc<dyn Store>> {
        let mut stores = self.0.lock();
        if mode != Open::Create && !stores.contains_key(name) {
            return Err(Error::NotFound(format!("store {name}")));
        }
        Ok(stores.entry(name.into()).or_default().clone())
    }

    async fn destroy(&self, name: &str) -> Result<()> {
        self.0.lock().remove(name);
        Ok(())
    }
}
