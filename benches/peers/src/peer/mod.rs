//! The contenders. Every write returns only once it would survive a power cut.

mod agentfs;
mod dreamstore;
mod files;
mod git;
mod sqlite;

use std::{fs, path::Path};

use async_trait::async_trait;

pub use self::{agentfs::AgentFs, dreamstore::Dreamstore, files::Files, git::Git, sqlite::Sqlite};

#[async_trait]
pub trait Peer: Send + Sync {
    /// Makes a store in `dir` from the files under `source`, by the peer's quickest durable route.
    async fn import(dir: &Path, source: &Path) -> Self
    where
        Self: Sized;

    async fn read(&self, path: &str) -> String;

    /// Replaces the text at `path`, which has to be `old`, with `new` of the same length.
    async fn write_if(&self, path: &str, old: &str, new: &str);
}

/// The relative path and text of each file under `source`.
fn files_in(source: &Path) -> impl Iterator<Item = (String, String)> {
    let files = walkdir::WalkDir::new(source).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    files.map(move |file| {
        let path = file.path().strip_prefix(source).unwrap().to_str().unwrap().replace('\\', "/");
        (path, fs::read_to_string(file.path()).unwrap())
    })
}

/// Makes everything under `dir` durable.
pub fn sync_tree(dir: &Path) {
    for entry in walkdir::WalkDir::new(dir) {
        fs::File::open(entry.unwrap().path()).unwrap().sync_all().unwrap();
    }
}
