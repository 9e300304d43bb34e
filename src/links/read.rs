//! Reading many pages into a graph, in bounded memory.

use std::sync::Arc;

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Graph, PageLinks};
use crate::{Memory, MemoryPath, Prefix, Result, task::blocking, text::MOST_PARSED_BYTES};

const BATCH_PAGES: usize = 250;
const BATCH_BYTES: usize = 256 << 10;
/// How much text all threads together parse at a time.
const BYTES_IN_FLIGHT: usize = 2 * MOST_PARSED_BYTES;
/// Each page may have this many links, so that no store is cut for its number of pages.
const OWN_LINKS: usize = 100;
/// Pages with more share this many.
const SHARED_LINKS: usize = 250_000;

impl Graph {
    pub(super) async fn read(
        root: Prefix,
        pages: BoxStream<'_, Result<Memory>>,
        keep: impl Fn(&MemoryPath, PageLinks) -> Option<PageLinks>,
    ) -> Result<Self> {
        let (mut graph, mut shared) = (Self::empty(root), SHARED_LINKS);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut parsed = batches(pages).map_ok(parse).try_buffered(cores * 4).boxed();
        while let Some(batch) = parsed.try_next().await? {
            for (page, path) in batch {
                if let Some(page) = keep(&path, page) {
                    graph.insert(path, page.within(&mut shared));
                }
            }
        }
        Ok(graph)
    }
}

/// Pages to parse together, with their share of [`BYTES_IN_FLIGHT`].
struct PageBatch {
    pages: Vec<Memory>,
    share: Option<OwnedSemaphorePermit>,
}

fn batches(pages: BoxStream<'_, Result<Memory>>) -> BoxStream<'_, Result<PageBatch>> {
    let room = Arc::new(Semaphore::new(BYTES_IN_FLIGHT));
    stream::try_unfold((pages.fuse(), room), |(mut rest, room)| async move {
        let (mut pages, mut bytes) = (Vec::new(), 0);
        while pages.len() < BATCH_PAGES
            && bytes < BATCH_BYTES
            && let Some(page) = rest.try_next().await?
        {
            bytes += page.text.len();
            pages.push(page);
        }
        let share = room.clone().acquire_many_owned(bytes.min(BYTES_IN_FLIGHT) as u32).await.ok();
        Ok((!pages.is_empty()).then_some((PageBatch { pages, share }, (rest, room))))
    })
    .boxed()
}

async fn parse(PageBatch { pages, share }: PageBatch) -> Result<Vec<(PageLinks, MemoryPath)>> {
    blocking(move || {
        let _share = share;
        Ok(pages.into_iter().map(|m| (PageLinks::parse(&m.path, &m.text), m.path)).collect())
    })
    .await
}

impl PageLinks {
    /// Counts the links beyond the page's own allowance against `shared`, and drops those that do not fit.
    fn within(mut self, shared: &mut usize) -> Self {
        if let Some(first) = self.links.get(..OWN_LINKS + *shared).filter(|first| first.len() < self.links.len()) {
            (self.links, self.cut) = (first.into(), true);
        }
        *shared -= self.links.len().saturating_sub(OWN_LINKS);
        self
    }
}
