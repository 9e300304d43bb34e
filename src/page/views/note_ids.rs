//! The ids behind the page's links to notes.
//!
//! A path can hold text that is later erased, and a browser keeps the addresses that it has visited. So
//! an address names a note by its id.

use std::collections::{BTreeSet, HashMap};

use futures_util::{TryStreamExt, future::try_join_all};
use serde::Serialize;

use crate::{Evidence, MemoryId, MemoryPath, Prefix, Record, Result, Source, Store, StoreExt};

/// A note to link to.
#[derive(Serialize)]
pub struct NoteLink {
    path: String,
    /// `None` if no note is there now.
    id: Option<MemoryId>,
}

/// Evidence, with a link to the note that it quotes, if it quotes one.
#[derive(Serialize)]
pub struct Quote<'e> {
    #[serde(flatten)]
    evidence: &'e Evidence,
    note: Option<NoteLink>,
}

/// The ids of the notes at some paths.
#[derive(Default)]
pub struct NoteIds(HashMap<MemoryPath, MemoryId>);

impl NoteIds {
    pub async fn of(store: &dyn Store, paths: BTreeSet<MemoryPath>) -> Result<Self> {
        let heads = try_join_all(Vec::from_iter(paths.iter().map(|path| store.head(path, None)))).await?;
        Ok(heads.iter().flatten().collect())
    }

    pub async fn all(store: &dyn Store) -> Result<Self> {
        let (mut ids, mut heads) = (Self::default(), store.walk(Prefix::root()));
        while let Some(head) = heads.try_next().await? {
            ids.0.extend(head.path.map(|path| (path, head.memory_id)));
        }
        Ok(ids)
    }

    pub fn link(&self, path: &MemoryPath) -> NoteLink {
        NoteLink { path: path.to_string(), id: self.0.get(path).copied() }
    }

    pub fn quote<'e>(&self, evidence: &'e Evidence) -> Quote<'e> {
        Quote { evidence, note: quoted_note(evidence).map(|path| self.link(&path)) }
    }
}

impl<'r> FromIterator<&'r Record> for NoteIds {
    fn from_iter<I: IntoIterator<Item = &'r Record>>(heads: I) -> Self {
        Self(heads.into_iter().filter_map(|head| Some((head.path.clone()?, head.memory_id))).collect())
    }
}

pub fn quoted_note(evidence: &Evidence) -> Option<MemoryPath> {
    match &evidence.source {
        Source::Memory { path, .. } => path.parse().ok(),
        Source::Event { .. } => None,
    }
}
