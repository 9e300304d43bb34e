//! An index that follows one store.
//!
//! A few changes are laid over the saved index in RAM, which costs no sync and no lock. Saving
//! always reads them again from the store while it holds the turn, so a process with a stale view
//! can never write erased text back.

mod document;
mod home;
mod segment;
mod view;
mod writer;

use std::{
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::Arc,
};

use tokio::sync::Mutex;

pub use self::{
    document::{Column, TEXT, Tag},
    segment::{BLOCK, Segment},
    view::View,
};
use self::{
    home::{Home, Turn},
    writer::Writer,
};
use super::Scope;
use crate::{
    Cursor, Error, Listing, Operation, Position, Prefix, Record, Result, Store, StoreExt,
    store::{batches, has_marker_since},
    task::blocking,
    transcript::chunk,
    words,
};

const NAME: &str = "the search index";

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::storage(NAME, error)
}

/// tantivy trusts its files, and panics on some kinds of damage.
pub fn guard<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(Error::storage(NAME, "it is damaged")))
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

pub struct Index {
    pub scope: Scope,
    pub store: Arc<dyn Store>,
    home: Home,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    view: Option<Arc<View>>,
    /// Stands in for a folder that cannot be written.
    refuge: Option<Home>,
}

impl Index {
    pub fn new(scope: Scope, store: Arc<dyn Store>, folder: Option<PathBuf>) -> Self {
        Self { scope, store, home: folder.map_or_else(Home::ram, Home::Folder), state: Mutex::default() }
    }

    /// Whether anyone has built it, or begun to.
    pub async fn exists(&self) -> bool {
        self.home.exists() || self.state.lock().await.view.is_some()
    }

    /// A view that reflects every commit acknowledged so far.
    pub async fn current(&self) -> Result<Arc<View>> {
        let mut state = self.state.lock().await;
        let status = self.store.status().await?;
        if status.settings.deleted {
            *state = State::default();
            return Err(Error::NotFound("the store".into()));
        }
        if state.view.is_none() && state.refuge.is_none() {
            let (home, scope) = (self.home.clone(), self.scope);
            let read = move || Ok(home.read().map(|saved| Arc::new(View::new(scope, saved.cursor, saved.segments))));
            state.view = blocking(read).await?;
        }
        let overlaid = match state.view.clone() {
            Some(view) if view.cursor == status.cursor => return Ok(view),
            Some(view) => self.overlay(view, status.position()).await?,
            None if status.position() == 0 => Some(View::new(self.scope, status.cursor, Vec::new())),
            None => None,
        };
        let view = match overlaid {
            Some(view) => view,
            None => self.save_somewhere(&mut state).await?,
        };
        Ok(state.view.insert(Arc::new(view)).clone())
    }

    /// `view` with the changes up to `target` laid over it, unless they have to be saved.
    async fn overlay(&self, view: Arc<View>, target: Position) -> Result<Option<View>> {
        let changes = match self.store.changes(view.cursor).await {
            Err(Error::PositionLost { .. }) => return Ok(None),
            changes => changes?,
        };
        let latest = self.latest(&changes.records);
        if changes.cursor.position < target || changes.records.iter().any(is_removal) || !view.has_room_for(&latest) {
            return Ok(None);
        }
        let memories = self.store.load(latest.clone()).await?;
        if memories.len() < latest.iter().filter(|record| record.is_live()).count() {
            // Redacted since the feed was read, so a newer version has to be fetched.
            return Ok(None);
        }
        blocking(move || view.with(&latest, &memories, changes.cursor).map(Some)).await
    }

    /// Saves; failing that, builds the index anew; failing that, does so in RAM.
    async fn save_somewhere(&self, state: &mut State) -> Result<View> {
        let home = state.refuge.as_ref().unwrap_or(&self.home);
        match self.save(home).await {
            Err(error) if is_own(&error, home) => tracing::warn!(%error, "building the search index again"),
            saved => return saved,
        }
        match async { self.build(take_turn(home).await?).await }.await {
            Err(error) if is_own(&error, home) => tracing::warn!(%error, "keeping the search index in RAM"),
            built => return built,
        }
        // What was half written may be filling the disk.
        clear(home).await.ok();
        self.save(state.refuge.insert(Home::ram())).await
    }

    async fn save(&self, home: &Home) -> Result<View> {
        match self.update(take_turn(home).await?).await? {
            Ok(view) => Ok(view),
            Err(turn) => self.build(turn).await,
        }
    }

    /// Brings the saved index up to date, or gives the turn back if there is none to continue from.
    async fn update(&self, turn: Turn) -> Result<Result<View, Turn>> {
        let (saved, turn) = blocking(move || Ok((turn.saved(), turn))).await?;
        let Some(saved) = saved else { return Ok(Err(turn)) };
        if saved.cursor == self.store.status().await?.cursor {
            return Ok(Ok(View::new(self.scope, saved.cursor, saved.segments)));
        }
        let cursor = saved.cursor;
        self.follow(blocking(move || Writer::new(turn, &saved.index, Some(cursor))).await?, cursor).await
    }

