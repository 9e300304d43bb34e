//! A store that shows a snapshot with edits on top, and never writes to it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::TryStreamExt;
use parking_lot::RwLock;

use super::{FileChange, proposal::join_reasons};
use crate::{
    Commit, Error, Listing, MemoryId, MemoryPath, Position, Query, Receipt, Record, Result, Snapshot, Space, Status,
    Store, StoreExt, VersionId,
    backend::MemoryStore,
    rules::{self, Body, Step},
};

/// A [`Store`] whose edits stay in RAM. It copies nothing from the store beneath it, so making one
/// costs the same at any size. Cheap to clone.
#[derive(Clone)]
pub struct Draft(Arc<Layers>);

struct Layers {
    base: Snapshot<Arc<dyn Store>>,
    edits: MemoryStore,
    /// Versions that an edit has replaced, and the position at which it did.
    replaced: RwLock<HashMap<VersionId, Position>>,
    /// Every path that an edit has taken or given up.
    touched: RwLock<BTreeSet<MemoryPath>>,
    /// Reads share this, so that none sees one layer before a commit and the other after it.
    layering: tokio::sync::RwLock<()>,
    turn: tokio::sync::Mutex<()>,
}

impl Draft {
    /// An unedited draft of `base`.
    pub async fn over(base: Snapshot<Arc<dyn Store>>) -> Result<Self> {
        let edits = MemoryStore::starting_at(base.status().await?.without_quota());
        let (replaced, touched, layering, turn) = Default::default();
        Ok(Self(Arc::new(Layers { base, edits, replaced, touched, layering, turn })))
    }

    /// The store as it was before any edit.
    pub fn base(&self) -> &Snapshot<Arc<dyn Store>> {
        &self.0.base
    }

    /// The paths at which it may differ from its base.
    pub(super) fn touched(&self) -> BTreeSet<MemoryPath> {
        self.0.touched.read().clone()
    }

    /// The net change to each memory that was edited, in path order.
    pub(super) async fn file_changes(&self) -> Result<Vec<FileChange>> {
        let mut edits: HashMap<MemoryId, Vec<Record>> = HashMap::new();
        for record in self.0.edits.pages(Query::since(0)).try_concat().await? {
            edits.entry(record.memory_id).or_default().push(record);
        }
        let mut files = Vec::new();
        for versions in edits.into_values() {
            files.extend(self.net_change(&versions).await?);
        }
        files.sort_by(|a, b| (&a.path, a.text.is_some()).cmp(&(&b.path, b.text.is_some())));
        Ok(files)
    }

    async fn net_change(&self, versions: &[Record]) -> Result<Option<FileChange>> {
        let (Some(first), Some(last)) = (versions.first(), versions.last()) else { return Ok(None) };
        let before = match first.previous.filter(|_| first.operation != crate::Operation::Created) {
            Some(id) => Some(self.0.base.read_version(id).await?),
            None => None,
        };
        let after = self.load(vec![last.clone()]).await?.pop();
        let state = |memory: &Option<crate::Memory>| memory.as_ref().map(|memory| (memory.path.clone(), memory.sha256));
        let Some((path, _)) = state(&after).or(state(&before)).filter(|_| state(&before) != state(&after)) else {
            return Ok(None);
        };
        let mut reasons: Vec<_> = versions.iter().filter_map(|version| version.message.as_deref()).collect();
        reasons.dedup();
        let text = after.map(|memory| memory.text);
        let mut evidence: Vec<_> = versions.iter().flat_map(|version| version.evidence.iter().cloned()).collect();
        // Evidence is for a line that is there now, or for the removal of one that was.
        let was_there = |line: &str| before.as_ref().is_some_and(|memory| memory.text.contains(line));
        evidence.retain(|each| text.as_ref().is_none_or(|text| text.contains(&each.line) || was_there(&each.line)));
        Ok(Some(FileChange {
            renamed_from: before.as_ref().map(|memory| memory.path.clone()).filter(|old| *old != path),
            base: before.as_ref().map(|memory| memory.record.id),
            before: before.map(|memory| memory.text),
            reason: join_reasons(reasons),
            evidence,
            ..FileChange::new(path, text)
        }))
    }

    fn is_past(&self, at: Option<Position>) -> bool {
        at.is_some_and(|at| at <= self.0.base.cursor().position)
    }

    fn is_own(&self, id: VersionId) -> bool {
        !self.is_past(Some(id.position()))
    }

    fn shows(&self, stored: &Record, at: Option<Position>) -> bool {
        self.0.replaced.read().get(&stored.id).is_none_or(|&replaced| at.is_some_and(|at| at < replaced))
    }
}

#[async_trait]
impl Store for Draft {
    async fn status(&self) -> Result<Status> {
        self.0.edits.status().await
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        if self.is_past(at) {
            return self.0.base.head(path, at).await;
        }
        let _layers = self.0.layering.read().await;
        match self.0.edits.head(path, at).await? {
            Some(own) => Ok(Some(own)),
            None => Ok(self.0.base.head(path, None).await?.filter(|stored| self.shows(stored, at))),
        }
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        if self.is_past(listing.at) {
            return self.0.base.list(listing).await;
        }
        let _layers = self.0.layering.read().await;
        let mut records = Vec::new();
        let mut rest = Listing { at: None, ..listing.clone() };
        while records.len() < listing.limit {
            let page = self.0.base.list(&rest).await?;
            let more = page.len() == rest.limit;
            rest.after = page.last().and_then(|last| last.path.as_ref()).map(ToString::to_string);
            records.extend(page.into_iter().filter(|stored| self.shows(stored, listing.at)));
            if !more {
                break;
            }
        }
        records.extend(self.0.edits.list(listing).await?);
        records.sort_by(|a, b| a.path.cmp(&b.path));
        records.truncate(listing.limit);
        Ok(records)
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        let (stored, own) = (self.0.base.versions(query).await?, self.0.edits.versions(query).await?);
        let (first, then) = if query.oldest_first { (stored, own) } else { (own, stored) };
        Ok(first.into_iter().chain(then).take(query.limit).collect())
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        let (own, stored): (Vec<_>, Vec<_>) = versions.iter().partition(|&&id| self.is_own(id));
        let mut own = self.0.edits.contents(&own).await?.into_iter();
        let mut stored = self.0.base.contents(&stored).await?.into_iter();
        Ok(versions.iter().map(|&id| if self.is_own(id) { own.next() } else { stored.next() }.flatten()).collect())
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        let _turn = self.0.turn.lock().await;
        let mut plan = rules::plan_on(self, &commit).await?;
        let (mut replaced, mut touched) = (Vec::new(), Vec::new());
        for step in &mut plan.steps {
            let Step::Append { record: Record { space: Space::Notes, path, .. }, body, vacates } = step else {
                return Err(Error::ReadOnly("everything in a draft but its notes".into()));
            };
            replaced.extend(vacates.as_ref().map(|(id, _)| (*id, plan.receipt.position)));
            touched.extend(path.iter().chain(vacates.as_ref().map(|(_, path)| path)).cloned());
            if let Body::SameAs(id) = *body
                && !self.is_own(id)
            {
                *body = Body::Bytes(self.0.base.read_version(id).await?.text.into());
            }
        }
        let _layers = self.0.layering.write().await;
        self.0.replaced.write().extend(replaced);
        self.0.touched.write().extend(touched);
        self.0.edits.apply(&plan);
        Ok(plan.receipt)
    }

    /// A draft stores nothing.
    async fn purge(&self) -> Result<()> {
        Ok(())
    }
}
