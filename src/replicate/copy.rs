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
/// again with an empty store.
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
    let mut copier = Copier::new(from, to).await?;
    let mut end = copier.began;
    loop {
        copier.copy_through(end).await?;
        // A version that was copied as current may have been replaced and removed meanwhile.
        let now = from.status().await?.position();
        if !has_marker_since(from, Operation::Redacted, end).await?
            && !has_marker_since(from, Operation::Pruned, end).await?
        {
            to.purge().await?;
            return Ok(copier.reached);
        }
        end = now;
    }
}

pub(super) struct Copier<'s> {
    from: &'s dyn Store,
    to: &'s dyn Store,
    /// Where `from` and `to` were at the start.
    pub began: Position,
    resumed: Position,
    /// Where `to` is.
    pub reached: Cursor,
    /// No prune up to this position of `from` harms the copy.
    checked: Position,
}

impl<'s> Copier<'s> {
    pub async fn new(from: &'s dyn Store, to: &'s dyn Store) -> Result<Self> {
        let (began, reached) = (from.status().await?.position(), to.status().await?.cursor);
        let resumed = reached.position;
        let checked = if resumed == 0 { began } else { resumed };
        let mut copier = Self { from, to, began, resumed, reached, checked };
        if resumed > 0 {
            let same = Query { commit: reached.commit_id, positions: resumed..=resumed, limit: 1, ..Query::since(0) };
            if from.versions(&same).await?.is_empty() {
                if resumed <= from.status().await?.horizon {
                    return Err(Error::PositionLost { position: resumed, reason: "it was pruned" });
                }
                return Err(Error::Diverged);
            }
            copier.check_prunes().await?;
        }
        Ok(copier)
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
            {
                changes.extend(
                    if_found(self.from.version(about).await)?.map(|now| Action::CopyRedaction(now.into()).into()),
                );
            }
            changes.push(Action::Copy(record.into(), content).into());
        }
        Ok(changes)
    }

    /// Refuses to go on once versions that the copy needs have been pruned: without them, it could
    /// not tell which of its memories were moved or deleted.
    async fn check_prunes(&mut self) -> Result<()> {
        let now = self.from.status().await?.position();
        let position = self.reached.position;
        let mut pages = self.from.pages(Query::markers(Operation::Pruned, self.checked));
        while let Some(page) = pages.try_next().await? {
            if page.iter().filter_map(|marker| marker.previous).any(|kept| kept.position() > position) {
                return Err(Error::PositionLost { position, reason: "it was pruned before it was copied" });
            }
        }
        self.checked = self.checked.max(now);
        Ok(())
    }
}
