//! Replaying one store's log into another, ids and all.

use std::collections::HashMap;

use futures_util::TryStreamExt;

use crate::{
    Actor, Change, Commit, Content, Cursor, Error, Operation, Position, Query, Record, Result, Store, StoreExt,
    error::if_found,
    store::{Action, PAGE, batches, has_marker_since},
};

/// Makes `to` an exact copy of `from`, with the same versions, ids, positions and settings, and
/// returns the position that it reached.
///
/// `to` is empty, or an earlier copy that nothing else has written to: calling this again resumes
/// or updates it, and carries over the redactions and prunes made since. It holds about 8 MB of
/// content at a time, or one commit if that is larger.
///
/// Fails with [`Error::PositionLost`] if `from` prunes history that was yet to be copied; start
/// again with an empty store. Fails with [`Error::Diverged`] if `to` has commits of its own.
///
/// ```
/// # use dreamstore::{StoreExt, backend::MemoryStore, replicate};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// # let (live, backup) = (MemoryStore::default(), MemoryStore::default());
/// live.write("deploy.md", "Run make ship.").await?;
/// replicate::copy(&live, &backup).await?;
/// assert_eq!(backup.read("deploy.md").await?, live.read("deploy.md").await?);
/// # Ok(()) }
/// ```
pub async fn copy(from: &dyn Store, to: &dyn Store) -> Result<Cursor> {
    Copier::new(from, to).await?.copy_all().await
}

/// Like [`copy`], but the copy is [detached](super::detached) from what ties its source to one place.
pub(crate) async fn copy_detached(from: &dyn Store, to: &dyn Store) -> Result<Cursor> {
    Copier { adapt: super::detached::detach, ..Copier::new(from, to).await? }.copy_all().await
}

/// How a store stands to one that it may be an earlier copy of.
pub(crate) enum Lineage {
    /// It is empty or an earlier copy, and can be brought up to date.
    Continues,
    /// It is an earlier copy, but the source has pruned history that it had not got yet.
    Overtaken,
    /// The source has pruned the commit that would tell.
    Unknown,
    /// It has a commit that the source never had.
    Diverged,
}

pub(crate) async fn compare(from: &dyn Store, to: &dyn Store) -> Result<Lineage> {
    let Cursor { position, commit_id } = to.status().await?.cursor;
    if position == 0 {
        return Ok(Lineage::Continues);
    }
    let same = Query { commit: commit_id, positions: position..=position, limit: 1, ..Query::since(0) };
    Ok(if from.versions(&same).await?.is_empty() {
        if position <= from.status().await?.horizon { Lineage::Unknown } else { Lineage::Diverged }
    } else if has_pruned_past(from, position, position).await? {
        Lineage::Overtaken
    } else {
        Lineage::Continues
    })
}

