//! Copying one of Claude Code's memory folders into a store that may have notes already.

use std::path::Path;

use futures_util::TryStreamExt;

use super::Copied;
use crate::{
    Actor, Change, Commit, Memory, MemoryPath, NamedStore, Prefix, Result, Store, StoreExt,
    backend::MemoryStore,
    error::if_found,
    folder::{self, Overwrite, Tombstones},
    links::links_to,
    session::INDEX,
    text::{lines, with_lines_added},
};

/// Adds the notes that the store never had, so that no correction, deletion or erasure is undone.
pub(super) async fn copy_to(store: &NamedStore, folder: &Path, actor: &Actor, copied: &mut Copied) -> Result<()> {
    let (staged, commit) = (MemoryStore::default(), Commit::by(actor.clone()).message("From Claude Code's memory"));
    let read = folder::import(&staged, folder, commit.clone(), Overwrite::No).await?;
    let lost = read.skipped.iter().filter(|file| !file.reason.is_routine());
    copied.skipped.extend(lost.map(|file| format!("{}/{file}", folder.display())));
    let (index_path, mut new, mut index) = (Prefix::root().join(INDEX)?, Vec::new(), None);
    let removed = Tombstones::read(store).await?;
    for note in staged.memories(Prefix::root()).try_collect::<Vec<_>>().await? {
        if if_found(store.memory_at(note.path.clone()).await)?.is_none() {
            // A forgotten note has no path in the history any more.
            let file = || folder.join(&note.path.as_str()[1..]).metadata().ok();
            if !removed.may_be_in(&note.path, note.text.as_bytes(), file) {
                new.push(note);
            }
        } else if note.path == index_path {
            index = Some(note);
        }
    }
    let mut changes = Vec::from_iter(new.iter().map(|note| Change::create(note.path.clone(), note.text.as_str())));
    if let (Some(theirs), Some(ours)) = (index, store.get(&index_path).await?) {
        let text = with_pointers(&ours.text, &theirs, &new);
        changes.extend((text != ours.text).then(|| Change::write(index_path, text).when(ours.record.id)));
    }
    if !changes.is_empty() {
        store.commit(commit.with_all(changes)).await?;
    }
    copied.notes += new.len();
    Ok(())
}

/// The store's index with the lines of the folder's that point to `new` notes.
fn with_pointers(ours: &str, theirs: &Memory, new: &[Memory]) -> String {
    let points_to = |line, path: &MemoryPath, text| links_to(Prefix::root(), (&theirs.path, line), (path, text));
    let pointers = lines(&theirs.text).filter(|line| new.iter().any(|note| points_to(line, &note.path, &note.text)));
    with_lines_added(ours, pointers)
}
