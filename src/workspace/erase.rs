//! Erasing, forgetting, scanning and verifying all that belongs to a store, and to its forks.

use std::collections::{BTreeSet, HashSet};

use super::{
    NamedStore, Shared, StoreInfo, Workspace,
    places::{CatalogEntry, OpenedStore},
};
use crate::{
    Actor, Error, IntoPath, MemoryId, Prefix, Result, Store, apart,
    erase::{
        self, Erased, Erasure, Forgotten, Leak, Needle, Places, PrunedTranscripts, Retention, Scanned, Traces,
        Unreached,
    },
    secrets::Secrets,
};

impl Workspace {
    /// Erases from every store, as [`NamedStore::erase`] does from one. A store that cannot be
    /// opened or changed is named in the receipt, and the rest are still done.
    pub async fn erase(&self, erasure: &Erasure) -> Result<Erased> {
        self.erase_from(erasure, || self.shared.catalog.all()).await
    }

    async fn erase_from<F>(&self, erasure: &Erasure, list_stores: impl Fn() -> F) -> Result<Erased>
    where
        F: Future<Output = Result<Vec<StoreInfo>>>,
    {
        if !erasure.dry_run {
            self.check_writable()?;
        }
        let (mut receipt, mut done) = (erasure.receipt(), HashSet::new());
        // Listing again finds the forks that were made meanwhile.
        loop {
            let mut stores = list_stores().await?;
            stores.retain(|info| done.insert(info.id.clone()));
            if stores.is_empty() {
                break;
            }
            for info in stores {
                if let Err(error) = self.erase_one(&info, erasure, &mut receipt).await {
                    receipt.cannot_reach(format!("store {}", info.id), error);
                }
                receipt.stores.push(info.id);
            }
        }
        // Last, so that an interrupted call can be repeated with the same name.
        for id in receipt.stores.clone() {
            Places::default().with(self.entry_of(&id)).erase(erasure, &mut receipt).await?;
        }
        receipt.elsewhere = self.shared.backend.copies_elsewhere();
        Unreached::scrub(&mut receipt.unreached, &erasure.needle);
        Ok(receipt)
    }

    async fn erase_one(&self, info: &StoreInfo, erasure: &Erasure, receipt: &mut Erased) -> Result<()> {
        let opened = OpenedStore::of(self, info).await?;
        if !erasure.dry_run {
            opened.stop_filling().await?;
        }
        opened.places().erase(erasure, receipt).await
    }

    fn entry_of<'s>(&'s self, id: &'s str) -> CatalogEntry<'s> {
        CatalogEntry { catalog: &self.shared.catalog, id }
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
        self.workspace.erase_from(erasure, || self.with_forks()).await
    }

    /// The entries of this store, unless it was deleted, and of its forks.
    async fn with_forks(&self) -> Result<Vec<StoreInfo>> {
        let Shared { catalog, lineage, .. } = &*self.workspace.shared;
        let own = catalog.get(self.id()).await?.map(|(info, _)| info);
        Ok(own.into_iter().chain(lineage.forks(catalog, self.id()).await?).collect())
    }

    /// [Forgets](erase::forget_memory) the memory at `path`, here and in this store's forks.
    pub async fn forget_memory(&self, path: impl IntoPath, actor: Actor) -> Result<Forgotten> {
        let memories = self.unless_half_forgotten(erase::memories_at(self, path.into_path()?).await).await?;
        self.forget_memories(&memories, actor).await
    }

    /// [Forgets](erase::forget_folder) the memories in `folder`, here and in this store's forks, and the
    /// transcripts that [belong to it](crate::transcript::Transcripts::within) or to a folder inside it.
    pub async fn forget_folder(&self, folder: &Prefix, actor: Actor) -> Result<Forgotten> {
        let mut parts = Vec::new();
        for id in self.transcripts().await?.all_under(folder).await? {
            parts.push(self.forget_transcript(&id, actor.clone()).await?);
        }
        let memories = match erase::memories_in(self, folder).await {
            Err(Error::NotFound(_)) if !parts.is_empty() => BTreeSet::new(),
            memories => self.unless_half_forgotten(memories).await?,
        };
        let mut forgotten = self.forget_memories(&memories, actor.clone()).await?;
        if erase::remove_memories(self, &apart::records_under(self, folder).await?, &actor).await? > 0 {
            self.purge().await?;
        }
        parts.into_iter().for_each(|part| forgotten.absorb(part, folder));
        Ok(forgotten)
    }

