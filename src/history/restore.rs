//! Taking a note, or a whole store, back to a position.

use super::{
    span::{NoteAt, between},
    undo::{Undo, Undone, explained},
};
use crate::{
    Change, Commit, Error, IntoPath, Memory, MemoryPath, Position, Query, Result, Space, Store, StoreExt,
    task::retry_stale,
};

/// Gives `path` the text that it had at `position`, under its earlier name if it has been renamed
/// since. A deleted note comes back with its id and history. No other note changes.
///
/// `commit` says who does this and why, as in `Commit::by(actor).message("…")`.
pub async fn restore(store: &dyn Store, path: impl IntoPath, position: Position, commit: Commit) -> Result<Undone> {
    let path = path.into_path()?;
    if path.space() != Space::Notes {
        return Err(Error::NotFound(path.to_string()));
    }
    let commit = explained(commit, format!("Restore to position {position}"));
    retry_stale(|| async {
        let old = as_it_was(store, &path, position).await?;
        let own = store.latest(old.record.memory_id).await?.filter(|latest| !latest.is_live());
        let change = match (store.head(&path, None).await?, own) {
            (None, Some(deletion)) => Change::revive(deletion.memory_id, path.clone(), old.text),
            (head, _) => Change::write(path.clone(), old.text).when(head.map(|head| head.id)),
        };
        let done = store.commit(commit.clone().with(Change::require_text(old.record.id)).with(change)).await?;
        Ok(Undone { position: done.position, versions: done.versions, left: Vec::new() })
    })
    .await
}

async fn as_it_was(store: &dyn Store, path: &MemoryPath, position: Position) -> Result<Memory> {
    match store.read_at(path, position).await {
        Err(missing @ Error::NotFound(_)) => {
            let query = Query { positions: 0..=position, limit: 1, ..Query::of(store.memory_at(path).await?) };
            let record = store.versions(&query).await?.pop().filter(|record| record.is_live()).ok_or(missing)?;
            store.read_version(record.id).await
        }
        found => found,
    }
}

/// Makes the notes what they were at `position`, in one commit, reading only what changed since.
/// Every note keeps its id. One whose old text was redacted stays as it is, and is named in
/// [`Undone::left`].
///
/// `commit` says who does this and why.
pub async fn restore_store(store: &dyn Store, position: Position, commit: Commit) -> Result<Undone> {
    let commit = explained(commit, format!("Restore to position {position}"));
    retry_stale(|| async {
        let mut undo = Undo::default();
        for span in between(store, None, position, store.status().await?.position()).await? {
            match NoteAt::before(store, &span.first).await? {
                NoteAt::Absent => undo.set(span.last, None),
                NoteAt::Gone => undo.leave_gone(&span.last),
                NoteAt::Present(old) => {
                    undo.copies(old.record.id);
                    undo.set(span.last, Some((old.path, old.text)));
                }
            }
        }
        undo.commit(store, &commit).await
    })
    .await
}
