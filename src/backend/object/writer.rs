//! The task that writes for every caller of one handle.
//!
//! It runs while commits are waiting, so a caller that gives up strands nobody, and whatever queued
//! up during one upload goes into the next.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::{Instant, timeout},
};

use super::{batch::Committer, store::Shared};
use crate::{Commit, Error, Receipt, Result};

const MOST_IN_BATCH: usize = 512;

type Job = (Commit, oneshot::Sender<Result<Receipt>>);

pub(super) struct Writer(Arc<Queue>);

struct Queue {
    jobs: Mutex<Vec<Job>>,
    arrived: Notify,
    /// Whichever task holds this is the writer.
    committer: tokio::sync::Mutex<Committer>,
}

impl Writer {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self(Arc::new(Queue {
            jobs: Mutex::default(),
            arrived: Notify::new(),
            committer: Committer::new(shared).into(),
        }))
    }

    pub async fn commit(&self, commit: Commit) -> Result<Receipt> {
        let (id, (reply, outcome)) = (commit.id, oneshot::channel());
        self.0.jobs.lock().push((commit, reply));
        self.0.arrived.notify_one();
        // Most of these tasks find that the one before has done their work.
        tokio::spawn(self.0.clone().serve());
        outcome.await.map_err(|stopped| Error::OutcomeUnknown { commit: id, source: Arc::new(stopped) })?
    }
}

impl Queue {
    async fn serve(self: Arc<Self>) {
        let mut committer = self.committer.lock().await;
        loop {
            let (commits, replies): (Vec<_>, Vec<_>) = {
                let mut jobs = self.jobs.lock();
                let taken = jobs.len().min(MOST_IN_BATCH);
                jobs.drain(..taken).unzip()
            };
            if commits.is_empty() {
                return;
            }
            let began = Instant::now();
            let outcomes = committer.commit_all(commits.into()).await;
            let callers = replies.len() + self.jobs.lock().len();
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                // A failure only means that the caller stopped waiting.
                let _ = reply.send(outcome);
            }
            self.gather(callers.min(MOST_IN_BATCH), began.elapsed() / 8).await;
        }
    }

    /// Gives the callers who were just answered a moment to come back. Otherwise they and those who
    /// are waiting would take turns for ever, as two batches of half the size.
    async fn gather(&self, callers: usize, moment: Duration) {
        // Timers count whole milliseconds.
        if callers > 1 && moment >= Duration::from_millis(1) {
            let all_back = async {
                while self.jobs.lock().len() < callers {
                    self.arrived.notified().await;
                }
            };
            let _ = timeout(moment.min(Duration::from_millis(10)), all_back).await;
        }
    }
}
