//! What each view of the page shows, as JSON. An answer reads only what its view needs.

mod commits;
mod context;
pub mod diff;
pub mod dreams;
pub mod folders;
pub mod links;
mod markup;
mod note;
pub mod note_ids;
mod overview;
mod sizes;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Listing, MemoryId, NamedStore, Position, Result, Store, VersionId,
    dream::Dreams,
    session::{Access, Budget, INDEX, Reads, Session},
};

/// What the page can ask of a store. A list comes a page at a time, as `items` and the `next` page's `after`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    Store,
    Overview,
    Totals,
    Folder { path: String, after: Option<String> },
    Note { id: MemoryId },
    NoteLinks { id: MemoryId },
    Commits { after: Option<Position> },
    Commit { position: Position, after: Option<VersionId> },
    CommitTotals { position: Position },
    Dreams { after: Option<usize> },
    Dream { id: String, after: Option<usize> },
    Context,
    Sizes,
    Links,
}

/// The views of one store.
pub struct Views {
    pub store: NamedStore,
    /// The store itself, or a snapshot of it.
    pub notes: Arc<dyn Store>,
    pub dreams: Dreams,
    /// What the index is measured against.
    pub budget: Budget,
    /// The `--root` to put in the commands that the page suggests.
    pub root: Option<String>,
}

impl Views {
    pub async fn answer(&self, question: &Question) -> Result<Value> {
        let notes = &*self.notes;
        match question {
            Question::Store => self.about().await,
            Question::Overview => overview::overview(self).await,
            Question::Totals => overview::totals(self).await,
            Question::Folder { path, after } => folders::folder(notes, path.parse()?, after.clone()).await,
            Question::Note { id } => note::note(notes, *id).await,
            Question::NoteLinks { id } => links::of_note(self, *id).await,
            Question::Commits { after } => commits::list(notes, *after).await,
            Question::Commit { position, after } => commits::one(notes, *position, *after).await,
            Question::CommitTotals { position } => Ok(json!(commits::totals(notes, *position).await?)),
            Question::Dreams { after } => dreams::list(self, after.unwrap_or(0)).await,
            Question::Dream { id, after } => dreams::one(self, id, after.unwrap_or(0)).await,
            Question::Context => context::context(self).await,
            Question::Sizes => sizes::sizes(notes).await,
            Question::Links => links::of_store(notes).await,
        }
    }

    /// A session as an agent would get it, but for its reads, which dreams must not count as an agent's.
    pub fn session(&self) -> Result<Session> {
        Session::new([self.store.mount(Access::ReadWrite).counting(Reads::default()).budget(self.budget)])
    }

    async fn about(&self) -> Result<Value> {
        let first_note = match self.notes.head(&INDEX.parse()?, None).await? {
            None => self.notes.list(&Listing { limit: 1, ..Listing::default() }).await?.pop(),
            index => index,
        };
        let info = self.store.info();
        let root: String = self.root.iter().map(|root| format!(" --root={}", shell_word(root))).collect();
        let is_plain = shell_word(&info.name) == info.name && !info.name.starts_with('-');
        Ok(json!({
            "name": info.name,
            "description": info.description,
            "archived": info.archived_at.is_some(),
            "first_note": first_note.map(|note| note.memory_id),
            "command": { "program": format!("dreamstore{root}"), "store": if is_plain { &info.name } else { &info.id } },
        }))
    }
}

/// The `size` items that follow the first `skipped`, and how many the next page skips.
pub fn page_of<T>(all: &[T], skipped: usize, size: usize) -> (&[T], Option<usize>) {
    let (start, end) = (skipped.min(all.len()), skipped.saturating_add(size).min(all.len()));
    (&all[start..end], (end < all.len()).then_some(end))
}

/// `word` as one argument of a shell command.
fn shell_word(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
