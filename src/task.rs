//! Waiting and blocking, on the caller's Tokio runtime.

use std::time::Duration;

use crate::{Error, Result};

/// Runs file or CPU work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|e| Error::storage("a background task", e))?
}

/// Repeats `attempt` while it loses races to other writers.
pub(crate) async fn retry_stale<T, F>(mut attempt: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    const MOST_ATTEMPTS: u32 = 1000;
    for lost in 0..MOST_ATTEMPTS - 1 {
        match attempt().await {
            Err(Error::PreconditionFailed { .. }) => stagger(lost).await,
            outcome => return outcome,
        }
    }
    attempt().await
}

/// A random pause, so that writers who lost a race together do not meet again.
async fn stagger(lost: u32) {
    if lost >= 2 {
        let millis = u64::from_le_bytes(crate::store::random()) % u64::from(lost.min(20));
        tokio::time::sleep(Duration::from_millis(millis)).await;
    }
}
