//! Dropping old history.

use std::collections::HashMap;

use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    Actor, Change, Commit, Error, Operation, Position, Query, Result, Space, Store, StoreExt, VersionId, store::PAGE,
};

/// Which history to keep. A version stays if either rule keeps it, and a current one always does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    /// Keeps whatever was current at this time or later.
    pub since: Option<Timestamp>,
    /// Keeps this many of each memory's newest versions. A deletion counts as one.
    pub newest: Option<usize>,
    /// Only counts.
    pub dry_run: bool,
}

/// What a prune dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// Versions, of notes and of the library's own records.
    pub versions: u64,
    /// How many of those were of the library's own records.
    pub records: u64,
    /// The size of their content.
    pub bytes: u64,
    /// The oldest position that can still be read. A follower from before it has to start again.
    pub horizon: Position,
}

/// How far back one memory's history has been gone through.
enum Fate {
    Kept(usize),
    /// Whatever comes before this version goes.
    Oldest(VersionId),
    Cut,
}

/// Drops the history that `retention` does not keep, and frees its space.
///
/// ```
/// # use dreamstore::{Actor, StoreExt, backend::MemoryStore, erase::{Retention, prune}};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// # let store = MemoryStore::default();
/// for text in ["one", "two", "three"] {
///     store.write("count.md", text).await?;
/// }
/// let retention = Retention { newest: Some(2), ..Retention::default() };
/// assert_eq!(prune(&store, retention, Actor::Host).await?.versions, 1);
/// # Ok(()) }
/// ```
pub async fn prune(store: &dyn Store, retention: Retention, actor: Actor) -> Result<Pruned> {
    let Retention { since, newest, dry_run } = retention;
    if since.is_none() && newest.is_none() {
        return Err(Error::Invalid("say what history to keep: an age, a count or both".into()));
    }
    let (mut pruned, mut fates, mut cuts) = (Pruned::default(), HashMap::new(), Vec::new());
    let mut pages = store.pages(Query { space: None, ..Query::default() });
    while let Some(page) = pages.try_next().await? {
        for record in page.iter().filter(|record| record.is_live() || record.operation == Operation::Deleted) {
            let fate = fates.entry(record.memory_id).or_insert(Fate::Kept(0));
            *fate = match *fate {
                Fate::Kept(count)
                    if count + 1 < newest.unwrap_or(0) || since.is_some_and(|time| record.created_at > time) =>
                {
                    Fate::Kept(count + 1)
                }
                Fate::Kept(_) if record.is_live() => Fate::Oldest(record.id),
                // With nothing left before it, a deletion goes too.
                Fate::Kept(_) => {
                    cuts.push(record.id);
                    Fate::Cut
                }
                Fate::Oldest(kept) => {
                    cuts.push(kept);
                    Fate::Cut
                }
                Fate::Cut => Fate::Cut,
            };
            if matches!(fate, Fate::Cut) {
                pruned.versions += 1;
                pruned.records += u64::from(record.space == Space::System);
                pruned.bytes += u64::from(record.content_size_bytes.unwrap_or(0));
            }
        }
    }
    if !dry_run {
        for page in cuts.chunks(PAGE) {
            store.commit(Commit::by(actor.clone()).with_all(page.iter().copied().map(Change::prune_before))).await?;
        }
        store.purge().await?;
    }
    let horizon = cuts.iter().map(|kept| kept.position()).fold(store.status().await?.horizon, Position::max);
    Ok(Pruned { horizon, ..pruned })
}
