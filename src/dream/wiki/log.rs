//! The work log, which lets each round and each build go on from the last.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::sources::Sources;
use crate::{MemoryPath, Query, Result, Store, StoreExt, VersionId, error::if_found};

const MOST_ENTRIES: usize = 30;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Log {
    /// The sources that were read or passed over.
    pub seen: BTreeSet<String>,
    /// Each build's job, with the sources that it was the first to see.
    #[serde(default)]
    pub builds: Vec<(String, BTreeSet<String>)>,
    /// The size of the sources that were read.
    #[serde(default)]
    pub read_bytes: u64,
    pub pages: Vec<Citations>,
    /// What recent tasks did, oldest first.
    pub entries: Vec<String>,
    /// What workers think is missing.
    pub leads: Vec<String>,
    /// The planner found nothing left to do.
    pub settled: bool,
}

/// The versions of source notes that a page was last checked against.
#[derive(Serialize, Deserialize)]
pub(super) struct Citations {
    pub page: MemoryPath,
    pub versions: BTreeSet<VersionId>,
}

/// A page with sources that have changed, by their paths now; `None` for one that is gone.
pub(super) struct Stale {
    pub page: MemoryPath,
    pub sources: Vec<Option<MemoryPath>>,
}

impl Log {
    /// What a reverted build read is unread again, even if later builds stand.
    pub async fn forget_reverted_builds(&mut self, context: &crate::dream::Context) -> Result<()> {
        for (job, sources) in std::mem::take(&mut self.builds) {
            if context.was_reverted(&job).await? {
                (self.seen, self.settled) = (&self.seen - &sources, false);
            } else {
                self.builds.push((job, sources));
            }
        }
        Ok(())
    }

    pub fn record(&mut self, entry: String) {
        self.entries.push(entry);
        self.entries.drain(..self.entries.len().saturating_sub(MOST_ENTRIES));
    }

    pub fn cite(&mut self, page: &MemoryPath, versions: BTreeSet<VersionId>) {
        self.pages.retain(|citations| citations.page != *page);
        self.pages.extend((!versions.is_empty()).then(|| Citations { page: page.clone(), versions }));
    }

    /// The pages to check again: first those that are read most and whose sources change most.
    pub async fn stale(&self, sources: &Sources, reads: &BTreeMap<MemoryPath, u64>) -> Result<Vec<Stale>> {
        let mut found = Vec::new();
        for Citations { page, versions } in &self.pages {
            let (mut changed, mut edits) = (Vec::new(), 0);
            for &id in versions {
                let later = match if_found(sources.notes.version(id).await)? {
                    Some(cited) => {
                        let since = Query { positions: id.position() + 1..=u64::MAX, ..Query::of(cited.memory_id) };
                        Some(sources.notes.versions(&Query { limit: 20, ..since }).await?)
                    }
                    None => None,
                };
                edits += later.as_ref().map_or(1, Vec::len) as u64;
                changed.extend(later.map_or(Some(None), |later| later.first().map(|now| now.live_path().cloned())));
            }
            let urgency = reads.get(page).map_or(1, |count| count.saturating_add(1)).saturating_mul(edits);
            found.extend((edits > 0).then(|| (urgency, Stale { page: page.clone(), sources: changed })));
        }
        found.sort_by_key(|(urgency, _)| std::cmp::Reverse(*urgency));
        Ok(found.into_iter().map(|(_, stale)| stale).collect())
    }
}
