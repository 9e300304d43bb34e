//! Erasing, forgetting and scanning across everything that belongs to a store.

use std::collections::HashSet;

use super::{NamedStore, StoreInfo, Workspace, sibling};
use crate::{
    Actor, IntoPath, Result,
    erase::{self, Erased, Erasure, Forgotten, Leak, Subject},
    error::if_found,
    folder::erase_in_folders,
    secrets::Secrets,
};

impl Workspace {
    /// Erases from every store, as [`NamedStore::erase`] does from one. A store that cannot be
    /// opened or changed is named in the receipt, and the rest are still done.
    pub async fn erase(&self, erasure: &Erasure) -> Result<Erased> {
        self.erase_where(erasure, |_| true).await
    }

    async fn erase_where(&self, erasure: &Erasure, wanted: impl Fn(&StoreInfo) -> bool) -> Result<Erased> {
        if !erasure.dry_run {
            self.check_writable()?;
        }
        let (mut receipt, mut done) = (erasure.receipt(), HashSet::new());
        // Listing again finds the forks that were made meanwhile.
        loop {
            let mut stores = self.0.catalog.all().await?;
            stores.retain(|info| wanted(info) && done.insert(info.id.clone()));
            if stores.is_empty() {
                break;
            }
            for info in stores {
                let id = info.id.clone();
                if let Err(error) = self.erase_one(info, erasure, &mut receipt).await {
                    receipt.cannot_reach(format!("store {id}"), error);
                }
                receipt.stores.push(id);
            }
        }
        // Last, so that an interrupted call can be repeated with the same name.
        for id in &receipt.stores {
            receipt.details += self.0.catalog.erase(id, erasure).await?;
        }
        if !erasure.dry_run {
            self.0.catalog.0.purge().await?;
        }
        for unreached in &mut receipt.unreached {
            for text in [&mut unreached.place, &mut unreached.reason] {
                *text = erasure.needle.scrub(text);
            }
        }
        Ok(receipt)
    }

    async fn erase_one(&self, info: StoreInfo, erasure: &Erasure, receipt: &mut Erased) -> Result<()> {
        if !info.unfinished {
            return self.attach(info).await?.erase_own(erasure, receipt).await;
        }
        // It has no index, its dreams and folders are still its source's, and a part may be missing.
        for name in [sibling(&info.id), info.id] {
            if let Some(part) = if_found(self.open_part(&name).await)? {
                erasure.finish(&mut erasure.sweeps(&[&part]), receipt).await?;
            }
        }
        Ok(())
    }
}

impl NamedStore {
    /// Erases from this store and its forks: notes, history, transcripts, dreams, search indexes,
    /// synced folders and the stores' own details. The text is not kept, so after an interruption
    /// call this again.
    ///
    /// ```
    /// # use dreamstore::{Workspace, erase::{Erasure, Needle}, transcript::Event};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// # let team = Workspace::open("memory://").await?.create("team").await?;
    /// team.transcripts().await?.append("s1", [Event::user("Log in with hunter2.")]).await?;
    /// let receipt = team.erase(&Erasure::of(Needle::text("hunter2")?)).await?;
    /// assert!(receipt.is_complete() && receipt.events == 1);
    /// # Ok(()) }
    /// ```
    pub async fn erase(&self, erasure: &Erasure) -> Result<Erased> {
        self.parts.workspace.erase_where(erasure, |info| info.id == self.id() || self.is_ancestor_of(info)).await
    }

    async fn erase_own(&self, erasure: &Erasure, receipt: &mut Erased) -> Result<()> {
        let transcripts = self.transcript_store().await?;
        let mut sweeps = erasure.sweeps(&[&transcripts, self]);
        let found = erasure.finish(&mut sweeps, receipt).await? && !erasure.dry_run;
        if found {
            self.dreams().await?.interrupt().await?;
        }
        let needle = erasure.needle.clone();
        let folders =
            erase_in_folders(self, move |text| needle.erase_from(text), &erasure.actor, erasure.dry_run).await?;
        receipt.files += folders.files as u64;
        folders.unreached.iter().for_each(|file| receipt.cannot_reach(&file.path, &file.reason));
        // A dream or a folder may have written the text before its turn came.
        if found || folders.folders > 0 && !erasure.dry_run {
            erasure.finish(&mut sweeps, receipt).await?;
        }
        Ok(())
    }

    /// [Forgets](erase::forget_memory) the memory at `path`, here and in this store's forks.
    pub async fn forget_memory(&self, path: impl IntoPath, actor: Actor) -> Result<Forgotten> {
        let (subject, mut forgotten) = (Subject::at(self, path.into_path()?).await?, Forgotten::default());
        self.dreams().await?.interrupt().await?;
        self.forget_in_forks(&subject, &actor, &mut forgotten).await?;
        erase::forget_subject(self, &subject, &actor, &mut forgotten).await.map(|()| forgotten)
    }

    /// [Forgets](erase::forget_transcript) a transcript, with the quotes of it here and in this
    /// store's forks.
    pub async fn forget_transcript(&self, id: &str, actor: Actor) -> Result<Forgotten> {
        let transcripts = self.transcripts().await?;
        if transcripts.info(id).await.is_ok() {
            self.dreams().await?.interrupt().await?;
        }
        let mut forgotten = erase::forget_transcript(&transcripts, id, self, actor.clone()).await?;
        self.forget_in_forks(&Subject::Transcript(id.into()), &actor, &mut forgotten).await.map(|()| forgotten)
    }

    async fn forget_in_forks(&self, subject: &Subject, actor: &Actor, forgotten: &mut Forgotten) -> Result<()> {
        let (workspace, own) = (&self.parts.workspace, forgotten.unsupported.len());
        for info in workspace.0.catalog.all().await?.into_iter().filter(|info| self.is_ancestor_of(info)) {
            if !info.unfinished {
                erase::forget_subject(&workspace.attach(info).await?, subject, actor, forgotten).await?;
            } else if let Some(notes) = if_found(workspace.open_part(&info.id).await)? {
                erase::forget_subject(&notes, subject, actor, forgotten).await?;
            }
        }
        forgotten.unsupported.truncate(own);
        Ok(())
    }

    fn is_ancestor_of(&self, other: &StoreInfo) -> bool {
        other.forked_from.contains(&self.info.id)
    }

    /// [Scans](erase::scan) this store's notes, and then its transcripts.
    pub async fn scan(&self, secrets: &Secrets) -> Result<Vec<Leak>> {
        let mut leaks = erase::scan(self, secrets).await?;
        leaks.extend(erase::scan(&self.transcript_store().await?, secrets).await?);
        Ok(leaks)
    }
}
