//! Giving a store to a session.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use async_trait::async_trait;

use super::NamedStore;
use crate::{
    Result,
    search::Search,
    session::{Access, Companions, Mount, Reads},
    transcript::Transcripts,
};

impl NamedStore {
    /// This store for a [`Session`](crate::session::Session), with its name, description,
    /// transcripts and search index.
    pub fn mount(&self, access: Access) -> Mount {
        self.workspace.shared.has_sessions.store(true, Relaxed);
        let store = Arc::new(self.clone());
        let mount = Mount::new(&self.info.name, store.clone(), access).description(&self.info.description);
        let state = self.workspace.shared.backend.cache_dir(self.id()).map(|cache| cache.join("sessions"));
        state.into_iter().fold(mount.with_companions(store).counting(self.reads()), Mount::state_in)
    }

    /// How often this store's sessions have read its notes since a dream last took the counts.
    pub(crate) fn reads(&self) -> Reads {
        let file = || self.workspace.shared.backend.cache_dir(self.id()).map(|cache| cache.join("sessions/reads"));
        self.parts.reads.get_or_init(|| Reads::in_file(file())).clone()
    }
}

#[async_trait]
impl Companions for NamedStore {
    async fn transcripts(&self) -> Result<Transcripts> {
        NamedStore::transcripts(self).await
    }

    async fn search(&self) -> Result<Search> {
        NamedStore::search(self).await
    }
}