/// Whether a prune after position `since` may have dropped versions that come after position `copied`. Without
/// those, a copy could not tell which of its memories were moved or deleted.
async fn has_pruned_past(from: &dyn Store, since: Position, copied: Position) -> Result<bool> {
    let mut pages = from.pages(Query::markers(Operation::Pruned, since));
    while let Some(page) = pages.try_next().await? {
        if page.iter().filter_map(|marker| marker.previous).any(|kept| kept.position() > copied) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn overtaken(position: Position) -> Error {
    Error::PositionLost { position, reason: "it was pruned before it was copied" }
}

/// A version, with its content if that is to be stored.
type Copied = (Record, Option<Content>);

pub(super) struct Copier<'s> {
    from: &'s dyn Store,
    to: &'s dyn Store,
    /// Changes a version on its way.
    adapt: fn(Record, Option<Content>) -> Result<Copied>,
    /// Where `from` and `to` were at the start.
    pub began: Position,
    resumed: Position,
    /// Where `to` is.
    reached: Cursor,
    /// No prune up to this position of `from` harms the copy.
    checked: Position,
}

impl<'s> Copier<'s> {
    pub async fn new(from: &'s dyn Store, to: &'s dyn Store) -> Result<Self> {
        let (began, reached) = (from.status().await?.position(), to.status().await?.cursor);
        let (resumed, adapt) = (reached.position, |record, content| Ok((record, content)));
        match compare(from, to).await? {
            Lineage::Continues => Ok(Self { from, to, adapt, began, resumed, reached, checked: began }),
            Lineage::Overtaken | Lineage::Unknown => Err(overtaken(resumed)),
            Lineage::Diverged => Err(Error::Diverged),
        }
    }

    async fn copy_all(mut self) -> Result<Cursor> {
        let mut end = self.began;
        loop {
            self.copy_through(end).await?;
            // A version that was copied as current may have been replaced and removed meanwhile.
            let now = self.from.status().await?.position();
            if !has_marker_since(self.from, Operation::Redacted, end).await?
                && !has_marker_since(self.from, Operation::Pruned, end).await?
            {
                return self.to.purge().await.map(|()| self.reached);
            }
            end = now;
        }
    }

    pub async fn copy_through(&mut self, end: Position) -> Result<()> {
        while self.reached.position < end {
            let records = self.next_commits(end).await?;
            if records.is_empty() {
                return self.check_prunes().await;
            }
            let mut changes = Vec::with_capacity(records.len());
            let mut cursor = self.reached;
            for batch in batches(records) {
                cursor = batch.last().map_or(cursor, Cursor::from);
                changes.extend(self.changes_for(batch).await?);
            }
            self.check_prunes().await?;
            self.to.commit(Commit::by(Actor::Host).only_at(self.reached.position).with_all(changes)).await?;
            self.reached = cursor;
        }
        Ok(())
    }

    /// As many whole commits as make one batch, and at least one.
    async fn next_commits(&self, end: Position) -> Result<Vec<Record>> {
        let query = Query { positions: self.reached.position + 1..=end, ..Query::since(0) };
        let page = self.from.versions(&query).await?;
        let fetched = page.len();
        let mut records = batches(page).into_iter().next().unwrap_or_default();
        if let Some(last) = records.last().filter(|_| records.len() < fetched || fetched == PAGE) {
            records.extend(self.from.versions(&Query::rest_of_commit(last)).await?);
        }
        Ok(records)
    }

    async fn changes_for(&self, records: Vec<Record>) -> Result<Vec<Change>> {
        let loaded = self.from.load(records.clone()).await?.into_iter();
        let mut contents: HashMap<_, _> = loaded
            .map(|memory| (memory.record.id, Content { bytes: memory.text.into(), sha256: memory.sha256 }))
            .collect();
        let mut changes = Vec::with_capacity(records.len());
        for mut record in records {
            let content = contents.remove(&record.id);
            if content.is_none() && record.content_sha256.is_some() {
                // Removed since it was listed. `check_prunes` deals with a prune.
                let Some(redacted) = if_found(self.from.version(record.id).await)? else { continue };
                record = redacted;
            }
            // Any other version was already redacted when it was copied.
            if let (Operation::Redacted, Some(about)) = (record.operation, record.previous)
                && (record.position() > self.began || about.position() <= self.resumed)
                && let Some(now) = if_found(self.from.version(about).await)?
            {
                changes.push(Action::CopyRedaction((self.adapt)(now, None)?.0.into()).into());
            }
            let (record, content) = (self.adapt)(record, content)?;
            changes.push(Action::Copy(record.into(), content).into());
        }
        Ok(changes)
    }

    /// Refuses to go on once versions that the copy needs have been pruned.
    async fn check_prunes(&mut self) -> Result<()> {
        let now = self.from.status().await?.position();
        if has_pruned_past(self.from, self.checked, self.reached.position).await? {
            return Err(overtaken(self.reached.position));
        }
        self.checked = self.checked.max(now);
        Ok(())
    }
}
