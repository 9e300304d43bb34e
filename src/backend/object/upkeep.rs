//! Rewriting packs: a checkpoint merges small ones, and a purge cleans those that hold what was removed.

use std::{collections::HashSet, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use super::{
    bucket::READS_AT_ONCE,
    format::{MOST_PACK_BYTES, Manifest, PACKS, Pack, PackRef, PackRow},
    log::Amended,
    open_store::OpenStore,
    publish::discard,
    replica::{PackLayout, Replica},
};
use crate::Result;

/// A pack this small is merged with any newer neighbour.
const SMALL_PACK_BYTES: u64 = 64 << 10;

/// A busy writer keeps small merged packs this long, or a distant reader could find the newest ones
/// gone each time it tried. A purge does not wait.
const LINGER: Duration = Duration::from_secs(10);
const MOST_LINGERING_BYTES: u64 = 8 << 20;

/// How often a checkpoint also clears away what stopped processes left behind.
const SLOTS_PER_SWEEP: u64 = 4096;

impl OpenStore {
    /// Starts a checkpoint if the last `added` packs made one due, so that of many writers one does.
    pub fn start_checkpoint_if_due(self: &Arc<Self>, unmerged: u32, added: u32) {
        if unmerged % self.options.checkpoint_every < added
            && let Ok(mut last) = self.upkeep.clone().try_lock_owned()
        {
            let store = self.clone();
            tokio::spawn(async move { store.checkpoint(&mut last).await });
        }
    }

    pub async fn checkpoint_if_nearly_due(self: &Arc<Self>) {
        if self.log.latest().unmerged >= self.options.checkpoint_every - 1
            && let Ok(mut last) = self.upkeep.try_lock()
        {
            self.checkpoint(&mut last).await;
        }
    }

    /// A failure costs only speed, and a later commit tries again.
    async fn checkpoint(self: &Arc<Self>, last: &mut Option<Instant>) {
        let busy = last.replace(Instant::now()).is_some_and(|last| last.elapsed() < LINGER);
        let merge_all = async {
            let (mut counted, runs) = {
                let replica = self.replica.read();
                (replica.manifest.unmerged, runs_to_merge(&replica))
            };
            if runs.is_empty() {
                let count_off = |manifest: &mut Manifest| {
                    manifest.unmerged = manifest.unmerged.saturating_sub(counted);
                    true
                };
                self.log.amend(count_off).await?;
            }
            for MergeRun { packs, bytes } in runs {
                let replaced = self.rewrite(packs, std::mem::take(&mut counted)).await?;
                if busy && bytes <= MOST_LINGERING_BYTES {
                    let bucket = self.log.bucket.clone();
                    tokio::spawn(async move {
                        sleep(LINGER).await;
                        discard(&bucket, &replaced).await;
                    });
                } else {
                    discard(&self.log.bucket, &replaced).await;
                }
            }
            if sweep_is_due(&self.log.latest()) {
                self.sweep().await?;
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
        let target = self.replica.read().last_removal;
        loop {
            let Some(pack) = self.replica.read().dirty_pack(target) else { break };
            discard(&self.log.bucket, &self.rewrite(vec![pack], 0).await?).await;
            self.catch_up().await?;
        }
        self.sweep().await?;
        let finish = |manifest: &mut Manifest| std::mem::replace(&mut manifest.purged, target) < target;
        self.log.amend(finish).await?.settled()?;
        self.purge_disk().await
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
            let wanted = !listed.is_empty() || sweep_is_due(manifest);
            manifest.swept = manifest.slot + 1;
            wanted
        };
        match self.log.amend(announce).await?.settled()? {
            Some(manifest) => self.log.bucket.delete(strays(listed, &manifest)).await,
            None => Ok(()),
        }
    }

    /// Replaces a run of packs with one that holds only what the index does, and gives the packs to
    /// delete. It gives way if any is replaced first, or two erasers could restore each other's text.
    async fn rewrite(self: &Arc<Self>, run: Vec<PackRef>, merged: u32) -> Result<Vec<PackRef>> {
        let fetch = |pack: PackRef| async move { self.log.bucket.get(&pack.key()).await.map(|found| (pack, found)) };
        let mut fetched = stream::iter(run.clone()).map(fetch).buffered(READS_AT_ONCE);
        let mut old = Vec::new();
        while let Some((pack, found)) = fetched.try_next().await? {
            let Some(found) = found else { return self.without(pack).await.map(|_| Vec::new()) };
            old.push((pack, found.bytes));
        }
        let size = old.iter().map(|(_, bytes)| bytes.len() as u64).sum();
        let new = self.compute(size, |store| store.clean(old)).await?;
        let swap = |manifest: &mut Manifest, new: &[PackRef]| {
            let Some(start) = manifest.packs.windows(run.len()).position(|packs| packs == run) else { return false };
            manifest.packs.splice(start..start + run.len(), new.iter().copied());
            manifest.unmerged = manifest.unmerged.saturating_sub(merged);
            true
        };
        let swapped = self.publish(vec![new], swap).await?.settled()?;
        Ok(swapped.map_or_else(Vec::new, |_| run))
    }

    fn clean(&self, old: Vec<(PackRef, Bytes)>) -> Result<Pack> {
        let headers = old.iter().map(|(pack, bytes)| self.decode(*pack, bytes, bytes.len() as u64));
        let headers = headers.collect::<Result<Vec<_>>>()?;
        let index = &self.replica.read().index;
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
                new.push(PackRow { record: record.clone(), removals: row.removals.clone() }, content);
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

fn sweep_is_due(manifest: &Manifest) -> bool {
    manifest.slot - manifest.swept >= SLOTS_PER_SWEEP
}

struct MergeRun {
    packs: Vec<PackRef>,
    bytes: u64,
}

/// From the newest pack back, a run takes in each neighbour of up to twice its size. Sizes therefore
/// double with age, so there are few packs and each byte is rewritten few times.
fn runs_to_merge(replica: &Replica) -> Vec<MergeRun> {
    let mut runs = Vec::<MergeRun>::new();
    for &PackLayout { pack, size, .. } in replica.layouts().rev() {
        match runs.last_mut() {
            Some(run) if size <= SMALL_PACK_BYTES.max(2 * run.bytes) && run.bytes + size <= MOST_PACK_BYTES => {
                run.packs.insert(0, pack);
                run.bytes += size;
            }
            _ => runs.push(MergeRun { packs: vec![pack], bytes: size }),
        }
    }
    runs.retain(|run| run.packs.len() > 1);
    runs
}
