//! The list of a workspace's stores, itself kept in a store.
//!
//! `/stores/ID.json` is an entry, and an empty `/names/HASH/ID` finds it by name without reading
//! every entry.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use futures_util::TryStreamExt;
use jiff::Timestamp;

use super::StoreInfo;
use crate::{
    Actor, Change, Commit, Content, Cursor, Error, Listing, MemoryPath, Position, Prefix, Query, Record, Result,
    Sha256, Store, StoreExt, VersionId,
    erase::{Erasure, Leak, Needle, remove_memories},
    error::if_found,
    task::retry_stale,
};

/// A listing this short is answered at once, where a longer one goes to another thread.
const FEW_NAMESAKES: usize = 8;

pub(super) struct Catalog {
    pub store: Arc<dyn Store>,
}

impl Catalog {
    pub async fn all(&self) -> Result<Vec<StoreInfo>> {
        self.store.memories(entries()?).and_then(async |entry| entry.json()).try_collect().await
    }

    pub async fn get(&self, id: &str) -> Result<Option<(StoreInfo, VersionId)>> {
        Ok(self.head(id).await?.map(|(info, record)| (info, record.id)))
    }

    /// An entry, with the record of its current version.
    pub async fn head(&self, id: &str) -> Result<Option<(StoreInfo, Record)>> {
        let Ok(path) = entry(id) else { return Ok(None) };
        self.store.get(path).await?.map(|entry| Ok((entry.json()?, entry.record))).transpose()
    }

    /// What those of `versions` hold that are entries, unless they were redacted.
    pub async fn entries_among(&self, mut versions: Vec<Record>) -> Result<Vec<StoreInfo>> {
        let folder = entries()?;
        versions.retain(|version| version.live_path().is_some_and(|path| folder.contains(path)));
        self.store.load(versions).await?.iter().map(|entry| entry.json()).collect()
    }

    /// The ids of the entries that were added, changed or removed after `cursor`, and where to go on from.
    pub async fn changed_since(&self, mut cursor: Cursor) -> Result<(BTreeSet<String>, Cursor)> {
        let (folder, mut ids) = (entries()?, BTreeSet::new());
        loop {
            let changes = match self.store.changes(cursor).await {
                // It was restored from a backup.
                Err(Error::PositionLost { .. }) => self.store.changes(Cursor::default()).await?,
                changes => changes?,
            };
            if changes.records.is_empty() {
                return Ok((ids, changes.cursor));
            }
            let names = changes.records.iter().filter_map(|record| folder.strip(record.path.as_ref()?));
            ids.extend(names.map(|name| name.trim_end_matches(".json").to_owned()));
            cursor = changes.cursor;
        }
    }

    /// The store with this id, else the one [named](Self::named) so. An unfinished store is never given.
    pub async fn find(&self, name_or_id: &str) -> Result<Option<StoreInfo>> {
        if let Some((info, _)) = self.get(name_or_id).await? {
            if info.unfinished {
                return Err(Error::StoreUnfinished(info.id));
            }
            return Ok(Some(info));
        }
        self.named(name_or_id).await
    }

    /// The only store with this name. An archived store gives its name up to one that is not.
    pub async fn named(&self, name: &str) -> Result<Option<StoreInfo>> {
        let mut named = Vec::new();
        let mut listing = Listing { limit: FEW_NAMESAKES, ..Listing::of(names(name)?) };
        let mut pointers = self.store.list(&listing).await?;
        if pointers.len() == listing.limit {
            listing.limit = usize::MAX;
            pointers = self.store.list(&listing).await?;
        }
        for pointer in pointers {
            let id = pointer.path.as_ref().map_or("", MemoryPath::file_name);
            named.extend(self.get(id).await?.map(|(info, _)| info).filter(|info| !info.unfinished));
        }
        if named.iter().any(|info| info.archived_at.is_none()) {
            named.retain(|info| info.archived_at.is_none());
        }
        if named.len() > 1 {
            return Err(Error::AmbiguousName {
                name: name.into(),
                ids: named.into_iter().map(|info| info.id).collect(),
            });
        }
        Ok(named.pop())
    }

    /// Adds an entry; with a position, only if the catalog has not changed since.
    pub async fn add(&self, info: &StoreInfo, only_at: Option<Position>) -> Result<()> {
        let commit = Commit { only_at, ..Commit::by(Actor::Host) }
            .with(Change::create(entry(&info.id)?, Content::json(info)?))
            .with(Change::create(pointer(info)?, ""));
        self.store.commit(commit).await.map(drop)
    }

    /// Adds an entry as unfinished, or takes over the one that an earlier attempt left.
    pub async fn begin(&self, info: &StoreInfo) -> Result<()> {
        let new = StoreInfo { unfinished: true, ..info.clone() };
        let take_over = |old: StoreInfo| match old.unfinished {
            true => Ok(new.clone()),
            false => Err(Error::Conflict(format!(
                "the destination already has store {}; delete it there, or fork it",
                old.id
            ))),
        };
        match self.add(&new, None).await {
            Err(Error::PathTaken { .. }) => self.edit(&new.id, take_over).await.map(drop),
            added => added,
        }
    }

    pub async fn finish(&self, id: &str) -> Result<StoreInfo> {
        self.edit(id, |info| Ok(StoreInfo { unfinished: false, ..info })).await
    }

