//! Going through every version of a store with its text, a few megabytes at a time.

use bytes::Bytes;
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use crate::{Damage, Error, Query, Record, Result, Sha256, Store, StoreExt, store::batches, task::blocking};

/// Versions, each with its content if it has any.
type Batch = Vec<(Record, Option<Bytes>)>;

/// What came of one batch.
pub(super) struct Examined<T> {
    pub found: Vec<T>,
    /// The versions whose text, if it could be read at all, is not what was written.
    pub damaged: Vec<Damage>,
}

/// What `examine` makes of each batch of the versions that `query` selects. It runs off the async
/// threads, beside the reading of the next batch. A version with no content has empty text. A damaged
/// one has whatever is left, so that damage hides nothing.
pub(super) fn examine<'s, T: Send + 'static>(
    store: &'s dyn Store,
    query: Query,
    examine: impl Fn(Record, &str) -> Option<T> + Clone + Send + Sync + 'static,
) -> BoxStream<'s, Result<Examined<T>>> {
    let batches = store.pages(query).map_ok(|page| stream::iter(batches(page)).map(Ok)).try_flatten();
    let loaded = batches.and_then(move |batch| with_contents(store, batch)).boxed();
    // No read is left half done between items, where it could hold a lock that the caller needs.
    let step = move |(mut loaded, batch): (BoxStream<'s, _>, Option<Batch>)| {
        let examine = examine.clone();
        async move {
            let Some(batch) = batch else { return Ok(None) };
            let examining = blocking(move || Ok(examine_all(batch, examine)));
            let (examined, next) = tokio::try_join!(examining, loaded.try_next())?;
            Ok(Some((examined, (loaded, next))))
        }
    };
    stream::try_unfold((loaded, Some(Vec::new())), step).boxed()
}

fn examine_all<T>(batch: Batch, examine: impl Fn(Record, &str) -> Option<T>) -> Examined<T> {
    let (mut found, mut damaged) = (Vec::new(), Vec::new());
    for (record, bytes) in batch {
        if bytes.as_ref().is_some_and(|bytes| Some(Sha256::of(bytes)) != record.content_sha256) {
            damaged.push(Damage::of(&record, "its content does not match its hash"));
        }
        let bytes = bytes.unwrap_or_default();
        found.extend(match str::from_utf8(&bytes) {
            Ok(text) => examine(record, text),
            Err(_) => examine(record, &String::from_utf8_lossy(&bytes)),
        });
    }
    Examined { found, damaged }
}

async fn with_contents(store: &dyn Store, records: Vec<Record>) -> Result<Batch> {
    let has_content = |record: &Record| record.content_sha256.is_some();
    let ids: Vec<_> = records.iter().filter(|record| has_content(record)).map(|record| record.id).collect();
    let (mut contents, mut pending) = (Vec::new(), vec![&ids[..]]);
    // A backend that checks hashes itself refuses a whole read, so that is halved until the damage stands alone.
    while let Some(some) = pending.pop() {
        match store.contents(some).await {
            Err(Error::Damaged { .. }) if some.len() == 1 => contents.push(Some(Bytes::new())),
            Err(Error::Damaged { .. }) if some.len() > 1 => pending.extend(some.chunks(some.len().div_ceil(2)).rev()),
            read => contents.extend(read?),
        }
    }
    let mut contents = contents.into_iter();
    let pair = |record| {
        let bytes = if has_content(&record) { contents.next().flatten() } else { None };
        (record, bytes)
    };
    Ok(records.into_iter().map(pair).collect())
}
