//! The readers' part: finding the stores that may have changed, and recording what did.
//!
//! One commit clears the marks and saves their stores in batches under `/taken/`. A later commit records
//! what was found in a batch and retires it. So a reader that dies in between leaves the work to the next.
//!
//! A writer can stall in a commit until its mark has been taken and its store looked at, and then die
//! before it marks again. For that case a retired batch waits under `/recheck/`, and is looked at once more.

use std::{collections::BTreeSet, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    aspects::{Aspect, Difference, remove},
    marks,
};
use crate::{
    Actor, Change, Commit, Content, Cursor, Listing, MemoryPath, Position, Record, Result, Store, StoreExt, VersionId,
    Workspace,
    erase::{Retention, prune},
    store::unique_id,
    task::retry_stale,
};

const PROGRESS: &str = "/progress.json";
const TAKEN: &str = "/taken/";
const RECHECK: &str = "/recheck/";
const BATCH_STORES: usize = 500;
const STORES_AT_ONCE: usize = 8;
/// No commit is expected to take longer than this.
const RECHECK_AFTER: SignedDuration = SignedDuration::from_mins(10);
/// Older cursors get every store.
const HISTORY_KEPT: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// How far the marks and the catalog's changes have been taken.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Progress {
    marks: Position,
    catalog: Cursor,
    pruned_at: Timestamp,
}

/// What has not been taken yet.
struct Untaken {
    batches: Vec<Batch>,
    /// The progress once they are taken, and the version of its record now.
    progress: Progress,
    version: Option<VersionId>,
}

/// Some stores to look at.
#[derive(Serialize, Deserialize)]
struct Batch {
    ids: Vec<String>,
    cause: Cause,
    taken_at: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Cause {
    Marked,
    Catalog,
}

impl Batch {
    fn is_old(&self) -> bool {
        Timestamp::now().duration_since(self.taken_at) >= RECHECK_AFTER
    }

    fn save_in(&self, folder: &str) -> Result<Option<Change>> {
        let path: MemoryPath = format!("{folder}{}", unique_id("batch")).parse()?;
        (!self.ids.is_empty()).then(|| Ok(Change::create(path, Content::json(self)?))).transpose()
    }
}

pub(super) struct Reading<'r> {
    pub workspace: &'r Workspace,
    pub feed: &'r dyn Store,
}

impl Reading<'_> {
    /// Records every change that was acknowledged before the call.
    pub async fn record(&self) -> Result<()> {
        retry_stale(|| self.take()).await?;
        retry_stale(|| async {
            let batches = self.waiting_batches().await?;
            if batches.iter().any(|(batch, _)| !batch.is_old()) {
                tokio::time::sleep(self.workspace.shared.feed.trusted_for()).await;
            }
            for (batch, record) in batches {
                self.record_batch(batch, &record).await?;
            }
            Ok(())
        })
        .await
    }

    /// The changes that [`record`](Self::record) would add. It writes nothing.
    pub async fn look(&self) -> Result<Vec<(String, Aspect)>> {
        let mut batches = self.untaken().await?.batches;
        batches.extend(self.waiting_batches().await?.into_iter().map(|(batch, _)| batch));
        let ids = BTreeSet::from_iter(batches.into_iter().flat_map(|batch| batch.ids));
        let found = self.compare(ids.into_iter().collect()).await?.into_iter();
        Ok(found.flat_map(|(id, found)| found.changed.into_iter().map(move |aspect| (id.clone(), aspect))).collect())
    }

    async fn untaken(&self) -> Result<Untaken> {
        let (saved, taken_at) = (self.feed.get(PROGRESS).await?, Timestamp::now());
        let start = Progress { marks: 0, catalog: Cursor::default(), pruned_at: taken_at };
        let progress = saved.as_ref().map_or(Ok(start), |saved| saved.json())?;
        let (marked, marks) = marks::set_since(self.feed, progress.marks).await?;
        let (mut listed, catalog) = self.workspace.shared.catalog.changed_since(progress.catalog).await?;
        marked.iter().for_each(|id| _ = listed.remove(id));
        let mut batches = Vec::new();
        for (ids, cause) in [(marked, Cause::Marked), (listed.into_iter().collect(), Cause::Catalog)] {
            batches.extend(ids.chunks(BATCH_STORES).map(|ids| Batch { ids: ids.into(), cause, taken_at }));
        }
        let version = saved.map(|saved| saved.record.id);
        Ok(Untaken { batches, progress: Progress { marks, catalog, ..progress }, version })
    }

    async fn take(&self) -> Result<()> {
        let Untaken { batches, mut progress, version } = self.untaken().await?;
        if batches.is_empty() {
            return Ok(());
        }
        let oldest_kept = Timestamp::now() - HISTORY_KEPT;
        if progress.pruned_at < oldest_kept {
            prune(self.feed, Retention { since: Some(oldest_kept), ..Retention::default() }, Actor::Host).await?;
            progress.pruned_at = Timestamp::now();
        }
        let mut changes = vec![Change::write(PROGRESS.parse()?, Content::json(&progress)?).when(version)];
        for batch in batches {
            changes.extend(batch.save_in(TAKEN)?);
            for id in batch.ids.iter().filter(|_| batch.cause == Cause::Marked) {
                changes.push(marks::clear(id)?);
            }
        }
        self.commit(changes).await
    }

    /// The batches that any reader has taken and none has retired, and those whose recheck is due.
    async fn waiting_batches(&self) -> Result<Vec<(Batch, Record)>> {
        let all_in = |folder| Listing { limit: usize::MAX, ..Listing::of(folder) };
        let mut records = self.feed.list(&all_in(TAKEN.parse()?)).await?;
        let is_due = |record: &Record| Timestamp::now().duration_since(record.created_at) >= RECHECK_AFTER;
        records.extend(self.feed.list(&all_in(RECHECK.parse()?)).await?.into_iter().filter(is_due));
        self.feed.load(records).await?.into_iter().map(|saved| Ok((saved.json()?, saved.record))).collect()
    }

    async fn record_batch(&self, batch: Batch, record: &Record) -> Result<()> {
        let is_last_look = batch.is_old();
        let (mut changes, mut awaited, mut done) = (Vec::new(), Vec::new(), Vec::new());
        for (id, found) in self.compare(batch.ids.clone()).await? {
            if found.is_unreadable {
                self.workspace.shared.feed.mark(&id).await?;
            }
            // A mark with no change behind it is the sign of a stalled commit, so every reading looks for that.
            let is_awaited = batch.cause == Cause::Marked && found.changed.is_empty() && !found.is_unreadable;
            if is_awaited { &mut awaited } else { &mut done }.push(id);
            changes.extend(found.update);
        }
        if is_last_look || !done.is_empty() {
            changes.extend(remove(record));
        }
        if !is_last_look && !done.is_empty() {
            changes.extend(Batch { ids: awaited, ..batch }.save_in(TAKEN)?);
            changes.extend(Batch { ids: done, ..batch }.save_in(RECHECK)?);
        }
        self.commit(changes).await
    }

    async fn compare(&self, ids: Vec<String>) -> Result<Vec<(String, Difference)>> {
        let compare = async |id: String| Difference::of(self.workspace, self.feed, &id).await.map(|found| (id, found));
        stream::iter(ids).map(compare).buffer_unordered(STORES_AT_ONCE).try_collect().await
    }

    async fn commit(&self, changes: Vec<Change>) -> Result<()> {
        if !changes.is_empty() {
            self.feed.commit(Commit::by(Actor::Host).with_all(changes)).await?;
        }
        Ok(())
    }
}
