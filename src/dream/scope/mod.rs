//! The part of a store that a dream works on at one time.
//!
//! A pass sees its part as if it were a whole store: `/users/ada/MEMORY.md` is `/MEMORY.md` to it, and
//! nothing outside exists. So any dream keeps folders apart, with no code of its own for that.

mod view;

use std::{collections::BTreeSet, sync::Arc};

use self::view::View;
use super::{Action, Folders, ProposedChange, Setup};
use crate::{Evidence, MemoryPath, Prefix, Result, Source, Space, Store, apart};

/// One folder, less the folders inside it that are kept apart.
#[derive(Clone, Default)]
pub(super) struct Scope {
    folder: Prefix,
    apart: Arc<BTreeSet<Prefix>>,
}

impl Scope {
    /// The parts that a job takes in turn, with the top of the store first.
    pub async fn all(store: &dyn Store, setup: &Setup, chosen: &Folders) -> Result<Vec<Self>> {
        if *chosen == Folders::Together {
            return Ok(vec![Self::default()]);
        }
        let mut folders = apart::all(store).await?;
        if let Some(transcripts) = &setup.transcripts {
            folders.extend(transcripts.folders().await?);
        }
        folders.retain(|folder| !folder.is_root());
        let apart = Arc::new(folders);
        let scope = |folder| Self { folder, apart: apart.clone() };
        Ok(match chosen {
            Folders::Only(folder) => vec![scope(folder.clone())],
            _ => [Prefix::root()].into_iter().chain(apart.iter().cloned()).map(scope).collect(),
        })
    }

    /// All of `folder`.
    pub fn of(folder: Prefix) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn folder(&self) -> &Prefix {
        &self.folder
    }

    pub fn is_whole_store(&self) -> bool {
        self.folder.is_root() && self.apart.is_empty()
    }

    /// `name`, made this folder's own among the records of the store.
    pub fn qualify(&self, name: &str) -> String {
        if self.folder.is_root() { name.into() } else { format!("{}-{name}", apart::key(&self.folder)) }
    }

    /// This part of `store`, to read.
    pub fn view(&self, store: Arc<dyn Store>) -> Arc<dyn Store> {
        if self.is_whole_store() { store } else { Arc::new(View { store, scope: self.clone() }) }
    }

    /// The folder kept apart inside this one that holds the stored `path`, if there is one.
    fn other_owner(&self, path: &MemoryPath) -> Option<Prefix> {
        let ends = path.as_str().match_indices('/').map(|(at, _)| at).filter(|&at| at >= self.folder.as_str().len());
        ends.filter_map(|end| path.as_str()[..end].parse().ok()).find(|folder| self.apart.contains(folder))
    }

    /// What a pass calls the stored `path`; `None` if it is outside.
    pub fn inner(&self, path: &MemoryPath) -> Option<MemoryPath> {
        if path.space() == Space::System {
            return Some(path.clone());
        }
        Prefix::root().join(self.folder.strip(path).filter(|_| self.other_owner(path).is_none())?).ok()
    }

    /// Where a pass's `path` is stored.
    pub fn outer(&self, path: &MemoryPath) -> Result<MemoryPath> {
        Prefix::root().strip(path).map_or_else(|| Ok(path.clone()), |inside| self.folder.join(inside))
    }

    /// Whether a pass's `path` is free for it to write to.
    pub fn may_write(&self, path: &MemoryPath) -> bool {
        self.outer(path).is_ok_and(|stored| self.other_owner(&stored).is_none())
    }

    /// `change` as a pass sees it; `None` if it is outside.
    pub fn inner_change(&self, change: &ProposedChange) -> Option<ProposedChange> {
        self.inner(&change.path)?;
        with_paths(change.clone(), |path| Ok(self.inner(path).unwrap_or_else(|| path.clone()))).ok()
    }

    /// A pass's `change`, with the paths of the store.
    pub fn outer_change(&self, mut change: ProposedChange) -> Result<ProposedChange> {
        change.place.depth = self.folder.as_str().matches('/').count() - 1;
        with_paths(change, |path| self.outer(path))
    }

    pub fn outer_evidence(&self, evidence: &[Evidence]) -> Result<Vec<Evidence>> {
        with_sources(evidence, |path| self.outer(path))
    }
}

fn with_paths(mut change: ProposedChange, map: impl Fn(&MemoryPath) -> Result<MemoryPath>) -> Result<ProposedChange> {
    let moved_from = if let Action::MoveFrom(path) = &mut change.action { Some(path) } else { None };
    for path in [&mut change.path].into_iter().chain(moved_from).chain(&mut change.kept_in) {
        *path = map(path)?;
    }
    Ok(ProposedChange { evidence: with_sources(&change.evidence, map)?, ..change })
}

fn with_sources(evidence: &[Evidence], map: impl Fn(&MemoryPath) -> Result<MemoryPath>) -> Result<Vec<Evidence>> {
    let mut evidence = evidence.to_vec();
    for each in &mut evidence {
        // The source of a wiki's line may be named by something other than a path.
        if let Source::Memory { path, .. } = &mut each.source
            && let Some(parsed) = path.parse().ok().filter(|_| path.starts_with('/'))
        {
            *path = map(&parsed)?.to_string();
        }
    }
    Ok(evidence)
}
