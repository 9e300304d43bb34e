//! Transcripts that belong to a folder of the notes.
//!
//! A transcript's [`Details::folder`] says where it belongs. An empty record,
//! `system:/transcript-folders/KEY/ID.json`, lets a folder list its own without reading everyone's details.

use std::collections::BTreeSet;

use futures_util::TryStreamExt;

use super::{Transcripts, chunk};
use crate::{Change, Error, Listing, MemoryPath, Prefix, Result, Store, StoreExt, apart};

fn root() -> Result<Prefix> {
    Ok(MemoryPath::system("transcript-folders")?.as_folder())
}

fn entries(folder: &Prefix) -> Result<Prefix> {
    Ok(root()?.join(&apart::key(folder))?.as_folder())
}

fn entry(folder: &str, id: &str) -> Result<MemoryPath> {
    entries(&folder.parse()?)?.join(&format!("{}.json", chunk::escaped(id)))
}

/// The changes that move transcript `id` from the list of one folder to that of another.
pub(super) async fn relist(store: &dyn Store, id: &str, from: Option<&str>, to: Option<&str>) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    if let Some(from) = from {
        changes.extend(store.head(&entry(from, id)?, None).await?.map(|listed| Change::delete(listed.memory_id)));
    }
    changes.extend(to.map(|to| entry(to, id)).transpose()?.map(|path| Change::write(path, "")));
    Ok(changes)
}

impl Transcripts {
    /// A handle that sees only the transcripts that belong to this very folder of the notes, and whose
    /// new transcripts belong there. For the root, those are the ones that belong to no other folder.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use dreamstore::{backend::MemoryStore, transcript::{Event, Transcripts}};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// # let all = Transcripts::new(Arc::new(MemoryStore::default()));
    /// all.clone().within("users/ada".parse()?).append("s1", [Event::user("I like tea.")]).await?;
    /// assert!(all.clone().within("users/bob".parse()?).list().await?.is_empty());
    /// assert_eq!(all.list().await?[0].details.folder.as_deref(), Some("/users/ada/"));
    /// # Ok(()) }
    /// ```
    pub fn within(self, folder: Prefix) -> Self {
        Self { folder: Some(folder), ..self }
    }

    /// The folder that it is confined to, if any.
    pub(crate) fn folder(&self) -> Option<&Prefix> {
        self.folder.as_ref()
    }

    pub(super) async fn shows(&self, id: &str) -> Result<bool> {
        let Some(folder) = &self.folder else { return Ok(true) };
        Ok(self.stored_details(id).await?.belongs_to(folder))
    }

    /// Makes a transcript that has not begun this handle's. Fails for one that is another folder's.
    pub(super) async fn claim(&self, id: &str) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        if self.shows(id).await? {
            return Ok(());
        }
        let whole = Self { folder: None, ..self.clone() };
        if whole.newest_chunk(id).await?.is_none() {
            whole.edit_details(id, |details| _ = details.folder.get_or_insert_with(|| folder.to_string())).await?;
        }
        if self.shows(id).await? || self.store.head(&chunk::tombstone(id)?, None).await?.is_some() {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "transcript {id:?} does not belong to {folder}; use a new id or another store, or in Rust set its folder with `Transcripts::describe`"
        )))
    }

    /// The ids that `folder` lists or, for the root, that any folder does. Some may have no events yet.
    pub(crate) async fn listed_in(&self, folder: &Prefix) -> Result<BTreeSet<String>> {
        let listed = if folder.is_root() { root()? } else { entries(folder)? };
        self.store.walk(listed).try_filter_map(async |entry| Ok(chunk::named_by(&entry))).try_collect().await
    }

    /// The transcripts of `folder` and of the folders inside it. Those of no folder are left out.
    pub(crate) async fn all_under(&self, folder: &Prefix) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for inside in self.folders().await?.into_iter().filter(|inside| inside.as_str().starts_with(folder.as_str())) {
            ids.extend(self.clone().within(inside).list().await?.into_iter().map(|info| info.id));
        }
        Ok(ids)
    }

    /// The folders that have transcripts.
    pub(crate) async fn folders(&self) -> Result<BTreeSet<Prefix>> {
        let (mut folders, mut listing) = (BTreeSet::new(), Listing { limit: 1, ..Listing::of(root()?) });
        while let Some(entry) = self.store.list(&listing).await?.pop() {
            let (Some(id), Some(path)) = (chunk::named_by(&entry), &entry.path) else { break };
            let folder = self.stored_details(&id).await?.folder.and_then(|folder| folder.parse().ok());
            // `~` sorts after every escaped id, so the next entry is another folder's.
            listing.after = Some(if folder.is_some() { format!("{}~", path.parent()) } else { path.to_string() });
            folders.extend(folder);
        }
        Ok(folders)
    }
}
