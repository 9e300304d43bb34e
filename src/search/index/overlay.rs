//! Loading the index and laying the latest changes over it, which saves nothing but the journal.

use std::sync::Arc;

use super::{Index, State, View, is_removal, journal::Journal, storage::SavedIndex, update::Update};
use crate::{Cursor, Error, Position, Result, StoreExt, task::blocking};

impl Index {
    /// The saved index, or an empty one if there is no whole one, with the journal's updates.
    pub(super) async fn load(&self, state: &mut State) -> Result<Arc<View>> {
        let (scope, storage) = (self.scope, state.fallback.as_ref().unwrap_or(&self.storage));
        let file = storage.journal();
        let load = move |saved: Option<SavedIndex>| {
            let view = match saved.filter(|saved| saved.checkpoint.listed.is_none()) {
                Some(saved) => View::new(scope, saved.checkpoint.cursor, saved.segments),
                None => View::empty(scope),
            };
            Journal::replay(file.as_deref(), view)
        };
        let (view, journal) = storage.read(load).await?;
        state.journal = self.keeps_journal(state).then_some(journal);
        Ok(Arc::new(view))
    }

    /// Writing it takes a look at the store, which over a network costs more than it saves.
    pub(super) fn keeps_journal(&self, state: &State) -> bool {
        self.pool.is_local && state.fallback.is_none() && self.storage.journal().is_some()
    }

    /// Writes what leads up to `cursor`, unless that would mean waiting, or the store has moved on and so may have
    /// removed some of it. Gives `None` after a failure, which costs only time.
    pub(super) async fn write_journal(&self, journal: Journal, cursor: Cursor) -> Option<Journal> {
        let is_current = async || self.store.status().await.is_ok_and(|status| status.cursor == cursor);
        // The first look is for a deleted store, whose folder the lock would make again.
        if is_current().await
            && let Some(lock) = self.storage.try_lock().await
            && is_current().await
        {
            let file = self.storage.journal()?;
            return blocking(move || journal.write(&file).inspect(|_| drop(lock))).await.ok();
        }
        Some(journal)
    }

    /// `view` with the changes up to `target` laid over it, unless they have to be saved.
    pub(super) async fn overlay(
        &self,
        view: Arc<View>,
        mut journal: Option<Journal>,
        target: Position,
    ) -> Result<Option<(View, Option<Journal>)>> {
        let changes = match self.store.changes(view.cursor).await {
            Err(Error::PositionLost { .. }) => return Ok(None),
            changes => changes?,
        };
        let latest = self.latest(&changes.records);
        if changes.cursor.position < target || changes.records.iter().any(is_removal) || !view.has_room_for(&latest) {
            return Ok(None);
        }
        let loaded = self.store.load_sound(latest.clone()).await?;
        if loaded.memories.len() + loaded.damaged.len() < latest.iter().filter(|record| record.is_live()).count() {
            // Redacted since the feed was read, so a newer version has to be fetched.
            return Ok(None);
        }
        blocking(move || {
            let update = Update::of(view.cursor, changes.cursor, &latest, &loaded);
            journal.iter_mut().try_for_each(|journal| journal.add(&update))?;
            Ok(Some((view.with(update)?, journal)))
        })
        .await
    }
}
