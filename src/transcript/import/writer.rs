//! Commits the batcher's batches, leaving out what is there already.

use std::collections::HashMap;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc::Receiver;

use super::{
    Imported,
    batcher::{EventBatch, SessionSoFar, TranscriptPart},
    bookmark::TranscriptEnd,
};
use crate::{
    Result,
    transcript::{
        Details, Transcripts,
        forks::{Copied, Relatives},
        known::Alignment,
        tail::{Prepared, Tail},
    },
};

/// How many transcripts are written at a time, so that their commits share a sync or an upload.
const WRITTEN_AT_ONCE: usize = 64;
/// Past this many events, what is known of transcripts not in use is dropped, and read again if needed.
const MOST_KNOWN_EVENTS: u64 = 1_000_000;

/// How far an import has come with one transcript.
#[derive(Default)]
pub(super) struct TranscriptProgress {
    pub place: TranscriptEnd,
    /// Whether `place` is from a bookmark, and nothing has been written since.
    is_resuming: bool,
    tail: Tail,
    relatives: Relatives,
    file: Option<u64>,
    alignment: Option<Alignment>,
    added: u64,
    repeated: u64,
    forgotten: u64,
}

impl TranscriptProgress {
    pub fn resume(place: TranscriptEnd) -> Self {
        Self { place, is_resuming: true, ..Self::default() }
    }

    pub fn count_in(&self, report: &mut Imported) {
        report.transcripts += u64::from(self.file.is_some());
        report.added += self.added;
        report.repeated += self.repeated;
        report.forgotten += self.forgotten;
    }

    /// `events` without the rows that a relative holds or held.
    fn without_copies(&mut self, mut events: Vec<Prepared>) -> Vec<Prepared> {
        let mut copied = None;
        events.retain(|each| {
            if !each.continues_row {
                copied = self.relatives.judge(&each.event);
            }
            match copied {
                Some(Copied::FromKept) => self.repeated += 1,
                Some(Copied::FromForgotten) => self.forgotten += 1,
                None => return true,
            }
            false
        });
        events
    }
}

impl Transcripts {
    pub(super) async fn write_batches(
        &self,
        mut batches: Receiver<EventBatch>,
        mut all: HashMap<String, TranscriptProgress>,
    ) -> Result<HashMap<String, TranscriptProgress>> {
        while let Some(batch) = batches.recv().await {
            let mut writes = Vec::with_capacity(batch.len());
            for (id, part) in batch {
                let progress = all.remove(&id).unwrap_or_default();
                writes.push(self.write_part(id, part, progress));
            }
            if all.values().map(|idle| idle.tail.events()).sum::<u64>() > MOST_KNOWN_EVENTS {
                all.values_mut().for_each(|idle| idle.tail.unload());
            }
            all.extend(stream::iter(writes).buffer_unordered(WRITTEN_AT_ONCE).try_collect::<Vec<_>>().await?);
        }
        Ok(all)
    }

    async fn write_part(
        &self,
        id: String,
        part: TranscriptPart,
        mut progress: TranscriptProgress,
    ) -> Result<(String, TranscriptProgress)> {
        if std::mem::take(&mut progress.is_resuming) {
            // A row that is logged again keeps its time, which says how far back its first copy can be.
            let earliest = part.runs.iter().flat_map(|(_, run)| run).filter_map(|each| each.event.time).min();
            let reached = progress.place.reached;
            progress.tail = Tail::windowed(self.start_before(&id, reached, earliest).await?, reached);
            for &root in &progress.place.roots {
                self.meet_relatives(&id, root, earliest, &mut progress.relatives).await?;
            }
        }
        for root in part.roots {
            if !progress.place.roots.contains(&root) {
                self.meet_relatives(&id, root, None, &mut progress.relatives).await?;
                progress.place.roots.push(root);
            }
        }
        for (file, events) in part.runs {
            if progress.file.replace(file) != Some(file) {
                progress.alignment = Some(Alignment::default());
            }
            let events = if progress.relatives.is_empty() { events } else { progress.without_copies(events) };
            match progress.tail.append(self, &id, &events, &mut progress.alignment).await? {
                Some(added) => {
                    progress.added += added.end - added.start;
                    progress.repeated += events.len() as u64 - (added.end - added.start);
                }
                None => progress.forgotten += events.len() as u64,
            }
            progress.place.reached = progress.place.reached.max(progress.alignment.unwrap_or_default().reached);
        }
        Ok((id, progress))
    }

    /// Stores the details of the sessions that have events here.
    pub(super) async fn write_details(
        &self,
        sessions: HashMap<String, SessionSoFar>,
        written: &HashMap<String, TranscriptProgress>,
    ) -> Result<()> {
        let mut writes = Vec::new();
        for (id, SessionSoFar { details, .. }) in sessions {
            if details != Details::default() && written.get(&id).is_some_and(|progress| progress.place.reached > 0) {
                writes.push(async move { self.describe(&id, |stored| stored.follow(details.clone())).await });
            }
        }
        stream::iter(writes).buffer_unordered(WRITTEN_AT_ONCE).try_collect().await
    }
}
