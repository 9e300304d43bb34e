//! Keeping the index: bringing it up to date, and removing erased text from it.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use serde::Serialize;

use super::{Scope, Search, index::Index};
use crate::{Error, Result};

/// The work on the index that this process has done and has left, in passages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// How many it has indexed by their words.
    pub indexed: usize,
    /// How many it has given a vector.
    pub embedded: usize,
    /// How many it knows to be waiting for one.
    pub waiting: usize,
}

impl Search {
    /// Brings the index up to date now, with its vectors, so that the next search does not have to.
    ///
    /// The work goes on if the caller gives up, and the next process resumes it after a kill. If the
    /// embedder fails, this returns its error once the words are indexed.
    pub async fn refresh(&self) -> Result<()> {
        for index in self.indexes() {
            index.current_and_stored().await?;
        }
        let Some(embedder) = &self.embedder else { return Ok(()) };
        self.pool.models.forget();
        let model = self.pool.models.of(embedder).await?;
        let tasks: Vec<_> = self.indexes().iter().map(|index| index.embed(model.clone())).collect();
        for task in tasks {
            task.await.map_err(|error| Error::storage("embedding", error))??;
        }
        Ok(())
    }

    /// How far the work on the index has come. It never waits, so it can feed a progress bar.
    pub fn progress(&self) -> Progress {
        let sum =
            |of: fn(&Index) -> &AtomicUsize| self.indexes().iter().map(|index| of(index).load(Ordering::Relaxed)).sum();
        Progress {
            indexed: sum(|index| &index.indexed),
            embedded: sum(|index| &index.backlog.embedded),
            waiting: sum(|index| &index.backlog.waiting),
        }
    }

    /// Removes the vectors from the index, to free their space. A search with an embedder makes them again.
    pub async fn remove_vectors(&self) -> Result<()> {
        for index in self.indexes() {
            index.drop_vectors().await?;
        }
        Ok(())
    }

    /// Removes every trace of redacted and pruned versions from the index and its vectors.
    /// Repeatable. A [`NamedStore`](crate::NamedStore) does this as part of its own purge.
    pub async fn purge(&self) -> Result<()> {
        for index in self.indexes() {
            index.purge().await?;
        }
        Ok(())
    }

    /// Starts to load the indexes, if others of their pool have been searched.
    pub(crate) fn load_ahead(&self) {
        self.indexes().iter().for_each(Index::load_ahead);
    }

    /// Finishes a purge that a crash cut short.
    pub(crate) async fn resume_purge(&self) -> Result<()> {
        for index in self.indexes() {
            if index.owes_purge().await? {
                index.purge().await?;
            }
        }
        Ok(())
    }

    /// The entries in the index's term dictionaries that hold `text` or are one of its words.
    ///
    /// It reads the index as it lies, deleted documents included, so it can audit an erasure where
    /// looking at the compressed files cannot.
    pub async fn indexed_terms(&self, text: &str) -> Result<Vec<String>> {
        let mut terms = BTreeSet::new();
        for index in self.indexes() {
            terms.extend(index.terms_of(text).await?);
        }
        Ok(terms.into_iter().collect())
    }

    /// Drops all that the indexes hold in RAM, once any save has ended.
    pub(crate) async fn release(&self) {
        for index in self.indexes() {
            index.release().await;
        }
    }

    pub(super) fn indexes(&self) -> &[Arc<Index>] {
        self.indexes.get_or_init(|| {
            let index = |scope, store, folder| {
                Index::new(scope, store, self.cache.as_ref().map(|cache| cache.join(folder)), self.pool.clone())
            };
            let events = self.transcripts.iter().map(|of| index(Scope::Transcripts, of.store().clone(), "transcripts"));
            [index(Scope::Notes, self.notes.clone(), "notes")].into_iter().chain(events).collect()
        })
    }
}
