//! Copying a store to another workspace, and bringing such a copy up to date.

use std::sync::Arc;

use super::{NamedStore, StoreInfo, Workspace, catalog::copy_record, fork::explain_race, transcripts_name};
use crate::{
    Content, Cursor, Error, Result, Store, StoreExt,
    replicate::{self, Lineage},
};

/// Where the notes and the transcripts of a copy were when it was last complete.
type Reached = [Cursor; 2];

impl Workspace {
    /// Copies a store into another workspace, on any backend, with its id, details, history, transcripts and dreams.
    /// The copy is not archived, and has none of the source's synced folders.
    ///
    /// Called again, it sends only what is new and repeats the erasures and prunes made since, so it can keep a backup.
    /// If it is interrupted, call it again too. A first copy is [unfinished](Self::unfinished) until it is whole. So
    /// is one whose notes have to be sent again, because history was pruned before it had been copied.
    ///
    /// Fails with [`Error::Diverged`], and changes nothing, if anything else has written to the copy, and with
    /// [`Error::Conflict`] if `other` holds the original store.
    ///
    /// ```
    /// # use dreamstore::{StoreExt, Workspace};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// # let (live, backup) = (Workspace::open("memory://").await?, Workspace::open("memory://").await?);
    /// let team = live.create("team").await?;
    /// live.copy_to("team", &backup).await?;
    /// team.write("deploy.md", "Run make ship.").await?;
    /// assert_eq!(live.copy_to("team", &backup).await?.read("deploy.md").await?.text, "Run make ship.");
    /// # Ok(()) }
    /// ```
    pub async fn copy_to(&self, name_or_id: &str, other: &Workspace) -> Result<NamedStore> {
        other.check_writable()?;
        let source = self.store(name_or_id).await?;
        let copying = Copying { info: StoreInfo { archived_at: None, ..source.info.clone() }, source, to: other };
        let (catalog, id) = (&other.shared.catalog, &copying.info.id);
        let is_whole = catalog.get(id).await?.is_some_and(|(there, _)| !there.unfinished);
        if !(is_whole && copying.update().await?) {
            other.add_filled(copying.info.clone(), || copying.send()).await?;
        }
        catalog.replace(&copying.info).await?;
        let copy = other.store(id).await?;
        copy.purge_index().await.map(|()| copy)
    }
}

struct Copying<'w> {
    source: NamedStore,
    to: &'w Workspace,
    /// The entry that the copy gets.
    info: StoreInfo,
}

/// The notes or the transcripts, on both sides.
struct Part {
    name: String,
    from: Arc<dyn Store>,
    to: Arc<dyn Store>,
}

impl Copying<'_> {
    async fn parts(&self) -> Result<[Part; 2]> {
        let part = async |name: String, from| {
            Ok::<_, Error>(Part { to: self.to.policy.guard(&self.info, self.to.open_part(&name).await?), name, from })
        };
        let id = &self.info.id;
        let notes = part(id.clone(), self.source.parts.notes.clone()).await?;
        Ok([notes, part(transcripts_name(id), self.source.transcript_store().await?).await?])
    }

    async fn send(&self) -> Result<()> {
        let [notes, transcripts] = self.parts().await?;
        replicate::copy(&transcripts.from, &transcripts.to).await?;
        let reached = replicate::copy_detached(&notes.from, &notes.to).await?;
        // A dream may have ended meanwhile, and the copy must hold every event that it read.
        let reached: Reached = [reached, replicate::copy(&transcripts.from, &transcripts.to).await?];
        self.to.shared.catalog.store.write(copy_record(&self.info.id)?, Content::json(&reached)?).await.map(drop)
    }

    /// Updates a whole copy. `false` if a part of it had to be emptied, which leaves it unfinished.
    async fn update(&self) -> Result<bool> {
        let catalog = &self.to.shared.catalog;
        let Some(record) = catalog.store.get(copy_record(&self.info.id)?).await? else {
            return Err(Error::Conflict(format!(
                "the destination holds the original of store {}, so nothing was copied; to restore a backup, copy it \
                 to a workspace that does not have this store",
                self.info.id
            )));
        };
        let reached: Reached = record.json()?;
        let mut overtaken = Vec::new();
        for (at, part) in self.parts().await?.into_iter().enumerate() {
            let now = part.to.status().await?.cursor;
            match replicate::compare(&part.from, &part.to).await? {
                Lineage::Continues => {}
                Lineage::Overtaken => overtaken.push(part.name),
                // With no history left to compare, only a copy that has not moved is safe to empty.
                Lineage::Unknown if reached[at] == now => overtaken.push(part.name),
                Lineage::Unknown | Lineage::Diverged => return Err(Error::Diverged),
            }
        }
        if overtaken.is_empty() {
            return self.send().await.map(|()| true).map_err(|error| explain_race(&self.info.id, error));
        }
        catalog.edit(&self.info.id, |info| Ok(StoreInfo { unfinished: true, ..info })).await?;
        self.to.shared.pool.remove(&self.info.id);
        for name in overtaken {
            self.to.shared.backend.destroy(&name).await?;
        }
        Ok(false)
    }
}
