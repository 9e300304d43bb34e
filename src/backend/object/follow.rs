//! Keeping the replica up with the log.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use futures_util::{
    FutureExt, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio::time::Instant;

use super::{
    bucket::{Object, READS_AT_ONCE},
    format::{Manifest, PackHeader, PackRef},
    open_store::{LogCheck, OpenStore},
};
use crate::{Error, Position, Result, freshness::Moment};

/// With a disk cache, this much of a pack is fetched with its header. For the pack of a recent commit
/// that is all of it, so reading the new notes takes no further round trip.
const PREFETCHED_BYTES: u64 = 256 << 10;

/// A pack that the replica has yet to take in.
pub(super) struct NewPack {
    pub header: PackHeader,
    /// Its first bytes, if the disk cache is to get them.
    pub front: Option<Bytes>,
}

impl OpenStore {
    /// Makes the replica as fresh as reads have to be. If a read `names` a position that the replica
    /// lacks, the log is checked in any case, since the caller may have it from another process.
    pub async fn freshen(self: &Arc<Self>, names: Option<Position>) -> Result<()> {
        let reached = names.is_none_or(|position| position <= self.replica.read().index.status.position());
        let is_fresh =
            |(moment, time): (Moment, Instant)| moment > Moment::of_read() || time.elapsed() < self.options.staleness;
        let check = {
            let mut freshness = self.freshness.lock();
            if reached && freshness.as_of.is_some_and(is_fresh) {
                return Ok(());
            }
            let (waiting, running) = match &freshness.check {
                LogCheck::None => (None, None),
                LogCheck::Waiting(check) => (check.upgrade(), None),
                LogCheck::Started(check) => (None, check.upgrade()),
            };
            waiting.unwrap_or_else(|| {
                // It is a task, so that the readers who are ready to run join it before it starts.
                let task = tokio::spawn(self.clone().check_after(running));
                let check = task.map(|ended| ended.map_err(|e| Error::storage("reading the log", e))?).boxed().shared();
                freshness.check = check.downgrade().map_or(LogCheck::None, LogCheck::Waiting);
                check
            })
        };
        check.await
    }

    async fn check_after(self: Arc<Self>, running: Option<impl Future + Send>) -> Result<()> {
        if let Some(running) = running {
            running.await;
        }
        if let check = &mut self.freshness.lock().check
            && let LogCheck::Waiting(waiting) = check
        {
            *check = LogCheck::Started(waiting.clone());
        }
        self.catch_up().await
    }

    pub async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let began = Some((Moment::now(), Instant::now()));
        let refreshed = self.log.refresh().await;
        if self.log.is_deleted() {
            self.mirror_or_warn(HashMap::new()).await;
        }
        self.adopt(refreshed?, Vec::new()).await?;
        let mut freshness = self.freshness.lock();
        freshness.as_of = freshness.as_of.max(began);
        Ok(())
    }

    /// Takes in what this process has just written. If that fails, the next read tries again.
    pub async fn adopt_own(self: &Arc<Self>, manifest: Arc<Manifest>, packs: Vec<NewPack>) {
        if self.adopt(manifest, packs).await.is_err() {
            self.freshness.lock().as_of = None;
        }
    }

    /// Moves the replica to `manifest` or a later one, in one step so that no reader sees part of it.
    pub async fn adopt(self: &Arc<Self>, mut manifest: Arc<Manifest>, in_hand: Vec<NewPack>) -> Result<()> {
        let mut new: HashMap<_, _> = in_hand.into_iter().map(|new| (new.header.pack, new)).collect();
        'manifest: loop {
            if manifest.slot <= self.replica.read().manifest.slot {
                return Ok(());
            }
            let mut unknown = self.unknown(&manifest);
            unknown.retain(|pack| !new.contains_key(pack));
            let mut fetched = self.fetch_headers(unknown);
            while let Some((pack, found)) = fetched.try_next().await? {
                let Some(found) = found else {
                    manifest = self.without(pack).await?;
                    continue 'manifest;
                };
                new.insert(pack, found);
            }
            break;
        }
        let fronts = new.iter_mut().filter_map(|(&pack, new)| Some((pack, new.front.take()?))).collect();
        self.compute(new.keys().map(|pack| pack.front().end).sum(), move |store| {
            store.replica.write().install(manifest, new.into_iter().map(|(pack, new)| (pack, new.header)).collect());
            Ok(())
        })
        .await?;
        self.mirror_or_warn(fronts).await;
        Ok(())
    }

    /// Fills the replica of a store that nobody reads yet, which can be done one pack at a time.
    pub async fn load(self: &Arc<Self>) -> Result<()> {
        let (manifest, mut fronts) = (self.log.latest(), HashMap::new());
        let mut fetched = self.fetch_headers(manifest.packs.clone());
        while let Some((pack, Some(NewPack { header, front }))) = fetched.try_next().await? {
            fronts.extend(front.map(|front| (pack, front)));
            self.compute(pack.front().end, move |store| {
                store.replica.write().absorb(header);
                Ok(())
            })
            .await?;
        }
        drop(fetched);
        self.adopt(manifest.clone(), Vec::new()).await?;
        // Slot 0 is not stored, so nothing was adopted or mirrored for it.
        if !fronts.is_empty() || manifest.slot == 0 {
            self.mirror_or_warn(fronts).await;
        }
        Ok(())
    }

    fn unknown(&self, manifest: &Manifest) -> Vec<PackRef> {
        let replica = self.replica.read();
        manifest.packs.iter().copied().filter(|&pack| !replica.knows(pack)).collect()
    }

    /// Each pack in turn, or `None` if it is gone.
    fn fetch_headers(self: &Arc<Self>, packs: Vec<PackRef>) -> BoxStream<'_, Result<(PackRef, Option<NewPack>)>> {
        let fetch = move |pack| async move { Ok((pack, self.fetch_header(pack).await?)) };
        stream::iter(packs).map(fetch).buffered(READS_AT_ONCE).boxed()
    }

    async fn fetch_header(self: &Arc<Self>, pack: PackRef) -> Result<Option<NewPack>> {
        if let Some(header) = self.cached_header(pack).await {
            return Ok(Some(NewPack { header, front: None }));
        }
        let has_disk = self.options.disk.is_some();
        let range = 0..pack.front().end.max(if has_disk { PREFETCHED_BYTES } else { 0 });
        let Some(Object { bytes, size, .. }) = self.log.bucket.get_range(&pack.key(), range).await? else {
            return Ok(None);
        };
        let front = has_disk.then(|| bytes.clone());
        let header = self.compute(pack.front().end, move |store| store.decode(pack, &bytes, size)).await?;
        Ok(Some(NewPack { header, front }))
    }

    pub fn decode(&self, pack: PackRef, front: &[u8], size: u64) -> Result<PackHeader> {
        PackHeader::decode(pack, front, size).map_err(|cause| self.log.bucket.damaged(&pack.key(), cause))
    }

    /// The manifest that explains a missing pack: a checkpoint or a purge has replaced it.
    pub async fn without(&self, missing: PackRef) -> Result<Arc<Manifest>> {
        let manifest = self.log.refresh().await?;
        if manifest.packs.contains(&missing) { Err(self.log.missing(&missing.key()).await) } else { Ok(manifest) }
    }

    /// Checks that every live pack is there, with a sound header and the right length.
    pub async fn check_packs(self: &Arc<Self>) -> Result<()> {
        let mut fetched = self.fetch_headers(self.log.latest().packs.clone());
        while let Some((pack, found)) = fetched.try_next().await? {
            if found.is_none() {
                self.without(pack).await?;
            }
        }
        self.catch_up().await
    }
}