    /// A subject may be missing because an earlier call removed it and then failed at the index. It is not reported
    /// as missing while its words are still there.
    async fn unless_half_forgotten<T>(&self, found: Result<T>) -> Result<T> {
        if matches!(found, Err(Error::NotFound(_))) {
            self.resume_index_purge().await?;
        }
        found
    }

    async fn forget_memories(&self, memories: &BTreeSet<MemoryId>, actor: Actor) -> Result<Forgotten> {
        self.forget(&Traces::of_memories(self, memories).await?, &actor).await
    }

    /// [Forgets](erase::forget_transcript) a transcript, with the quotes of it here and in this
    /// store's forks.
    pub async fn forget_transcript(&self, id: &str, actor: Actor) -> Result<Forgotten> {
        let found = Traces::of_transcript(&self.transcript_store().await?, id).await;
        let (traces, events) = self.unless_half_forgotten(found).await?;
        let forgotten = self.forget(&traces, &actor).await?;
        Ok(Forgotten { events, ..forgotten })
    }

    /// [Prunes](erase::prune_transcripts) this store's transcripts, and clears them from its search index.
    pub async fn prune_transcripts(&self, retention: Retention, actor: Actor) -> Result<PrunedTranscripts> {
        let pruned = erase::prune_transcripts(&self.transcripts().await?, retention, actor).await?;
        if !retention.dry_run {
            self.purge_index().await?;
        }
        Ok(pruned)
    }

    /// The forks go first, so that an interrupted call can find the subject again. Those that were begun
    /// meanwhile may have copied it, so they are gone through afterwards.
    async fn forget(&self, traces: &Traces, actor: &Actor) -> Result<Forgotten> {
        let elsewhere = self.workspace.shared.backend.copies_elsewhere();
        let (mut forgotten, mut done) = (Forgotten { elsewhere, ..Forgotten::default() }, HashSet::new());
        self.forget_in_forks(traces, actor, &mut done, &mut forgotten).await?;
        OpenedStore::whole(self.clone()).await.places().forget(traces, actor, &mut forgotten).await?;
        self.forget_in_forks(traces, actor, &mut done, &mut forgotten).await.map(|()| forgotten)
    }

    async fn forget_in_forks(
        &self,
        traces: &Traces,
        actor: &Actor,
        done: &mut HashSet<String>,
        forgotten: &mut Forgotten,
    ) -> Result<()> {
        let (workspace, own) = (&self.workspace, forgotten.unsupported.len());
        for info in workspace.forks(self.id()).await? {
            if done.contains(&info.id) {
                continue;
            }
            let fork = OpenedStore::of(workspace, &info).await?;
            fork.stop_filling().await?;
            if let Some(notes) = fork.notes() {
                fork.inherited_places().forget(&traces.in_fork(notes).await?, actor, forgotten).await?;
            }
            done.extend((!info.unfinished).then_some(info.id));
        }
        forgotten.unsupported.truncate(own);
        Ok(())
    }

    /// The secrets in every place that [`erase`](Self::erase) reaches, this store's forks included.
    /// [`scan_report`](Self::scan_report) also says where it could not look.
    pub async fn scan(&self, secrets: &Secrets) -> Result<Vec<Leak>> {
        Ok(self.scan_report(secrets).await?.leaks)
    }

    /// Like [`scan`](Self::scan), naming the places that could not be searched.
    pub async fn scan_report(&self, secrets: &Secrets) -> Result<Scanned> {
        let (workspace, needle, mut scanned) = (&self.workspace, Needle::secrets(secrets.clone()), Scanned::default());
        for info in &self.with_forks().await? {
            let before = scanned.leaks.len();
            let scan = async {
                let opened = OpenedStore::of(workspace, info).await?;
                opened.places().with(workspace.entry_of(&info.id)).scan(&needle, &mut scanned).await
            };
            if let Err(error) = scan.await {
                scanned.unreached.push(Unreached::new(format!("store {}", info.id), error));
            }
            let fork = (info.id != self.id()).then_some(&info.id);
            scanned.leaks[before..].iter_mut().for_each(|leak| leak.fork = fork.cloned());
        }
        Unreached::scrub(&mut scanned.unreached, &needle);
        Ok(scanned)
    }

    pub(super) async fn verify_places(&self) -> Result<()> {
        OpenedStore::whole(self.clone()).await.places().with(self.workspace.entry_of(self.id())).verify().await
    }
}
