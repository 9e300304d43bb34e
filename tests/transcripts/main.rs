//! Recording, reading, following and importing transcripts.

#[path = "../common/mod.rs"]
mod common;
mod record;

use std::sync::Arc;

use dreamstore::{
    backend::MemoryStore,
    transcript::{Event, Transcripts},
};

fn transcripts() -> Transcripts {
    Transcripts::new(Arc::new(MemoryStore::default()))
}

fn texts(events: &[Event]) -> Vec<&str> {
    events.iter().map(|event| event.text.as_str()).collect()
}
