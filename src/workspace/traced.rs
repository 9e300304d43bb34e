//! A span around each commit to a workspace's stores.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{Commit, Receipt, Result, Store, spans};

pub(super) struct Traced {
    inner: Arc<dyn Store>,
    store_id: String,
    part: &'static str,
}

impl Traced {
    /// Wraps what the backend keeps under `name`: a store's id, with a suffix for any part but its notes.
    pub fn new(name: &str, inner: Arc<dyn Store>) -> Self {
        let (store_id, part) = match name.split_once('.') {
            None => (name, "notes"),
            Some((id, _)) if name == super::transcripts_name(id) => (id, "transcripts"),
            Some((id, _)) => (id, "other"),
        };
        Self { inner, store_id: store_id.into(), part }
    }
}

#[async_trait]
impl Store for Traced {
    crate::forward!(reads, purge, check_storage => self.inner);

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        let span = spans::commit(&self.store_id, self.part, &commit);
        spans::run(span, self.inner.commit(commit), spans::record_commit).await
    }
}
