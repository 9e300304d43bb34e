//! What the readers, the writer and the upkeep of one store share.

use std::sync::{Arc, atomic::AtomicBool};
use std::time::Duration;

use futures_util::future::{BoxFuture, WeakShared};
use parking_lot::{Mutex, RwLock};
use tokio::time::Instant;

use super::{
    cache::{DiskCache, RamCache},
    log::Log,
    replica::Replica,
};
use crate::{
    Result,
    freshness::Moment,
    task::{blocking, detach},
};

/// Work on fewer bytes than this is quicker than a hop to another thread.
const QUICK_BYTES: u64 = 256 << 10;
/// So is freeing this many records.
const QUICK_VERSIONS: usize = 500;

/// What a backend gives each of its stores.
#[derive(Clone)]
pub(super) struct StoreOptions {
    pub staleness: Duration,
    pub checkpoint_every: u32,
    pub ram: Arc<RamCache>,
    pub disk: Option<Arc<DiskCache>>,
}

pub(super) struct OpenStore {
    pub name: String,
    pub options: StoreOptions,
    pub log: Log,
    pub replica: RwLock<Replica>,
    pub freshness: Mutex<Freshness>,
    /// Held through a checkpoint or a purge. It says when this process last made a checkpoint.
    pub upkeep: Arc<tokio::sync::Mutex<Option<Instant>>>,
    /// Set by a verification, whose reads have to reach the bucket.
    pub bypasses_disk: AtomicBool,
}

/// How recently the log was checked for news.
pub(super) struct Freshness {
    /// The replica shows every commit that was acknowledged before this.
    pub as_of: Option<(Moment, Instant)>,
    /// The newest check. A reader can share it only while it is waiting to start.
    pub check: LogCheck,
}

pub(super) enum LogCheck {
    None,
    Waiting(SharedCheck),
    Started(SharedCheck),
}

pub(super) type SharedCheck = WeakShared<BoxFuture<'static, Result<()>>>;

impl OpenStore {
    /// A store with an empty replica, whose `log` was read after `as_of`.
    pub fn new(name: &str, options: StoreOptions, log: Log, as_of: (Moment, Instant)) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            replica: Replica::new(log.store_id(), options.ram.clone()).into(),
            freshness: Freshness { as_of: Some(as_of), check: LogCheck::None }.into(),
            upkeep: Arc::default(),
            bypasses_disk: false.into(),
            options,
            log,
        })
    }

    /// Computes something that takes time in proportion to `bytes`.
    pub async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        bytes: u64,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if bytes < QUICK_BYTES {
            return work(self);
        }
        let store = self.clone();
        blocking(move || work(&store)).await
    }
}

impl Drop for OpenStore {
    fn drop(&mut self) {
        let replica = self.replica.get_mut();
        if replica.versions() > QUICK_VERSIONS {
            let index = std::mem::take(&mut replica.index);
            detach(move || drop(index));
        }
    }
}
