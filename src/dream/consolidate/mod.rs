//! The dream that brings notes up to date with what was said.
//!
//! Transcripts are cut into chunks and read side by side for findings, each with a verbatim quote.
//! The findings are then taken to the notes that they bear on.

mod chunks;
mod claims;
mod findings;
mod plan;
mod reading;
mod writing;

use std::{collections::HashSet, sync::Arc};

use async_trait::async_trait;
use futures_util::FutureExt;

use self::{reading::Reader, writing::Writer};
use super::{Context, Dream, Estimate, context::tokens, desk::EDITING, tidy::list_new_in_index};
use crate::{Error, Result, model::Model};

const READ: &str = include_str!("read.md");
const WRITE: &str = include_str!("write.md");

/// Corrects notes that transcripts contradict, merges duplicates, replaces stale values, turns what
/// recurs into rules, and keeps `MEMORY.md` true and within its budget.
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
        let reader = Reader::new(context, &*self.reader, READ)?;
        let chunks = context.once("chunks", chunks::cut(context, reader.room_for_events())).await?;
        let tasks = chunks.iter().enumerate().map(|(number, chunk)| reader.read(number, chunk).boxed());
        let read = context.in_parallel("Reading transcripts", tasks.collect()).await?;
        let mut unread: HashSet<_> = (0..chunks.len()).filter(|&number| read[number].is_none()).collect();
        let mut found = Vec::new();
        for reading in read.into_iter().flatten() {
            context.hold(reading.held);
            found.extend(reading.findings);
        }

        let writer = Writer::new(context, &*self.writer, &format!("{WRITE}{EDITING}"))?;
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

    async fn estimate(&self, context: &Context) -> Result<Estimate> {
        let reader = Reader::new(context, &*self.reader, READ)?;
        let chunks = chunks::cut(context, reader.room_for_events()).await?;
        let events: usize = chunks.iter().map(|chunk| chunk.tokens).sum();
        let reads: usize = chunks.iter().map(|chunk| chunk.tokens.div_ceil(reader.room_for_events())).sum();
        // Findings come to about a tenth of the events, and are written out, read back and written again.
        let writes = (events / 10).div_ceil(context.limits().window as usize / 8) + usize::from(reads > 0);
        let prompts = reads * tokens(&context.system(READ)) + writes * tokens(&context.system(WRITE)) * 3;
        Ok(Estimate { calls: (reads + writes) as u64, tokens: (events * 3 / 2 + prompts) as u64 })
    }
}
