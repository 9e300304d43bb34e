//! Recently used content, up to a number of bytes.

use std::collections::HashMap;

use bytes::Bytes;

use crate::VersionId;

/// What an entry costs beyond its content.
const OVERHEAD_BYTES: usize = 100;

/// Two generations: when the young one is half the limit, the old one goes.
#[derive(Default)]
pub(super) struct Cache {
    limit: usize,
    young_bytes: usize,
    young: HashMap<VersionId, Bytes>,
    old: HashMap<VersionId, Bytes>,
}

impl Cache {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn get(&mut self, id: VersionId) -> Option<Bytes> {
        if let Some(bytes) = self.young.get(&id) {
            return Some(bytes.clone());
        }
        self.old.remove(&id).inspect(|bytes| self.insert(id, bytes.clone()))
    }

    /// `bytes` must not be a slice of a larger buffer, which would outlive its other contents' erasure.
    pub fn insert(&mut self, id: VersionId, bytes: Bytes) {
        let cost = bytes.len() + OVERHEAD_BYTES;
        if cost > self.limit / 2 {
            return;
        }
        if self.young_bytes + cost > self.limit / 2 {
            (self.old, self.young_bytes) = (std::mem::take(&mut self.young), 0);
        }
        self.young_bytes += cost;
        self.young.insert(id, bytes);
    }

    pub fn remove(&mut self, id: VersionId) {
        self.young.remove(&id);
        self.old.remove(&id);
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.limit);
    }
}
