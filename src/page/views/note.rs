//! One note, with where each line came from.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    markup,
    note_ids::{NoteIds, quoted_note},
};
use crate::{
    Memory, MemoryId, Result, Store, StoreExt,
    history::{self, Line},
    task::blocking,
};

pub async fn note(store: &dyn Store, id: MemoryId) -> Result<Value> {
    let note = store.read_memory(id).await?;
    let blame = history::blame_version(store, &note).await?;
    let quoted = blame.iter().flat_map(|line| &line.evidence).filter_map(quoted_note).collect();
    let ids = NoteIds::of(store, quoted).await?;
    blocking(move || Ok(describe(&note, &blame, &ids))).await
}

fn describe(note: &Memory, blame: &[Line], ids: &NoteIds) -> Value {
    let cited = blame.iter().filter(|line| !line.evidence.is_empty());
    let quotes = cited.map(|line| (line.number, Vec::from_iter(line.evidence.iter().map(|each| ids.quote(each)))));
    json!({
        "id": note.record.memory_id,
        "version": note.record.id,
        "path": note.path,
        "size": note.text.len(),
        "actor": note.record.created_by,
        "time": note.record.created_at,
        "lines": markup::styled_lines(&note.path, &note.text),
        "origins": Vec::from_iter(blame.chunk_by(|a, b| a.version == b.version).map(origin)),
        "quotes": BTreeMap::from_iter(quotes),
    })
}

/// Of neighbouring lines that one version added.
fn origin(lines: &[Line]) -> Value {
    let Line { version, actor, time, reason, after_gap, .. } = &lines[0];
    json!({
        "lines": lines.len(),
        "position": version.position(),
        "actor": actor,
        "time": time,
        "reason": reason,
        "after_gap": after_gap,
    })
}
