//! Telling, before a first sync, the store's own notes from another project's.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use futures_util::TryStreamExt;

use super::{Folder, baseline::Baseline, registry::Registration};
use crate::{
    Error, MemoryPath, Prefix, Query, Record, Result, Sha256, Store, StoreExt,
    folder::{import, names, scan, tombstones::Tombstones},
    links::FrontMatter,
    session::INDEX,
    store::MOST_CONTENT_BYTES,
    task::blocking,
};

/// A file that would become a note.
struct LocalFile {
    location: PathBuf,
    sha256: Sha256,
}

/// Refuses to start syncing a folder whose files have little in common with the store's notes, if that
/// would mix them with another folder's or replace an index. It writes nothing.
pub(super) async fn check(store: &dyn Store, folder: &Folder) -> Result<()> {
    let (dir, prefix) = (folder.dir.clone(), folder.prefix.clone());
    let files = blocking(move || files_before_first_sync(&dir, &prefix)).await?;
    if files.is_empty() {
        return Ok(());
    }
    let notes: Vec<_> = store.walk(folder.prefix.clone()).try_collect().await?;
    let hashes: HashSet<_> = notes.iter().filter_map(|note| note.content_sha256).collect();
    let notes: BTreeMap<_, _> = notes.iter().filter_map(|note| Some((note.path.as_ref()?, note))).collect();
    let (index, tombstones) = (folder.prefix.join(INDEX)?, Tombstones::read(store).await?);
    let is_known = async |path: &MemoryPath, file: &LocalFile| {
        Ok::<_, Error>(
            hashes.contains(&file.sha256) || is_other_version(store, path, file, notes.get(path), &tombstones).await?,
        )
    };
    let replaces_index = match files.get(&index) {
        Some(file) => notes.contains_key(&index) && !is_known(&index, file).await?,
        None => false,
    };
    let has_folder = !Registration::all(store).await?.is_empty() || import::has_happened(store).await?;
    if notes.is_empty() || !(replaces_index || has_folder) {
        return Ok(());
    }
    // Half of the smaller side has to match, or more than half if the two have different indexes.
    let mut wanted = (files.len().min(notes.len()) + usize::from(replaces_index)).div_ceil(2);
    for (path, file) in &files {
        wanted -= usize::from(is_known(path, file).await?);
        if wanted == 0 {
            return Ok(());
        }
    }
    Err(Error::Invalid(format!(
        "{} has little in common with the store's notes, so nothing was synced. If it is another project, give it \
         a store of its own, or a part of this one with --prefix /NAME/. To combine the two, sync once with --merge",
        folder.dir.display()
    )))
}

/// The files that would become notes. It gives none for a folder that has been synced before.
fn files_before_first_sync(dir: &Path, prefix: &Prefix) -> Result<BTreeMap<MemoryPath, LocalFile>> {
    if !dir.exists() || Baseline::exists(&dir.join(names::STATE)) {
        return Ok(BTreeMap::new());
    }
    let root = scan::resolve(dir)?;
    let files = scan::notes(&root, |_| false).filter_map(|(relative, entry)| {
        let (path, location) = (names::note_path(prefix, &relative).ok()?, entry.ok()?.into_path());
        let content = scan::read_text(&location, MOST_CONTENT_BYTES).ok()?;
        (!content.bytes.trim_ascii().is_empty()).then_some((path, LocalFile { location, sha256: content.sha256 }))
    });
    Ok(files.collect())
}

/// Whether `file` is a past, erased or edited version of a note. `note` is the one at its path.
async fn is_other_version(
    store: &dyn Store,
    path: &MemoryPath,
    file: &LocalFile,
    note: Option<&&Record>,
    tombstones: &Tombstones,
) -> Result<bool> {
    let location = file.location.clone();
    let read = move || Ok((scan::read(&location, MOST_CONTENT_BYTES).unwrap_or_default(), location.metadata().ok()));
    let (bytes, metadata) = blocking(read).await?;
    let past = store.pages(Query { path: Some(path.clone()), ..Query::default() }).try_concat().await?;
    if past.iter().any(|version| version.content_sha256 == Some(file.sha256))
        || tombstones.has_file(path, &bytes, || metadata)
    {
        return Ok(true);
    }
    let note = store.load_sound(note.map(|&note| note.clone()).into_iter().collect()).await?.memories.pop();
    Ok(note.is_some_and(|note| share_most_lines(&note.text, &String::from_utf8_lossy(&bytes))))
}

/// Whether over half of the shorter text is in the other. Front matter and headings do not count, since
/// notes of any project can have the same.
fn share_most_lines(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| {
        let lines = FrontMatter::of(text).body.lines().map(str::trim);
        lines.filter(|line| !line.starts_with('#')).collect::<HashSet<_>>()
    });
    let bytes = |lines: &HashSet<&str>| lines.iter().map(|line| line.len()).sum::<usize>();
    bytes(&(&one & &other)) * 2 > bytes(&one).min(bytes(&other))
}
