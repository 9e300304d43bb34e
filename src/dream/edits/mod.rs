//! Asking a model for checked edits, by line id.
//!
//! An [`Editor`] shows a model notes and events, each line under an id. The model answers with edits
//! that name those ids, so it never retypes what it keeps and cannot misquote. The gate checks each
//! line, the model is asked to repair what fails, and what still fails is held in the proposal.
//!
//! ```
//! # use dreamstore::{Result, dream::{Context, edits::Editor}, model::Model};
//! async fn log_decisions(context: &Context, model: &dyn Model) -> Result<()> {
//!     for span in context.unread().await? {
//!         let mut editor = Editor::new(context, model, "Keep /decisions.md a list of what was decided.").await?;
//!         editor.show_note("decisions.md").await?;
//!         let shown = editor.show_events(&span).await?;
//!         editor.edit().await?;
//!         context.mark_read([shown]);
//!     }
//!     Ok(())
//! }
//! ```
//!
//! # What the model is shown
//!
//! ```text
//! NOTE n1 /deploy.md
//! n1.1| # Deploying
//! n1.3 (2026-04-02)| - Deploy with `make deploy`.
//!
//! SOURCE s1 user, Fri 2026-05-08
//! s1.1| We replaced that with make ship.
//! ```
//!
//! # What it answers
//!
//! ```json
//! {"edits": [{"path": "/deploy.md", "text": "- Deploy with `make ship`.", "remove": ["n1.3"], "cite": ["s1.1"], "why": "renamed"}]}
//! ```
//!
//! | Field | Holds |
//! |---|---|
//! | `path` | The note to add to. One that does not exist is made |
//! | `text` | The lines to add. A line that is only an id stands for those words as a list item, and cites them |
//! | `after` | The id of the line that they follow. By default they replace the first removed line, or end the note |
//! | `remove` | Ids of lines, or of whole notes. A note that is left with only headings is deleted |
//! | `cite` | Ids of what bears the edit out. Removed lines count as cited |
//! | `why` | The reason, which a removal needs |
//!
//! Any field may be left out or null, and one id may stand for a list of one.

mod checking;
mod citing;
mod landing;
mod opinion;
mod parse;
mod placing;
mod repair;
mod showing;
mod texts;

use std::collections::HashMap;

pub(super) use self::{
    citing::{Citable, cite},
    landing::Outcome,
    parse::FALLBACK_NOTE,
    showing::Permission,
};
use super::{
    Context, Span,
    context::{Prompt, spend},
    index_path,
    lines::Subject,
};
use crate::{Error, IntoPath, Memory, MemoryPath, Result, model::Model, text::tokens};

/// How a model edits; the end of each prompt that asks for edits.
pub(super) const EDITING: &str = include_str!("editing.md");
pub(super) const SCHEMA: &str = include_str!("schema.json");

/// One request for edits: what the model is shown, and so what it may cite and change.
pub struct Editor<'c> {
    prompt: Prompt<'c>,
    material: String,
    room: usize,
    /// By id. That of a whole note or source stands for its lines.
    citables: HashMap<String, Citable>,
    notes: Vec<ShownNote>,
    /// The note and line of each id that can be removed, or added after.
    lines: HashMap<String, (usize, usize)>,
    /// The only paths that may be written; `None` for any that is not `closed`.
    owned: Option<Vec<MemoryPath>>,
    closed: Vec<MemoryPath>,
    /// The bytes by which the notes may grow.
    allowance: isize,
}

/// A note that the model may change.
struct ShownNote {
    id: String,
    note: Memory,
    is_whole: bool,
}

impl<'c> Editor<'c> {
    /// An editor with nothing shown yet. `instructions` say what the edits are for; how to write them,
    /// and the job's own instructions, are added.
    pub async fn new(context: &'c Context, model: &'c dyn Model, instructions: &str) -> Result<Self> {
        Ok(Self::with(&context.prompt(model, &format!("{instructions}\n\n{EDITING}"), SCHEMA).await?))
    }

    /// Adds your own words to the request. Returns whether they fit the model's window.
    pub fn say(&mut self, text: &str) -> bool {
        let fits = spend(&mut self.room, tokens(text) + 1);
        self.material.extend([text, "\n"].into_iter().filter(|_| fits));
        fits
    }

    /// Shows a note of the draft, to edit and to cite, as far as it fits half of the room that is left.
    /// The model may start one that does not exist. `MEMORY.md` can be changed only if it is shown.
    pub async fn show_note(&mut self, path: impl IntoPath) -> Result<()> {
        self.show_path(&path.into_path()?, &Subject::default(), self.room / 2, Permission::Edit).await
    }

    /// Shows the events of `span` that can be evidence, to cite. Returns the start of it that fitted.
    pub async fn show_events(&mut self, span: &Span) -> Result<Span> {
        self.show_span(span).await
    }

    /// Asks the model, has it repair what the gate refuses, and makes the edits that pass in the draft.
    /// The others are held in the proposal.
    pub async fn edit(self) -> Result<()> {
        let outcome = self
            .ask("Edit")
            .await?
            .ok_or_else(|| Error::Model("its answers could not be used; try a more capable model".into()))?;
        Outcome::land(self.prompt.context, &[outcome]).await
    }

    /// `prompt` must end with [`EDITING`].
    pub(super) fn with(prompt: &Prompt<'c>) -> Self {
        let (material, citables, notes, lines) = Default::default();
        let (room, closed) = (prompt.room, vec![index_path()]);
        Self {
            prompt: prompt.clone(),
            material,
            room,
            citables,
            notes,
            lines,
            owned: None,
            closed,
            allowance: isize::MAX,
        }
    }

    /// Allows only `pages` to be written, and to grow by `allowance` bytes in all.
    pub(super) fn owning(self, pages: Vec<MemoryPath>, allowance: usize) -> Self {
        Self { owned: Some(pages), allowance: allowance as isize, ..self }
    }

    /// The tokens that can still be shown.
    pub(super) fn room(&self) -> usize {
        self.room
    }
}

impl std::fmt::Debug for Editor<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Editor").field("room", &self.room).finish_non_exhaustive()
    }
}
