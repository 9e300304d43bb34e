//! Dropping old history.

use std::collections::HashMap;

use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    Actor, Change, Commit, Error, MemoryId, Operation, Position, Query, Record, Result, Space, Store, StoreExt,
    VersionId, dream,
    folder::Tombstone,
    store::{PAGE, batches},
};

/// Which history to keep. A version stays if either rule keeps it, and a current one always does.
/// [`prune_transcripts`](super::prune_transcripts) applies the same rules to whole transcripts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    /// Keeps whatever was current at this time or later.
    pub since: Option<Timestamp>,
    /// Keeps this many of each memory's newest versions. A deletion counts as one.
    pub newest: Option<usize>,
    /// Only counts.
    pub dry_run: bool,
}

impl Retention {
    pub(super) fn check(&self) -> Result<()> {
        if self.since.is_none() && self.newest.is_none() {
            return Err(Error::Invalid("say what to keep: an age, a count or both".into()));
        }
        Ok(())
    }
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
    /// Versions that stayed only because a dream may still need them.
    pub kept_for_dreams: u64,
}

/// How far back one memory's history has been gone through.
enum Fate {
    Kept(usize),
    /// Whatever comes before this version goes.
    Oldest(VersionId),
    Cut,
}

/// Drops the history that `retention` does not keep, and frees its space. Whatever was current
/// when a running dream began, or later, stays.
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
    retention.check()?;
    // A dream that starts after this works from here or later, and one that is starting shows up below.
    let began = store.status().await?.position();
    let mut plan = Plan::of(store, retention, began).await?;
    if let Some(base) = dream::erasure::oldest_base(store).await?.filter(|&base| base < began) {
        let wanted = plan.pruned.versions;
        plan = Plan::of(store, retention, base).await?;
        plan.pruned.kept_for_dreams = wanted.saturating_sub(plan.pruned.versions);
    }
    let Plan { pruned, cuts, redacted, imported } = plan;
    if !retention.dry_run {
        let mut from_files = Vec::new();
        for batch in batches(imported) {
            from_files.extend(store.load_sound(batch).await?.memories.iter().map(Tombstone::pruned));
        }
        let mut changes = Tombstone::save(redacted.into_iter().map(Tombstone::of))?;
        changes.extend(Tombstone::save_for_later(from_files)?);
        changes.extend(cuts.iter().copied().map(Change::prune_before));
        for page in changes.chunks(PAGE) {
            store.commit(Commit::by(actor.clone()).with_all(page.iter().cloned())).await?;
        }
        store.purge().await?;
    }
    let horizon = cuts.iter().map(|kept| kept.position()).fold(store.status().await?.horizon, Position::max);
    Ok(Pruned { horizon, ..pruned })
}

#[derive(Default)]
struct Plan {
    pruned: Pruned,
    /// For each memory that loses history, the version before which it all goes.
    cuts: Vec<VersionId>,
    /// The notes that lose a redacted version, by which an import knew to be careful of them.
    redacted: Vec<MemoryId>,
    /// The versions that go and came from files, which could bring them back.
    imported: Vec<Record>,
}

impl Plan {
    /// Keeps the store readable at position `readable` and after.
    async fn of(store: &dyn Store, Retention { since, newest, .. }: Retention, readable: Position) -> Result<Self> {
        let (mut plan, mut fates) = (Self::default(), HashMap::new());
        let mut pages = store.pages(Query { space: None, ..Query::default() });
        while let Some(page) = pages.try_next().await? {
            for record in page.iter().filter(|record| record.is_live() || record.operation == Operation::Deleted) {
                let is_recent = record.position() > readable || since.is_some_and(|time| record.created_at > time);
                let fate = fates.entry(record.memory_id).or_insert(Fate::Kept(0));
                *fate = match *fate {
                    Fate::Kept(count) if count + 1 < newest.unwrap_or(0) || is_recent => Fate::Kept(count + 1),
                    Fate::Kept(_) if record.is_live() => Fate::Oldest(record.id),
                    // With nothing left before it, a deletion goes too.
                    Fate::Kept(_) => plan.cut(record.id),
                    Fate::Oldest(kept) => plan.cut(kept),
                    Fate::Cut => Fate::Cut,
                };
                if matches!(fate, Fate::Cut) {
                    plan.drop(record);
                }
            }
        }
        Ok(plan)
    }

    fn cut(&mut self, before: VersionId) -> Fate {
        self.cuts.push(before);
        Fate::Cut
    }

    fn drop(&mut self, record: &Record) {
        self.pruned.versions += 1;
        self.pruned.records += u64::from(record.space == Space::System);
        self.pruned.bytes += u64::from(record.content_size_bytes.unwrap_or(0));
        if record.space == Space::Notes && record.redacted_at.is_some() {
            self.redacted.push(record.memory_id);
        } else if record.space == Space::Notes && record.commit_id.is_import() {
            self.imported.push(record.clone());
        }
    }
}
