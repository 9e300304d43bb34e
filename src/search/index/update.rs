//! A stretch of a store's history, ready to be laid over a view.

use serde::{Deserialize, Serialize};

use super::{document::Documents, segment::Unsaved};
use crate::{Cursor, Loaded, Record};

#[derive(Serialize, Deserialize)]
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
    pub fn of(from: Cursor, to: Cursor, changes: &[Record], loaded: &Loaded) -> Self {
        let memory = |record: &Record| record.memory_id.first_version().sequence();
        Self {
            from,
            to,
            changed: changes.iter().map(memory).collect(),
            replaced: changes.iter().filter(|record| record.id.sequence() != memory(record)).map(memory).collect(),
            text_bytes: loaded.memories.iter().map(|memory| memory.text.len()).sum(),
            contents: Unsaved::of(&Documents::default().of(changes, loaded).collect::<Vec<_>>()),
        }
    }
}
