//! Building the saved index and bringing it up to date, in steps that a kill does not undo.

use std::sync::atomic::Ordering;

use super::{
    Index, State, View, is_removal,
    storage::{Checkpoint, Storage, WriteLock},
    writer::Writer,
};
use crate::{Cursor, Error, Listing, Record, Result, StoreExt, freshness::as_new_read, store::batches, task::blocking};

pub enum Outcome {
    Saved(View),
    /// There is no whole index to continue from.
    NeedsBuilding(WriteLock),
}

impl Index {
    /// Saves; failing that, builds the index anew; failing that, does so in RAM.
    pub(super) async fn save_with_fallback(&self, state: &mut State) -> Result<View> {
        let storage = state.fallback.as_ref().unwrap_or(&self.storage);
        match self.save(storage).await {
            Err(error @ Error::SearchIndex { .. }) => tracing::warn!(%error, "building the search index again"),
            saved => return saved,
        }
        let rebuild = async {
            storage.clear().await?;
            self.save(storage).await
        };
        match rebuild.await {
            Err(error @ Error::SearchIndex { .. }) => tracing::warn!(%error, "keeping the search index in RAM"),
            built => return built,
        }
        // What was half written may be filling the disk.
        storage.clear().await.ok();
        self.save(state.fallback.insert(Storage::ram())).await
    }

    async fn save(&self, storage: &Storage) -> Result<View> {
        let mut outcome = self.update(storage.lock().await?).await?;
        loop {
            match outcome {
                Outcome::Saved(view) => return Ok(view),
                // An erasure may just have emptied the index, so this needs a look at the store from after the lock.
                Outcome::NeedsBuilding(lock) => outcome = as_new_read(self.build(lock)).await?,
            }
        }
    }

    /// Brings a whole saved index up to date.
    pub(super) async fn update(&self, lock: WriteLock) -> Result<Outcome> {
        let (saved, lock) = blocking(move || Ok((lock.saved(), lock))).await?;
        let Some(saved) = saved.filter(|saved| saved.checkpoint.listed.is_none()) else {
            return Ok(Outcome::NeedsBuilding(lock));
        };
        let cursor = saved.checkpoint.cursor;
        if cursor == self.store.status().await?.cursor {
            // After a restore, the journal may hold what the store no longer does.
            blocking(move || lock.remove_unused_files(&saved.index)).await?;
            return Ok(Outcome::Saved(View::new(self.scope, cursor, saved.segments)));
        }
        self.follow(blocking(move || Writer::new(lock, &saved.index, Some(saved.checkpoint))).await?, cursor).await
    }

    /// Indexes the store's listing, from where an earlier build stopped or else from the start.
    async fn build(&self, lock: WriteLock) -> Result<Outcome> {
        let fresh = Checkpoint::new(self.store.status().await?.cursor, None);
        let begin = move || match lock.saved().filter(|saved| saved.checkpoint.listed.is_some()) {
            Some(begun) => Ok((Writer::new(lock, &begun.index, Some(begun.checkpoint.clone()))?, begun.checkpoint)),
            None => Ok((lock.create_empty().and_then(|index| Writer::new(lock, &index, None))?, fresh)),
        };
        let (mut writer, Checkpoint { cursor, listed, .. }) = blocking(begin).await?;
        let mut listing = Listing { at: Some(cursor.position), after: listed, ..Listing::of(self.root()) };
        loop {
            let page = match self.store.list(&listing).await {
                Err(Error::PositionLost { .. }) => return abandon(writer).await,
                page => page?,
            };
            if page.iter().all(|record| record.path.is_none()) {
                return self.follow(writer, cursor).await;
            }
            for batch in batches(page) {
                let last = batch.iter().rev().find_map(|record| Some(record.path.as_ref()?.to_string()));
                listing.after = last.or(listing.after);
                let reached = listing.after.clone().map(|path| Checkpoint::new(cursor, Some(path)));
                writer = self.add(writer, batch, reached).await?;
            }
        }
    }

    /// Applies the feed after `cursor`, and saves.
    async fn follow(&self, mut writer: Writer, mut cursor: Cursor) -> Result<Outcome> {
        let target = self.store.status().await?.position();
        loop {
            let changes = match self.store.changes(cursor).await {
                Err(Error::PositionLost { .. }) => return abandon(writer).await,
                changes => changes?,
            };
            let changed = self.latest(&changes.records);
            let ended = changes.records.is_empty() || changes.cursor.position >= target;
            writer.note_removals(changes.records.into_iter().filter(is_removal));
            let latest;
            (writer, latest) = blocking(move || writer.forget(&changed).map(|()| (writer, changed))).await?;
            for batch in batches(latest) {
                // Applying this stretch again is harmless, since that first forgets what it added.
                writer = self.add(writer, batch, Some(Checkpoint::new(cursor, None))).await?;
            }
            cursor = changes.cursor;
            if ended {
                let scope = self.scope;
                return blocking(move || writer.finish(scope, cursor).map(Outcome::Saved)).await;
            }
        }
    }

    async fn add(&self, mut writer: Writer, batch: Vec<Record>, reached: Option<Checkpoint>) -> Result<Writer> {
        let loaded = self.store.load_sound(batch.clone()).await?;
        let add = move || {
            let passages = writer.add(&batch, &loaded)?;
            reached.into_iter().try_for_each(|checkpoint| writer.reach(checkpoint))?;
            Ok((writer, passages))
        };
        let (writer, passages) = blocking(add).await?;
        self.indexed.fetch_add(passages, Ordering::Relaxed);
        Ok(writer)
    }
}

/// Empties an index from which the store's history no longer leads on.
async fn abandon(writer: Writer) -> Result<Outcome> {
    let empty = move || {
        let lock = writer.into_lock();
        lock.clear().map(|()| Outcome::NeedsBuilding(lock))
    };
    blocking(empty).await
}
