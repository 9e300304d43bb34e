//! A way into the queue for a process that is too far from the bucket ever to win a slot.
//!
//! It leaves its ticket in an object outside the log. Whoever writes every eighth slot looks there,
//! and puts the ticket in the queue for it. Like the queue this is a courtesy, so failures are ignored.

use serde::{Deserialize, Serialize};

use super::{
    Bucket,
    format::{Manifest, Ticket, json},
};

const KEY: &str = "knock";
const SLOTS_PER_LOOK: u64 = 8;
/// After this many slots, whoever knocked has had a turn or has knocked again.
const MOST_AGE: u64 = 256;

#[derive(Serialize, Deserialize)]
pub(super) struct Knock {
    /// The last slot that its writer had seen.
    pub slot: u64,
    pub ticket: Ticket,
}

impl Knock {
    pub async fn leave(&self, bucket: &Bucket) {
        if let Ok(json) = json(self) {
            let _ = bucket.put(KEY, json.into()).await;
        }
    }

    pub async fn listen(bucket: &Bucket, writing: u64) -> Option<Self> {
        if !writing.is_multiple_of(SLOTS_PER_LOOK) {
            return None;
        }
        serde_json::from_slice(&bucket.get(KEY).await.ok()??).ok()
    }

    pub fn answer(&self, manifest: &mut Manifest) {
        if self.slot > manifest.answered && manifest.slot.checked_sub(self.slot).is_some_and(|age| age < MOST_AGE) {
            manifest.answered = self.slot;
            manifest.enqueue(self.ticket);
        }
    }
}
