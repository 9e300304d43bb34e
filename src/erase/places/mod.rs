//! The one list of the places that hold text. Erasing, forgetting, scanning and verifying all walk it.
//!
//! | Place | Holds |
//! |---|---|
//! | [`log::Log`], as [`log::TranscriptLog`] | Transcripts |
//! | [`log::Log`] | Notes with their history, paths, messages and evidence, and the library's own records |
//! | [`dreams::DreamCopies`] | What dreams made of notes and transcripts, and running dreams |
//! | [`folders::Folders`] | Synced folders |
//!
//! A workspace adds a store's search index and its entry in the catalog. The modules that keep records
//! describe them, in [`kinds`](super::kinds).

mod dreams;
mod folders;
mod log;

use std::sync::Arc;

use async_trait::async_trait;

use super::{Erased, Erasure, Forgotten, Needle, Scanned, subject::Traces};
use crate::{Actor, Error, Result, Store, dream};

/// How often to go back for what other writers added meanwhile.
const MOST_ROUNDS: usize = 20;

/// Somewhere that text is kept. A place leaves out the steps that others take for it.
#[async_trait]
pub(crate) trait Place: Send + Sync {
    /// Erases what has come since the last call. `is_stale` if the text was just found in an earlier
    /// place, which may have passed it on. True if later places may be stale in turn.
    async fn erase(&mut self, _: &Erasure, _is_stale: bool, _: &mut Erased) -> Result<bool> {
        Ok(false)
    }

    async fn forget(&self, _: &Traces, _: &Actor, _: &mut Forgotten) -> Result<()> {
        Ok(())
    }

    /// Removes the bytes of whatever was erased or forgotten.
    async fn purge(&self) -> Result<()> {
        Ok(())
    }

    async fn scan(&self, _: &Needle, _: &mut Scanned) -> Result<()> {
        Ok(())
    }

    async fn verify(&self) -> Result<()> {
        Ok(())
    }
}

/// Places in the order in which text flows through them.
#[derive(Default)]
pub(crate) struct Places<'s>(Vec<Box<dyn Place + 's>>);

impl<'s> Places<'s> {
    pub fn with(mut self, place: impl Place + 's) -> Self {
        self.0.push(Box::new(place));
        self
    }

    /// Adds a store of transcripts, or the reason why it could not be opened.
    pub fn with_transcripts(self, store: Result<&'s dyn Store>) -> Self {
        match store {
            Ok(store) => self.with(log::TranscriptLog(log::Log::of(store))),
            Err(error) => self.with(Unopened(error)),
        }
    }

    /// Adds a store, and all that its records lead to. With a `shared` handle to it, running dreams are
    /// stopped at once; without, they stop at their next look at the log.
    pub fn with_notes(self, store: &'s dyn Store, shared: Option<Arc<dyn Store>>) -> Self {
        self.with_unfinished(store, shared).with(folders::Folders::of(store))
    }

    /// Like [`with_notes`](Self::with_notes), for a copy whose records of folders are still its source's.
    pub fn with_unfinished(self, store: &'s dyn Store, shared: Option<Arc<dyn Store>>) -> Self {
        self.with(log::Log::of(store)).with(dreams::DreamCopies { store, dreams: shared.map(dream::Dreams::new) })
    }

    /// Goes round until a round after a purge finds nothing. If a place fails, the others are still done.
    pub async fn erase(mut self, erasure: &Erasure, receipt: &mut Erased) -> Result<()> {
        let mut failure = None;
        for round in 0..MOST_ROUNDS {
            let (mut found, mut working) = (false, Vec::new());
            for mut place in self.0 {
                match place.erase(erasure, found, receipt).await {
                    Ok(has_found) => {
                        found |= has_found;
                        working.push(place);
                    }
                    Err(error) => _ = failure.get_or_insert(error),
                }
            }
            self.0 = working;
            // The last round follows the purge, which takes long enough for others to write.
            if erasure.dry_run || round > 0 && !found {
                return failure.map_or(Ok(()), Err);
            }
            // Even with nothing found, an earlier call may have stopped short of this.
            failure = failure.or(self.purge().await.err());
        }
        receipt.cannot_reach("new writes", "a writer keeps adding the text; stop it, then erase again");
        failure.map_or(Ok(()), Err)
    }

    /// Copies go before their source, so that an interrupted call can find the subject again.
    pub async fn forget(&self, traces: &Traces, actor: &Actor, forgotten: &mut Forgotten) -> Result<()> {
        for place in self.0.iter().rev() {
            place.forget(traces, actor, forgotten).await?;
        }
        self.purge().await
    }

    async fn purge(&self) -> Result<()> {
        let mut outcome = Ok(());
        for place in &self.0 {
            outcome = outcome.and(place.purge().await);
        }
        outcome
    }

    pub async fn scan(&self, needle: &Needle, scanned: &mut Scanned) -> Result<()> {
        let mut outcome = Ok(());
        for place in self.0.iter().rev() {
            outcome = outcome.and(place.scan(needle, scanned).await);
        }
        outcome
    }

    /// Names the damage in every place.
    pub async fn verify(&self) -> Result<()> {
        let mut faults = crate::store::Faults::default();
        for place in &self.0 {
            faults.note(place.verify().await)?;
        }
        faults.into_result()
    }
}

/// A place that could not be opened. Only forgetting a note can do without it.
struct Unopened(Error);

#[async_trait]
impl Place for Unopened {
    async fn erase(&mut self, _: &Erasure, _: bool, _: &mut Erased) -> Result<bool> {
        Err(self.0.clone())
    }

    async fn scan(&self, _: &Needle, _: &mut Scanned) -> Result<()> {
        Err(self.0.clone())
    }

    async fn verify(&self) -> Result<()> {
        Err(self.0.clone())
    }
}
