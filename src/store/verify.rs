//! Proving that a store holds what was written to it.

use std::collections::HashMap;

use futures_util::TryStreamExt;

use super::batches;
use crate::{Error, Listing, MemoryId, Position, Prefix, Query, Record, Result, Space, Store, StoreExt, VersionId};

/// What [`verify`](StoreExt::verify) checked and found sound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Verification {
    /// The position that it checked up to.
    pub position: Position,
    /// Current notes.
    pub memories: u64,
    /// Versions, including the library's own.
    pub versions: u64,
    /// How many of those are of the library's own records.
    pub records: u64,
    /// Bytes of content hashed.
    pub bytes: u64,
}

/// The damage met so far by a check that goes on past it.
#[derive(Default)]
pub(crate) struct Faults(Vec<(String, String)>);

impl Faults {
    const MOST_NAMED: usize = 20;

    /// Keeps damage, and passes any other failure on.
    pub fn note(&mut self, outcome: Result<()>) -> Result<()> {
        let Err(Error::Damaged { what, cause }) = outcome else { return outcome };
        if self.0.len() > Self::MOST_NAMED || self.0.iter().all(|(known, _)| *known != what) {
            self.0.push((what, cause));
        }
        Ok(())
    }

    /// One [`Error::Damaged`] for all of it.
    pub fn into_result(self) -> Result<()> {
        let Some(((what, cause), others)) = self.0.split_first() else { return Ok(()) };
        let named = others.iter().take(Self::MOST_NAMED).map(|(what, cause)| format!("; so is {what}: {cause}"));
        let unnamed =
            others.get(Self::MOST_NAMED).map(|_| format!("; so are {} more", others.len() - Self::MOST_NAMED));
        Err(Error::damaged(what, cause.clone() + &named.chain(unnamed).collect::<String>()))
    }
}

pub(super) async fn verify<S: Store + ?Sized>(store: &S) -> Result<Verification> {
    let mut faults = Faults::default();
    faults.note(store.check_storage().await)?;
    let found = check_log(store, &mut faults).await;
    faults.note(found.clone().map(drop))?;
    faults.into_result().and(found)
}

async fn check_log<S: Store + ?Sized>(store: &S, faults: &mut Faults) -> Result<Verification> {
    let position = store.status().await?.position();
    let mut found = Verification { position, ..Verification::default() };
    let mut log = Log::default();
    let mut pages = store.pages(Query { positions: 0..=position, ..Query::since(0) });
    while let Some(page) = pages.try_next().await? {
        found.versions += page.len() as u64;
        found.records += page.iter().filter(|record| record.space == Space::System).count() as u64;
        page.iter().for_each(|record| log.follow(record));
        for batch in batches(page) {
            match store.load(batch.clone()).await {
                Ok(loaded) => found.bytes += loaded.iter().map(|memory| memory.text.len() as u64).sum::<u64>(),
                // The backend's own words may name the file or the object.
                Err(first @ Error::Damaged { .. }) => {
                    faults.note(Err(first))?;
                    let damaged = store.load_sound(batch).await?.damaged;
                    damaged.into_iter().try_for_each(|damage| faults.note(Err(damage.into())))?;
                }
                Err(error) => return Err(error),
            }
        }
    }
    log.reach(position + 1);
    // Pruning leaves gaps, but only up to the horizon.
    let horizon = store.status().await?.horizon;
    if log.last_gap > horizon {
        return Err(Error::damaged("the log", format!("versions are missing at position {}", log.last_gap)));
    }
    for prefix in [Prefix::root(), Prefix::system()] {
        let mut listing = Listing { at: Some(position), ..Listing::of(prefix) };
        while let page @ [.., last] = &store.list(&listing).await?[..] {
            for head in page {
                if log.live.remove(&head.memory_id) != Some(head.id) {
                    return Err(Error::damaged("the listing", format!("{} is not a current version", head.id)));
                }
                found.memories += u64::from(head.space == Space::Notes);
            }
            listing.after = last.path.as_ref().map(ToString::to_string);
        }
    }
    for id in log.live.into_values() {
        // A version whose path was redacted meanwhile has rightly left the listing.
        if store.version(id).await?.path.is_some() {
            return Err(Error::damaged("the listing", format!("current version {id} is not in it")));
        }
    }
    Ok(found)
}

/// What the log implies, read in order.
#[derive(Default)]
struct Log {
    last: Option<VersionId>,
    last_gap: Position,
    live: HashMap<MemoryId, VersionId>,
}

impl Log {
    fn follow(&mut self, record: &Record) {
        let position = record.position();
        self.reach(position);
        let first = *VersionId::sequences_at(position).start();
        let expected = self.last.map_or(0, |last| last.sequence() + 1).max(first);
        let before = self.live.remove(&record.memory_id);
        if record.id.sequence() != expected || before.is_some_and(|id| Some(id) != record.previous) {
            self.last_gap = position;
        }
        if record.is_live() {
            self.live.insert(record.memory_id, record.id);
        }
        self.last = Some(record.id);
    }

    fn reach(&mut self, position: Position) {
        if position > self.last.map_or(0, VersionId::position) + 1 {
            self.last_gap = position - 1;
        }
    }
}
