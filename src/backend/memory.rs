//! Stores that live in RAM, for tests and short-lived work.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::{Backend, Index, Open};
use crate::{
    Commit, Error, Listing, MemoryPath, Position, Query, ReadOnly, Receipt, Record, Result, Status, Store, VersionId,
    rules::{self, Body, Plan, Step},
};

/// A [`Store`] that lasts as long as this value.
#[derive(Default)]
pub struct MemoryStore(RwLock<Data>);

#[derive(Default)]
struct Data {
    index: Index,
    contents: HashMap<VersionId, Bytes>,
}

impl Data {
    fn apply(&mut self, plan: &Plan) {
        let Self { index, contents } = self;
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
    }
}

impl MemoryStore {
    /// An empty store that continues another's positions, to hold a draft's edits.
    pub(crate) fn starting_at(status: Status) -> Self {
        let store = Self::default();
        store.0.write().index.status = status;
        store
    }

    /// Stores a plan that was made against the draft as a whole.
    pub(crate) fn apply(&self, plan: &Plan) {
        self.0.write().apply(plan);
    }

    /// Frees everything, although handles may remain, and makes those refuse all further use.
    fn destroy(&self) {
        let mut data = self.0.write();
        *data = Data::default();
        data.index.status.settings.deleted = true;
    }

    fn data(&self) -> Result<RwLockReadGuard<'_, Data>> {
        let data = self.0.read();
        data.index.status.check_exists().map(|()| data)
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn status(&self) -> Result<Status> {
        Ok(self.0.read().index.status)
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        self.data()?.index.head_at(path, at)
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        self.data()?.index.list(listing)
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        Ok(self.data()?.index.versions(query))
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        let data = self.data()?;
        Ok(versions.iter().map(|id| data.contents.get(id).cloned()).collect())
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        let mut data = self.0.write();
        let plan = rules::plan(&data.index, &commit, Timestamp::now())?;
        data.apply(&plan);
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
        let store = stores.entry(name.into()).or_default().clone();
        Ok(if mode == Open::ReadOnly { Arc::new(ReadOnly::new(store)) } else { store })
    }

    async fn destroy(&self, name: &str) -> Result<()> {
        let removed = self.0.lock().remove(name);
        removed.inspect(|store| store.destroy());
        Ok(())
    }
}
