//! What one slot of the log says: the whole state of the store, and nothing erasable.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Decoded, Id, PackRef, json, seal, unseal};
use crate::{Position, Result, Status, VersionId};

/// The most packs that an entry lists on top of its base.
const MOST_ADDED: usize = 32;

/// A store as of one slot. The default is slot 0, which is not stored.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub slot: u64,
    /// Lets a writer whose reply was lost recognise its own entry.
    nonce: Id,
    pub status: Status,
    /// The last slot that listed every pack.
    base: u64,
    /// How many packs that was. They are left out of the stored `packs`.
    inherited: usize,
    /// In the order of their versions.
    pub packs: Vec<PackRef>,
    /// How many packs commits have added since the last checkpoint.
    pub unmerged: u32,
    /// The last slot before which an upload may have been swept away.
    pub swept: u64,
    /// Everything that was removed up to this position is gone from the bucket.
    pub purged: Position,
    /// Writers waiting for a turn, longest first.
    pub queue: Vec<Ticket>,
    /// The slot of the last request for a turn that was granted.
    #[serde(rename = "answered")]
    pub granted: u64,
    /// The server's tag of the slot's object, by which a listing shows that it is still the same.
    #[serde(skip)]
    pub etag: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ticket {
    pub writer: Id,
    /// How long the others should wait for it.
    pub millis: u16,
}

impl Ticket {
    pub fn new(writer: Id, patience: Duration) -> Self {
        Self { writer, millis: patience.as_millis().clamp(250, u16::MAX.into()) as u16 }
    }
}

/// A manifest as stored, which may lack the packs of its base.
pub struct StoredManifest(Manifest);

impl Manifest {
    pub fn tagged(self, etag: Option<String>) -> Self {
        Self { etag, ..self }
    }

    /// How many are before `writer` in the queue, if it is there.
    pub fn place(&self, writer: Id) -> Option<usize> {
        self.queue.iter().position(|ticket| ticket.writer == writer)
    }

    /// Gives `ticket` the last place, unless its writer has one.
    pub fn enqueue(&mut self, ticket: Ticket) -> bool {
        let absent = self.place(ticket.writer).is_none();
        self.queue.extend(absent.then_some(ticket));
        absent
    }

    /// Numbers an edited copy of `previous` as the next slot, and gives the bytes to store there.
    pub fn follow(&mut self, previous: &Self) -> Result<Vec<u8>> {
        (self.slot, self.nonce) = (previous.slot + 1, Id::random());
        if self.packs.starts_with(&previous.packs) && self.packs.len() - self.inherited <= MOST_ADDED {
            return Ok(seal(&json(&Self { packs: self.packs[self.inherited..].to_vec(), ..self.clone() })?));
        }
        (self.base, self.inherited) = (self.slot, self.packs.len());
        Ok(seal(&json(self)?))
    }
}

impl StoredManifest {
    pub fn decode(slot: u64, bytes: &[u8]) -> Decoded<Self> {
        let entry: Manifest = serde_json::from_slice(unseal(bytes)?).map_err(|_| "it is not a log entry")?;
        let position = entry.status.position();
        let sound = entry.slot == slot
            && entry.base.max(entry.swept) <= slot
            && (entry.base < slot || entry.inherited == entry.packs.len())
            && VersionId::position_of(*VersionId::sequences_at(position).start()) == position;
        if sound { Ok(Self(entry)) } else { Err("its numbers are out of range") }
    }

    pub fn position(&self) -> Position {
        self.0.status.position()
    }

    /// The slot to read first, unless `known` will do.
    pub fn needs(&self, known: &Manifest) -> Option<u64> {
        Some(self.0.base).filter(|&base| ![0, self.0.slot, known.base].contains(&base))
    }

    /// Completes the list of packs from any manifest with the same base.
    pub fn resolve(self, sibling: &Manifest) -> Decoded<Manifest> {
        let Self(mut entry) = self;
        if entry.base != entry.slot && entry.inherited > 0 {
            if (entry.base, entry.inherited) != (sibling.base, sibling.inherited) {
                return Err("it does not match the entry that it builds on");
            }
            entry.packs = [&sibling.packs[..entry.inherited], &entry.packs].concat();
        }
        Ok(entry)
    }
}
