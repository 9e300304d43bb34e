//! The text that a proposed change starts from, which may have been erased from since.

use super::FileChange;
use crate::{Error, Memory, Query, Result, Store, StoreExt, VersionId, transcript::ERASED};

impl FileChange {
    /// The version `base`, or the one that an erasure put in its place. `None` if neither will do.
    pub(in crate::dream) async fn read_base(&self, store: &dyn Store, base: VersionId) -> Result<Option<Memory>> {
        match store.read_version(base).await {
            Err(Error::Redacted(_)) => Ok(replacement(store, base).await?.filter(|left| self.is_erased_like(left))),
            Err(Error::NotFound(_)) => Ok(None),
            read => read.map(Some),
        }
    }

    /// An erasure rewrites the note and the proposal in separate commits, and its text is not kept. Only
    /// the same marked lines in both show that applying this would not bring the text back.
    fn is_erased_like(&self, left: &Memory) -> bool {
        let marked = || left.text.lines().filter(|line| line.contains(ERASED));
        let count = |text: &str, wanted: &str| text.lines().filter(|line| *line == wanted).count();
        let keeps_all = |text: &str| marked().all(|line| count(text, line) == count(&left.text, line));
        marked().next().is_some() && self.text.as_deref().is_none_or(keeps_all)
    }
}

/// The version that follows `base`, if an erasure made it and it can still be read.
async fn replacement(store: &dyn Store, base: VersionId) -> Result<Option<Memory>> {
    let memory = store.version(base).await?.memory_id;
    let mut next =
        store.versions(&Query { after: Some(base), oldest_first: true, limit: 1, ..Query::of(memory) }).await?;
    next.retain(|record| record.previous == Some(base) && record.message.as_deref() == Some(ERASED));
    Ok(store.load(next).await?.pop())
}
