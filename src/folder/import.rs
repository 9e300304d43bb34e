//! From plain files to a store.

use std::{collections::HashSet, path::Path};

use tokio::sync::mpsc;

use super::{Overwrite, Reason, Skipped, Transfer, names, scan, tombstones::Tombstones};
use crate::{Change, Commit, CommitId, Content, Error, Listing, MemoryPath, Prefix, Result, Store, task::blocking};

/// These limit one commit, and so the RAM that it takes and the time that other writers wait.
pub(super) const BATCH_FILES: usize = 2000;
pub(super) const BATCH_BYTES: usize = 8 << 20;

type FileBatch = Vec<NewFile>;

struct NewFile {
    path: MemoryPath,
    content: Content,
    /// It may hold erased text, so it is taken only if the store agrees with it.
    suspect: bool,
}

/// Saves every text file under `dir` as a note, byte for byte. A note that differs gets a new
/// version; none is deleted. Each file that is left out is named in the result: hidden, ignored
/// and temporary ones, and those that may hold text that was erased or forgotten.
///
/// `commit` says who does this and why. A large folder takes several commits: if the import is
/// interrupted, run it again.
///
/// ```no_run
/// # use dreamstore::{Actor, Commit, folder::{self, Overwrite}};
/// # async fn example(store: &dyn dreamstore::Store) -> dreamstore::Result<()> {
/// let done = folder::import(store, "notes", Commit::by(Actor::user("ada")), Overwrite::No).await?;
/// done.skipped.iter().for_each(|file| eprintln!("skipped {file}"));
/// # Ok(()) }
/// ```
pub async fn import(
    store: &dyn Store,
    dir: impl AsRef<Path> + Send,
    commit: Commit,
    overwrite: Overwrite,
) -> Result<Transfer> {
    let limit = store.status().await?.settings.max_memory_bytes;
    let (dir, (sender, mut batches)) = (dir.as_ref().to_owned(), mpsc::channel(1));
    let root = blocking(move || scan::resolve(&dir)).await?;
    let removed = match overwrite {
        Overwrite::No => Tombstones::read(store).await?.with_paths(store).await?,
        Overwrite::Yes => Tombstones::default(),
    };
    let read = blocking(move || read_all(&root, limit, &removed, &sender));
    let save = async move {
        let mut transfer = Transfer::default();
        while let Some(batch) = batches.recv().await {
            save(store, batch, &commit, &mut transfer).await?;
        }
        if transfer.written > 0 {
            store.commit(Commit::by(commit.actor).with(Change::write(records()?.join("done.json")?, "{}"))).await?;
        }
        Ok(transfer)
    };
    let (skipped, mut transfer) = tokio::try_join!(read, save)?;
    transfer.skipped.extend(skipped);
    Ok(transfer)
}

/// Whether any folder has been imported into `store`.
pub(super) async fn has_happened(store: &dyn Store) -> Result<bool> {
    Ok(!store.list(&Listing { limit: 1, ..Listing::of(records()?) }).await?.is_empty())
}

fn records() -> Result<Prefix> {
    Ok(MemoryPath::system("imports")?.as_folder())
}

/// Reads one batch ahead of the commits, and stops when nobody is listening.
fn read_all(root: &Path, limit: u32, removed: &Tombstones, batches: &mpsc::Sender<FileBatch>) -> Result<Vec<Skipped>> {
    let (mut batch, mut bytes, mut skipped) = (FileBatch::new(), 0, Vec::new());
    // Only names beyond ASCII can be spelled in two ways.
    let mut accented = HashSet::new();
    for (relative, entry) in scan::notes(root, |_| false) {
        let file = entry.and_then(|entry| {
            let path = names::note_path(&Prefix::root(), &relative)?;
            let content = scan::read_text(entry.path(), limit)?;
            if !path.as_str().is_ascii() && !accented.insert(path.clone()) {
                return Err(Reason::SameName);
            }
            let suspect = removed.may_be_in(&path, &content.bytes, || entry.metadata().ok());
            Ok(NewFile { path, content, suspect })
        });
        match file {
            Ok(file) => {
                bytes += file.content.bytes.len();
                batch.push(file);
            }
            Err(Reason::Failed(error)) if relative.as_os_str().is_empty() => return Err(error),
            Err(reason) => skipped.push(Skipped::new(relative, reason)?),
        }
        if batch.len() == BATCH_FILES || bytes >= BATCH_BYTES {
            bytes = 0;
            if batches.blocking_send(std::mem::take(&mut batch)).is_err() {
                break;
            }
        }
    }
    let _ = batches.blocking_send(batch);
    Ok(skipped)
}

async fn save(store: &dyn Store, mut batch: FileBatch, commit: &Commit, transfer: &mut Transfer) -> Result<()> {
    for NewFile { path, content, .. } in batch.extract_if(.., |file| file.suspect).collect::<Vec<_>>() {
        if store.head(&path, None).await?.is_some_and(|head| head.content_sha256 == Some(content.sha256)) {
            transfer.unchanged += 1;
        } else {
            transfer.skipped.push(Skipped::new(&path.as_str()[1..], Reason::Erased)?);
        }
    }
    while !batch.is_empty() {
        let changes = batch.iter().map(|file| Change::write(file.path.clone(), file.content.clone()));
        let error = match store.commit(commit.clone().with_id(CommitId::for_import()).with_all(changes)).await {
            Ok(receipt) => {
                transfer.written += receipt.versions.len();
                transfer.unchanged += receipt.unchanged.len();
                break;
            }
            Err(error) => error,
        };
        let Error::PathTaken { path, taken_by, .. } = &error else { return Err(error) };
        let below = taken_by.as_folder();
        for NewFile { path: blocked, .. } in
            batch.extract_if(.., |file| file.path == *path || below.contains(&file.path))
        {
            transfer.skipped.push(Skipped::new(&blocked.as_str()[1..], Reason::InTheWay)?);
        }
    }
    Ok(())
}
