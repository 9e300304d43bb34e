//! The writers' part: a store is marked before its first commit since its mark was last taken.
//!
//! A writer that has seen the mark set trusts that for a short time, and a reading waits as long between
//! clearing marks and looking at their stores. So a commit that ends within that time is seen by that
//! reading or a later one. After a slower commit the writer looks at the mark again. Most commits thus
//! cost no more than reading the clock.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use futures_util::TryStreamExt;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    Actor, Change, Commit, MemoryPath, Position, Query, Receipt, Result, Sha256, Store, StoreExt,
    backend::{Backend, FEED, MemoryStore, Open},
    error::if_found,
    freshness::as_new_read,
};

const FOLDER: &str = "/marks/";
const SET: &str = "set";
/// Both are several times as long as a usual commit takes there.
const TRUSTED_LOCALLY: Duration = Duration::from_millis(20);
const TRUSTED_REMOTELY: Duration = Duration::from_secs(2);

/// The store that holds a workspace's feed. Until the first reading there is none, and nothing is marked.
pub(in crate::workspace) struct Feed {
    backend: Arc<dyn Backend>,
    store: OnceLock<Arc<dyn Store>>,
}

impl Feed {
    pub fn new(backend: Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { backend, store: OnceLock::new() })
    }

    /// `part`, which is the notes or the transcripts of store `id`, with its commits marked.
    pub fn marking(self: &Arc<Self>, id: &str, part: Arc<dyn Store>) -> Arc<dyn Store> {
        Arc::new(Marking { part, id: id.into(), feed: self.clone(), seen_set: Mutex::default() })
    }

    /// Makes the store if it is missing. A reader that cannot do so gets an empty one.
    pub async fn open_to_read(&self, read_only: bool) -> Result<Arc<dyn Store>> {
        let found = if_found(self.open(if read_only { Open::ReadOnly } else { Open::Create }).await)?;
        Ok(found.unwrap_or_else(|| Arc::new(MemoryStore::default())))
    }

    async fn open(&self, mode: Open) -> Result<Arc<dyn Store>> {
        if let Some(store) = self.store.get() {
            return Ok(store.clone());
        }
        let opened = self.backend.open(FEED, mode).await?;
        Ok(self.store.get_or_init(|| opened).clone())
    }

    /// How long a writer trusts a mark that it has seen set.
    pub(super) fn trusted_for(&self) -> Duration {
        if self.backend.is_remote() { TRUSTED_REMOTELY } else { TRUSTED_LOCALLY }
    }

    /// Sets the mark of store `id`, durably, unless it is set.
    pub(super) async fn mark(&self, id: &str) -> Result<()> {
        let Some(store) = if_found(self.open(Open::Existing).await)? else { return Ok(()) };
        let path = path(id)?;
        if store.head(&path, None).await?.and_then(|mark| mark.content_sha256) != Some(Sha256::of(SET)) {
            store.commit(Commit::by(setter()).with(Change::write(path, SET))).await?;
        }
        Ok(())
    }
}

/// Marks are set under an actor of their own, by which a reading finds them in the log.
fn setter() -> Actor {
    Actor::ServiceAccount("marks".into())
}

fn path(id: &str) -> Result<MemoryPath> {
    format!("{FOLDER}{id}").parse()
}

/// The ids of the stores that were marked after `position`, and the position of the last of those marks.
pub(super) async fn set_since(feed: &dyn Store, position: Position) -> Result<(Vec<String>, Position)> {
    let query = Query { actor: Some(setter()), ..Query::since(position) };
    let marks = feed.pages(query).try_concat().await?;
    let ids = marks.iter().filter_map(|mark| Some(mark.path.as_ref()?.file_name().into())).collect();
    Ok((ids, marks.last().map_or(position, |last| last.position())))
}

/// Clears the mark of store `id`. It is rewritten and not deleted, so that pruning leaves one version of it.
pub(super) fn clear(id: &str) -> Result<Change> {
    Ok(Change::write(path(id)?, ""))
}

struct Marking {
    part: Arc<dyn Store>,
    id: Box<str>,
    feed: Arc<Feed>,
    /// When the last look that found the mark set, or set it, began.
    seen_set: Mutex<Option<Moment>>,
}

impl Marking {
    async fn mark_unless_seen_within(&self, time: Duration) -> Result<()> {
        if self.seen_set.lock().is_none_or(|seen| seen.elapsed() >= time) {
            let began = Moment::now();
            // The mark is trusted from `began`, so an earlier look at the feed will not do.
            Box::pin(as_new_read(self.feed.mark(&self.id))).await?;
            *self.seen_set.lock() = Some(began);
        }
        Ok(())
    }
}

#[async_trait]
impl Store for Marking {
    crate::forward!(reads, purge, check_storage => self.part);

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        let trusted_for = self.feed.trusted_for();
        self.mark_unless_seen_within(trusted_for / 2).await?;
        let outcome = self.part.commit(commit).await;
        if let Err(error) = self.mark_unless_seen_within(trusted_for).await {
            // A reading that took the mark meanwhile looks again later, as it does for a writer that died here.
            tracing::warn!(error.type = error.kind(), store = &*self.id, "the feed may report a commit late");
        }
        outcome
    }
}

/// A time on two clocks, since the steady one stops while the machine sleeps and the other can be set back.
#[derive(Clone, Copy)]
struct Moment(Instant, SystemTime);

impl Moment {
    fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}
