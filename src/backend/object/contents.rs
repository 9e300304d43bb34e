//! Fetching content, with one request for neighbours in a pack.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{bucket::READS_AT_ONCE, format::PackRef, store::Shared};
use crate::{Error, Result, Sha256, VersionId};

/// Downloading this much that is not wanted takes about as long as another request.
const MOST_GAP_BYTES: u64 = 512 << 10;
const MOST_REQUEST_BYTES: u64 = 8 << 20;

/// One request, and the contents in it.
struct Span {
    pack: PackRef,
    range: Range<u64>,
    parts: Vec<Part>,
}

struct Part {
    id: VersionId,
    sha256: Sha256,
    range: Range<u64>,
}

impl Shared {
    pub async fn contents(self: &Arc<Self>, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        // In the order of versions, which is that of packs and of the contents in each.
        let mut found: BTreeMap<VersionId, Option<Bytes>> = versions.iter().map(|&id| (id, None)).collect();
        loop {
            let spans = self.plan_spans(&mut found)?;
            let mut missing = None;
            let mut fetched = stream::iter(spans).map(|span| self.fetch(span)).buffer_unordered(READS_AT_ONCE);
            while let Some((pack, contents)) = fetched.try_next().await? {
                match contents {
                    Some(contents) => found.extend(contents.into_iter().map(|(id, bytes)| (id, Some(bytes)))),
                    None => missing = Some(pack),
                }
            }
            let Some(pack) = missing else { return Ok(versions.iter().map(|id| found[id].clone()).collect()) };
            self.adopt(self.without(pack).await?, Vec::new()).await?;
        }
    }

    /// Fills in what is cached, and plans requests for the rest.
    fn plan_spans(&self, found: &mut BTreeMap<VersionId, Option<Bytes>>) -> Result<Vec<Span>> {
        let state = self.state.read();
        let mut spans = Vec::<Span>::new();
        for (&id, bytes) in found.iter_mut().filter(|(_, bytes)| bytes.is_none()) {
            let content =
                state.index.record(id).and_then(|record| record.content_sha256.zip(record.content_size_bytes));
            let Some((sha256, size)) = content else { continue };
            *bytes = if size == 0 { Some(Bytes::new()) } else { state.cache.lock().get(id) };
            if bytes.is_some() {
                continue;
            }
            let (pack, start) =
                state.place(id).ok_or_else(|| Error::damaged(format!("version {id}"), "no pack holds it"))?;
            let part = Part { id, sha256, range: start..start + u64::from(size) };
            match spans.last_mut().filter(|span| span.pack == pack && span.can_reach(&part.range)) {
                Some(span) => {
                    span.range.end = part.range.end;
                    span.parts.push(part);
                }
                None => spans.push(Span { pack, range: part.range.clone(), parts: vec![part] }),
            }
        }
        Ok(spans)
    }

    /// `None` if the pack is gone.
    async fn fetch(self: &Arc<Self>, span: Span) -> Result<(PackRef, Option<Vec<(VersionId, Bytes)>>)> {
        let Span { pack, range, parts } = span;
        let Some((bytes, _)) = self.log.bucket.get_range(&pack.key(), range.clone()).await? else {
            return Ok((pack, None));
        };
        self.compute(parts.iter().map(|part| part.range.end - part.range.start).sum(), move |shared| {
            let take = |Part { id, sha256, range: own }| {
                let content = bytes.get((own.start - range.start) as usize..(own.end - range.start) as usize);
                let content = content.filter(|content| Sha256::of(content) == sha256).map(Bytes::copy_from_slice);
                let damaged =
                    || shared.log.bucket.damaged(&pack.key(), format!("version {id} does not match its hash"));
                let content = content.ok_or_else(damaged)?;
                shared.state.read().keep(id, content.clone());
                Ok((id, content))
            };
            Ok((pack, Some(parts.into_iter().map(take).collect::<Result<_>>()?)))
        })
        .await
    }
}

impl Span {
    fn can_reach(&self, next: &Range<u64>) -> bool {
        (self.range.end..=self.range.end + MOST_GAP_BYTES).contains(&next.start)
            && next.end - self.range.start <= MOST_REQUEST_BYTES
    }
}
