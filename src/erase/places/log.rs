//! A store's own log: every version, with its path, message and evidence.

use async_trait::async_trait;
use futures_util::TryStreamExt;

use super::Place;
use crate::{
    Actor, Prefix, Result, Store, StoreExt,
    erase::{
        Erased, Erasure, Forgotten, Needle, Scanned, forget,
        kinds::kind_of,
        scan,
        subject::{Subject, Traces},
        sweep::Sweep,
    },
    store::Faults,
    transcript,
};

pub(super) struct Log<'s> {
    store: &'s dyn Store,
    /// No version up to here holds the needle.
    clean: crate::Position,
}

impl<'s> Log<'s> {
    pub fn of(store: &'s dyn Store) -> Self {
        Self { store, clean: 0 }
    }

    /// Sees that the module which wrote each current record can read it.
    async fn check_records(&self, faults: &mut Faults) -> Result<()> {
        let mut batches = self.store.sound_memories(Prefix::system());
        while let Some(batch) = batches.try_next().await? {
            batch.memories.iter().try_for_each(|record| faults.note((kind_of(&record.path).check)(record)))?;
        }
        Ok(())
    }
}

#[async_trait]
impl Place for Log<'_> {
    async fn erase(&mut self, erasure: &Erasure, _: bool, receipt: &mut Erased) -> Result<bool> {
        let end = self.store.status().await?.position();
        let found = Sweep::new(self.store, erasure).run(self.clean + 1..=end, receipt).await?;
        self.clean = end;
        Ok(found)
    }

    async fn forget(&self, traces: &Traces, actor: &Actor, forgotten: &mut Forgotten) -> Result<()> {
        forget::in_notes(self.store, traces, actor, forgotten).await
    }

    async fn purge(&self) -> Result<()> {
        self.store.purge().await
    }

    async fn scan(&self, needle: &Needle, scanned: &mut Scanned) -> Result<()> {
        scan::in_log(self.store, needle, scanned).await
    }

    /// This is part of the store's own [`verify`](StoreExt::verify), which checks the hashes.
    async fn verify(&self) -> Result<()> {
        let mut faults = Faults::default();
        faults.note(self.store.check_storage().await)?;
        let checked = self.check_records(&mut faults).await;
        faults.note(checked).and_then(|()| faults.into_result())
    }
}

/// The log of a store of transcripts.
pub(super) struct TranscriptLog<'s>(pub Log<'s>);

#[async_trait]
impl Place for TranscriptLog<'_> {
    async fn erase(&mut self, erasure: &Erasure, is_stale: bool, receipt: &mut Erased) -> Result<bool> {
        self.0.erase(erasure, is_stale, receipt).await
    }

    async fn forget(&self, traces: &Traces, actor: &Actor, _: &mut Forgotten) -> Result<()> {
        let Subject::Transcript(id) = &traces.subject else { return Ok(()) };
        let details = transcript::erasure::remove(self.0.store, id, actor).await?;
        forget::remove_memories(self.0.store, &details.into_iter().collect(), actor).await.map(drop)
    }

    async fn purge(&self) -> Result<()> {
        self.0.purge().await
    }

    async fn scan(&self, needle: &Needle, scanned: &mut Scanned) -> Result<()> {
        self.0.scan(needle, scanned).await
    }

    async fn verify(&self) -> Result<()> {
        let mut faults = Faults::default();
        self.0.store.verify().await?;
        self.0.check_records(&mut faults).await.and_then(|()| faults.into_result())
    }
}
