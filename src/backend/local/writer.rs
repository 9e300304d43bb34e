//! A store's queue of commits and purges, and the turns in which the shared threads work it off.
//!
//! The queue belongs to the store, so a caller that gives up strands nobody, and whatever queued up
//! during one sync goes into the next.

use std::{
    collections::VecDeque,
    fs::{File, TryLockError},
    iter,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

use super::{
    batch,
    connections::{Connection, Lease, Root},
    database::Database,
    directory::Directory,
    threads::{LOCK_WAITERS, PURGERS, RETRIER, WRITERS},
};
use crate::{Commit, Error, Receipt, Result};

/// Bounds how long one process keeps the others waiting.
const MOST_IN_BATCH: usize = 512;
/// A caller that writes in a loop is back within this time, and waking a thread costs a good part of it.
const LINGER: Duration = Duration::from_micros(50);
const RETRY_PAUSE: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Queue(Mutex<Jobs>);

#[derive(Default)]
struct Jobs {
    commits: VecDeque<(Commit, Reply<Receipt>)>,
    purges: Vec<Reply<()>>,
    /// Whether a [`Turn`] exists, which will see to any job that is added.
    has_turn: bool,
}

/// Where a job's outcome goes.
struct Reply<T> {
    sender: oneshot::Sender<Result<T>>,
    /// If every handle goes while the job is queued, the connections are closed after the job.
    root: Arc<Root>,
}

impl<T> Reply<T> {
    fn send(self, outcome: Result<T>) {
        // Dropped first, since the caller may drop its handle and exit as soon as it has the outcome.
        drop(self.root);
        // A failure only means that the caller stopped waiting.
        let _ = self.sender.send(outcome);
    }
}

pub(super) async fn commit(directory: &Arc<Directory>, root: Arc<Root>, commit: Commit) -> Result<Receipt> {
    let (id, (sender, outcome)) = (commit.id, oneshot::channel());
    submit(directory, |jobs| jobs.commits.push_back((commit, Reply { sender, root })));
    outcome.await.map_err(|panicked| Error::OutcomeUnknown { commit: id, source: Arc::new(panicked) })?
}

pub(super) async fn purge(directory: &Arc<Directory>, root: Arc<Root>) -> Result<()> {
    let (sender, outcome) = oneshot::channel();
    submit(directory, |jobs| jobs.purges.push(Reply { sender, root }));
    outcome.await.map_err(|panicked| Error::storage(directory.path.display(), panicked))?
}

fn submit(directory: &Arc<Directory>, add: impl FnOnce(&mut Jobs)) {
    let mut jobs = directory.queue.0.lock();
    add(&mut jobs);
    let had_turn = std::mem::replace(&mut jobs.has_turn, true);
    drop(jobs);
    if !had_turn {
        Turn::schedule(directory.clone());
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Commits,
    Purge,
}

/// The sole right to work on a store's queue. Dropping it schedules the next turn if jobs are left.
struct Turn {
    directory: Arc<Directory>,
    work: Work,
}

/// Why a turn could not start on its jobs.
enum Obstacle {
    /// Another process is writing.
    Locked,
    Failed(Error),
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The lock on which the writers of all processes queue.
struct WriteLock(File);

impl Drop for WriteLock {
    fn drop(&mut self) {
        // Closing the file would not do: a child process that is just starting has a copy of it.
        let _ = self.0.unlock();
    }
}

impl Turn {
    fn schedule(directory: Arc<Directory>) {
        let mut jobs = directory.queue.0.lock();
        let (work, threads) = if !jobs.purges.is_empty() {
            (Work::Purge, &PURGERS)
        } else if !jobs.commits.is_empty() {
            (Work::Commits, &WRITERS)
        } else {
            // An idle store keeps no memory from its busiest moment.
            *jobs = Jobs::default();
            return;
        };
        drop(jobs);
        threads.spawn(move || Self { directory, work }.run());
    }

    /// Works for as long as commits keep coming and no other store needs the thread.
    fn run(self) {
        loop {
            match self.lock(File::try_lock).and_then(|lock| self.work_under(lock)) {
                Ok(()) if self.work == Work::Commits && self.more_commits_come() => {}
                Ok(()) => return,
                Err(Obstacle::Locked) => {
                    return LOCK_WAITERS.try_spawn(self, Self::wait_for_lock).unwrap_or_else(Self::retry_later);
                }
                Err(Obstacle::Failed(error)) => return self.fail(&error),
            }
        }
    }

    /// A thread that waits is woken as soon as the lock is free, where one that polls can miss it for seconds.
    fn wait_for_lock(self) {
        match self.lock(|file| file.lock().map_err(TryLockError::Error)).and_then(|lock| self.work_under(lock)) {
            Ok(()) => {}
            Err(Obstacle::Locked) => self.retry_later(),
            Err(Obstacle::Failed(error)) => self.fail(&error),
        }
    }

    /// One thread makes all the pauses, so that many locked stores cost no more than one.
    fn retry_later(self) {
        RETRIER.spawn(move || {
            std::thread::sleep(RETRY_PAUSE);
            drop(self);
        });
    }

    fn lock(&self, lock: fn(&File) -> Result<(), TryLockError>) -> Result<WriteLock, Obstacle> {
        let file = Database::lock_file(&self.directory.path).map_err(|error| match error {
            Error::NotFound(_) => Error::StoreDeleted,
            other => other,
        })?;
        match lock(&file) {
            Ok(()) => Ok(WriteLock(file)),
            Err(TryLockError::WouldBlock) => Err(Obstacle::Locked),
            Err(TryLockError::Error(error)) => Err(Error::io(&self.directory.path, error).into()),
        }
    }

    /// Replies only once the connection is back in the pool, where the caller's next read finds it.
    fn work_under(&self, lock: WriteLock) -> Result<(), Obstacle> {
        let mut connection = Lease::take(&self.directory)?;
        if self.work == Work::Purge {
            let replies = std::mem::take(&mut self.jobs().purges);
            let outcome = connection.database.purge();
            drop((connection, lock));
            replies.into_iter().for_each(|reply| reply.send(outcome.clone()));
            return Ok(());
        }
        let Connection { database, recent, .. } = &mut *connection;
        if !database.try_begin_writing()? {
            return Err(Obstacle::Locked);
        }
        let mut replies = Vec::new();
        // Taken one by one, so that those which arrive while others are stored share their sync.
        let commits = iter::from_fn(|| self.jobs().commits.pop_front()).take(MOST_IN_BATCH).map(|(commit, reply)| {
            replies.push(reply);
            commit
        });
        let outcomes = batch::commit_all(database, recent, commits);
        drop((connection, lock));
        replies.into_iter().zip(outcomes).for_each(|(reply, outcome)| reply.send(outcome));
        Ok(())
    }

    fn more_commits_come(&self) -> bool {
        let idle = Instant::now();
        while !WRITERS.has_backlog() && self.jobs().purges.is_empty() {
            if !self.jobs().commits.is_empty() {
                return true;
            } else if idle.elapsed() > LINGER {
                break;
            }
            std::thread::yield_now();
        }
        false
    }

    fn fail(&self, error: &Error) {
        let Jobs { commits, purges, .. } =
            std::mem::replace(&mut *self.jobs(), Jobs { has_turn: true, ..Jobs::default() });
        commits.into_iter().for_each(|(_, reply)| reply.send(Err(error.clone())));
        purges.into_iter().for_each(|reply| reply.send(Err(error.clone())));
    }

    fn jobs(&self) -> MutexGuard<'_, Jobs> {
        self.directory.queue.0.lock()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        Self::schedule(self.directory.clone());
    }
}
