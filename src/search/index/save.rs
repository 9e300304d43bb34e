//! Building the saved index and bringing it up to date, in steps that a kill does not undo.

use std::sync::atomic::Ordering;

use super::{
    Index, NAME, State, View, clear,
    home::{Home, Stamp, Turn},
    is_removal, take_turn,
    writer::Writer,
};
use crate::{Cursor, Error, Listing, Record, Result, StoreExt, store::batches, task::blocking};

pub enum Outcome {
    Saved(View),
    /// There is no whole index to continue from.
    NeedsBuilding(Turn),
}

impl Index {
    /// Saves; failing that, builds the index anew; failing that, does so in RAM.
    pub(super) async fn save_somewhere(&self, state: &mut State) -> Result<View> {
        let home = state.refuge.as_ref().unwrap_or(&self.home);
        match self.save(home).await {
            Err(error) if is_own(&error, home) => tracing::warn!(%error, "building the search index again"),
            saved => return saved,
        }
        match async {
            clear(home).await?;
            self.save(home).await
        }
        .await
        {
            Err(error) if is_own(&error, home) => tracing::warn!(%error, "keeping the search index in RAM"),
            built => return built,
        }
        // What was half written may be filling the disk.
        clear(home).await.ok();
        self.save(state.refuge.insert(Home::ram())).await
    }

    async fn save(&self, home: &Home) -> Result<View> {
        let mut outcome = self.update(take_turn(home).await?).await?;
        loop {
            match outcome {
                Outcome::Saved(view) => return Ok(view),
                Outcome::NeedsBuilding(turn) => outcome = self.build(turn).await?,
            }
        }
    }

    /// Brings a whole saved index up to date.
    pub(super) async fn update(&self, turn: Turn) -> Result<Outcome> {
        let (saved, turn) = blocking(move || Ok((turn.saved(), turn))).await?;
        let Some(saved) = saved.filter(|saved| saved.stamp.listed.is_none()) else {
            return Ok(Outcome::NeedsBuilding(turn));
        };
        let cursor = saved.stamp.cursor;
        if cursor == self.store.status().await?.cursor {
            return Ok(Outcome::Saved(View::new(self.scope, cursor, saved.segments)));
        }
        self.follow(blocking(move || Writer::new(turn, &saved.index, Some(saved.stamp))).await?, cursor).await
    }

    /// Indexes the store's listing, from where an earlier build stopped or else from the start.
    async fn build(&self, turn: Turn) -> Result<Outcome> {
        let fresh = Stamp::new(self.store.status().await?.cursor, None);
        let begin = move || match turn.saved().filter(|saved| saved.stamp.listed.is_some()) {
            Some(begun) => Ok((Writer::new(turn, &begun.index, Some(begun.stamp.clone()))?, begun.stamp)),
            None => Ok((turn.start_over().and_then(|index| Writer::new(turn, &index, None))?, fresh)),
        };
        let (mut writer, Stamp { cursor, listed, .. }) = blocking(begin).await?;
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
                let reached = listing.after.clone().map(|path| Stamp::new(cursor, Some(path)));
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
                writer = self.add(writer, batch, Some(Stamp::new(cursor, None))).await?;
            }
            cursor = changes.cursor;
            if ended {
                let scope = self.scope;
                return blocking(move || writer.finish(scope, cursor).map(Outcome::Saved)).await;
            }
        }
    }

    async fn add(&self, mut writer: Writer, batch: Vec<Record>, reached: Option<Stamp>) -> Result<Writer> {
        let loaded = self.store.load_sound(batch.clone()).await?;
        let add = move || {
            let passages = writer.add(&batch, &loaded)?;
            reached.into_iter().try_for_each(|stamp| writer.reach(stamp))?;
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
        let turn = writer.into_turn();
        turn.clear().map(|()| Outcome::NeedsBuilding(turn))
    };
    blocking(empty).await
}

/// Whether the fault lies with the index or its folder, and not with the store.
fn is_own(error: &Error, home: &Home) -> bool {
    let (Error::Storage { what, .. }
    | Error::Denied { what, .. }
    | Error::StorageFull { what }
    | Error::NotFound(what)) = error
    else {
        return false;
    };
    what == NAME || matches!(home, Home::Folder(folder) if std::path::Path::new(what).starts_with(folder))
}
