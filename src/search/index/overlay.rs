//! Loading the index and laying the latest changes over it, which saves nothing but the journal.

use std::{path::Path, sync::Arc};

use super::{Index, State, View, is_removal, journal::Journal, storage::SavedIndex, update::Update};
use crate::{
    Error, Position, Result, StoreExt,
    search::Scope,
    task::{blocking, if_thread_is_free},
};

impl Index {
    pub(super) async fn load(&self, state: &mut State) -> Result<Arc<View>> {
        let (scope, storage) = (self.scope, state.fallback.as_ref().unwrap_or(&self.storage));
        let file = storage.journal();
        let (view, journal) = storage.read(move |saved| replay(scope, saved, file.as_deref())).await?;
        state.journal = self.keeps_journal(state).then_some(journal);
        Ok(Arc::new(view))
    }

    /// Starts to [load](Self::load) it for a search that is likely to come, if nothing stands in the way.
    pub fn load_ahead(self: &Arc<Self>) {
        let Ok(mut state) = self.state.clone().try_lock_owned() else { return };
        if !self.pool.is_in_use() || state.view.is_some() || state.fallback.is_some() || !self.storage.exists() {
            return;
        }
        // A strong reference would keep the store open after its workspace was dropped.
        let (index, scope, storage) = (Arc::downgrade(self), self.scope, self.storage.clone());
        if_thread_is_free(move || {
            if let Some((view, journal)) = storage.try_read(|saved| replay(scope, saved, storage.journal().as_deref()))
                && let Some(index) = index.upgrade()
            {
                state.journal = index.keeps_journal(&state).then_some(journal);
                index.keep(&mut state, Arc::new(view));
            }
        });
    }

    /// Writing it takes a look at the store, which over a network costs more than it saves.
    pub(super) fn keeps_journal(&self, state: &State) -> bool {
        self.pool.is_local && state.fallback.is_none() && self.storage.journal().is_some()
    }

    /// Writes what leads up to `view`, unless that would mean waiting, or the store has moved on and so may have
    /// removed some of it. A failure costs only time.
    pub(super) async fn write_journal(&self, state: &mut State, view: &View) {
        let is_current = async || self.store.status().await.is_ok_and(|status| status.cursor == view.cursor);
        // The first look is for a deleted store, whose folder the lock would make again.
        if state.journal.as_ref().is_some_and(Journal::is_due)
            && is_current().await
            && let Some(lock) = self.storage.try_lock().await
            && is_current().await
            && let Some((journal, file)) = state.journal.take().zip(self.storage.journal())
        {
            match blocking(move || journal.write(&file).inspect(|_| drop(lock))).await {
                // A small store's index is soon loaded again, and then goes on from the other process's journal.
                Ok(None) if !view.rests_on_saved_index => state.view = None,
                written => state.journal = written.unwrap_or_default(),
            }
        }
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
        let has_room = view.has_room_for(&latest) || journal.is_some() && view.stays_small_with(&latest);
        if changes.cursor.position < target || changes.records.iter().any(is_removal) || !has_room {
            return Ok(None);
        }
        let loaded = self.store.load_sound(latest.clone()).await?;
        if loaded.memories.len() + loaded.damaged.len() < latest.iter().filter(|record| record.is_live()).count() {
            // Redacted since the feed was read, so a newer version has to be fetched.
            return Ok(None);
        }
        blocking(move || {
            let keeps_journal = journal.is_some();
            let mut lay_over = |view: &View, update| {
                journal.iter_mut().try_for_each(|journal| journal.add(&update))?;
                view.with(update)
            };
            let mut view = lay_over(&view, Update::of(view.cursor, changes.cursor, &latest, &loaded)?)?;
            if keeps_journal && let Some(merged) = view.merged()? {
                view = lay_over(&View::empty(view.scope), merged)?;
            }
            Ok(Some((view, journal)))
        })
        .await
    }
}

/// The saved index, or an empty one if there is no whole one, with the updates in `journal`.
fn replay(scope: Scope, saved: Option<SavedIndex>, journal: Option<&Path>) -> (View, Journal) {
    let view = match saved.filter(|saved| saved.checkpoint.listed.is_none()) {
        Some(saved) => View::new(scope, saved.checkpoint.cursor, saved.segments),
        None => View::empty(scope),
    };
    Journal::replay(journal, view)
}
