//! A way into the queue of writers for a process that is too far from the bucket ever to win a slot.
//!
//! It leaves its ticket in an object outside the log. Whoever writes every eighth slot looks there,
//! and puts the ticket in the queue for it. No commit depends on this, so failures are ignored.

use serde::{Deserialize, Serialize};

use super::{
    bucket::Bucket,
    format::{Manifest, Ticket, json},
};

/// The object's name is part of the stored format.
const KEY: &str = "knock";
const SLOTS_PER_LOOK: u64 = 8;
/// After this many slots, the writer has had a turn or has asked again.
const MOST_AGE: u64 = 256;

#[derive(Serialize, Deserialize)]
pub(super) struct TurnRequest {
    /// The last slot that its writer had seen.
    pub slot: u64,
    pub ticket: Ticket,
}

impl TurnRequest {
    pub async fn write(&self, bucket: &Bucket) {
        if let Ok(json) = json(self) {
            let _ = bucket.put(KEY, json.into()).await;
        }
    }

    /// The request in the bucket, if it falls to the writer of `slot` to look for one.
    pub async fn read_if_due(bucket: &Bucket, slot: u64) -> Option<Self> {
        if !slot.is_multiple_of(SLOTS_PER_LOOK) {
            return None;
        }
        serde_json::from_slice(&bucket.get(KEY).await.ok()??.bytes).ok()
    }

    /// Puts the ticket in the queue, unless it is old or has been granted before.
    pub fn grant(&self, manifest: &mut Manifest) {
        if self.slot > manifest.granted && manifest.slot.checked_sub(self.slot).is_some_and(|age| age < MOST_AGE) {
            manifest.granted = self.slot;
            manifest.enqueue(self.ticket);
        }
    }
}
