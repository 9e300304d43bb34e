//! Saving proposals: a record for each change, so that none is too large to save and forgetting can
//! take single changes out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{excerpts, file, folder, read_all, write};
use crate::{
    Change, Listing, Prefix, Result, Store, StoreExt, VersionId,
    dream::{
        FileChange, Held, Hold, Proposal, ProposedChange, index_path,
        lines::outline,
        proposal::{number, split},
    },
    error::if_kept,
};

/// The parts of a proposal that belong to no one change.
#[derive(Serialize, Deserialize)]
struct Head {
    remarks: Vec<String>,
    kept: BTreeMap<String, serde_json::Value>,
    /// How many changes it had. The first release saved whole files, and has none.
    #[serde(default)]
    changes: Option<usize>,
    #[serde(default)]
    dead_links: usize,
}

fn changes(id: &str) -> Result<Prefix> {
    folder(&format!("{id}/changes"))
}

pub fn save(id: &str, proposal: &Proposal) -> Result<Vec<Change>> {
    let Proposal { remarks, kept, dead_links, .. } = proposal.clone();
    let head = write(
        file(folder(id), "proposal")?,
        &Head { remarks, kept, changes: Some(proposal.changes.len()), dead_links },
    );
    proposal.changes.iter().map(|change| save_change(id, change)).chain([head]).collect()
}

pub fn save_change(id: &str, change: &ProposedChange) -> Result<Change> {
    write(file(changes(id), &format!("{:07}", change.number))?, &excerpts::refer(change.clone()))
}

/// The changes as they were saved, with no regard to what has become of the store.
pub async fn read(store: &dyn Store, id: &str) -> Result<Proposal> {
    let Head { remarks, kept, changes: count, dead_links } = store.read(file(folder(id), "proposal")?).await?.json()?;
    let saved = Vec::from_iter(read_all(store, changes(id)?).await?.into_iter().map(excerpts::resolve));
    let mut proposal = Proposal { remarks, kept, dead_links, ..Proposal::default() };
    match count {
        Some(count) => {
            proposal.changes = saved;
            proposal.forgotten = (1..=count).filter(|number| proposal.change(*number).is_none()).collect();
        }
        None => {
            proposal.changes = from_whole_files(store, id).await?;
            for decided in saved {
                let same = proposal
                    .changes
                    .iter_mut()
                    .find(|change| (&change.adds, &change.removes) == (&decided.adds, &decided.removes));
                same.into_iter().for_each(|change| {
                    (change.state, change.reworded) = (decided.state.clone(), decided.reworded.clone())
                });
            }
        }
    }
    Ok(proposal)
}

/// How many of a proposal's changes are still there.
pub async fn count(store: &dyn Store, id: &str) -> Result<usize> {
    Ok(store.list(&Listing { limit: usize::MAX, ..Listing::of(changes(id)?) }).await?.len())
}

/// The text that a change starts from, unless it was redacted, erased from or pruned.
pub async fn base_text(store: &dyn Store, base: Option<VersionId>) -> Result<Option<String>> {
    let Some(base) = base else { return Ok(None) };
    Ok(if_kept(store.read_version(base).await)?.map(|note| note.text))
}

/// Reads `ID/files/` and `ID/held/`, in which the first release saved a proposal.
async fn from_whole_files(store: &dyn Store, id: &str) -> Result<Vec<ProposedChange>> {
    let mut changes = Vec::new();
    for mut file in read_all::<FileChange>(store, folder(&format!("{id}/files"))?).await? {
        file.before = base_text(store, file.base).await?;
        let mut parts = split(&file, &outline(file.old_text()), &outline(file.new_text()));
        if file.base.is_some() && file.before.is_none() {
            // What it changed can no longer be told from what it kept. No note has the line that this removes.
            let removes = vec!["(a version that was redacted, erased from or pruned)".into()];
            parts =
                vec![ProposedChange { removes, reason: file.reason.clone(), ..ProposedChange::to(file.path.clone()) }];
        }
        for part in &mut parts {
            part.losses.extend(
                file.losses.iter().filter(|loss| part.removes.iter().any(|line| line.trim() == loss.line)).cloned(),
            );
            part.kept_in.extend(file.kept_in.iter().filter(|_| !part.removes.is_empty()).cloned());
        }
        changes.extend(parts);
    }
    for Held { check, path, reason, adds, removes, evidence, .. } in
        read_all(store, folder(&format!("{id}/held"))?).await?
    {
        let mut change =
            ProposedChange { adds, removes, evidence, ..ProposedChange::to(path.unwrap_or_else(index_path)) };
        change.place.base = changes.iter().find(|other| other.path == change.path).and_then(|other| other.place.base);
        changes.push(change.held(Hold::fault(check, reason)));
    }
    Ok(number(changes))
}
