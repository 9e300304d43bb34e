//! From plain files to a store.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use futures_util::TryStreamExt;
use tokio::sync::mpsc;

use super::{Overwrite, Reason, Skipped, Transfer, names, scan};
use crate::{
    Change, Commit, CommitId, Content, Error, MemoryPath, Operation, Prefix, Query, Result, Sha256, Space, Store,
    StoreExt, history::surviving, task::blocking,
};

/// Bound one commit, and with it the RAM used and how long other writers wait.
pub(super) const BATCH_FILES: usize = 2000;
pub(super) const BATCH_BYTES: usize = 8 << 20;

type Batch = Vec<(MemoryPath, Content)>;

/// Saves every text file under `dir` as a note, byte for byte. A note that differs gets a new
/// version; none is deleted. Each file that is left out is named in the result.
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
    let erased = if overwrite == Overwrite::No { erased_notes(store).await? } else { HashMap::new() };
    let (dir, (sender, mut batches)) = (dir.as_ref().to_owned(), mpsc::channel(1));
    let read = blocking(move || read_all(&scan::resolve(&dir)?, limit, &erased, &sender));
    let save = async move {
        let mut transfer = Transfer::default();
        while let Some(batch) = batches.recv().await {
            save(store, batch, &commit, &mut transfer).await?;
        }
        Ok(transfer)
    };
    let (skipped, mut transfer) = tokio::try_join!(read, save)?;
    transfer.skipped.extend(skipped);
    Ok(transfer)
}

/// The paths of notes with a redacted version, and the hash of what each holds now.
async fn erased_notes(store: &dyn Store) -> Result<HashMap<MemoryPath, Option<Sha256>>> {
    let mut erased = HashMap::new();
    let markers = store.pages(Query { operation: Some(Operation::Redacted), ..Query::since(0) }).try_concat().await?;
    for id in markers.into_iter().filter_map(|marker| marker.previous) {
        let version = surviving(store, id).await?;
        let Some(version) = version.filter(|it| it.space == Space::Notes && it.redacted_at.is_some()) else { continue };
        let (path, now) =
            store.latest(version.memory_id).await?.map_or((None, None), |it| (it.path, it.content_sha256));
        erased.extend([version.path, path].into_iter().flatten().map(|path| (path, now)));
    }
    Ok(erased)
}

/// Reads one batch ahead of the commits, and stops when nobody is listening.
fn read_all(
    root: &Path,
    limit: u32,
    erased: &HashMap<MemoryPath, Option<Sha256>>,
    batches: &mpsc::Sender<Batch>,
) -> Result<Vec<Skipped>> {
    let (mut batch, mut bytes, mut skipped) = (Batch::new(), 0, Vec::new());
    // Only names beyond ASCII can be spelled in two ways.
    let mut accented = HashSet::new();
    for (relative, entry) in scan::walk(root) {
        let file = entry.and_then(|entry| {
            let path = names::note_path(&Prefix::root(), &relative)?;
            if names::is_litter(path.file_name()) {
                return Err(Reason::Litter);
            }
            let content = scan::read_text(entry.path(), limit)?;
            if erased.get(&path).is_some_and(|now| *now != Some(content.sha256)) {
                return Err(Reason::Erased);
            } else if !path.as_str().is_ascii() && !accented.insert(path.clone()) {
                return Err(Reason::SameName);
            }
            Ok((path, content))
        });
        match file {
            Ok(file) => {
                bytes += file.1.bytes.len();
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

async fn save(store: &dyn Store, mut batch: Batch, commit: &Commit, transfer: &mut Transfer) -> Result<()> {
    while !batch.is_empty() {
        let changes = batch.iter().map(|(path, content)| Change::write(path.clone(), content.clone()));
        let error = match store.commit(commit.clone().with_id(CommitId::unique()).with_all(changes)).await {
            Ok(receipt) => {
                transfer.written += receipt.versions.len();
                transfer.unchanged += receipt.unchanged.len();
                break;
            }
            Err(error) => error,
        };
        let Error::PathTaken { path, taken_by, .. } = &error else { return Err(error) };
        let below = taken_by.as_folder();
        for (blocked, _) in batch.extract_if(.., |(file, _)| file == path || below.contains(file)) {
            transfer.skipped.push(Skipped::new(&blocked.as_str()[1..], Reason::InTheWay)?);
        }
    }
    Ok(())
}
