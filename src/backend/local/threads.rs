//! The threads that all local stores of a process share.
//!
//! Each kind of work has a pool of its own, so that slow work of one kind holds up no other kind.

use crate::task::ThreadPool;

/// For reads that are long, or that have to open a connection first.
pub(super) static READERS: ThreadPool = ThreadPool::new("dreamstore-read", 4);
/// For commits, and for making and removing stores. These threads mostly wait for the disk.
pub(super) static WRITERS: ThreadPool = ThreadPool::new("dreamstore-write", 6);
/// For purges, which may rewrite a whole database.
pub(super) static PURGERS: ThreadPool = ThreadPool::new("dreamstore-purge", 3);
/// For waiting on a lock that another process holds.
pub(super) static LOCK_WAITERS: ThreadPool = ThreadPool::new("dreamstore-lock", 2);
/// For the pause before a locked store is tried again.
pub(super) static RETRIER: ThreadPool = ThreadPool::new("dreamstore-retry", 1);
/// For closing the connections that were used longest ago.
pub(super) static CLOSER: ThreadPool = ThreadPool::new("dreamstore-close", 1);
