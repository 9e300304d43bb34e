//! A stretch of a store's history, ready to be laid over a view.

use bytes::Bytes;

use super::{document::Documents, failed, segment::Unsaved, storage::FORMAT};
use crate::{Cursor, Loaded, Record, Result};

pub struct Update {
    pub from: Cursor,
    pub to: Cursor,
    /// The memories that changed, by their first sequence number, and those of them that are not new.
    pub changed: Vec<u64>,
    pub replaced: Vec<u64>,
    pub text_bytes: usize,
    pub contents: Unsaved,
}

impl Update {
    /// `changes` lead `from` one cursor `to` another, and leave what was `loaded` current.
    pub fn of(from: Cursor, to: Cursor, changes: &[Record], loaded: &Loaded) -> Result<Self> {
        let memory = |record: &Record| record.memory_id.first_version().sequence();
        Ok(Self {
            from,
            to,
            changed: changes.iter().map(memory).collect(),
            replaced: changes.iter().filter(|record| record.id.sequence() != memory(record)).map(memory).collect(),
            text_bytes: loaded.memories.iter().map(|memory| memory.text.len()).sum(),
            contents: Unsaved::of(&Documents::default().of(changes, loaded).collect::<Vec<_>>())?,
        })
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let head = (FORMAT, self.from, self.to, &self.changed, &self.replaced, self.text_bytes);
        self.contents.encode(postcard::to_allocvec(&head).map_err(failed)?)
    }

    /// `None` if it is of another format.
    pub fn decode(bytes: Bytes) -> Option<Self> {
        let (_, rest) = postcard::take_from_bytes(&bytes).ok().filter(|&(format, _): &(u32, _)| format == FORMAT)?;
        let ((from, to, changed, replaced, text_bytes), rest) = postcard::take_from_bytes(rest).ok()?;
        Some(Self { from, to, changed, replaced, text_bytes, contents: Unsaved::decode(bytes.slice_ref(rest))? })
    }

    /// All that a store holds at `cursor`.
    pub fn whole(cursor: Cursor, contents: Unsaved) -> Self {
        let (from, changed, replaced, text_bytes) = Default::default();
        Self { from, to: cursor, changed, replaced, text_bytes, contents }
    }
}
