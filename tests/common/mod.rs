//! What the test binaries share.
#![allow(dead_code, reason = "each binary uses a part")]

use std::path::{Path, PathBuf};

#[cfg(feature = "cli")]
pub mod cli;
pub mod counting;
#[cfg(feature = "s3")]
pub mod minio;

/// A folder of outside data under `DREAMSTORE_DATA`, for tests that are ignored by default.
pub fn data(folder: &str) -> PathBuf {
    Path::new(&std::env::var_os("DREAMSTORE_DATA").expect("DREAMSTORE_DATA names the data folder")).join(folder)
}

/// The files under `dir` whose raw bytes hold `text`.
pub fn files_holding(dir: &Path, text: &str) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(dir).into_iter().map(|entry| entry.unwrap().into_path());
    let holds = |file: &PathBuf| memchr::memmem::find(&std::fs::read(file).unwrap(), text.as_bytes()).is_some();
    files.filter(|path| path.is_file()).filter(holds).collect()
}
