//! Going through every version of a store with its text, a few megabytes at a time.

use bytes::Bytes;
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use crate::{Query, Record, Result, Store, StoreExt, store::batches, task::blocking};

/// What `examine` makes of each batch of the versions that `query` selects. It runs off the async
/// threads, beside the reading of the next batch. A version with no content has empty text, and
/// hashes are not checked, so that damage hides nothing.
pub(super) fn examine<'s, T: Send + 'static>(
    store: &'s dyn Store,
    query: Query,
    examine: impl Fn(Record, &str) -> Option<T> + Clone + Send + Sync + 'static,
) -> BoxStream<'s, Result<Vec<T>>> {
    let batches = store.pages(query).map_ok(|page| stream::iter(batches(page)).map(Ok)).try_flatten();
    let loaded = batches.and_then(move |batch| with_contents(store, batch)).boxed();
    // No read is left half done between items, where it could hold a lock that the caller needs.
    let step = move |(mut loaded, batch): (BoxStream<'s, _>, Option<Vec<(Record, Bytes)>>)| {
        let examine = examine.clone();
        async move {
            let Some(batch) = batch else { return Ok(None) };
            let one = move |(record, bytes): (Record, Bytes)| match str::from_utf8(&bytes) {
                Ok(text) => examine(record, text),
                Err(_) => examine(record, &String::from_utf8_lossy(&bytes)),
            };
            let examining = blocking(move || Ok(batch.into_iter().filter_map(one).collect()));
            let (found, next) = tokio::try_join!(examining, loaded.try_next())?;
            Ok(Some((found, (loaded, next))))
        }
    };
    stream::try_unfold((loaded, Some(Vec::new())), step).boxed()
}

async fn with_contents(store: &dyn Store, records: Vec<Record>) -> Result<Vec<(Record, Bytes)>> {
    let has_content = |record: &Record| record.content_sha256.is_some();
    let ids: Vec<_> = records.iter().filter(|record| has_content(record)).map(|record| record.id).collect();
    let mut contents = store.contents(&ids).await?.into_iter();
    let pair = |record| {
        let bytes = if has_content(&record) { contents.next().flatten() } else { None };
        (record, bytes.unwrap_or_default())
    };
    Ok(records.into_iter().map(pair).collect())
}
