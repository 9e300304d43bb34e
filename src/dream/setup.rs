//! What the dreams of one store work with.

use std::sync::Arc;

use crate::{
    Prefix, Store,
    links::Links,
    search::Search,
    secrets::Secrets,
    session::{Budget, Reads},
    transcript::Transcripts,
};

type Watcher = dyn Fn(&super::Progress) + Send + Sync;

#[derive(Clone, Default)]
pub(super) struct Setup {
    pub transcripts: Option<Transcripts>,
    /// An index of the store.
    pub search: Option<Search>,
    pub secrets: Secrets,
    /// The index's budget.
    pub budget: Budget,
    /// The reads that sessions have counted since the last dream.
    pub reads: Reads,
    pub watcher: Option<Arc<Watcher>>,
}

impl Setup {
    /// The links of `store`, looked up in the index if there is one.
    pub fn links<'s>(&'s self, store: &'s dyn Store) -> Links<'s> {
        self.search.iter().fold(Links::new(store, Prefix::root()), |links, index| links.using(index))
    }

    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(text).into_owned()
    }
}
