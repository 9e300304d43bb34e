//! What the test binaries share.
#![allow(dead_code, reason = "each binary uses a part")]

use std::{
    future::poll_fn,
    path::{Path, PathBuf},
    task::Poll,
};

#[cfg(feature = "cli")]
pub mod cli;
pub mod counting;
#[cfg(feature = "s3")]
pub mod minio;
pub mod proxy;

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

/// Runs `work` until it has waited `steps` times; `None` if it has not ended by then.
pub async fn run_for<T>(mut steps: usize, work: &mut (impl Future<Output = T> + Unpin)) -> Option<T> {
    poll_fn(|context| match steps.checked_sub(1) {
        None => Poll::Ready(None),
        Some(left) => {
            steps = left;
            std::pin::Pin::new(&mut *work).poll(context).map(Some)
        }
    })
    .await
}
