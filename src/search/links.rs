//! The index as a directory of which notes have a name, and which link to it.

use std::collections::BTreeSet;

use async_trait::async_trait;
use futures_util::TryStreamExt;

use super::Search;
use crate::{
    MemoryPath, Prefix, Query, Result, Space, Store, StoreExt, VersionId,
    error::if_found,
    links::{Directory, Focus, Links},
};

impl Search {
    /// The links between the notes under `root`. Once a search has built the index, a question reads
    /// only the notes that bear on it.
    pub fn links(&self, root: Prefix) -> Links<'_> {
        Links::new(&*self.notes, root).using(self)
    }

    /// The current versions that `focus` needs. Building an index would cost more than reading every
    /// note, so this is `None` without a sound one.
    #[cfg(feature = "search")]
    async fn versions_in(&self, focus: &Focus) -> Result<Option<BTreeSet<VersionId>>> {
        use super::index::Tag;
        let Some(index) = self.indexes().iter().find(|index| index.scope == super::Scope::Notes) else {
            return Ok(None);
        };
        if !index.exists().await {
            return Ok(None);
        }
        let named = focus.named.iter().map(|name| Tag::Name.term(Tag::digest(name)));
        let tags: Vec<_> = named.chain(focus.linked.iter().map(|name| Tag::Link.term(Tag::digest(name)))).collect();
        let view = index.current().await?;
        crate::task::blocking(move || Ok(super::index::catch_damage(|| view.versions_with(&tags)).ok())).await
    }

    #[cfg(not(feature = "search"))]
    async fn versions_in(&self, _: &Focus) -> Result<Option<BTreeSet<VersionId>>> {
        Ok(None)
    }
}

#[async_trait]
impl Directory for Search {
    /// `store` is the store that is searched, or a snapshot of it.
    async fn candidates(&self, store: &dyn Store, focus: &Focus) -> Result<Option<BTreeSet<MemoryPath>>> {
        let position = store.status().await?.position();
        let Some(versions) = self.versions_in(focus).await? else { return Ok(None) };
        let mut paths = BTreeSet::new();
        for version in versions {
            paths.extend(if_found(self.notes.version(version).await)?.and_then(|record| record.path));
        }
        // The index no longer knows what a note was before it changed.
        let mut later = self.notes.pages(Query { space: Some(Space::Notes), ..Query::since(position) });
        while let Some(records) = later.try_next().await? {
            for record in records {
                paths.extend(store.latest(record.memory_id).await?.and_then(|then| then.path));
            }
        }
        Ok(Some(paths))
    }
}
