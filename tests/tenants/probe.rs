//! A backend in RAM that counts what is opened and committed, and can hold up or break one store.

use std::{collections::BTreeSet, sync::Arc};

use dreamstore::{
    Commit, Error, Receipt, Result, Store, Workspace, async_trait,
    backend::{Backend, MemoryBackend, Open},
};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::counting::Counting;

#[derive(Default)]
pub struct Probe {
    stores: MemoryBackend,
    pub catalog: Arc<Counting>,
    opened: Mutex<BTreeSet<String>>,
    /// The name of the store of each commit.
    pub commits: Mutex<Vec<String>>,
    /// A store that cannot be opened.
    pub broken: Mutex<Option<String>>,
    /// A store whose commits tell `stalled` and wait for `resume`, and then tell `landed`.
    pub slow: Mutex<Option<(String, AfterLanding)>>,
    pub stalled: Notify,
    pub resume: Notify,
    pub landed: Notify,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AfterLanding {
    Returns,
    /// As if its process had been killed.
    Hangs,
}

impl Probe {
    /// A workspace that shares nothing with any other but the stores, as another process's would.
    pub async fn workspace(self: &Arc<Self>) -> Workspace {
        Workspace::on(Arc::new(Probed(self.clone())), Open::Create).await.unwrap()
    }

    /// The ids of the stores that were opened since the last call.
    pub fn take_opened(&self) -> Vec<String> {
        std::mem::take(&mut *self.opened.lock()).into_iter().filter(|name| name.starts_with("memstore")).collect()
    }
}

struct Probed(Arc<Probe>);

#[async_trait]
impl Backend for Probed {
    async fn open(&self, name: &str, mode: Open) -> Result<Arc<dyn Store>> {
        if self.0.broken.lock().as_deref() == Some(name) {
            return Err(Error::damaged(name, "the test broke it"));
        }
        self.0.opened.lock().extend(name.split('.').next().map(String::from));
        let inner = if name == "catalog" { self.0.catalog.clone() } else { self.0.stores.open(name, mode).await? };
        Ok(Arc::new(ProbedStore { inner, name: name.into(), probe: self.0.clone() }))
    }

    async fn destroy(&self, name: &str) -> Result<()> {
        self.0.stores.destroy(name).await
    }
}

struct ProbedStore {
    inner: Arc<dyn Store>,
    name: String,
    probe: Arc<Probe>,
}

#[async_trait]
impl Store for ProbedStore {
    dreamstore::forward!(reads, purge, check_storage => self.inner);

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        self.probe.commits.lock().push(self.name.clone());
        let slow = self.probe.slow.lock().take_if(|(name, _)| *name == self.name);
        let Some((_, after)) = slow else { return self.inner.commit(commit).await };
        self.probe.stalled.notify_one();
        self.probe.resume.notified().await;
        let receipt = self.inner.commit(commit).await;
        self.probe.landed.notify_one();
        if after == AfterLanding::Hangs {
            std::future::pending::<()>().await;
        }
        receipt
    }
}
