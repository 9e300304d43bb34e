//! Erasing from a stretch of one store's log.

use std::{
    collections::{BTreeSet, HashSet},
    ops::RangeInclusive,
};

use futures_util::TryStreamExt;

use super::{
    Erased, Erasure, Unreached,
    finding::Finding,
    versions::{self, Examined},
};
use crate::{
    Change, Commit, Error, MemoryId, Operation, Position, Query, Record, Result, Store, StoreExt, VersionId,
    error::if_found, folder::Tombstone, store::batches, task::retry_stale,
};

pub(super) struct Sweep<'e> {
    store: &'e dyn Store,
    erasure: &'e Erasure,
    wanted: fn(&Record) -> bool,
}

impl<'e> Sweep<'e> {
    pub fn new(store: &'e dyn Store, erasure: &'e Erasure) -> Self {
        Self { store, erasure, wanted: |_| true }
    }

    /// Leaves all other versions alone.
    pub fn only(self, wanted: fn(&Record) -> bool) -> Self {
        Self { wanted, ..self }
    }

    /// Goes through what was committed at `positions`. True if any of it had to be erased.
    pub async fn run(&self, positions: RangeInclusive<Position>, receipt: &mut Erased) -> Result<bool> {
        let (needle, wanted) = (self.erasure.needle.clone(), self.wanted);
        let examine = move |record, text: &str| wanted(&record).then(|| Finding::of(record, text, &needle))?;
        let mut batches = versions::examine(self.store, Query { positions, ..Query::since(0) }, examine);
        let mut found = false;
        while let Some(batch) = batches.try_next().await? {
            let findings = self.within_reach(batch, receipt).await?;
            found |= !findings.is_empty();
            if self.erasure.dry_run {
                for finding in findings {
                    finding.count(self.is_current(&finding.record).await?, &self.erasure.needle, receipt);
                }
            } else {
                let replaced = self.replace_current(&findings, receipt).await?;
                self.redact(findings.into_iter().filter(|it| !replaced.contains(&it.record.id)).collect(), receipt)
                    .await?;
            }
        }
        Ok(found)
    }

    /// The findings that can be erased. It names the rest.
    async fn within_reach(&self, batch: Examined<Finding>, receipt: &mut Erased) -> Result<Vec<Finding>> {
        let Examined { found, mut damaged } = batch;
        let mut findings = Vec::new();
        for finding in found {
            finding.name_unreached(receipt);
            let is_damaged = damaged.iter().any(|damage| damage.version == finding.record.id);
            if (is_damaged || finding.fixed.is_some()) && self.is_current(&finding.record).await? {
                finding.fixed.iter().for_each(|fixed| receipt.cannot_reach(fixed.place, fixed.reason));
                // Rewriting a damaged version would pass it off as sound.
                if is_damaged || !finding.needs_replacing() {
                    continue;
                }
            }
            damaged.retain(|damage| damage.version != finding.record.id || !finding.holds());
            findings.extend(finding.redaction().map(|_| finding));
        }
        for Unreached { place, reason } in damaged.iter().map(Unreached::damaged) {
            receipt.cannot_reach(place, reason);
        }
        Ok(findings)
    }

    /// Goes straight to each memory's newest version, which a busy writer would keep ahead of the sweep.
    /// Gives the versions that it replaced.
    async fn replace_current(&self, findings: &[Finding], receipt: &mut Erased) -> Result<HashSet<VersionId>> {
        let memories =
            findings.iter().filter(|finding| finding.needs_replacing()).map(|finding| finding.record.memory_id);
        let (mut heads, mut done) = (Vec::new(), HashSet::new());
        for memory in memories.collect::<BTreeSet<_>>() {
            heads.extend(self.current(memory).await?);
        }
        for batch in batches(heads) {
            let memories: Vec<_> = batch.iter().map(|head| head.memory_id).collect();
            let mut replaced = Vec::new();
            match self.replace(batch, false).await {
                Ok(all) => replaced = all,
                Err(error) if lost_race(&error) => {
                    for memory in memories {
                        replaced.extend(retry_stale(|| self.replace_one(memory)).await?);
                    }
                }
                Err(error) => return Err(error),
            }
            replaced.iter().for_each(|finding| finding.count(true, &self.erasure.needle, receipt));
            done.extend(replaced.iter().map(|finding| finding.record.id));
        }
        Ok(done)
    }

    async fn replace_one(&self, memory: MemoryId) -> Result<Vec<Finding>> {
        let head = Vec::from_iter(self.current(memory).await?);
        let outcome = match self.replace(head.clone(), false).await {
            Err(Error::PathTaken { .. }) => self.replace(head, true).await,
            outcome => outcome,
        };
        // If it was deleted, all its versions are past.
        Ok(if_found(outcome)?.unwrap_or_default())
    }

    /// Replaces and redacts in one commit, so that nobody can build on the old text in between.
    async fn replace(&self, heads: Vec<Record>, path_taken: bool) -> Result<Vec<Finding>> {
        let needle = &self.erasure.needle;
        let loaded = self.store.load_sound(heads).await?.memories.into_iter();
        let findings = loaded.filter_map(|head| Finding::of(head.record, &head.text, needle));
        let findings: Vec<_> = findings.filter(Finding::needs_replacing).collect();
        let changes =
            |finding: &Finding| [finding.replacement(needle, path_taken)].into_iter().chain(finding.redaction());
        self.commit(findings.iter().flat_map(changes).chain(tombstones(&findings)?).collect()).await?;
        Ok(findings)
    }

    async fn redact(&self, findings: Vec<Finding>, receipt: &mut Erased) -> Result<()> {
        let redactions = findings.iter().filter_map(Finding::redaction);
        let changes: Vec<_> = tombstones(&findings)?.into_iter().chain(redactions).collect();
        let mut redacted = HashSet::new();
        match self.commit(changes.clone()).await {
            Ok(all) => redacted = all,
            // One was pruned meanwhile.
            Err(Error::NotFound(_)) => {
                for change in changes {
                    redacted.extend(if_found(self.commit(vec![change]).await)?.unwrap_or_default());
                }
            }
            Err(error) => return Err(error),
        }
        let done = findings.iter().filter(|finding| redacted.contains(&finding.record.id));
        done.for_each(|finding| finding.count(false, &self.erasure.needle, receipt));
        Ok(())
    }

    /// Gives the versions that this commit, and no earlier one, redacted.
    async fn commit(&self, changes: Vec<Change>) -> Result<HashSet<VersionId>> {
        if changes.is_empty() {
            return Ok(HashSet::new());
        }
        let versions = self.store.commit(Commit::by(self.erasure.actor.clone()).with_all(changes)).await?.versions;
        let markers = versions.into_iter().filter(|record| record.operation == Operation::Redacted);
        Ok(markers.filter_map(|marker| marker.previous).collect())
    }

    async fn is_current(&self, record: &Record) -> Result<bool> {
        Ok(self.current(record.memory_id).await?.is_some_and(|head| head.id == record.id))
    }

    async fn current(&self, memory: MemoryId) -> Result<Option<Record>> {
        Ok(self.store.latest(memory).await?.filter(Record::is_live))
    }
}

fn tombstones(findings: &[Finding]) -> Result<Vec<Change>> {
    Tombstone::save(findings.iter().filter_map(|finding| finding.tombstone.clone()))
}

fn lost_race(error: &Error) -> bool {
    error.is_conflict() || matches!(error, Error::NotFound(_))
}
