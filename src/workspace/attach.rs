//! From a store's entry to a handle, by way of the pool or else the backend.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use futures_util::future::OptionFuture;

use super::{NamedStore, StoreInfo, TRANSCRIPTS, Workspace, traced::Traced, transcripts_name};
use crate::{Error, ReadOnly, Result, Store, backend::Open, transcript::Transcripts};

impl Workspace {
    pub(super) async fn attach(&self, info: StoreInfo) -> Result<NamedStore> {
        if let Some(parts) = self.shared.pool.get(&info.id) {
            let transcripts = parts.transcripts.get().filter(|_| self.expects_session());
            let reconnect = OptionFuture::from(transcripts.map(|transcripts| transcripts.store().status()));
            // Another process may have deleted the store, and copied one with the same id here.
            let exists = tokio::join!(parts.notes.status(), reconnect).0.and_then(|status| status.check_exists());
            if !matches!(exists, Err(Error::StoreDeleted | Error::NotFound(_))) {
                return Ok(NamedStore { info, workspace: self.clone(), parts });
            }
            self.shared.pool.remove(&info.id);
        }
        // Where the backend caches a store on this machine, any use of it has to remove what was erased
        // elsewhere, from the transcripts and the search index too.
        let transcripts = transcripts_name(&info.id);
        let is_cached = self.shared.backend.cache_dir(&transcripts).is_some_and(|dir| dir.exists());
        let opens_both = is_cached || self.expects_session();
        let open_transcripts = OptionFuture::from(opens_both.then(|| self.open_part(&transcripts)));
        let (notes, transcripts) = tokio::join!(self.open_part(&info.id), open_transcripts);
        let parts = self.shared.pool.add(&info.id, notes?);
        if let Some(Ok(transcripts)) = transcripts {
            parts.transcripts.get_or_init(async || Transcripts::new(transcripts)).await;
        }
        let store = NamedStore { info, workspace: self.clone(), parts };
        #[cfg(feature = "search")]
        if self.expects_session() {
            store.load_index_ahead().await;
        }
        // Failing leaves the store usable, and the next purge reports why.
        if (is_cached || !self.shared.read_only)
            && let Err(error) = store.resume_index_purge().await
        {
            tracing::warn!(error.type = error.kind(), "could not finish purging the search index");
        }
        Ok(store)
    }

    /// Whether to get a store's transcripts and index ready along with its notes, which is quicker than one by one.
    fn expects_session(&self) -> bool {
        self.shared.has_sessions.load(Relaxed) && !self.shared.backend.is_remote()
    }

    /// The notes or the transcripts of a store, whose commits reach the feed.
    pub(super) async fn open_part(&self, name: &str) -> Result<Arc<dyn Store>> {
        Ok(self.shared.feed.marking(name.trim_end_matches(TRANSCRIPTS), self.open_in_backend(name).await?))
    }

    pub(super) async fn open_in_backend(&self, name: &str) -> Result<Arc<dyn Store>> {
        if self.shared.read_only {
            return Ok(Arc::new(ReadOnly::new(self.shared.backend.open(name, Open::ReadOnly).await?)));
        }
        Ok(Arc::new(Traced::new(name, self.shared.backend.open(name, Open::Existing).await?)))
    }
}
