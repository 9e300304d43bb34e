//! One store's part of an erasure: follows its log from the start, erasing as it goes.

use std::collections::{BTreeSet, HashSet};

use futures_util::TryStreamExt;

use super::{Erased, Erasure, finding::Finding, log};
use crate::{
    Change, Commit, Error, MemoryId, Operation, Position, Query, Record, Result, Store, StoreExt, VersionId,
    error::if_found, store::batches, task::retry_stale,
};

pub(crate) struct Sweep<'e> {
    pub store: &'e dyn Store,
    erasure: &'e Erasure,
    /// No version up to here holds the needle.
    clean: Position,
}

impl<'e> Sweep<'e> {
    pub fn new(store: &'e dyn Store, erasure: &'e Erasure) -> Self {
        Self { store, erasure, clean: 0 }
    }

    /// Goes through what was committed since the last pass. True if any of it had to be erased.
    pub async fn pass(&mut self, receipt: &mut Erased) -> Result<bool> {
        let (end, needle) = (self.store.status().await?.position(), self.erasure.needle.clone());
        let query = Query { positions: self.clean + 1..=end, ..Query::since(0) };
        let mut batches = log::examine(self.store, query, move |record, text| Finding::of(record, text, &needle));
        let mut found = false;
        while let Some(mut findings) = batches.try_next().await? {
            findings.iter().for_each(|finding| finding.name_unreached(receipt));
            findings.retain(|finding| finding.redaction().is_some());
            self.spare_folder_locations(&mut findings, receipt).await?;
            found |= !findings.is_empty();
            if self.erasure.dry_run {
                for finding in findings {
                    finding.count(self.is_current(&finding.record).await?, &self.erasure.needle, receipt);
                }
            } else {
                self.replace_current(&findings, receipt).await?;
                self.redact(&findings, receipt).await?;
            }
        }
        self.clean = end;
        Ok(found)
    }

    /// A synced folder could no longer be reached if its location were changed.
    async fn spare_folder_locations(&self, findings: &mut Vec<Finding>, receipt: &mut Erased) -> Result<()> {
        for finding in findings.extract_if(.., |finding| finding.locates_folder()).collect::<Vec<_>>() {
            if self.is_current(&finding.record).await? {
                receipt.cannot_reach("the location of a synced folder", "detach the folder, then erase again");
            } else {
                findings.push(finding);
            }
        }
        Ok(())
    }

    /// Goes straight to each memory's newest version, which a busy writer would keep ahead of the pass.
    async fn replace_current(&self, findings: &[Finding], receipt: &mut Erased) -> Result<()> {
        let memories =
            findings.iter().filter(|finding| finding.needs_replacing()).map(|finding| finding.record.memory_id);
        let mut heads = Vec::new();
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
        }
        Ok(())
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
        let loaded = self.store.load(heads).await?.into_iter();
        let findings = loaded.filter_map(|head| Finding::of(head.record, &head.text, needle));
        let findings: Vec<_> = findings.filter(Finding::needs_replacing).collect();
        let changes =
            |finding: &Finding| [finding.replacement(needle, path_taken)].into_iter().chain(finding.redaction());
        self.commit(findings.iter().flat_map(changes).collect()).await?;
        Ok(findings)
    }

    async fn redact(&self, findings: &[Finding], receipt: &mut Erased) -> Result<()> {
        let changes = || findings.iter().filter_map(Finding::redaction);
        let mut redacted = HashSet::new();
        match self.commit(changes().collect()).await {
            Ok(all) => redacted = all,
            // One was pruned meanwhile.
            Err(Error::NotFound(_)) => {
                for change in changes() {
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

fn lost_race(error: &Error) -> bool {
    error.is_conflict() || matches!(error, Error::NotFound(_))
}
