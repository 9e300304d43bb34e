//! What a session may reach.

use std::{fmt, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use unicode_normalization::UnicodeNormalization;

use super::{Budget, Reads};
use crate::{Error, Prefix, ReadOnly, Result, Store, search::Search, transcript::Transcripts};

/// What a session may do in a mount. It has no default: the host has to choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// List, read and search.
    ReadOnly,
    /// Also create, edit, rename and delete.
    ReadWrite,
}

/// What belongs to a store and is opened only when a tool needs it.
#[async_trait]
pub(crate) trait Companions: Send + Sync {
    async fn transcripts(&self) -> Result<Transcripts>;
    async fn search(&self) -> Result<Search>;
}

/// The companions of a store that is in no workspace.
struct Given(Search, Option<Transcripts>);

#[async_trait]
impl Companions for Given {
    async fn transcripts(&self) -> Result<Transcripts> {
        self.1.clone().ok_or_else(|| Error::NotFound("a place for this store's transcripts".into()))
    }

    async fn search(&self) -> Result<Search> {
        Ok(self.0.clone())
    }
}

/// A store, or one folder of it, as a [`Session`](super::Session) sees it. For a store in a
/// workspace, start from [`NamedStore::mount`](crate::NamedStore::mount).
#[derive(Clone)]
pub struct Mount {
    pub(super) name: String,
    pub(super) store: Arc<dyn Store>,
    pub(super) access: Access,
    pub(super) root: Prefix,
    pub(super) description: String,
    pub(super) instructions: String,
    pub(super) budget: Budget,
    pub(super) companions: Arc<dyn Companions>,
    pub(super) has_transcripts: bool,
    pub(super) state: Option<PathBuf>,
    pub(super) reads: Reads,
}

impl Mount {
    /// Mounts all of any store. Its first search builds an index in RAM, which its clones share.
    pub fn new(name: &str, store: Arc<dyn Store>, access: Access) -> Self {
        Self {
            name: slug(name),
            companions: Arc::new(Given(Search::new(store.clone()), None)),
            store: if access == Access::ReadOnly { Arc::new(ReadOnly::new(store)) } else { store },
            access,
            root: Prefix::root(),
            description: String::new(),
            instructions: String::new(),
            budget: Budget::default(),
            has_transcripts: false,
            state: None,
            reads: Reads::default(),
        }
    }

    /// Sets the name of its folder under `/memories`. It is put in lower case, with a hyphen for
    /// each run of characters other than letters and digits.
    pub fn named(self, name: &str) -> Self {
        Self { name: slug(name), ..self }
    }

    /// Shows only this folder of the store, and the transcripts that were recorded through it. Once a session
    /// has written or recorded there, dreams [keep the folder apart](crate::dream::Folders) from the rest.
    pub fn within(self, folder: Prefix) -> Self {
        Self { root: folder, ..self }
    }

    /// Tells the model what the store holds.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Tells the model how to use the store, in at most 4,096 characters.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: instructions.into(), ..self }
    }

    /// Sets how much of its index is injected.
    pub fn budget(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    /// Gives it transcripts for the model to search, and for the session to record in.
    pub fn with_transcripts(self, transcripts: Transcripts) -> Self {
        let search = Search::new(self.store.clone()).with_transcripts(transcripts.clone());
        self.with_companions(Arc::new(Given(search, Some(transcripts))))
    }

    /// Keeps the model out of the store's transcripts, and the session from recording there.
    pub fn without_transcripts(self) -> Self {
        Self { has_transcripts: false, ..self }
    }

    /// Sets the folder in which [resumed](super::Session::resume) sessions keep what they have seen
    /// of this store. A store in a directory has one already.
    pub fn state_in(self, dir: impl Into<PathBuf>) -> Self {
        Self { state: Some(dir.into()), ..self }
    }

    /// Its name, as a folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn counting(self, reads: Reads) -> Self {
        Self { reads, ..self }
    }

    pub(crate) fn with_companions(self, companions: Arc<dyn Companions>) -> Self {
        Self { companions, has_transcripts: true, ..self }
    }
}

fn slug(name: &str) -> String {
    let name: String = name.to_lowercase().nfc().collect();
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "memory".into() } else { words.join("-") }
}

impl fmt::Debug for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, access, root, .. } = self;
        f.debug_struct("Mount").field("name", name).field("access", access).field("root", root).finish_non_exhaustive()
    }
}
