//! Removing erased text from an index, and showing that it is gone.

use super::{
    Index, Segment, State, View,
    journal::Journal,
    save::Outcome,
    storage::{Scrubbed, Storage},
    vectors::Vectors,
};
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
        if !self.storage.exists() {
            return Ok(false);
        }
        let may_hold_removed = match self.storage.scrubbed() {
            Scrubbed::Wholly => false,
            Scrubbed::UpTo(position) => self.has_removed_since(position).await?,
            Scrubbed::Unknown => true,
        };
        Ok(may_hold_removed && !self.storage.is_busy())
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
        *state = State { fallback: self.storage.clear().await.is_err().then(Storage::ram), ..State::default() };
    }

    /// Drops all that it holds in RAM, for a store that is being deleted.
    pub async fn release(&self) {
        self.unload_terms().await;
        *self.vectors.write() = Vectors::new(self.storage.vectors());
    }

    /// The terms, in the folder or in this process's view, that hold `text` or are one of its words.
    pub async fn terms_of(&self, text: &str) -> Result<Vec<String>> {
        let state = self.state.lock().await;
        let (view, text) = (state.view.clone(), text.to_lowercase());
        let mut saved = self.storage.read(|saved| saved.map(|saved| saved.segments).unwrap_or_default()).await?;
        let journal = self.storage.journal();
        blocking(move || {
            for update in journal.iter().flat_map(|file| Journal::updates_in(file)) {
                saved.push(Segment::of(update.contents)?);
            }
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
