//! Taking one writer's work out of the notes, and keeping everyone else's.

use std::fmt;

use futures_util::TryStreamExt;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::{
    span::{NoteAt, spans},
    undo::{Undo, Undone, explained},
};
use crate::{
    Actor, Commit, CommitId, Error, MemoryPath, Query, Record, Result, Store, StoreExt, merge,
    task::{blocking, retry_stale},
};

const EDITED: &str = "others have since edited some of the same lines, which stay; check the note";

/// Bounds the merges spent on finding which lines of one note can still be undone.
const MOST_TRIALS: usize = 200;

/// What to [`revert`]. A [`CommitId`] and an [`Actor`] each convert to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Work {
    /// One commit.
    Commit(CommitId),
    /// Everything that one session, person or dream wrote.
    Actor(Actor),
}

impl Work {
    fn query(&self) -> Query {
        match self {
            Self::Commit(id) => Query { commit: Some(*id), ..Query::default() },
            Self::Actor(actor) => Query { actor: Some(actor.clone()), ..Query::default() },
        }
    }
}

impl From<CommitId> for Work {
    fn from(id: CommitId) -> Self {
        Self::Commit(id)
    }
}

impl From<Actor> for Work {
    fn from(actor: Actor) -> Self {
        Self::Actor(actor)
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Commit(id) => id.fmt(f),
            Self::Actor(actor) => actor.fmt(f),
        }
    }
}

/// Undoes `work` in one new commit: its edits, creations, deletions and renames. What others wrote
/// afterwards stays. Where they edited the very same lines, their wording stays, the rest is
/// undone, and the note is named in [`Undone::left`].
///
/// `commit` says who does this and why. Fails with [`Error::NotFound`] if `work` changed no note.
pub async fn revert(store: &dyn Store, work: impl Into<Work> + Send, commit: Commit) -> Result<Undone> {
    let work = work.into();
    let commit = explained(commit, format!("Revert {work}"));
    let query = work.query();
    retry_stale(|| async {
        let touched = spans(store, query.clone()).await?;
        if touched.is_empty() {
            return Err(Error::NotFound(format!("a change to the notes by {work}")));
        }
        let mut undo = Undo::default();
        for span in touched {
            replay_without(store, &query, &span.first, &mut undo).await?;
        }
        undo.commit(store, &commit).await
    })
    .await
}

/// A note's path and text; `None` while it does not exist.
type NoteState = Option<(MemoryPath, String)>;

/// Starts from the note as `first` found it, and applies each later stretch of wanted versions.
async fn replay_without(store: &dyn Store, unwanted: &Query, first: &Record, undo: &mut Undo) -> Result<()> {
    let later = Query { after: Some(first.id), oldest_first: true, ..Query::of(first.memory_id) };
    let mut versions = vec![first.clone()];
    versions.extend(store.pages(later).try_concat().await?);
    let latest = versions.last().unwrap_or(first);

    let Some(mut state) = recall(NoteAt::before(store, first).await?, undo) else {
        undo.leave_gone(latest);
        return Ok(());
    };
    let mut whole = true;
    let stretches: Vec<_> = versions.chunk_by(|a, b| unwanted.matches(a) == unwanted.matches(b)).collect();
    // Unwanted work at the end has no wanted stretch after it, and plays no part.
    for pair in stretches.chunks_exact(2) {
        let ([.., start], [between @ .., end]) = (pair[0], pair[1]) else { continue };
        let from = recall(NoteAt::after(store, start).await?, undo);
        let Some((from, to)) = from.zip(recall(NoteAt::after(store, end).await?, undo)) else {
            undo.leave_gone(latest);
            return Ok(());
        };
        let mut applied = apply_off_thread(&state, &from, &to).await?;
        if !applied.1 && !between.is_empty() {
            let stepwise = apply_in_steps(store, state, from, between, &to, undo).await?;
            applied = stepwise.map_or(applied, |state| (state, true));
        }
        whole = applied.0.is_none() || whole && applied.1;
        state = applied.0;
    }
    if !whole {
        undo.leave(latest, EDITED);
    }
    undo.set(latest.clone(), state);
    Ok(())
}

