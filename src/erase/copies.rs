//! Finding the records in which dreams may have copied what is being forgotten.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::TryStreamExt;
use serde::Deserialize;

use super::{forget::Traces, log};
use crate::{
    MemoryId, MemoryPath, Query, Record, Result, Space, Store, StoreExt, VersionId,
    error::if_kept,
    links::{linked_names, names},
    transcript::is_dream_log,
};

/// A model carries words from one call to the next without their source. So a dream that so much as
/// mentions the subject loses all its calls, steps and held edits. Its proposed changes name their
/// sources, so only those that draw on the subject go, with those that need them.
pub(super) async fn in_dreams(store: &dyn Store, traces: Traces) -> Result<BTreeSet<MemoryId>> {
    let (records, sought) = (Query { space: Some(Space::System), ..Query::default() }, traces.clone());
    let dreams = log::examine(store, records.clone(), move |record, json| {
        let (dream, part) = locate(&record)?;
        let mentions = match part {
            "log" | "work" => sought.mentioned_in(json),
            _ => sought.named_in(json),
        };
        mentions.then(|| dream.to_owned())
    });
    let dreams = BTreeSet::from_iter(dreams.try_concat().await?);
    if dreams.is_empty() {
        return Ok(BTreeSet::new());
    }
    let parts = log::examine(store, records, move |record, json| {
        let (dream, part) = locate(&record).filter(|(dream, _)| dreams.contains(*dream))?;
        let change = match part {
            "log" | "work" | "held" => None,
            "files" if !json.is_empty() => serde_json::from_str(json).ok(),
            _ => return None,
        };
        Some((dream.to_owned(), record.memory_id, change.map(|change| (traces.named_in(json), change))))
    });
    let (mut copies, mut proposals) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
    for (dream, record, change) in parts.try_concat().await? {
        match change {
            Some((draws, change)) => proposals.entry(dream).or_default().push((record, draws, change)),
            None => drop(copies.insert(record)),
        }
    }
    for changes in proposals.into_values() {
        copies.extend(fallen(store, changes).await?);
    }
    Ok(copies)
}

/// The dream that a record belongs to, and which of its parts it is.
fn locate(record: &Record) -> Option<(&str, &str)> {
    match record.path.as_ref()?.as_str().split('/').collect::<Vec<_>>()[..] {
        [_, "dreams", "read", file] => Some((file.strip_suffix(".json")?, "read")),
        [_, "dreams", dream, part, ..] if is_dream_log(dream) => Some((dream, part)),
        _ => None,
    }
}

/// The fields of a proposed change that tie it to the others.
#[derive(Deserialize)]
struct Proposed {
    path: MemoryPath,
    renamed_from: Option<MemoryPath>,
    base: Option<VersionId>,
    text: Option<String>,
    kept_in: Vec<MemoryPath>,
}

impl Proposed {
    fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    fn old_path(&self) -> &MemoryPath {
        self.renamed_from.as_ref().unwrap_or(&self.path)
    }

    fn makes_page(&self) -> bool {
        self.base.is_none() || self.renamed_from.is_some()
    }

    fn removes_page(&self) -> bool {
        self.text.is_none() || self.renamed_from.is_some()
    }
}

/// The changes that draw on the subject, and in turn those that link to a page that one makes, remove
/// a page that one unlinks, or move text into one.
async fn fallen(store: &dyn Store, changes: Vec<(MemoryId, bool, Proposed)>) -> Result<Vec<MemoryId>> {
    let (mut falling, mut standing): (Vec<_>, Vec<_>) = changes.into_iter().partition(|(_, draws, _)| *draws);
    let mut fallen = Vec::new();
    while let Some((record, _, gone)) = falling.pop() {
        let before = match gone.base {
            Some(base) => if_kept(store.read_version(base).await)?.map(|note| note.text).unwrap_or_default(),
            None => String::new(),
        };
        let unlinked = &linked_names(gone.old_path(), &before) - &linked_names(&gone.path, gone.text());
        let made = names(&gone.path, gone.text());
        falling.extend(standing.extract_if(.., |(.., change)| {
            change.kept_in.contains(&gone.path)
                || gone.makes_page() && !linked_names(&change.path, change.text()).is_disjoint(&made)
                || change.removes_page() && !names(change.old_path(), "").is_disjoint(&unlinked)
        }));
        fallen.push(record);
    }
    Ok(fallen)
}
