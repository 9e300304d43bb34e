//! Which stores have changed since a cursor.
//!
//! The feed is one more store, made by the first reading. A writer marks its store there before it
//! commits ([`marks`]). A reading takes the marks and the catalog's changes ([`reading`]), looks at those
//! stores, and records where each aspect of them stands ([`aspects`]). The feed's own log then says what
//! changed after any cursor, so any number of readers can follow it, each at its own pace.

mod aspects;
mod marks;
mod reading;

use std::{collections::BTreeMap, fmt, str::FromStr};

use futures_util::TryStreamExt;
use serde::Serialize;

pub(super) use self::marks::Feed;
use self::{aspects::Aspect, reading::Reading};
use super::Workspace;
use crate::{Cursor, Error, Query, Result, Store, StoreExt, store::text_form};

/// A place in a workspace's [feed of changes](Workspace::changes). The default is the start. To keep
/// one, write it as text and parse that.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FeedCursor(Cursor);

/// One reading of a workspace's [feed](Workspace::changes).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StoreChanges {
    /// Each store that changed, once, oldest store first.
    pub stores: Vec<ChangedStore>,
    /// What to pass to the next reading.
    pub cursor: FeedCursor,
}

/// What has changed in one store.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChangedStore {
    /// The store's id.
    pub id: String,
    /// It was made, forked or copied here.
    pub created: bool,
    /// Its name, description or metadata were set, or it was archived.
    pub details: bool,
    /// Its notes changed.
    pub notes: bool,
    /// Its transcripts changed.
    pub transcripts: bool,
    /// The library's own records in it changed, such as its dreams and settings.
    pub records: bool,
    /// It was deleted. Nothing else is then set.
    pub deleted: bool,
}

impl ChangedStore {
    fn new(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// Takes in a change that came after those that it has.
    fn add(&mut self, aspect: Aspect) {
        match aspect {
            Aspect::Deleted => *self = Self { deleted: true, ..Self::new(&self.id) },
            Aspect::Created => (self.created, self.deleted) = (true, false),
            _ if self.deleted => {}
            Aspect::Details => self.details = true,
            Aspect::Notes => self.notes = true,
            Aspect::Transcripts => self.transcripts = true,
            Aspect::Records => self.records = true,
        }
    }
}

impl Workspace {
    /// The stores that any process has made, changed or deleted after `since`. It opens only those that
    /// have changed since anyone last read the feed; the very first reading opens them all.
    ///
    /// Every change that was acknowledged before the call is there, and a crash loses none. A store may
    /// be named again without a new change: if it cannot be read, if `since` is over two weeks old, or if
    /// this workspace is read-only and so cannot record what it found.
    ///
    /// ```
    /// # use dreamstore::{FeedCursor, StoreExt, Workspace};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// let workspace = Workspace::open("memory://").await?;
    /// let (alice, _bob) = (workspace.create("alice").await?, workspace.create("bob").await?);
    /// let cursor = workspace.changes(FeedCursor::default()).await?.cursor;
    /// alice.write("diet.md", "No peanuts.").await?;
    /// let changed = workspace.changes(cursor).await?.stores;
    /// assert!(changed.len() == 1 && changed[0].id == alice.id() && changed[0].notes);
    /// # Ok(()) }
    /// ```
    pub async fn changes(&self, since: FeedCursor) -> Result<StoreChanges> {
        let feed = self.shared.feed.open_to_read(self.shared.read_only).await?;
        let reading = Reading { workspace: self, feed: &*feed };
        let unrecorded = match self.shared.read_only {
            true => reading.look().await?,
            false => reading.record().await.map(|()| Vec::new())?,
        };
        let cursor = feed.status().await?.cursor;
        let mut stores = BTreeMap::new();
        for (id, aspect) in recorded_between(&*feed, since.0, cursor).await?.into_iter().chain(unrecorded) {
            stores.entry(id).or_insert_with_key(|id: &String| ChangedStore::new(id)).add(aspect);
        }
        Ok(StoreChanges { stores: stores.into_values().collect(), cursor: FeedCursor(cursor) })
    }
}

/// Oldest first. If the feed's history does not hold `since`, this starts from the beginning.
async fn recorded_between(feed: &dyn Store, since: Cursor, until: Cursor) -> Result<Vec<(String, Aspect)>> {
    let after = match feed.changes(since).await {
        Err(Error::PositionLost { .. }) => 0,
        known => known.map(|_| since.position)?,
    };
    let mut pages = feed.pages(Query { positions: after + 1..=until.position, ..Query::since(after) });
    let mut recorded = Vec::new();
    while let Some(page) = pages.try_next().await? {
        recorded.extend(page.iter().filter_map(|record| Aspect::at(record.live_path()?)));
    }
    Ok(recorded)
}

impl fmt::Display for FeedCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.position)?;
        self.0.commit_id.iter().try_for_each(|commit| write!(f, ".{commit}"))
    }
}

impl FromStr for FeedCursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = |text: &str| {
            let (position, commit) = text.split_once('.')?;
            Some(Self(Cursor { position: position.parse().ok()?, commit_id: Some(commit.parse().ok()?) }))
        };
        match text.trim() {
            "0" => Ok(Self::default()),
            text => parse(text).ok_or_else(|| {
                Error::Invalid(format!("`{text:.80}` is not a cursor; give one from an earlier reading, or 0"))
            }),
        }
    }
}
text_form!(FeedCursor);
