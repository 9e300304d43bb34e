//! Letting several reads share one look at a remote store.

use std::sync::atomic::{AtomicU64, Ordering};

tokio::task_local! {
    /// When the [`as_one_read`] that this task is in began.
    static READ_BEGAN: Moment;
}

/// Runs `work` as if it were a single read: each read inside it sees every commit that was
/// acknowledged before this call, and every commit of its own, but may miss later ones.
///
/// A store in a bucket otherwise asks the server for news before every read. Here it asks once.
/// Other backends are not affected, and neither are tasks that `work` spawns. Searches, recalls and
/// a session's context do this by themselves. Never put a loop that waits for a change inside.
///
/// ```
/// # use dreamstore::{StoreExt, Workspace, as_one_read};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// # let workspace = Workspace::open("memory://").await?;
/// # workspace.create("team").await?.write("deploy.md", "Run make ship.").await?;
/// let note = as_one_read(async { workspace.store("team").await?.read("deploy.md").await }).await?;
/// assert_eq!(note.text, "Run make ship.");
/// # Ok(()) }
/// ```
pub fn as_one_read<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    Moment::of_read().scope(work)
}

/// Like [`as_one_read`], but it sees every commit so far even when it is called inside one.
pub(crate) fn as_new_read<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    Moment::now().scope(work)
}

/// A point in the order of this process's events. Unlike two readings of a clock, no two are equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(u64);

impl Moment {
    pub fn now() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::SeqCst))
    }

    /// A read that begins now has to see the commits that were acknowledged before this moment.
    pub fn of_read() -> Self {
        READ_BEGAN.try_get().unwrap_or_else(|_| Self::now())
    }

    /// Runs `work` with every read in it counting as begun at this moment.
    pub fn scope<T>(self, work: impl Future<Output = T>) -> impl Future<Output = T> {
        READ_BEGAN.scope(self, work)
    }
}
