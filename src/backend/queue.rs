//! Gathering the commits of many callers into batches, so that they share one transaction or upload.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::{Instant, timeout},
};

use crate::{Commit, Error, Receipt, Result};

/// Bounds how long one process keeps the others waiting.
const MOST_IN_BATCH: usize = 512;

/// The part of a backend that makes commits durable, a batch at a time.
#[async_trait]
pub trait BatchWriter: Send {
    /// [Plans](crate::rules::Batch) and stores `commits`, and gives the outcome of each, in order.
    /// An error in place of the list goes to every caller, and means that nothing was stored.
    async fn write(&mut self, commits: Arc<[Commit]>) -> Result<Vec<Result<Receipt>>>;
}

/// Hands one store's commits to a [`BatchWriter`]. Those that arrive while a batch is being written
/// form the next one, of at most 512.
///
/// The writer runs in a Tokio task that lasts only while commits are waiting. So an idle queue costs
/// nothing, and a caller that gives up never interrupts a batch.
pub struct CommitQueue(Arc<Queue<dyn BatchWriter>>);

struct Queue<W: ?Sized> {
    waiting: Mutex<Vec<(Commit, oneshot::Sender<Result<Receipt>>)>>,
    arrived: Notify,
    writer: tokio::sync::Mutex<W>,
}

impl CommitQueue {
    /// An empty queue in front of `writer`.
    pub fn new(writer: impl BatchWriter + 'static) -> Self {
        Self(Arc::new(Queue { waiting: Mutex::default(), arrived: Notify::new(), writer: writer.into() }))
    }

    /// Queues `commit` and waits for its outcome, as [`Store::commit`](crate::Store::commit) does.
    pub async fn commit(&self, commit: Commit) -> Result<Receipt> {
        let (id, (reply, outcome)) = (commit.id, oneshot::channel());
        self.0.waiting.lock().push((commit, reply));
        self.0.arrived.notify_one();
        // Most of these tasks find that the one before has done their work. Having one for each
        // commit means that a writer that panics leaves no other commit waiting.
        tokio::spawn(self.0.clone().write_all());
        outcome.await.map_err(|stopped| Error::outcome_unknown(id, stopped))?
    }
}

impl Queue<dyn BatchWriter> {
    async fn write_all(self: Arc<Self>) {
        let mut writer = self.writer.lock().await;
        loop {
            let (commits, replies): (Vec<_>, Vec<_>) = {
                let mut waiting = self.waiting.lock();
                let taken = waiting.len().min(MOST_IN_BATCH);
                waiting.drain(..taken).unzip()
            };
            if commits.is_empty() {
                return;
            }
            let began = Instant::now();
            let outcomes = writer.write(commits.into()).await.unwrap_or_else(|error| vec![Err(error); replies.len()]);
            let callers = replies.len() + self.waiting.lock().len();
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                // A failure only means that the caller stopped waiting.
                let _ = reply.send(outcome);
            }
            self.wait_for(callers.min(MOST_IN_BATCH), began.elapsed() / 8).await;
        }
    }

    /// Gives the callers who were just answered a moment to come back. Otherwise they and those who
    /// are waiting would take turns for ever, as two batches of half the size.
    async fn wait_for(&self, callers: usize, moment: Duration) {
        // Timers count whole milliseconds.
        if callers > 1 && moment >= Duration::from_millis(1) {
            let all_back = async {
                while self.waiting.lock().len() < callers {
                    self.arrived.notified().await;
                }
            };
            let _ = timeout(moment.min(Duration::from_millis(10)), all_back).await;
        }
    }
}
