//! Going through more records than fit in one page, in bounded memory.

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::PAGE;
use crate::{
    Changes, Cursor, Error, Item, Listing, Loaded, Memory, Operation, Page, Position, Prefix, Query, Record, Result,
    Store, StoreExt,
};

/// How much content is loaded at a time.
const BATCH_BYTES: usize = 8 << 20;

/// Every page of `prefix`, all from the position at which the walk began.
pub(super) fn heads<S: Store + ?Sized>(store: &S, prefix: Prefix) -> BoxStream<'_, Result<Vec<Record>>> {
    stream::try_unfold(Some(Listing::of(prefix)), move |listing| async move {
        let Some(mut listing) = listing else { return Ok(None) };
        if listing.at.is_none() {
            listing.at = Some(store.status().await?.position());
        }
        let page = store.list(&listing).await?;
        listing.after = page.last().and_then(|last| last.path.as_ref()).map(ToString::to_string);
        let next = (page.len() == listing.limit).then_some(listing);
        Ok(Some((page, next)))
    })
    .boxed()
}

/// Every page of `query`, whose limit is the size of a page.
pub(super) fn versions<S: Store + ?Sized>(store: &S, query: Query) -> BoxStream<'_, Result<Vec<Record>>> {
    stream::try_unfold(Some(query), move |query| async move {
        let Some(query) = query else { return Ok(None) };
        let page = store.versions(&query).await?;
        let after = page.last().filter(|_| page.len() == query.limit).map(|last| last.id);
        Ok(Some((page, after.map(|id| Query { after: Some(id), ..query }))))
    })
    .boxed()
}

pub(super) fn flatten<'s, T: Send + 's>(pages: BoxStream<'s, Result<Vec<T>>>) -> BoxStream<'s, Result<T>> {
    pages.map_ok(|page| stream::iter(page).map(Ok)).try_flatten().boxed()
}

/// Splits `records` into runs whose content is small enough to load together.
pub(crate) fn batches(records: Vec<Record>) -> Vec<Vec<Record>> {
    let (mut batches, mut bytes) = (Vec::<Vec<Record>>::new(), 0);
    for record in records {
        let size = record.content_size_bytes.unwrap_or(0) as usize;
        match batches.last_mut() {
            Some(batch) if bytes + size <= BATCH_BYTES => {
                batch.push(record);
                bytes += size;
            }
            _ => {
                batches.push(vec![record]);
                bytes = size;
            }
        }
    }
    batches
}

pub(super) fn memories<S: Store + ?Sized>(store: &S, prefix: Prefix) -> BoxStream<'_, Result<Memory>> {
    flatten(head_batches(store, prefix).and_then(move |batch| store.load(batch)).boxed())
}

pub(super) fn sound_memories<S: Store + ?Sized>(store: &S, prefix: Prefix) -> BoxStream<'_, Result<Loaded>> {
    head_batches(store, prefix).and_then(move |batch| store.load_sound(batch)).boxed()
}

fn head_batches<S: Store + ?Sized>(store: &S, prefix: Prefix) -> BoxStream<'_, Result<Vec<Record>>> {
    flatten(heads(store, prefix).map_ok(batches).boxed())
}

/// Lists to `depth`, jumping over the inside of each folder at the limit.
pub(super) async fn browse<S: Store + ?Sized>(store: &S, listing: &Listing, depth: usize) -> Result<Page> {
    // One item past the limit shows whether there is another page.
    let wanted = listing.limit.saturating_add(1);
    let mut rest = Listing { after: listing.after.as_deref().map(past), ..listing.clone() };
    let mut items = Vec::new();
    let mut stride = if depth == 0 { PAGE } else { 32 };
    while items.len() < wanted {
        rest.limit = stride.min(wanted - items.len());
        let page = store.list(&rest).await?;
        let (fetched, before) = (page.len(), items.len());
        for record in page {
            let Some(path) = record.path.as_ref().filter(|path| path.as_str() > rest.start()) else { continue };
            let inside = listing.prefix.strip(path).unwrap_or_default();
            let item = match depth.checked_sub(1).and_then(|nth| inside.match_indices('/').nth(nth)) {
                Some((end, _)) => Item::Folder(listing.prefix.join(&inside[..end])?.as_folder()),
                None => Item::Memory(record),
            };
            rest.after = Some(past(item.path()));
            items.push(item);
        }
        if fetched < rest.limit {
            break;
        }
        // Fetch about as many records as turned into items, so that big folders waste few.
        stride = ((items.len() - before) * 2).clamp(2, PAGE);
    }
    let more = items.len() > listing.limit;
    items.truncate(listing.limit);
    let next = items.last().filter(|_| more).map(|last| last.path().to_owned());
    Ok(Page { items, next })
}

/// Text that sorts after an item and, for a folder, after every path that could be inside it.
fn past(item: &str) -> String {
    let beyond_any_path = if item.ends_with('/') { 256 } else { 0 };
    item.chars().chain(std::iter::repeat_n(char::MAX, beyond_any_path)).collect()
}

pub(super) async fn changes<S: Store + ?Sized>(store: &S, since: Cursor) -> Result<Changes> {
    if store.status().await?.cursor == since {
        return Ok(Changes { records: Vec::new(), cursor: since });
    }
    let position = since.position;
    let reached = Query { positions: position..=position, limit: 1, ..Query::since(0) };
    if store.versions(&reached).await?.first().is_some_and(|record| Cursor::from(record) != since) {
        return Err(Error::PositionLost { position, reason: "another commit is there now" });
    }
    let mut records = store.versions(&Query::since(position)).await?;
    if let Some(last) = records.last().filter(|_| records.len() == PAGE) {
        records.extend(store.versions(&Query::rest_of_commit(last)).await?);
    }
    // Checked last, so that a prune during the reads above cannot go unnoticed.
    store.status().await?.check_readable(position)?;
    Ok(Changes { cursor: records.last().map_or(since, Cursor::from), records })
}

/// Whether the store has redacted, or pruned, anything after `position`.
pub(crate) async fn has_marker_since(store: &dyn Store, operation: Operation, position: Position) -> Result<bool> {
    Ok(!store.versions(&Query { limit: 1, ..Query::markers(operation, position) }).await?.is_empty())
}
