//! The dream that brings notes up to date with what was said.
//!
//! Transcripts are cut into chunks and read side by side for findings, each with its quotes.
//! The findings are then taken to the notes that they bear on.

mod chunks;
mod entry;
mod evidence;
mod findings;
mod known;
mod plan;
mod reading;
mod records;
mod replies;
mod traffic;
mod writing;

use std::{collections::HashSet, sync::Arc};

use async_trait::async_trait;
use futures_util::FutureExt;

use self::{reading::Reader, writing::Writer};
use super::{Context, Dream, Estimate, index::list_new_in_index, removal::retire_expired};
use crate::{Error, Result, model::Model};

/// Findings come to about this share of what people said, and of everything else that is shown.
const FOUND_IN_SAID: f64 = 0.2;
const FOUND_IN_REST: f64 = 0.07;
/// The latter are often doubted, and second opinions and repairs take about this many times their size.
const SPENT_ON_DOUBTS: f64 = 3.0;

/// Corrects notes that transcripts contradict, merges duplicates, replaces stale values, turns what
/// recurs into rules, retires what has expired, and keeps `MEMORY.md` true and within its budget.
///
/// It shows the model only new events and the notes that they bear on, so its cost follows what is
/// new and not the size of the store. With nothing new it makes no call.
#[derive(Clone)]
pub struct Consolidate {
    reader: Arc<dyn Model>,
    writer: Arc<dyn Model>,
}

impl Consolidate {
    /// Uses `model` for everything.
    pub fn new(model: Arc<dyn Model>) -> Self {
        Self { reader: model.clone(), writer: model }
    }

    /// Reads transcripts, which takes most of the tokens, with a cheaper model.
    pub fn reading_with(self, reader: Arc<dyn Model>) -> Self {
        Self { reader, ..self }
    }
}

#[async_trait]
impl Dream for Consolidate {
    fn name(&self) -> String {
        "consolidate".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let reader = Reader::new(context, &*self.reader).await?;
        retire_expired(context, context.indexed_notes_that_expire().await?).await?;
        let chunks = match context.unread().await?.is_empty() {
            true => Vec::new(),
            false => context.once("chunks", chunks::cut(context, reader.room_for_events())).await?,
        };
        let tasks = chunks.iter().enumerate().map(|(number, chunk)| reader.read(number, chunk).boxed());
        let read = context.in_parallel("Reading transcripts", tasks.collect()).await?;
        let mut unread: HashSet<_> = (0..chunks.len()).filter(|&number| read[number].is_none()).collect();
        let mut found = Vec::new();
        for reading in read.into_iter().flatten() {
            context.hold(reading.held);
            found.extend(reading.findings);
        }

        let writer = Writer::new(context, &*self.writer).await?;
        let found = findings::gather(found);
        unread.extend(writer.write(&found).await?.into_iter().flat_map(|failed| found[failed].chunks.clone()));
        if !unread.is_empty() && unread.len() == chunks.len() {
            return Err(Error::Model("its answers could not be used; try again, or try a more capable model".into()));
        } else if !unread.is_empty() {
            context.remark(format!(
                "{} of {} chunks stay unread: the model's answers could not be used",
                unread.len(),
                chunks.len()
            ));
        }

        let files = context.draft().file_changes().await?;
        let created: Vec<_> = files.iter().filter(|file| file.base.is_none()).map(|file| &file.path).collect();
        if !created.is_empty() {
            list_new_in_index(context, created).await?;
        }
        let finished = chunks.into_iter().enumerate().filter(|(number, _)| !unread.contains(number));
        context.mark_read(finished.flat_map(|(_, chunk)| chunk.spans));
        Ok(())
    }

    /// In tokens of four bytes.
    async fn estimate(&self, context: &Context) -> Result<Estimate> {
        let (reader, writer) = (Reader::new(context, &*self.reader).await?, Writer::new(context, &*self.writer).await?);
        let mut chunks = chunks::cut(context, reader.room_for_events()).await?;
        chunks.retain(|chunk| chunk.tokens > 0);
        let reads: usize = chunks.iter().map(|chunk| chunk.tokens.div_ceil(reader.room_for_events())).sum();
        let (shown, said) =
            chunks.iter().fold((0, 0), |(shown, said), chunk| (shown + chunk.bytes, said + chunk.said_bytes));
        let found_in_rest = (shown - said) as f64 * FOUND_IN_REST;
        let found = (said as f64 * FOUND_IN_SAID + found_in_rest) as usize;
        let notes = writer.size_of_notes().await?;
        let writes = match found.div_ceil(3 * writer.capacity()) {
            _ if reads == 0 => usize::from(!plan::changed_notes(context).await?.is_empty()),
            0 | 1 if notes.is_small => 1,
            batches => batches + 2,
        };
        let known: usize = chunks.iter().map(|chunk| notes.bytes.min(3 * known::allowance(chunk.tokens))).sum();
        // Findings are written out, read back, and filed by their ids.
        let bytes = shown
            + known
            + reads * reader.prompt.system.len()
            + found * 5 / 2
            + (found_in_rest * SPENT_ON_DOUBTS) as usize
            + writes * (writer.prompt.system.len() + notes.bytes);
        Ok(Estimate { calls: (reads + writes) as u64, tokens: bytes as u64 / 4 })
    }
}
