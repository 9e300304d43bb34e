//! Keeping the index up with the log.

use std::{collections::HashMap, sync::Arc};

use futures_util::{
    FutureExt, StreamExt, TryStreamExt,
    future::{BoxFuture, WeakShared},
    stream::{self, BoxStream},
};
use tokio::time::Instant;

use super::{
    bucket::READS_AT_ONCE,
    format::{Header, Manifest, PackRef},
    store::Shared,
};
use crate::{Error, Position, Result};

/// Lets readers share requests. A reader can only share one that starts after it arrived.
pub(super) struct Freshness {
    /// The index shows every commit that was acknowledged before this.
    as_of: Option<Instant>,
    check: Option<WeakShared<BoxFuture<'static, Result<()>>>>,
    started: bool,
}

impl Freshness {
    pub fn now() -> Self {
        Self { as_of: Some(Instant::now()), check: None, started: false }
    }
}

impl Shared {
    /// Makes the index as fresh as reads have to be. A read that `names` a position has seen it
    /// somewhere, so it is never told that the position does not exist.
    pub async fn freshen(self: &Arc<Self>, names: Option<Position>) -> Result<()> {
        let reached = names.is_none_or(|position| position <= self.state.read().index.status.position());
        let check = {
            let mut freshness = self.freshness.lock();
            if reached && freshness.as_of.is_some_and(|time| time.elapsed() < self.options.staleness) {
                return Ok(());
            }
            match freshness.check.as_ref().and_then(WeakShared::upgrade) {
                Some(check) if !freshness.started => check,
                running => {
                    // As a task, so that the readers who are ready to run join it before it starts.
                    let task = tokio::spawn(self.clone().check_after(running));
                    let check =
                        task.map(|ended| ended.map_err(|e| Error::storage("reading the log", e))?).boxed().shared();
                    (freshness.check, freshness.started) = (check.downgrade(), false);
                    check
                }
            }
        };
        check.await
    }

    async fn check_after(self: Arc<Self>, running: Option<impl Future + Send>) -> Result<()> {
        if let Some(running) = running {
            running.await;
        }
        self.freshness.lock().started = true;
        self.catch_up().await
    }

    pub async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let began = Some(Instant::now());
        self.adopt(self.log.refresh().await?, Vec::new()).await?;
        let mut freshness = self.freshness.lock();
        freshness.as_of = freshness.as_of.max(began);
        Ok(())
    }

    /// Takes in what this handle has just written. If that fails, the next read tries again.
    pub async fn adopt_own(self: &Arc<Self>, manifest: Arc<Manifest>, headers: Vec<Header>) {
        if self.adopt(manifest, headers).await.is_err() {
            self.freshness.lock().as_of = None;
        }
    }

    /// Moves the index to `manifest` or a later one, in one step so that no reader sees part of it.
    pub async fn adopt(self: &Arc<Self>, mut manifest: Arc<Manifest>, in_hand: Vec<Header>) -> Result<()> {
        let mut headers: HashMap<_, _> = in_hand.into_iter().map(|header| (header.pack, header)).collect();
        'manifest: loop {
            if manifest.slot <= self.state.read().manifest.slot {
                return Ok(());
            }
            let mut unknown = self.unknown(&manifest);
            unknown.retain(|pack| !headers.contains_key(pack));
            let mut fetched = self.headers(unknown);
            while let Some((pack, header)) = fetched.try_next().await? {
                let Some(header) = header else {
                    manifest = self.without(pack).await?;
                    continue 'manifest;
                };
                headers.insert(pack, header);
            }
            break;
        }
        let bytes = headers.keys().map(|pack| pack.front().end).sum();
        self.compute(bytes, move |shared| {
            shared.state.write().install(manifest, headers);
            Ok(())
        })
        .await
    }

    /// Fills the index of a handle that nobody reads yet, and so one pack at a time.
    pub async fn load(self: &Arc<Self>) -> Result<()> {
        let manifest = self.log.latest();
        let mut fetched = self.headers(manifest.packs.clone());
        while let Some((pack, Some(header))) = fetched.try_next().await? {
            self.compute(pack.front().end, move |shared| {
                shared.state.write().absorb(header);
                Ok(())
            })
            .await?;
        }
        drop(fetched);
        self.adopt(manifest, Vec::new()).await
    }

    fn unknown(&self, manifest: &Manifest) -> Vec<PackRef> {
        let state = self.state.read();
        manifest.packs.iter().copied().filter(|&pack| !state.knows(pack)).collect()
    }

    /// Each pack's header in turn, or `None` if the pack is gone.
    fn headers(self: &Arc<Self>, packs: Vec<PackRef>) -> BoxStream<'_, Result<(PackRef, Option<Header>)>> {
        let fetch =
            move |pack: PackRef| async move { Ok((pack, self.log.bucket.get_range(&pack.key(), pack.front()).await?)) };
        let decode = move |(pack, found): (PackRef, Option<(bytes::Bytes, u64)>)| async move {
            let Some((front, size)) = found else { return Ok((pack, None)) };
            self.compute(pack.front().end, move |shared| Ok((pack, Some(shared.decode(pack, &front, size)?)))).await
        };
        stream::iter(packs).map(fetch).buffered(READS_AT_ONCE).and_then(decode).boxed()
    }

    pub fn decode(&self, pack: PackRef, front: &[u8], size: u64) -> Result<Header> {
        Header::decode(pack, front, size).map_err(|cause| self.log.bucket.damaged(&pack.key(), cause))
    }

    /// The manifest that explains a missing pack: a checkpoint or a purge has replaced it.
    pub async fn without(&self, missing: PackRef) -> Result<Arc<Manifest>> {
        let manifest = self.log.refresh().await?;
        if manifest.packs.contains(&missing) { Err(self.log.missing(&missing.key()).await) } else { Ok(manifest) }
    }

    /// Checks that every live pack is there, with a sound header and the right length.
    pub async fn check_packs(self: &Arc<Self>) -> Result<()> {
        let mut fetched = self.headers(self.log.latest().packs.clone());
        while let Some((pack, header)) = fetched.try_next().await? {
            if header.is_none() {
                self.without(pack).await?;
            }
        }
        self.catch_up().await
    }
}
