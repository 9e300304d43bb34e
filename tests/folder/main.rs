//! Import, export and sync, on real directories.

#[path = "../common/mod.rs"]
mod common;
mod erasure;
mod faults;
mod scope;
mod sync;
mod transfer;

use std::{collections::BTreeMap, fs, path::Path};

use dreamstore::{
    Actor, Commit, Prefix, Store, StoreExt,
    folder::{Folder, Skipped, Synced},
};
use futures_util::TryStreamExt;

type Tree = BTreeMap<String, String>;

fn tree(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|&(path, text)| (path.into(), text.into())).collect()
}

fn put(dir: &Path, path: &str, bytes: impl AsRef<[u8]>) {
    let path = dir.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// The regular files under `dir`, without the sync state.
fn files(dir: &Path) -> Tree {
    let entries = walkdir::WalkDir::new(dir).into_iter().filter_entry(|entry| entry.file_name() != ".dreamstore-sync");
    let files = entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
    let name = |file: &Path| file.strip_prefix(dir).unwrap().to_str().unwrap().replace('\\', "/");
    files.map(|file| (name(&file), String::from_utf8_lossy(&fs::read(&file).unwrap()).into())).collect()
}

async fn notes(store: &dyn Store) -> Tree {
    store
        .memories(Prefix::root())
        .map_ok(|note| (note.path.as_str()[1..].into(), note.text))
        .try_collect()
        .await
        .unwrap()
}

/// Asserts that exactly these paths were skipped, each with these words in its reason.
#[track_caller]
fn assert_skipped(skipped: &[Skipped], wanted: &[(&str, &str)]) {
    assert_eq!(skipped.len(), wanted.len(), "{skipped:#?}");
    for (path, words) in wanted {
        let named = skipped.iter().any(|file| file.path == *path && file.reason.to_string().contains(words));
        assert!(named, "wanted {path}: {words} in {skipped:#?}");
    }
}

/// A synced folder in a temporary directory.
struct SyncedDir {
    dir: std::path::PathBuf,
    folder: Folder,
    _temp: tempfile::TempDir,
}

impl SyncedDir {
    fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let dir = temp.path().canonicalize().unwrap().join("notes");
        Self { folder: Folder::read_write(&dir, Commit::by(Actor::user("ada"))), dir, _temp: temp }
    }

    fn merging(self) -> Self {
        Self { folder: self.folder.merging(true), ..self }
    }

    /// A store with these notes, and a folder in step with it.
    async fn showing(notes: &[(&str, &str)]) -> (dreamstore::backend::MemoryStore, Self) {
        let (store, disk) = (dreamstore::backend::MemoryStore::default(), Self::new());
        for (path, text) in notes {
            store.write(*path, *text).await.unwrap();
        }
        disk.sync(&store).await;
        (store, disk)
    }

    async fn sync(&self, store: &dyn Store) -> Synced {
        self.folder.sync(store).await.unwrap()
    }

    /// Syncs, and asserts that both sides then hold exactly `wanted` and have nothing more to do.
    async fn settles_on(&self, store: &dyn Store, wanted: &[(&str, &str)]) -> Synced {
        let synced = self.sync(store).await;
        assert_eq!((notes(store).await, files(&self.dir)), (tree(wanted), tree(wanted)), "{synced:#?}");
        assert!(!self.sync(store).await.changed());
        synced
    }

    fn put(&self, path: &str, text: impl AsRef<[u8]>) {
        put(&self.dir, path, text);
    }

    fn remove(&self, path: &str) {
        fs::remove_file(self.dir.join(path)).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.dir.join(from), self.dir.join(to)).unwrap();
    }
}
