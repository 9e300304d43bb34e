//! One [`Scope`] of a store, shown as a store of its own.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

use super::{Scope, with_sources};
use crate::{
    Commit, Error, Listing, MemoryPath, Position, Prefix, Query, Receipt, Record, Result, Status, Store, VersionId,
};

/// Many rows may be outside the scope, so a small request still reads this many at a time.
const LEAST_PAGE: usize = 64;

pub(super) struct View {
    pub store: Arc<dyn Store>,
    pub scope: Scope,
}

impl View {
    fn shown(&self, record: Record) -> Option<Record> {
        let Some(path) = &record.path else { return Some(record) };
        let inner = |path: &MemoryPath| Ok(self.scope.inner(path).unwrap_or_else(|| path.clone()));
        let (path, evidence) = (self.scope.inner(path)?, with_sources(&record.evidence, inner).ok()?);
        Some(Record { path: Some(path), evidence: evidence.into(), ..record })
    }

    /// A pass's folder, or the text that it lists after, as the store has it.
    fn outer_text(&self, text: &str) -> String {
        text.strip_prefix('/').map_or_else(|| text.into(), |inside| format!("{}{inside}", self.scope.folder))
    }
}

#[async_trait]
impl Store for View {
    async fn status(&self) -> Result<Status> {
        self.store.status().await
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        let Ok(stored) = self.scope.outer(path) else { return Ok(None) };
        Ok(self.store.head(&stored, at).await?.and_then(|record| self.shown(record)))
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        if !listing.prefix.as_str().starts_with('/') {
            return self.store.list(listing).await;
        }
        let Ok(prefix) = self.outer_text(listing.prefix.as_str()).parse::<Prefix>() else { return Ok(Vec::new()) };
        let after = listing.after.as_deref().map(|after| self.outer_text(after));
        let mut rest = Listing { prefix, after, at: listing.at, limit: listing.limit.max(LEAST_PAGE) };
        let mut records = Vec::new();
        while records.len() < listing.limit {
            let page = self.store.list(&rest).await?;
            let last = page.last().and_then(|last| last.path.clone()).filter(|_| page.len() == rest.limit);
            records.extend(page.into_iter().filter_map(|record| self.shown(record)));
            let Some(last) = last else { break };
            let past_hidden = self.scope.other_owner(&last).map(|hidden| format!("{hidden}{}", char::MAX));
            rest.after = past_hidden.max(Some(last.to_string()));
        }
        records.truncate(listing.limit);
        Ok(records)
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        let Ok(path) = query.path.as_ref().map(|path| self.scope.outer(path)).transpose() else {
            return Ok(Vec::new());
        };
        let (mut rest, mut records) = (Query { path, limit: query.limit.max(LEAST_PAGE), ..query.clone() }, Vec::new());
        while records.len() < query.limit {
            let page = self.store.versions(&rest).await?;
            rest.after = page.last().map(|last| last.id).filter(|_| page.len() == rest.limit);
            records.extend(page.into_iter().filter_map(|record| self.shown(record)));
            if rest.after.is_none() {
                break;
            }
        }
        records.truncate(query.limit);
        Ok(records)
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        self.store.contents(versions).await
    }

    async fn commit(&self, _: Commit) -> Result<Receipt> {
        Err(Error::ReadOnly("a dream's view of a folder".into()))
    }

    async fn purge(&self) -> Result<()> {
        Ok(())
    }
}
