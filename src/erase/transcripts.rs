//! Dropping old transcripts.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::Serialize;

use super::{Retention, forget::remove_memories};
use crate::{
    Actor, Record, Result, StoreExt,
    transcript::{self, TranscriptInfo, Transcripts, chunk},
};

/// What [`prune_transcripts`] dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PrunedTranscripts {
    /// Whole transcripts.
    pub transcripts: u64,
    /// Their events.
    pub events: u64,
    /// The size of those, as [`StoreUsage::transcript_bytes`](crate::StoreUsage::transcript_bytes) counts it.
    pub bytes: u64,
}

/// Removes the transcripts that `retention` does not keep, and returns once their bytes are gone. It keeps those with
/// an event at [`since`](Retention::since) or later, and the [`newest`](Retention::newest) few.
///
/// Their ids can never be recorded or imported again. Unlike [`forget_transcript`](super::forget_transcript), this
/// leaves the quotes that notes have of them. For a workspace's store call
/// [`NamedStore::prune_transcripts`](crate::NamedStore::prune_transcripts), which clears its search index too.
pub async fn prune_transcripts(
    transcripts: &Transcripts,
    retention: Retention,
    actor: Actor,
) -> Result<PrunedTranscripts> {
    retention.check()?;
    let (store, mut all) = (transcripts.store(), Vec::new());
    for info in transcripts.list().await? {
        all.push((last_active(transcripts, &info).await?, info));
    }
    all.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    let older = all.into_iter().skip(retention.newest.unwrap_or(0));

    let mut pruned = PrunedTranscripts::default();
    for (_, info) in older.filter(|(time, _)| retention.since.is_none_or(|since| *time < since)) {
        let add_size = |sum, chunk: Record| std::future::ready(Ok(sum + chunk.content_size_bytes.map_or(0, u64::from)));
        let bytes = store.walk(chunk::folder(&info.id)?).try_fold(0, add_size).await?;
        if !retention.dry_run {
            if !transcript::close_unless_continued(store, &info, &actor).await? {
                continue;
            }
            transcript::erasure::remove(store, &info.id, &actor).await?;
        }
        pruned.transcripts += 1;
        pruned.events += info.events;
        pruned.bytes += bytes;
    }
    if !retention.dry_run {
        // These include any that an interrupted call left behind.
        let mut details = BTreeSet::new();
        for id in transcript::erasure::removed_with_details(store).await? {
            details.extend(transcript::erasure::remove(store, &id, &actor).await?);
        }
        remove_memories(store, &details, &actor).await?;
        store.purge().await?;
    }
    Ok(pruned)
}

/// The time of its latest event or, if none has a time, when it was last added to.
async fn last_active(transcripts: &Transcripts, info: &TranscriptInfo) -> Result<Timestamp> {
    match info.last_time {
        Some(time) => Ok(time),
        None => Ok(transcripts.newest_chunk(&info.id).await?.map_or(Timestamp::MAX, |chunk| chunk.created_at)),
    }
}
