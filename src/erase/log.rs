//! Going through every version of a store with its text, a few megabytes at a time.

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use crate::{Error, Query, Record, Result, Store, StoreExt, store::batches, task::blocking};

/// What `examine` makes of each batch of the versions that `query` selects. It runs off the async
/// threads, beside the reading of the next batch. A version with no content has empty text, and
/// hashes are not checked, so that damage hides nothing.
pub(super) fn examine<'s, T: Send + 'static>(
    store: &'s dyn Store,
    query: Query,
    examine: impl Fn(Record, &str) -> Option<T> + Clone + Send + Sync + 'static,
) -> BoxStream<'s, Result<Vec<T>>> {
    let batches = store.pages(query).map_ok(|page| stream::iter(batches(page)).map(Ok::<_, Error>)).try_flatten();
    let read = move |records: Vec<Record>| {
        let examine = examine.clone();
        async move {
            let with_content = records.iter().filter(|record| record.content_sha256.is_some());
            let mut contents =
                store.contents(&with_content.map(|record| record.id).collect::<Vec<_>>()).await?.into_iter();
            blocking(move || {
                let each = records.into_iter().filter_map(|record| {
                    let bytes = record.content_sha256.and_then(|_| contents.next().flatten()).unwrap_or_default();
                    examine(
                        record,
                        &str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Into::into),
                    )
                });
                Ok(each.collect())
            })
            .await
        }
    };
    batches.map_ok(read).try_buffered(2).boxed()
}
