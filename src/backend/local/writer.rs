//! A store's queue of commits and purges, and the turns in which the shared threads work it off.
//!
//! The queue belongs to the store, so a caller that gives up strands nobody, and whatever queued up
//! during one sync goes into the next.

use std::{
    collections::{BTreeMap, VecDeque},
    fs::{File, TryLockError},
    path::PathBuf,
    sync::{Arc, Weak},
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

/// The queues that a handle or a turn still refers to, by their store's directory.
static QUEUES: Mutex<BTreeMap<PathBuf, Weak<Queue>>> = Mutex::new(BTreeMap::new());

/// A process has one of these for each store, however often the store is opened.
pub(super) struct Queue {
    pub directory: Arc<Directory>,
    jobs: Mutex<Jobs>,
}

impl Queue {
    pub fn of(directory: Directory) -> Arc<Self> {
        let mut queues = QUEUES.lock();
        if let Some(shared) = queues.get(&directory.path).and_then(Weak::upgrade) {
            return shared;
        }
        let queue = Arc::new(Self { directory: Arc::new(directory), jobs: Mutex::default() });
        queues.insert(queue.directory.path.clone(), Arc::downgrade(&queue));
        queue
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let mut queues = QUEUES.lock();
        // The store may have been opened again since the last reference to this went.
        if queues.get(&self.directory.path).is_some_and(|entry| entry.strong_count() == 0) {
            queues.remove(&self.directory.path);
        }
    }
}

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

pub(super) async fn commit(queue: &Arc<Queue>, root: Arc<Root>, commit: Commit) -> Result<Receipt> {
    let (id, (sender, outcome)) = (commit.id, oneshot::channel());
    submit(queue, |jobs| jobs.commits.push_back((commit, Reply { sender, root })));
    outcome.await.map_err(|panicked| Error::OutcomeUnknown { commit: id, source: Arc::new(panicked) })?
}

pub(super) async fn purge(queue: &Arc<Queue>, root: Arc<Root>) -> Result<()> {
    let (sender, outcome) = oneshot::channel();
    submit(queue, |jobs| jobs.purges.push(Reply { sender, root }));
    outcome.await.map_err(|panicked| Error::storage(queue.directory.path.display(), panicked))?
}

fn submit(queue: &Arc<Queue>, add: impl FnOnce(&mut Jobs)) {
    let mut jobs = queue.jobs.lock();
    add(&mut jobs);
    let had_turn = std::mem::replace(&mut jobs.has_turn, true);
    drop(jobs);
    if !had_turn {
        Turn::schedule(queue.clone());
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Commits,
    Purge,
}

/// The sole right to work on a store's queue. Dropping it schedules the next turn if jobs are left.
struct Turn {
    queue: Arc<Queue>,
    work: Work,
    /// Kept from one batch to the next, since opening it costs as much as storing a commit.
    lock_file: Option<File>,
    /// How many commits the last batch of this turn had.
    last_batch: usize,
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
struct WriteLock<'f>(&'f File);

impl Drop for WriteLock<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Turn {
    fn schedule(queue: Arc<Queue>) {
        let mut jobs = queue.jobs.lock();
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
        threads.spawn(move || Self { queue, work, lock_file: None, last_batch: 0 }.run());
    }

    /// Works for as long as commits keep coming and no other store needs the thread.
    fn run(mut self) {
        loop {
            match self.lock_and_work(File::try_lock) {
                Ok(()) if self.work == Work::Commits && self.commit_comes_soon() => {}
                Ok(()) => return,
                Err(Obstacle::Locked) => {
                    return LOCK_WAITERS.try_spawn(self, Self::wait_for_lock).unwrap_or_else(Self::retry_later);
                }
                Err(Obstacle::Failed(error)) => return self.fail(&error),
            }
        }
    }

    /// A thread that waits is woken as soon as the lock is free, where one that polls can miss it for seconds.
    fn wait_for_lock(mut self) {
        match self.lock_and_work(|file| file.lock().map_err(TryLockError::Error)) {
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

    fn lock_and_work(&mut self, lock: fn(&File) -> Result<(), TryLockError>) -> Result<(), Obstacle> {
        let path = &self.queue.directory.path;
        let file =
            self.lock_file.take().map_or_else(|| Database::lock_file(path), Ok).map_err(|error| match error {
                Error::NotFound(_) => Error::StoreDeleted,
                other => other,
            })?;
        match lock(&file) {
            Ok(()) => self.work_under(WriteLock(&file))?,
            Err(TryLockError::WouldBlock) => return Err(Obstacle::Locked),
            Err(TryLockError::Error(error)) => return Err(Error::io(path, error).into()),
        }
        self.lock_file = Some(file);
        Ok(())
    }

    /// Replies only once the connection is back in the pool, where the caller's next read finds it.
    fn work_under(&mut self, lock: WriteLock) -> Result<(), Obstacle> {
        let (mut connection, has_begun) = Lease::take_to_write(&self.queue.directory)?;
        if self.work == Work::Purge {
            // A purge makes its own transactions, and waits for SQLite's locks.
            connection.database.roll_back();
            let replies = std::mem::take(&mut self.jobs().purges);
            let outcome = connection.database.purge();
            drop((connection, lock));
            replies.into_iter().for_each(|reply| reply.send(outcome.clone()));
            return Ok(());
        }
        if !has_begun {
            return Err(Obstacle::Locked);
        }
        let Connection { database, writer_state, .. } = &mut *connection;
        let mut replies = Vec::new();
        // Taken one by one, so that those which arrive while others are stored share their sync.
        let commits = (0..MOST_IN_BATCH).map_while(|taken| {
            let (commit, reply) = self.next_commit(taken)?;
            replies.push(reply);
            Some(commit)
        });
        let outcomes = batch::commit_all(database, writer_state, commits);
        drop((connection, lock));
        self.last_batch = replies.len();
        replies.into_iter().zip(outcomes).for_each(|(reply, outcome)| reply.send(outcome));
        Ok(())
    }

    /// The callers of the last batch tend to come straight back, and waiting for them costs less than another sync.
    fn next_commit(&self, taken: usize) -> Option<(Commit, Reply<Receipt>)> {
        let next = || self.jobs().commits.pop_front();
        next().or_else(|| (taken < self.last_batch && self.commit_comes_soon()).then(next)?)
    }

    /// Waits a moment for a commit, unless other work needs the thread or the store.
    fn commit_comes_soon(&self) -> bool {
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
        self.queue.jobs.lock()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        Self::schedule(self.queue.clone());
    }
}
