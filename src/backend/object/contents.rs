//! Fetching content: from RAM, else from disk, else with one request for neighbours in a pack.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{bucket::READS_AT_ONCE, format::PackRef, open_store::OpenStore};
use crate::{Error, Result, Sha256, VersionId};

/// Downloading this much that is not wanted takes about as long as another request.
const MOST_GAP_BYTES: u64 = 512 << 10;
const MOST_REQUEST_BYTES: u64 = 8 << 20;

/// Contents that lie close enough in a pack to be fetched together, in order.
#[derive(Clone)]
struct Neighbours {
    pack: PackRef,
    wanted: Vec<WantedContent>,
}

#[derive(Clone)]
struct WantedContent {
    id: VersionId,
    sha256: Sha256,
    range: Range<u64>,
}

type Contents = BTreeMap<VersionId, Bytes>;

impl OpenStore {
    pub async fn contents(self: &Arc<Self>, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        // The order of versions is that of the packs, and of the contents in each.
        let mut found: BTreeMap<VersionId, Option<Bytes>> = versions.iter().map(|&id| (id, None)).collect();
        loop {
            let groups = self.plan_fetches(&mut found)?;
            let mut missing = None;
            let mut fetched = stream::iter(groups).map(|group| self.fetch(group)).buffer_unordered(READS_AT_ONCE);
            while let Some((pack, contents)) = fetched.try_next().await? {
                let Some(contents) = contents else {
                    missing = Some(pack);
                    continue;
                };
                let replica = self.replica.read();
                for (id, bytes) in contents {
                    replica.cache(id, bytes.clone());
                    found.insert(id, Some(bytes));
                }
            }
            let Some(pack) = missing else { return Ok(versions.iter().map(|id| found[id].clone()).collect()) };
            self.adopt(self.without(pack).await?, Vec::new()).await?;
        }
    }

    /// Fills in what is in RAM, and groups the rest.
    fn plan_fetches(&self, found: &mut BTreeMap<VersionId, Option<Bytes>>) -> Result<Vec<Neighbours>> {
        let replica = self.replica.read();
        let mut groups = Vec::<Neighbours>::new();
        for (&id, bytes) in found.iter_mut().filter(|(_, bytes)| bytes.is_none()) {
            let content =
                replica.index.record(id).and_then(|record| record.content_sha256.zip(record.content_size_bytes));
            let Some((sha256, size)) = content else { continue };
            *bytes = if size == 0 { Some(Bytes::new()) } else { replica.cached(id) };
            if bytes.is_some() {
                continue;
            }
            let (pack, start) =
                replica.place(id).ok_or_else(|| Error::damaged(format!("version {id}"), "no pack holds it"))?;
            let wanted = WantedContent { id, sha256, range: start..start + u64::from(size) };
            match groups.last_mut().filter(|group| group.pack == pack && group.can_reach(&wanted.range)) {
                Some(group) => group.wanted.push(wanted),
                None => groups.push(Neighbours { pack, wanted: vec![wanted] }),
            }
        }
        Ok(groups)
    }

    /// `None` if the pack is gone.
    async fn fetch(self: &Arc<Self>, mut group: Neighbours) -> Result<(PackRef, Option<Contents>)> {
        let mut contents = self.fetch_from_disk(group.clone()).await.unwrap_or_default();
        group.wanted.retain(|wanted| !contents.contains_key(&wanted.id));
        let pack = group.pack;
        let Some(range) = group.range() else { return Ok((pack, Some(contents))) };
        let Some(object) = self.log.bucket.get_range(&pack.key(), range.clone()).await? else {
            return Ok((pack, None));
        };
        self.cache_range(pack, range.start, object.bytes.clone()).await;
        self.compute(group.wanted.iter().map(|wanted| wanted.range.end - wanted.range.start).sum(), move |store| {
            for WantedContent { id, sha256, range: own } in group.wanted {
                let content = object.bytes.get((own.start - range.start) as usize..(own.end - range.start) as usize);
                let content = content.filter(|content| Sha256::of(content) == sha256).map(Bytes::copy_from_slice);
                let damaged = || store.log.bucket.damaged(&pack.key(), format!("version {id} does not match its hash"));
                contents.insert(id, content.ok_or_else(damaged)?);
            }
            Ok((pack, Some(contents)))
        })
        .await
    }

    /// Those of the contents that the disk cache has whole.
    async fn fetch_from_disk(&self, Neighbours { pack, wanted }: Neighbours) -> Option<Contents> {
        self.read_disk(move |files| {
            let (read, _) = files.read(pack, wanted.iter().map(|wanted| wanted.range.clone())).ok()?;
            let sound = wanted.iter().zip(read).filter(|(wanted, bytes)| Sha256::of(bytes) == wanted.sha256);
            Some(sound.map(|(wanted, bytes)| (wanted.id, bytes)).collect())
        })
        .await
    }
}

impl Neighbours {
    /// The range of the pack that holds them all, unless there are none.
    fn range(&self) -> Option<Range<u64>> {
        Some(self.wanted.first()?.range.start..self.wanted.last()?.range.end)
    }

    fn can_reach(&self, next: &Range<u64>) -> bool {
        self.range().is_some_and(|range| {
            (range.end..=range.end + MOST_GAP_BYTES).contains(&next.start)
                && next.end - range.start <= MOST_REQUEST_BYTES
        })
    }
}
