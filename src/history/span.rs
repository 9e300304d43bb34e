//! The two ends of a stretch of history, and the text at each.

use std::collections::HashMap;

use futures_util::TryStreamExt;

use crate::{Memory, MemoryId, Operation, Position, Query, Record, Result, Store, StoreExt, error::if_found};

/// A memory at one point of its history.
#[derive(Clone, Debug)]
pub(super) enum NoteAt {
    Absent,
    Present(Box<Memory>),
    /// It existed, but that version was redacted or pruned.
    Gone,
}

impl NoteAt {
    /// The memory as `record` left it.
    pub async fn after(store: &dyn Store, record: &Record) -> Result<Self> {
        if !record.is_live() {
            return Ok(Self::Absent);
        }
        Ok(store.load(vec![record.clone()]).await?.pop().map_or(Self::Gone, |memory| Self::Present(memory.into())))
    }

    /// The memory as `record` found it.
    pub async fn before(store: &dyn Store, record: &Record) -> Result<Self> {
        let Some(id) = record.previous.filter(|_| record.operation != Operation::Created) else {
            return Ok(Self::Absent);
        };
        match if_found(store.version(id).await)? {
            Some(previous) => Self::after(store, &previous).await,
            None => Ok(Self::Gone),
        }
    }

    pub fn memory(&self) -> Option<&Memory> {
        match self {
            Self::Present(memory) => Some(memory),
            Self::Absent | Self::Gone => None,
        }
    }
}

/// One memory's first and last versions among those selected.
pub(super) struct VersionSpan {
    pub first: Record,
    pub last: Record,
}

/// The span of each note that `query` selects, in path order.
pub(super) async fn spans(store: &dyn Store, query: Query) -> Result<Vec<VersionSpan>> {
    let mut spans = HashMap::<MemoryId, VersionSpan>::new();
    let mut pages = store.pages(Query { oldest_first: true, ..query });
    while let Some(page) = pages.try_next().await? {
        for record in page {
            let span = spans.entry(record.memory_id);
            span.and_modify(|span| span.last = record.clone())
                .or_insert(VersionSpan { first: record.clone(), last: record });
        }
    }
    let mut spans: Vec<_> = spans.into_values().collect();
    spans.sort_by(|a, b| (&a.last.path, a.last.id).cmp(&(&b.last.path, b.last.id)));
    Ok(spans)
}

/// The span of each note, or just of `memory`, that changed after `from`, up to and including `to`.
pub(super) async fn between(
    store: &dyn Store,
    memory: Option<MemoryId>,
    from: Position,
    to: Position,
) -> Result<Vec<VersionSpan>> {
    let spans = spans(store, Query { memory, positions: from.saturating_add(1)..=to, ..Query::default() }).await?;
    // Checked last, so that a prune during the read cannot go unnoticed.
    let status = store.status().await?;
    status.check_readable(from).and(status.check_readable(to)).map(|()| spans)
}

/// A memory's versions at or before `position`, newest first.
pub(super) async fn versions_until(store: &dyn Store, memory: MemoryId, position: Position) -> Result<Vec<Record>> {
    store.pages(Query { positions: 0..=position, ..Query::of(memory) }).try_concat().await
}
