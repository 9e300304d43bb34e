//! What is new, what waits and what failed.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::{Views, commits, context, dreams};
use crate::{Query, Result, StoreExt};

const NEWEST_NOTES: usize = 8;
const VERSIONS_LOOKED_AT: usize = 50;

/// This costs the same however many notes there are.
pub async fn overview(views: &Views) -> Result<Value> {
    let mut newest = views.notes.versions(&Query { limit: VERSIONS_LOOKED_AT, ..Query::default() }).await?;
    // Only a note's last change is sure to say what is remembered now.
    let mut seen = HashSet::new();
    newest.retain(|record| seen.insert(record.memory_id));
    newest.truncate(NEWEST_NOTES);
    Ok(json!({
        "news": commits::changes(&*views.notes, &newest).await?,
        "dreams": dreams::needing_attention(views).await?,
        "index": context::index_size(views).await?,
    }))
}

/// Counting transcripts takes longer the more there are, so the overview does not wait for this.
pub async fn totals(views: &Views) -> Result<Value> {
    let usage = views.notes.usage().await?;
    let (transcripts, unread) = (views.store.transcripts().await?.list().await?, views.dreams.unread().await?);
    Ok(json!({
        "notes": usage.notes,
        "bytes": usage.note_bytes,
        "transcripts": transcripts.len(),
        "unread": BTreeSet::from_iter(unread.iter().map(|span| &span.session)).len(),
    }))
}