/// The note at `moment`, unless that version is gone. The undoing may copy its text.
fn recall(moment: NoteAt, undo: &mut Undo) -> Option<NoteState> {
    match moment {
        NoteAt::Gone => None,
        NoteAt::Absent => Some(None),
        NoteAt::Present(memory) => {
            undo.copies(memory.record.id);
            Some(Some((memory.path, memory.text)))
        }
    }
}

/// Like [`apply`], by way of the versions `between`; `None` unless it all fits. Taken as one change,
/// an edit beside the unwanted lines and an earlier revert of them look like a rewrite of those lines.
async fn apply_in_steps(
    store: &dyn Store,
    mut state: NoteState,
    mut from: NoteState,
    between: &[Record],
    to: &NoteState,
    undo: &mut Undo,
) -> Result<Option<NoteState>> {
    for version in between {
        let Some(step @ Some(_)) = recall(NoteAt::after(store, version).await?, undo) else { continue };
        // A step that does not fit becomes part of the next, which may take it back.
        if let (next, true) = apply_off_thread(&state, &from, &step).await? {
            (state, from) = (next, step);
        }
    }
    let (state, whole) = apply_off_thread(&state, &from, to).await?;
    Ok(whole.then_some(state))
}

async fn apply_off_thread(state: &NoteState, from: &NoteState, to: &NoteState) -> Result<(NoteState, bool)> {
    let (state, from, to) = (state.clone(), from.clone(), to.clone());
    blocking(move || Ok(apply(state, &from, &to))).await
}

/// Makes in `state` the change that others made from `from` to `to`, and says whether it fitted.
fn apply(state: NoteState, from: &NoteState, to: &NoteState) -> (NoteState, bool) {
    let (Some((from_path, base)), Some((to_path, theirs))) = (from, to) else {
        // They deleted the note or brought it back, or left it deleted.
        return (if from == to { state } else { to.clone() }, true);
    };
    let existed = state.is_some();
    let (path, ours) = state.unwrap_or((to_path.clone(), String::new()));
    let path = if from_path == to_path { path } else { to_path.clone() };
    let merged = merge::text(base, &ours, theirs);
    let whole = merged.is_some();
    let text = merged.unwrap_or_else(|| merge_what_fits(base, &ours, theirs));
    ((existed || !text.trim().is_empty()).then_some((path, text)), whole)
}

/// `theirs`, with each of our edits to `base` that does not collide with theirs.
fn merge_what_fits(base: &str, ours: &str, theirs: &str) -> String {
    let [old, new] = [base, ours].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    // What each line of `base` becomes, with one more place for the end.
    let mut fitted: Vec<String> = old.iter().map(|&line| line.into()).chain([String::new()]).collect();
    let mut edits = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (gone, added) = (step.old_range(), &new[step.new_range()]);
        match step {
            DiffOp::Equal { .. } => {}
            DiffOp::Insert { .. } => edits.push((gone.start..gone.start + 1, added.concat() + &fitted[gone.start])),
            DiffOp::Replace { .. } if gone.len() != added.len() => edits.push((gone, added.concat())),
            _ => edits
                .extend(gone.enumerate().map(|(nth, at)| (at..at + 1, added.get(nth).copied().unwrap_or("").into()))),
        }
    }
    let mut merged = theirs.to_owned();
    for (lines, text) in edits.into_iter().take(MOST_TRIALS) {
        let mut trial = fitted.clone();
        trial[lines.clone()].fill(String::new());
        trial[lines.start] = text;
        if let Some(fits) = merge::text(base, &trial.concat(), theirs) {
            (fitted, merged) = (trial, fits);
        }
    }
    merged
}
