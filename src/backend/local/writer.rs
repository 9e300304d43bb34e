//! The thread that writes for every caller in this process.
//!
//! It belongs to the store, so a caller that gives up strands nobody, and whatever queued up during
//! one sync goes into the next.

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{
    batch::{self, Recent},
    database::Database,
};
use crate::{Commit, Error, Receipt, Result, backend::Open};

/// Bounds how long one process keeps the others waiting.
const MOST_IN_BATCH: usize = 512;
/// A caller that writes in a loop is back within this time, and waking a thread costs a good part of it.
const LINGER: Duration = Duration::from_micros(50);

enum Job {
    Commit(Commit, oneshot::Sender<Result<Receipt>>),
    Purge(oneshot::Sender<Result<()>>),
}

pub(super) struct Writer {
    dir: PathBuf,
    mode: Open,
    /// Started by the first write.
    running: Mutex<Option<(mpsc::Sender<Job>, JoinHandle<()>)>>,
}

impl Writer {
    pub fn new(dir: PathBuf, mode: Open) -> Self {
        Self { dir, mode, running: Mutex::default() }
    }

    pub async fn commit(&self, commit: Commit) -> Result<Receipt> {
        let (id, (reply, outcome)) = (commit.id, oneshot::channel());
        self.submit(Job::Commit(commit, reply))?;
        outcome.await.map_err(|stopped| Error::OutcomeUnknown { commit: id, source: Arc::new(stopped) })?
    }

    pub async fn purge(&self) -> Result<()> {
        let (reply, outcome) = oneshot::channel();
        self.submit(Job::Purge(reply))?;
        outcome.await.map_err(|stopped| Error::storage(self.dir.display(), stopped))?
    }

    fn submit(&self, job: Job) -> Result<()> {
        if self.mode == Open::ReadOnly {
            return Err(Error::ReadOnly(self.dir.display().to_string()));
        }
        let mut running = self.running.lock();
        let (jobs, _) = match &mut *running {
            Some(running) => running,
            stopped => stopped.insert(start(&self.dir)?),
        };
        jobs.send(job).map_err(|_| Error::storage(self.dir.display(), "its writer stopped; open the store again"))
    }
}

impl Drop for Writer {
    /// Waits for queued work, so that the database is closed in order.
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.running.get_mut().take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}

fn start(dir: &Path) -> Result<(mpsc::Sender<Job>, JoinHandle<()>)> {
    let (database, lock) = (Database::open(dir)?, Database::lock_file(dir)?);
    let (jobs, queue) = mpsc::channel();
    let thread = std::thread::Builder::new().name("dreamstore-writer".into());
    Ok((jobs, thread.spawn(move || serve(&database, &lock, &queue)).map_err(|e| Error::io(dir, e))?))
}

/// A failed send only means that the caller stopped waiting.
fn serve(database: &Database, lock: &File, queue: &mpsc::Receiver<Job>) {
    let mut recent = Recent::default();
    while let Some(first) = next_job(queue) {
        let turn = lock.lock().map_err(|e| Error::io(database.name(), e));
        let (mut replies, mut purges) = (Vec::new(), Vec::new());
        // Taken one by one, so that those which arrive while others are stored share their sync.
        let commits = [first].into_iter().chain(queue.try_iter()).take(MOST_IN_BATCH).filter_map(|job| match job {
            Job::Commit(commit, reply) => {
                replies.push(reply);
                Some(commit)
            }
            Job::Purge(reply) => {
                purges.push(reply);
                None
            }
        });
        let outcomes = match &turn {
            Ok(()) => batch::commit_all(database, &mut recent, commits),
            Err(error) => commits.map(|_| Err(error.clone())).collect(),
        };
        for (reply, outcome) in replies.into_iter().zip(outcomes) {
            let _ = reply.send(outcome);
        }
        for reply in purges {
            let _ = reply.send(turn.clone().and_then(|()| database.purge()));
        }
        if let Err(error) = lock.unlock() {
            // Closing the file releases the lock.
            return tracing::error!(%error, "could not release the write lock");
        }
    }
}

fn next_job(queue: &mpsc::Receiver<Job>) -> Option<Job> {
    let idle = Instant::now();
    while idle.elapsed() < LINGER {
        match queue.try_recv() {
            Ok(job) => return Some(job),
            Err(_) => std::thread::yield_now(),
        }
    }
    queue.recv().ok()
}
