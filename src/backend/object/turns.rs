//! Fair turns for processes that compete to write.
//!
//! A winner can start its next commit while the losers are still catching up, and so would win for
//! ever. A writer that keeps losing therefore joins a queue in the log, which the others respect for
//! a limited time. No commit depends on the queue: only creating a slot decides who has written.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{
    format::{Id, Manifest, Ticket},
    log::Log,
};
use crate::Result;

/// One loss only shows that the handle was behind.
const LOSSES_TO_QUEUE: u32 = 2;

pub(super) struct Turns {
    writer: Id,
    losses: u32,
    /// How long the last attempt at a commit took.
    pace: Duration,
}

impl Turns {
    pub fn new(writer: Id) -> Self {
        Self { writer, losses: 0, pace: Duration::from_millis(20) }
    }

    pub fn record(&mut self, won: bool, took: Duration) {
        (self.losses, self.pace) = (if won { 0 } else { self.losses + 1 }, took);
    }

    pub fn must_wait(&self, manifest: &Manifest) -> bool {
        match manifest.place(self.writer) {
            Some(place) => place > 0,
            None => !manifest.queue.is_empty() || self.losses >= LOSSES_TO_QUEUE,
        }
    }

    /// Joins the queue, and returns once this writer is first or those before it have gone quiet.
    pub async fn wait(&self, log: &Log) -> Result<()> {
        log.amend(|manifest| manifest.enqueue(Ticket::new(self.writer, self.pace * 6))).await?;
        let (mut manifest, mut since) = (log.latest(), Instant::now());
        while let Some(place @ 1..) = manifest.place(self.writer) {
            let patience = manifest.queue[..place].iter().map(|ticket| u64::from(ticket.millis)).sum();
            if since.elapsed() > Duration::from_millis(patience) {
                break;
            }
            sleep((self.pace / 4).clamp(Duration::from_millis(1), Duration::from_millis(50)) * place as u32).await;
            manifest = log.refresh().await?;
            if manifest.place(self.writer) != Some(place) {
                since = Instant::now();
            }
        }
        Ok(())
    }

    /// Takes this writer off the queue, with those that it gave up waiting for.
    pub fn leave(&self, manifest: &mut Manifest) {
        if let Some(place) = manifest.place(self.writer) {
            manifest.queue.drain(..=place);
        }
    }
}
