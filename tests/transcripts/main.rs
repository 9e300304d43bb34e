//! Recording, reading, following and importing transcripts.

mod command;
#[path = "../common/mod.rs"]
mod common;
mod damage;
mod details;
mod forks;
mod formats;
mod fuzz;
mod gain;
mod import;
mod other_agents;
mod private;
mod record;
mod speakers;

use std::sync::Arc;

use dreamstore::{
    backend::MemoryStore,
    transcript::{Event, Imported, Transcripts},
};
use serde_json::Value;

fn transcripts() -> Transcripts {
    Transcripts::new(Arc::new(MemoryStore::default()))
}

fn texts(events: &[Event]) -> Vec<&str> {
    events.iter().map(|event| event.text.as_str()).collect()
}

/// Each event as `role name: text`.
fn lines(events: &[Event]) -> Vec<String> {
    let name = |event: &Event| event.name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    events.iter().map(|event| format!("{}{}: {}", event.role, name(event), event.text)).collect()
}

async fn dialogue(transcripts: &Transcripts, id: &str) -> Vec<String> {
    lines(&transcripts.read(id, ..).await.unwrap())
}

fn jsonl(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

async fn import_as(transcripts: &Transcripts, name: &str, content: impl AsRef<[u8]>) -> Imported {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(name), content).unwrap();
    transcripts.import([dir.path()]).await.unwrap()
}

async fn import(transcripts: &Transcripts, rows: &[Value]) -> Imported {
    import_as(transcripts, "log.jsonl", jsonl(rows)).await
}
