//! The dreams that this server is running.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Shared;
use crate::{
    Error, Result,
    dream::{Dream, Failure},
    secrets::Secrets,
    workspace::Delivery,
};

pub(super) const MOST_RUNNING: u32 = 16;

pub(super) struct RunningDreams {
    slots: Arc<Semaphore>,
    by_id: Mutex<HashMap<String, Delivery>>,
}

impl Default for RunningDreams {
    fn default() -> Self {
        Self { slots: Arc::new(Semaphore::new(MOST_RUNNING as usize)), by_id: Mutex::default() }
    }
}

impl RunningDreams {
    /// Room for one more, if there is any.
    pub fn reserve(&self) -> Option<OwnedSemaphorePermit> {
        self.slots.clone().try_acquire_owned().ok()
    }

    /// A delivery as it should be reported: one that nobody is running any more has ended.
    pub async fn check(&self, delivery: Delivery) -> Result<Delivery> {
        let is_ours = self.by_id.lock().contains_key(&delivery.job.id);
        if is_ours { Ok(delivery) } else { delivery.settle_if_abandoned().await }
    }

    /// Fails the jobs that are still dreaming, and waits for those that are delivering.
    pub async fn stop(&self) {
        let running: Vec<_> = self.by_id.lock().values().cloned().collect();
        for delivery in running {
            if let Err(error) = delivery.dreams().fail(&delivery.job.id, Failure::died()).await {
                tracing::warn!(error.type = error.kind(), "could not stop a dream");
            }
        }
        drop(self.slots.acquire_many(MOST_RUNNING).await);
    }
}

pub(super) fn spawn(server: Shared, dream: Arc<dyn Dream>, delivery: Delivery, slot: OwnedSemaphorePermit) {
    let id = delivery.job.id.clone();
    server.running.by_id.lock().insert(id.clone(), delivery.clone());
    tokio::spawn(async move {
        // In a task of its own, so that a host's dream that panics is still cleared away.
        if let Ok(Err(error)) = tokio::spawn(run(dream, delivery, server.secrets.clone())).await {
            tracing::warn!(error.type = error.kind(), dream = id, "could not record how a dream ended");
        }
        server.running.by_id.lock().remove(&id);
        drop(slot);
    });
}

async fn run(dream: Arc<dyn Dream>, delivery: Delivery, secrets: Secrets) -> Result<()> {
    let id = &delivery.job.id;
    let start = async {
        let dreams = delivery.store.dreams().await?.with_secrets(secrets);
        loop {
            match dreams.start(id, &*dream).await {
                // It stays pending while another dream of this store runs.
                Err(Error::Conflict(_)) if !dreams.job(id).await?.has_ended() => {}
                ended => return ended,
            }
        }
    };
    if let Err(error) = start.await {
        delivery.dreams().fail(id, error.into()).await?;
    }
    delivery.settle().await.map(drop)
}