    /// Indexes the current listing, in place of whatever was saved.
    async fn build(&self, mut turn: Turn) -> Result<View> {
        'again: loop {
            let start_over = move || turn.start_over().and_then(|index| Writer::new(turn, &index, None));
            let mut writer = blocking(start_over).await?;
            let cursor = self.store.status().await?.cursor;
            let mut listing = Listing { at: Some(cursor.position), ..Listing::of(self.root()) };
            loop {
                let page = match self.store.list(&listing).await {
                    Err(Error::PositionLost { .. }) => {
                        turn = blocking(move || Ok(writer.into_turn())).await?;
                        continue 'again;
                    }
                    page => page?,
                };
                let Some(last) = page.iter().rev().find_map(|record| record.path.as_ref()) else { break };
                listing.after = Some(last.to_string());
                writer = self.add(writer, page).await?;
            }
            match self.follow(writer, cursor).await? {
                Ok(view) => return Ok(view),
                Err(returned) => turn = returned,
            }
        }
    }

    /// Applies the feed after `cursor` and saves, or gives the turn back if that stretch is lost.
    async fn follow(&self, mut writer: Writer, mut cursor: Cursor) -> Result<Result<View, Turn>> {
        let target = self.store.status().await?.position();
        loop {
            let changes = match self.store.changes(cursor).await {
                Err(Error::PositionLost { .. }) => return blocking(move || Ok(Err(writer.into_turn()))).await,
                changes => changes?,
            };
            let changed = self.latest(&changes.records);
            let ended = changes.records.is_empty() || changes.cursor.position >= target;
            writer.note_removals(changes.records.into_iter().filter(is_removal));
            let latest;
            (writer, latest) = blocking(move || writer.forget(&changed).map(|()| (writer, changed))).await?;
            (writer, cursor) = (self.add(writer, latest).await?, changes.cursor);
            if ended {
                let scope = self.scope;
                return blocking(move || writer.finish(scope, cursor).map(Ok)).await;
            }
        }
    }

    async fn add(&self, mut writer: Writer, records: Vec<Record>) -> Result<Writer> {
        for batch in batches(records) {
            let memories = self.store.load(batch).await?;
            writer = blocking(move || writer.add(&memories).map(|()| writer)).await?;
        }
        Ok(writer)
    }

    fn root(&self) -> Prefix {
        match self.scope {
            Scope::Notes => Prefix::root(),
            Scope::Transcripts => chunk::root(),
        }
    }

    /// The last change to each memory that may be indexed, in order.
    fn latest(&self, records: &[Record]) -> Vec<Record> {
        let (root, mut seen) = (self.root(), HashSet::new());
        let ours =
            |record: &&Record| !is_removal(record) && record.path.as_ref().is_none_or(|path| root.contains(path));
        let mut latest: Vec<_> =
            records.iter().rev().filter(ours).filter(|record| seen.insert(record.memory_id)).cloned().collect();
        latest.reverse();
        latest
    }

    /// Scrubs the saved index, or empties it where it cannot be brought up to date. Builds nothing.
    pub async fn purge(&self) -> Result<()> {
        let mut state = self.state.lock().await;
        *state = State::default();
        if !self.home.exists() {
            return Ok(());
        }
        match self.update(take_turn(&self.home).await?).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(turn)) => blocking(move || turn.clear()).await,
            Err(error) => {
                tracing::warn!(%error, "emptying a search index that could not be scrubbed");
                clear(&self.home).await
            }
        }
    }

    /// Whether the saved index may hold a version that has been removed. Whoever has the turn now
    /// will see to that.
    pub async fn owes_purge(&self) -> Result<bool> {
        if !self.home.exists() || self.home.is_busy() {
            return Ok(false);
        }
        let Some(saved) = self.home.peek() else { return Ok(!self.home.is_empty()) };
        for operation in [Operation::Redacted, Operation::Pruned] {
            if has_marker_since(&self.store, operation, saved.position).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Throws away an index that could not be read.
    pub async fn discard(&self) -> Result<()> {
        let mut state = self.state.lock().await;
        *state = State { view: None, refuge: clear(&self.home).await.is_err().then(Home::ram) };
        Ok(())
    }

    /// The terms, saved or in this process's view, that hold `text` or are one of its words.
    pub async fn terms_of(&self, text: &str) -> Result<Vec<String>> {
        let state = self.state.lock().await;
        let (view, home, text) = (state.view.clone(), self.home.clone(), text.to_lowercase());
        blocking(move || {
            let (words, mut found) =
                (words::all(&text).iter().map(|word| words::stem(word)).collect::<Vec<_>>(), Vec::new());
            let saved = home.read().map(|saved| saved.segments).unwrap_or_default();
            for segment in saved.iter().chain(view.iter().flat_map(|view| &view.segments)) {
                segment.terms(|term| {
                    if words.iter().any(|word| word == term) || term.to_lowercase().contains(&text) {
                        found.push(term.to_owned());
                    }
                })?;
            }
            Ok(found)
        })
        .await
    }
}

fn is_removal(record: &Record) -> bool {
    matches!(record.operation, Operation::Redacted | Operation::Pruned)
}

async fn take_turn(home: &Home) -> Result<Turn> {
    let home = home.clone();
    blocking(move || home.take_turn()).await
}

async fn clear(home: &Home) -> Result<()> {
    let turn = take_turn(home).await?;
    blocking(move || turn.clear()).await
}
