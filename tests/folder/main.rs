//! Import, export and sync, on real directories.

#[path = "../common/mod.rs"]
mod common;
mod transfer;

use std::{collections::BTreeMap, fs, path::Path};

use dreamstore::{Prefix, Store, StoreExt, folder::Skipped};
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