    pub async fn edit(&self, id: &str, edit: impl Fn(StoreInfo) -> Result<StoreInfo>) -> Result<StoreInfo> {
        retry_stale(|| async {
            let (old, version) = self.get(id).await?.ok_or_else(|| missing(id))?;
            let mut new = edit(old.clone())?;
            if new != old {
                if !old.unfinished {
                    new.updated_at = Timestamp::now();
                }
                let commit = Commit::from(Change::write(entry(id)?, Content::json(&new)?).when(version));
                self.store.commit(commit.with(Change::rename(pointer(&old)?, pointer(&new)?))).await?;
            }
            Ok(new)
        })
        .await
    }

    /// Erases from an entry, and redacts its versions that hold the needle, with the hashes of such
    /// names. Gives how many did. The caller purges.
    pub async fn erase(&self, id: &str, erasure: &Erasure) -> Result<u64> {
        retry_stale(|| async {
            let Some((info, version)) = self.get(id).await? else { return Ok(0) };
            let erased = info.without(&erasure.needle);
            let mut commit = Commit::by(erasure.actor.clone())
                .with(Change::write(entry(id)?, Content::json(&erased)?).when(version))
                .with(Change::rename(pointer(&info)?, pointer(&erased)?));
            let mut found = 0;
            for (past, version) in self.history(id).await? {
                let without = past.without(&erasure.needle);
                if without != past {
                    found += 1;
                    commit = commit.with(Change::redact(version));
                }
                if without.name != past.name {
                    let pointers =
                        self.store.versions(&Query { path: Some(pointer(&past)?), ..Query::default() }).await?;
                    commit = commit.with_all(pointers.iter().map(|pointer| Change::redact(pointer.id)));
                }
            }
            if found > 0 && !erasure.dry_run {
                self.store.commit(commit).await?;
            }
            Ok(found)
        })
        .await
    }

    /// Gives the entry of a copy the details of its source. Earlier ones are removed for good, since the source may
    /// have erased them.
    pub async fn replace(&self, source: &StoreInfo) -> Result<()> {
        let StoreInfo { id, name, description, metadata, .. } = source.clone();
        let follow = |own| {
            Ok(StoreInfo { name: name.clone(), description: description.clone(), metadata: metadata.clone(), ..own })
        };
        let now = self.edit(&id, follow).await?;
        let mut past = self.history(&id).await?;
        past.retain(|(old, _)| (&old.name, &old.description, &old.metadata) != (&name, &description, &metadata));
        if !past.is_empty() {
            let pointers =
                self.store.pages(Query::of(self.store.memory_at(pointer(&now)?).await?)).try_concat().await?;
            let versions = past.iter().map(|(_, version)| *version).chain(pointers.iter().skip(1).map(|old| old.id));
            self.store.commit(Commit::by(Actor::Host).with_all(versions.map(Change::redact))).await?;
        }
        self.store.purge().await
    }

    /// The secrets in an entry, now or earlier.
    pub async fn scan(&self, id: &str, needle: &Needle) -> Result<Vec<Leak>> {
        let (mut leaks, mut seen) = (Vec::new(), HashSet::new());
        for (age, (info, version)) in self.history(id).await?.into_iter().enumerate() {
            let pairs = info.metadata.iter().flat_map(|(key, value)| match needle.is_under(key, value) {
                true => vec![Needle::labelled(key, value)],
                false => vec![key.clone(), value.clone()],
            });
            let texts = [info.name.clone(), info.description.clone()].into_iter().chain(pairs);
            let found = texts.flat_map(|text| Leak::all_in(&text, needle, "details", version));
            leaks.extend(
                found.filter(|(_, value)| seen.insert(*value)).map(|(leak, _)| Leak { current: age == 0, ..leak }),
            );
        }
        Ok(leaks)
    }

    /// The versions of an entry that can still be read, newest first.
    pub async fn history(&self, id: &str) -> Result<Vec<(StoreInfo, VersionId)>> {
        let versions = self.store.pages(Query { path: Some(entry(id)?), ..Query::default() }).try_concat().await?;
        self.store.load(versions).await?.iter().map(|stored| Ok((stored.json()?, stored.record.id))).collect()
    }

    /// Removes an entry, and with it every past name, description and piece of metadata.
    pub async fn remove(&self, id: &str) -> Result<()> {
        if_found(self.store.delete(copy_record(id)?).await)?;
        retry_stale(|| async {
            let Some((info, version)) = self.get(id).await? else { return Ok(()) };
            let past = self.store.history(entry(id)?, usize::MAX).await?;
            let commit = Commit::from(Change::delete(entry(id)?).when(version))
                .with(Change::delete(pointer(&info)?))
                .with_all(past.iter().map(|version| Change::redact(version.record().id)));
            let names = self.store.memory_at(pointer(&info)?).await?;
            self.store.commit(commit).await?;
            remove_memories(&self.store, &[names].into(), &Actor::Host).await.map(drop)
        })
        .await?;
        self.store.purge().await
    }
}

pub(super) fn missing(name_or_id: &str) -> Error {
    Error::NotFound(format!("store {name_or_id:?}"))
}

fn entries() -> Result<Prefix> {
    "/stores/".parse()
}

fn entry(id: &str) -> Result<MemoryPath> {
    entries()?.join(&format!("{id}.json"))
}

/// The record of how far the copy of store `id` in this workspace has come.
pub(super) fn copy_record(id: &str) -> Result<MemoryPath> {
    format!("/copies/{id}.json").parse()
}

fn names(name: &str) -> Result<Prefix> {
    format!("/names/{:.16}/", Sha256::of(name)).parse()
}

fn pointer(info: &StoreInfo) -> Result<MemoryPath> {
    names(&info.name)?.join(&info.id)
}
