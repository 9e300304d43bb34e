//! Loading chunks, which may have been erased from, forgotten or damaged since they were listed.

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::{Transcripts, chunk};
use crate::{Error, Memory, Record, Result, Sha256, StoreExt, store::batches};

impl Transcripts {
    /// The text of `chunks`, in order. One that has been erased from since is read as it is now, one
    /// that has been forgotten is left out, and each event of a damaged one says so.
    pub(super) fn load(&self, chunks: Vec<Record>) -> BoxStream<'_, Result<Memory>> {
        let load_batch = move |batch: Vec<Record>| async move {
            let mut loaded = self.store.load_sound(batch.clone()).await?.memories.into_iter().peekable();
            let mut chunks = Vec::with_capacity(batch.len());
            for record in batch {
                match loaded.next_if(|chunk| chunk.record.id == record.id) {
                    Some(chunk) => chunks.push(chunk),
                    None => chunks.extend(self.load_current(record).await?),
                }
            }
            Ok::<_, Error>(stream::iter(chunks).map(Ok))
        };
        stream::iter(batches(chunks)).then(load_batch).try_flatten().boxed()
    }

    async fn load_current(&self, record: Record) -> Result<Option<Memory>> {
        let Some(path) = record.path.clone() else { return Ok(None) };
        match self.store.get(&path).await {
            Err(Error::Damaged { .. }) => {
                // Lines that decode as neither a header nor an event.
                let text = "?\n".repeat(1 + self.count_damaged(&record).await?);
                Ok(Some(Memory { path, sha256: Sha256::of(&text), text, record }))
            }
            found => found,
        }
    }

    /// How many events a damaged chunk held, so that those after it keep their numbers.
    async fn count_damaged(&self, damaged: &Record) -> Result<usize> {
        let (id, first) = damaged.path.as_ref().and_then(chunk::locate).unwrap_or_default();
        if let Some(next) = self.chunks(&id, first..u64::MAX).await?.get(1) {
            return Ok(chunk::first_number(next).saturating_sub(first) as usize);
        }
        // Of the newest chunk, only what is left of its lines can tell.
        let bytes = match self.store.contents(&[damaged.id]).await {
            Err(Error::Damaged { .. }) => None,
            contents => contents?.pop().flatten(),
        };
        Ok(bytes.map_or(0, |bytes| memchr::memchr_iter(b'\n', &bytes).count()).max(1))
    }
}
