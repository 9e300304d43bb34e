//! Stores that show another store and allow no writes.

use async_trait::async_trait;
use bytes::Bytes;

use crate::{
    Commit, Cursor, Error, Listing, MemoryPath, Position, Query, Receipt, Record, Result, Status, Store, VersionId,
};

/// A live view of a store that refuses every write.
#[derive(Clone, Debug)]
pub struct ReadOnly<S>(S);

impl<S: Store> ReadOnly<S> {
    /// Wraps `store`, which cannot be taken out again.
    pub fn new(store: S) -> Self {
        Self(store)
    }
}

#[async_trait]
impl<S: Store> Store for ReadOnly<S> {
    crate::forward!(reads, check_storage => self.0);

    async fn commit(&self, _: Commit) -> Result<Receipt> {
        Err(Error::ReadOnly("this store".into()))
    }

    async fn purge(&self) -> Result<()> {
        Err(Error::ReadOnly("this store".into()))
    }
}

/// A store as it was at one position. It copies nothing, so later redactions show through.
#[derive(Clone, Debug)]
pub struct Snapshot<S> {
    store: ReadOnly<S>,
    status: Status,
}

impl<S: Store> Snapshot<S> {
    /// Holds `store` still at its present position.
    pub async fn now(store: S) -> Result<Self> {
        Ok(Self { status: store.status().await?, store: ReadOnly(store) })
    }

    /// Shows `store` as it was at `position`.
    pub async fn at(store: S, position: Position) -> Result<Self> {
        let status = store.status().await?;
        status.check_readable(position)?;
        let query = Query { positions: position..=position, space: None, limit: 1, ..Query::default() };
        let commit_id = store.versions(&query).await?.pop().map(|record| record.commit_id);
        Ok(Self { status: Status { cursor: Cursor { position, commit_id }, ..status }, store: ReadOnly(store) })
    }

    /// The position shown.
    pub fn cursor(&self) -> Cursor {
        self.status.cursor
    }

    fn pin(&self, at: Option<Position>) -> Result<Option<Position>> {
        let at = at.unwrap_or(self.status.position());
        self.status.check_readable(at).map(|()| Some(at))
    }
}

#[async_trait]
impl<S: Store> Store for Snapshot<S> {
    async fn status(&self) -> Result<Status> {
        Ok(self.status)
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        self.store.head(path, self.pin(at)?).await
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        self.store.list(&Listing { at: self.pin(listing.at)?, ..listing.clone() }).await
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        let positions = *query.positions.start()..=self.status.position().min(*query.positions.end());
        self.store.versions(&Query { positions, ..query.clone() }).await
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        self.store.contents(versions).await
    }

    async fn content_just_found(&self, version: VersionId) -> Result<Option<Bytes>> {
        self.store.content_just_found(version).await
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        self.store.commit(commit).await
    }

    async fn purge(&self) -> Result<()> {
        self.store.purge().await
    }
}
