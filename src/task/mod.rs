//! Waiting and blocking, without holding up the caller's Tokio runtime.

mod pool;

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::{Semaphore, SemaphorePermit, oneshot},
};

pub(crate) use self::pool::ThreadPool;
use crate::{Error, Result};

/// The bound is the process's, as is the limit on the files that the work opens.
const MOST_BLOCKING: usize = 16;
static BLOCKING_TURNS: Semaphore = Semaphore::const_new(MOST_BLOCKING);
static BLOCKING_THREADS: ThreadPool = ThreadPool::new("dreamstore-work", MOST_BLOCKING);

/// Runs file or CPU work off the async threads, a few pieces at a time.
///
/// `work` must not wait for another task, which may be queued behind it. See [`waiting`].
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (reply, outcome) = oneshot::channel();
    let work = move || drop(reply.send(work()));
    match BLOCKING_TURNS.try_acquire() {
        Ok(turn) => start(turn, work),
        // A task of its own waits, so that a caller who has stopped polling is never handed a turn.
        Err(_) => drop(tokio::spawn(async { BLOCKING_TURNS.acquire().await.map(|turn| start(turn, work)) })),
    }
    outcome.await.map_err(stopped)?
}

/// Starts `work` without waiting for it, or drops it if it would have to queue. For work that only saves time.
#[cfg(feature = "search")]
pub(crate) fn if_thread_is_free(work: impl FnOnce() + Send + 'static) {
    if let Ok(turn) = BLOCKING_TURNS.try_acquire() {
        start(turn, work);
    }
}

/// On a busy machine Tokio starts several times as many blocking threads as it has work for, so ours do the work.
/// But a runtime with one thread may have its clock paused, and that clock waits only for Tokio's own.
fn start(turn: SemaphorePermit<'static>, work: impl FnOnce() + Send + 'static) {
    let runtime = Handle::current();
    let work = move || {
        let _turn = turn;
        work()
    };
    match runtime.runtime_flavor() {
        RuntimeFlavor::CurrentThread => drop(runtime.spawn_blocking(work)),
        _ => BLOCKING_THREADS.spawn(move || {
            let _context = runtime.enter();
            work()
        }),
    }
}

/// Runs `work` on a thread of its own, so that it can wait for a file lock that another task holds.
pub(crate) async fn waiting<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(stopped)?
}

fn stopped(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::storage("a background task", error)
}

type Work = Box<dyn FnOnce() + Send>;

/// The work that [`detach`] has queued. It is `None` while no thread is running any.
static DETACHED: Mutex<Option<VecDeque<Work>>> = Mutex::new(None);

/// Runs blocking `work` soon, without waiting for it, as a destructor has to. One thread runs all such
/// work, and a runtime that shuts down finishes it first. Outside a runtime it runs here.
pub(crate) fn detach(work: impl FnOnce() + Send + 'static) {
    let Ok(runtime) = Handle::try_current() else { return work() };
    let mut queue = DETACHED.lock();
    let is_running = queue.is_some();
    queue.get_or_insert_default().push_back(Box::new(work));
    drop(queue);
    if !is_running {
        let runner = RunDetachedOnDrop;
        runtime.spawn_blocking(move || drop(runner));
    }
}

/// A runtime that shuts down drops the tasks that it has not started, so the work is in a destructor.
struct RunDetachedOnDrop;

impl Drop for RunDetachedOnDrop {
    fn drop(&mut self) {
        let next = || {
            let mut queue = DETACHED.lock();
            queue.take_if(|queue| queue.is_empty());
            queue.as_mut()?.pop_front()
        };
        while let Some(work) = next() {
            // A panic must not strand the rest of the queue.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        }
    }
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
        let millis = getrandom::u64().unwrap_or_default() % u64::from(lost.min(20));
        tokio::time::sleep(Duration::from_millis(millis)).await;
    }
}
