//! The store's list of its synced folders, by which an erasure finds them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::{Folder, baseline::Baseline};
use crate::{
    Actor, Change, Commit, Content, Error, Memory, MemoryPath, Prefix, Result, Store, StoreExt, VersionId,
    folder::names,
    private,
    records::{Fixed, RecordKind},
    task::{blocking, retry_stale},
};

/// Erasure must not rewrite these records, or it could no longer find their folders.
pub(crate) const REGISTRY: RecordKind = RecordKind {
    folder: "system:/folders/",
    fixed: Some(Fixed {
        fields: &["locations"],
        place: "the location of a synced folder",
        reason: "detach the folder, then erase again",
    }),
    check: |record| record.json::<Registration>().map(drop),
    ..RecordKind::PLAIN
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Registration {
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    pub version: Option<VersionId>,
    /// Usually one; more if the folder was copied along with its baseline.
    pub locations: Vec<PathBuf>,
    /// How many erasures could not reach it.
    pub missed_erasures: u64,
}

impl Registration {
    pub async fn read(store: &dyn Store, id: &str) -> Result<Option<Self>> {
        store.get(path(id)?).await?.map(Self::decode).transpose()
    }

    pub async fn all(store: &dyn Store) -> Result<Vec<Self>> {
        store.memories(registry()?).and_then(|memory| std::future::ready(Self::decode(memory))).try_collect().await
    }

    fn decode(memory: Memory) -> Result<Self> {
        let id = memory.path.file_name().trim_end_matches(".json").into();
        Ok(Self { id, version: Some(memory.record.id), ..memory.json()? })
    }

    /// Records in the store where the folder is, unless the store is read-only too. Gives a
    /// change that fails once that record has changed.
    pub async fn keep(
        store: &dyn Store,
        known: Option<Self>,
        id: &str,
        root: PathBuf,
        folder: &Folder,
    ) -> Result<Option<Change>> {
        let mut known = known.unwrap_or_else(|| Self { id: id.into(), ..Self::default() });
        if !known.locations.contains(&root) {
            known = blocking(move || {
                known.locations.retain(|dir| is_at(&known.id, dir));
                known.locations.push(root);
                Ok(known)
            })
            .await?;
            match known.save(store, folder.actor()).await {
                Err(Error::ReadOnly(_) | Error::Denied { .. }) if folder.author.is_none() => return Ok(None),
                // The guard that is returned will then fail too, and the next pass tries again.
                Err(Error::PreconditionFailed { .. }) => {}
                saved => saved?,
            }
        }
        Ok(Some(Change::require(path(id)?, known.version)))
    }

    /// Counts an erasure that did not reach the folder.
    pub async fn note_missed_erasure(store: &dyn Store, id: &str, actor: &Actor) -> Result<()> {
        retry_stale(|| async {
            let Some(mut known) = Self::read(store, id).await? else { return Ok(()) };
            known.missed_erasures += 1;
            known.save(store, actor.clone()).await
        })
        .await
    }

    async fn save(&mut self, store: &dyn Store, actor: Actor) -> Result<()> {
        let change = match self.locations.is_empty() {
            true => Change::delete(path(&self.id)?),
            false => Change::write(path(&self.id)?, Content::json(self)?),
        };
        let receipt = store.commit(Commit::by(actor).with(change.when(self.version))).await?;
        self.version = Some(receipt.into_version()?.id);
        Ok(())
    }
}

pub(super) async fn detach(store: &dyn Store, dir: PathBuf, actor: Actor) -> Result<()> {
    let root =
        blocking(move || fs::canonicalize(&dir).or_else(|_| std::path::absolute(&dir)).map_err(|e| Error::io(&dir, e)));
    let root = root.await?;
    let mut known = Registration::all(store).await?;
    known.retain(|known| known.locations.contains(&root));
    if known.is_empty() {
        return Err(Error::NotFound(format!("a folder of this store at {}", root.display())));
    }
    for mut known in known {
        let (id, dir) = (known.id.clone(), root.clone());
        let state = dir.join(names::STATE);
        blocking(move || if is_at(&id, &dir) { private::remove_dir(&state) } else { Ok(()) }).await?;
        known.locations.retain(|dir| *dir != root);
        known.save(store, actor.clone()).await?;
    }
    Ok(())
}

fn is_at(id: &str, dir: &Path) -> bool {
    Baseline::load(&dir.join(names::STATE)).is_ok_and(|found| found.is_some_and(|(baseline, _)| baseline.id == id))
}

fn registry() -> Result<Prefix> {
    Ok(MemoryPath::system("folders")?.as_folder())
}

fn path(id: &str) -> Result<MemoryPath> {
    registry()?.join(&format!("{id}.json"))
}
