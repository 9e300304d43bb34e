//! Rewriting packs: a checkpoint merges small ones, and a purge cleans those that hold what was removed.

use std::{collections::HashSet, sync::Arc};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    bucket::READS_AT_ONCE,
    format::{MOST_PACK_BYTES, Manifest, PACKS, Pack, PackRef, Row},
    log::Amended,
    state::State,
    store::Shared,
};
use crate::Result;

/// A pack this small is merged with any newer neighbour.
const SMALL_PACK_BYTES: u64 = 64 << 10;

impl Shared {
    /// Starts a checkpoint if the last `added` packs made one due, so that of many writers one does.
    pub fn start_checkpoint_if_due(self: &Arc<Self>, unmerged: u32, added: u32) {
        if unmerged % self.options.checkpoint_every < added
            && let Ok(turn) = self.upkeep.clone().try_lock_owned()
        {
            let shared = self.clone();
            tokio::spawn(async move {
                shared.checkpoint().await;
                drop(turn);
            });
        }
    }

    pub async fn checkpoint_if_nearly_due(self: &Arc<Self>) {
        if self.log.latest().unmerged >= self.options.checkpoint_every - 1
            && let Ok(_turn) = self.upkeep.try_lock()
        {
            self.checkpoint().await;
        }
    }

    /// A failure costs only speed, and a later commit tries again.
    async fn checkpoint(self: &Arc<Self>) {
        let merge_all = async {
            let (mut counted, runs) = {
                let state = self.state.read();
                (state.manifest.unmerged, runs_to_merge(&state))
            };
            if runs.is_empty() {
                let count_off = |manifest: &mut Manifest| {
                    manifest.unmerged = manifest.unmerged.saturating_sub(counted);
                    true
                };
                self.log.amend(count_off).await?;
            }
            for run in runs {
                self.rewrite(run, std::mem::take(&mut counted)).await?;
            }
            self.log.mark_checkpoint().await
        };
        if let Err(error) = merge_all.await {
            tracing::warn!(%error, "could not make a checkpoint");
        }
    }

    pub async fn purge(self: Arc<Self>) -> Result<()> {
        let _turn = self.upkeep.lock().await;
        self.catch_up().await?;
        let target = self.state.read().last_removal;
        loop {
            let Some(pack) = self.state.read().dirty_pack(target) else { break };
            self.rewrite(vec![pack], 0).await?;
            self.catch_up().await?;
        }
        self.sweep().await?;
        let finish = |manifest: &mut Manifest| std::mem::replace(&mut manifest.purged, target) < target;
        self.log.amend(finish).await?.settled().map(drop)
    }

    /// Deletes the packs that the log does not list. One of them may be about to be committed, so the
    /// sweep first takes a slot, and a writer that meets it uploads again.
    async fn sweep(&self) -> Result<()> {
        let strays = |mut keys: Vec<String>, manifest: &Manifest| {
            let live: HashSet<_> = manifest.packs.iter().map(|pack| pack.key()).collect();
            keys.retain(|key| !live.contains(key));
            keys
        };
        let listed = strays(self.log.bucket.list(PACKS).await?, &self.log.latest());
        let announce = |manifest: &mut Manifest| {
            manifest.swept = manifest.slot + 1;
            !listed.is_empty()
        };
        match self.log.amend(announce).await?.settled()? {
            Some(manifest) => self.log.bucket.delete(strays(listed, &manifest)).await,
            None => Ok(()),
        }
    }

    /// Replaces a run of packs with one that holds only what the index does. It gives way if any of
    /// them is replaced first, or two erasers could restore each other's text.
    async fn rewrite(self: &Arc<Self>, run: Vec<PackRef>, merged: u32) -> Result<()> {
        let fetch = |pack: PackRef| async move { self.log.bucket.get(&pack.key()).await.map(|bytes| (pack, bytes)) };
        let mut fetched = stream::iter(run.clone()).map(fetch).buffered(READS_AT_ONCE);
        let mut old = Vec::new();
        while let Some((pack, bytes)) = fetched.try_next().await? {
            let Some(bytes) = bytes else { return self.without(pack).await.map(drop) };
            old.push((pack, bytes));
        }
        let size = old.iter().map(|(_, bytes)| bytes.len() as u64).sum();
        let new = self.compute(size, |shared| shared.clean(old)).await?;
        let swap = |manifest: &mut Manifest, new: &[PackRef]| {
            let Some(start) = manifest.packs.windows(run.len()).position(|packs| packs == run) else { return false };
            manifest.packs.splice(start..start + run.len(), new.iter().copied());
            manifest.unmerged = manifest.unmerged.saturating_sub(merged);
            true
        };
        if self.publish(vec![new], swap).await?.settled()?.is_some() {
            self.discard(&run).await;
        }
        Ok(())
    }

    fn clean(&self, old: Vec<(PackRef, Bytes)>) -> Result<Pack> {
        let headers = old.iter().map(|(pack, bytes)| self.decode(*pack, bytes, bytes.len() as u64));
        let headers = headers.collect::<Result<Vec<_>>>()?;
        let index = &self.state.read().index;
        let mut new = Pack { as_of: index.status.position(), ..Pack::default() };
        for (header, (_, bytes)) in headers.iter().zip(&old) {
            new.pruned.extend(&header.pruned);
            for (row, start) in header.rows.iter().zip(header.offsets()) {
                let Some(record) = index.record(row.record.id) else {
                    new.pruned.push((row.record.commit_id, row.record.position()));
                    continue;
                };
                let content =
                    record.content_sha256.map(|_| bytes.slice(start as usize..(start + row.content_bytes()) as usize));
                new.push(Row { record: record.clone(), removals: row.removals.clone() }, content);
            }
        }
        if !new.rows.is_sorted_by(|a, b| a.record.id.sequence() < b.record.id.sequence()) {
            return Err(self.log.bucket.damaged(PACKS, "their versions are out of order"));
        }
        new.pruned.sort_unstable();
        new.pruned.dedup();
        Ok(new)
    }
}

impl Amended {
    /// For work that can simply be done again, an unknown outcome is a failure.
    fn settled(self) -> Result<Option<Arc<Manifest>>> {
        match self {
            Self::Written(manifest) => Ok(Some(manifest)),
            Self::Outdated => Ok(None),
            Self::Unknown(error) => Err(error),
        }
    }
}

/// From the newest pack back, a run takes in each neighbour of up to twice its size. Sizes therefore
/// double with age, so there are few packs and each byte is rewritten few times.
fn runs_to_merge(state: &State) -> Vec<Vec<PackRef>> {
    let (mut runs, mut bytes) = (Vec::<Vec<PackRef>>::new(), 0);
    for layout in state.layouts().rev() {
        let fits = layout.size <= SMALL_PACK_BYTES.max(2 * bytes) && bytes + layout.size <= MOST_PACK_BYTES;
        match runs.last_mut().filter(|_| fits) {
            Some(run) => {
                run.insert(0, layout.pack);
                bytes += layout.size;
            }
            None => {
                runs.push(vec![layout.pack]);
                bytes = layout.size;
            }
        }
    }
    runs.retain(|run| run.len() > 1);
    runs
}
