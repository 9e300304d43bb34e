//! The commits to the notes, with their diffs.

use futures_util::{TryStreamExt, future::try_join_all};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    diff::File,
    note_ids::{NoteIds, quoted_note},
};
use crate::{
    Error, Operation, Position, Query, Record, Result, Store, StoreExt, VersionId, history, store::batches, text::lines,
};

const COMMITS_PER_PAGE: usize = 30;
const FILES_PER_PAGE: usize = 25;

/// What a whole commit did.
#[derive(Default, Serialize)]
pub struct Totals {
    created: usize,
    modified: usize,
    deleted: usize,
    added: usize,
    removed: usize,
}

/// The commits before position `before`, newest first.
pub async fn list(store: &dyn Store, before: Option<Position>) -> Result<Value> {
    let (mut items, mut before) = (Vec::new(), before.unwrap_or(Position::MAX));
    loop {
        let newest = Query { positions: 0..=before.saturating_sub(1), limit: 1, ..Query::default() };
        let next = store.versions(&newest).await?.pop();
        match next {
            Some(record) if items.len() < COMMITS_PER_PAGE => before = record.position(),
            _ => return Ok(json!({ "items": items, "next": next.map(|_| before) })),
        }
        items.push(summary(store, before).await?);
    }
}

/// One commit, and its notes that follow the version `after`.
pub async fn one(store: &dyn Store, position: Position, after: Option<VersionId>) -> Result<Value> {
    let mut records = store.versions(&Query { after, limit: FILES_PER_PAGE + 1, ..made_at(position) }).await?;
    let next = (records.len() > FILES_PER_PAGE).then(|| records[FILES_PER_PAGE - 1].id);
    records.truncate(FILES_PER_PAGE);
    Ok(json!({ "commit": summary(store, position).await?, "items": changes(store, &records).await?, "next": next }))
}

/// What each of `records` changed, with who did it, why, and on what evidence.
pub async fn changes(store: &dyn Store, records: &[Record]) -> Result<Vec<Value>> {
    let diffs = try_join_all(Vec::from_iter(records.iter().map(|record| history::diff_change(store, record)))).await?;
    let quoted = records.iter().flat_map(|record| record.evidence.iter()).filter_map(quoted_note).collect();
    let ids = NoteIds::of(store, quoted).await?;
    let change = |(record, diff): (&Record, &history::FileDiff)| {
        json!({
            "id": record.is_live().then_some(record.memory_id),
            "position": record.position(),
            "actor": record.created_by,
            "time": record.created_at,
            "reason": record.message,
            "quotes": Vec::from_iter(record.evidence.iter().map(|evidence| ids.quote(evidence))),
            "diff": File::from(diff),
        })
    };
    Ok(records.iter().zip(&diffs).map(change).collect())
}

/// Counts every note of the commit, however many there are.
pub async fn totals(store: &dyn Store, position: Position) -> Result<Totals> {
    let (mut totals, mut pages) = (Totals::default(), store.pages(made_at(position)));
    while let Some(page) = pages.try_next().await? {
        let (created, others): (Vec<_>, Vec<_>) = page.into_iter().partition(|it| it.operation == Operation::Created);
        totals.created += created.len();
        // An import can make thousands of notes, and those need no diff.
        for batch in batches(created) {
            totals.added += store.load(batch).await?.iter().map(|note| lines(&note.text).count()).sum::<usize>();
        }
        for record in others {
            let diff = history::diff_change(store, &record).await?;
            *(if record.is_live() { &mut totals.modified } else { &mut totals.deleted }) += 1;
            totals.added += diff.added();
            totals.removed += diff.removed();
        }
    }
    Ok(totals)
}

/// A large commit's totals take a while, so they are left for a question of their own.
async fn summary(store: &dyn Store, position: Position) -> Result<Value> {
    let records = store.versions(&Query { limit: FILES_PER_PAGE + 1, ..made_at(position) }).await?;
    let first =
        records.first().ok_or_else(|| Error::NotFound(format!("a change to the notes at position {position}")))?;
    let totals = if records.len() > FILES_PER_PAGE { None } else { Some(totals(store, position).await?) };
    Ok(json!({
        "position": position,
        "id": first.commit_id,
        "actor": first.created_by,
        "time": first.created_at,
        "first": { "path": first.path, "operation": first.operation, "reason": first.message },
        "totals": totals,
    }))
}

fn made_at(position: Position) -> Query {
    Query { positions: position..=position, oldest_first: true, ..Query::default() }
}
