//! Removing erased text from an index, and showing that it is gone.

use super::{Index, State, View, save::Outcome, storage::Storage, vectors::Vectors};
use crate::{Operation, Position, Result, store::has_marker_since, task::blocking, words};

impl Index {
    /// Scrubs the saved index, or empties it where it cannot be brought up to date. Builds nothing.
    pub async fn purge(&self) -> Result<()> {
        let mut state = self.state.lock().await;
        *state = State::default();
        let view = if self.storage.exists() { self.scrub().await? } else { None };
        // The file has been seen to, but vectors that have none are kept in RAM.
        let mut vectors = self.vectors.write();
        match (view, &self.storage) {
            (Some(view), Storage::Ram(_)) => vectors.retain(&view.digests())?,
            _ => *vectors = Vectors::new(self.storage.vectors()),
        }
        Ok(())
    }

    async fn scrub(&self) -> Result<Option<View>> {
        match self.update(self.storage.lock().await?).await {
            Ok(Outcome::Saved(view)) => Ok(Some(view)),
            Ok(Outcome::NeedsBuilding(lock)) => blocking(move || lock.clear().map(|()| None)).await,
            Err(error) => {
                tracing::warn!(error.type = error.kind(), "emptying a search index that could not be scrubbed");
                self.storage.clear().await.map(|()| None)
            }
        }
    }

    /// Whether the saved index may hold a version that has been removed. Whoever has the write lock now
    /// will see to that.
    pub async fn owes_purge(&self) -> Result<bool> {
        if !self.storage.exists() || self.storage.is_busy() {
            return Ok(false);
        }
        let Some(saved) = self.storage.saved_cursor() else { return Ok(!self.storage.is_empty()) };
        self.has_removed_since(saved.position).await
    }

    pub(super) async fn has_removed_since(&self, position: Position) -> Result<bool> {
        for operation in [Operation::Redacted, Operation::Pruned] {
            if has_marker_since(&self.store, operation, position).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Throws away an index that could not be read.
    pub async fn discard(&self) {
        let mut state = self.state.lock().await;
        *state = State { view: None, fallback: self.storage.clear().await.is_err().then(Storage::ram) };
    }

    /// Drops all that it holds in RAM, for a store that is being deleted.
    pub async fn release(&self) {
        self.unload_terms().await;
        *self.vectors.write() = Vectors::new(self.storage.vectors());
    }

    /// The terms, saved or in this process's view, that hold `text` or are one of its words.
    pub async fn terms_of(&self, text: &str) -> Result<Vec<String>> {
        let state = self.state.lock().await;
        let (view, text) = (state.view.clone(), text.to_lowercase());
        let saved = self.storage.read().await?.map(|saved| saved.segments).unwrap_or_default();
        blocking(move || {
            let (words, mut found) =
                (words::all(&text).iter().map(|word| words::stem(word)).collect::<Vec<_>>(), Vec::new());
            for segment in saved.iter().chain(view.iter().flat_map(|view| &view.segments)) {
                segment.terms(|term| {
                    if words.iter().any(|word| word == term) || term.to_lowercase().contains(&text) {
                        found.push(term.to_owned());
                    }
                })?;
            }
            Ok(found)
        })
        .await
    }
}
