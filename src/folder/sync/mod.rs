//! Keeping a directory and a store in step, both ways.
//!
//! A pass [surveys](survey) the files against the [`baseline`], [pulls](pull) what changed in the
//! store, merging on disk, and then [pushes](push) files exactly as they are on disk.

mod all_folders;
mod baseline;
mod checkout;
mod erase;
mod overwrite;
mod pull;
mod push;
mod registry;
mod related;
mod store_changes;
mod survey;
mod suspects;

use std::{path::PathBuf, time::Duration};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use serde::Serialize;

pub(crate) use self::{
    all_folders::{erase_in_folders, forget_in_folders, search_folders},
    registry::REGISTRY,
};
use self::{checkout::SharedCheckout, registry::Registration, store_changes::StoreChanges, suspects::Suspects};
use super::Skipped;
use crate::{Actor, Commit, CommitId, MemoryPath, Position, Prefix, Result, Store, secrets::Secrets};

/// How often one sync starts over for files that others keep changing.
const MOST_PASSES: usize = 20;

/// A directory that shows a store as plain files, for agents with a shell and people with an editor.
///
/// ```
/// # use dreamstore::{Actor, Commit, StoreExt, backend::MemoryStore, folder::Folder};
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (store, temp) = (MemoryStore::default(), tempfile::tempdir()?);
/// # let dir = temp.path();
/// store.write("todo.md", "- plan\n").await?;
/// let folder = Folder::read_write(dir, Commit::by(Actor::user("ada")));
/// folder.sync(&store).await?;
///
/// std::fs::write(dir.join("todo.md"), "- plan\n- ship\n")?;
/// store.write("todo.md", "- plan\n- build\n").await?;
/// folder.sync(&store).await?;
/// assert_eq!(store.read("todo.md").await?.text, "- plan\n- build\n- ship\n");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Folder {
    dir: PathBuf,
    /// Who uploads, and why; `None` if nobody may.
    author: Option<Commit>,
    prefix: Prefix,
    secrets: Secrets,
    merging: bool,
}

/// What a sync did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Synced {
    /// The store's position that the folder has caught up with.
    pub position: Position,
    /// Files written from the store.
    pub downloaded: Vec<MemoryPath>,
    /// Files removed, because their notes were deleted or moved.
    pub removed: Vec<MemoryPath>,
    /// Files in which both sides' edits were combined.
    pub merged: Vec<MemoryPath>,
    /// Notes created, changed or renamed from files.
    pub uploaded: Vec<MemoryPath>,
    /// Notes deleted, because their files were.
    pub deleted: Vec<MemoryPath>,
    /// Files whose edits could not stay where they were.
    pub conflicts: Vec<Conflict>,
    /// Files and notes that are not in step. Each sync tries and names them again.
    pub skipped: Vec<Skipped>,
    /// Whether the folder had been emptied, and so was filled again and deleted nothing.
    pub refilled: bool,
}

/// A file that was moved aside with its edits, to make way for the store's text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Conflict {
    /// Where it was, inside the folder.
    pub path: String,
    /// Where it is now. `NAME.conflict-….md` becomes a note; `NAME.unsynced-….md` stays on this disk.
    pub copy: String,
}

impl Synced {
    /// Whether any file or note changed.
    pub fn changed(&self) -> bool {
        let paths = [&self.downloaded, &self.removed, &self.merged, &self.uploaded, &self.deleted];
        !(paths.iter().all(|paths| paths.is_empty()) && self.conflicts.is_empty())
    }
}

impl Folder {
    /// A folder whose edits are saved to the store. `commit` says who makes them and why.
    pub fn read_write(dir: impl Into<PathBuf>, commit: Commit) -> Self {
        Self { author: Some(commit), ..Self::read_only(dir) }
    }

    /// A folder of read-only files, which never uploads. A file that is edited anyway is set aside.
    pub fn read_only(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), author: None, prefix: Prefix::root(), secrets: Secrets::default(), merging: false }
    }

    /// Shows only this part of the store, at the top of the directory.
    pub fn within(self, prefix: Prefix) -> Self {
        Self { prefix, ..self }
    }

    /// Sets the rules by which a file that would add a secret is refused.
    pub fn secrets(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    /// With `true`, a first sync combines the directory's files with the store's notes even if they look
    /// like those of two projects.
    pub fn merging(self, merging: bool) -> Self {
        Self { merging, ..self }
    }

    /// Brings the folder and `store` into step, making the directory if it is missing. It is safe to
    /// interrupt at any moment. Syncs of one folder take turns, even across processes.
    ///
    /// A first sync that would mix two projects is refused before anything is written; see
    /// [`merging`](Self::merging).
    pub async fn sync(&self, store: &dyn Store) -> Result<Synced> {
        if !self.merging {
            related::check(store, self).await?;
        }
        let checkout = SharedCheckout::open(store, self).await?;
        for _ in 0..MOST_PASSES {
            if self.pass(store, &checkout).await? {
                break;
            }
        }
        let mut synced = std::mem::take(&mut checkout.lock().done);
        synced.skipped.iter_mut().for_each(|file| file.path = self.secrets.mask(&file.path).into());
        Ok(synced)
    }

    /// Syncs now, and again after each `pause`, for as long as the stream is polled. It goes on
    /// after an error, so the caller decides which ones to outlast.
    pub fn watch<'a>(&'a self, store: &'a dyn Store, pause: Duration) -> BoxStream<'a, Result<Synced>> {
        let pauses = stream::iter([Duration::ZERO]).chain(stream::repeat(pause));
        pauses.then(tokio::time::sleep).then(move |()| self.sync(store)).boxed()
    }

    /// Ends the tie between the store and this folder, which may be gone already. The files stay,
    /// and erasing no longer looks for them.
    pub async fn detach(&self, store: &dyn Store) -> Result<()> {
        registry::detach(store, self.dir.clone(), self.actor()).await
    }

    /// Gives `false` if a file or a note changed meanwhile, so that another pass is needed.
    async fn pass(&self, store: &dyn Store, checkout: &SharedCheckout) -> Result<bool> {
        let id = checkout.lock().baseline.id.clone();
        let registration = Registration::read(store, &id).await?;
        let changes =
            StoreChanges::read(store, checkout, &self.prefix, registration.is_some() || self.author.is_none()).await?;
        let missed = registration.as_ref().map_or(0, |registration| registration.missed_erasures);
        let missed_erasure =
            checkout.lock().baseline.missed_erasures != missed || registration.is_none() && changes.redactions;
        survey::survey(store, checkout, changes.paths(), missed_erasure).await?;
        let root = checkout.with(move |checkout| checkout.acknowledge(missed)).await?;
        let guard = Registration::keep(store, registration, &id, root, self).await?;
        let is_first = checkout.lock().baseline.cursor.position == 0;
        // This has to follow the registration, or an erasure between the two would be missed.
        let suspects = Suspects::find(store, checkout, is_first).await?;
        pull::pull(store, checkout, changes, &suspects).await?;
        if let (Some(author), Some(guard)) = (&self.author, guard) {
            suspects.set_aside(checkout).await?;
            // What a folder held before its first sync is older than the commit that brings it in.
            let new_id = if is_first { CommitId::for_import } else { CommitId::unique };
            push::push(store, checkout, author.clone().with(guard), new_id, &self.secrets).await?;
        }
        checkout.with(|checkout| checkout.save().map(|()| !checkout.raced)).await
    }

    fn actor(&self) -> Actor {
        self.author.as_ref().map_or(Actor::Host, |commit| commit.actor.clone())
    }
}
