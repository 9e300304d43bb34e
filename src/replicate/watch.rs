//! The change feed as a stream that never ends.

use std::time::Duration;

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};

use crate::{Changes, Cursor, Error, Result, Store, StoreExt};

/// Every commit after `since`, in order and as it lands. When up to date it looks again after each
/// `interval`. No item is empty.
///
/// The stream ends after an error, such as [`Error::PositionLost`] or the store's deletion. Watch
/// again from the last [`Changes::cursor`] to miss nothing.
///
/// ```
/// # use dreamstore::{Store, StoreExt, backend::MemoryStore, replicate};
/// # use futures_util::TryStreamExt;
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// # let store = MemoryStore::default();
/// let now = store.status().await?.cursor;
/// let mut feed = replicate::watch(&store, now, std::time::Duration::from_secs(1));
/// let written = store.write("deploy.md", "Run make ship.").await?;
/// assert_eq!(feed.try_next().await?.unwrap().records, [written]);
/// # Ok(()) }
/// ```
pub fn watch(store: &dyn Store, since: Cursor, interval: Duration) -> BoxStream<'_, Result<Changes>> {
    stream::try_unfold(since, move |since| async move {
        loop {
            let status = store.status().await?;
            if status.cursor != since {
                let changes = store.changes(since).await?;
                if !changes.records.is_empty() {
                    let next = changes.cursor;
                    return Ok(Some((changes, next)));
                }
            } else if status.settings.deleted {
                return Err(Error::StoreDeleted);
            }
            tokio::time::sleep(interval).await;
        }
    })
    .boxed()
}
