//! The contenders. Every write returns only once it would survive a power cut.

#[cfg(feature = "agentfs")]
mod agentfs;
mod dreamstore;
mod files;
mod fjall;
mod fts5;
#[cfg(feature = "git")]
mod git;
mod redb;
mod sqlite;
mod tables;

use std::{
    fs,
    path::Path,
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;

pub use self::dreamstore::Dreamstore;
use self::tables::Batched;

#[async_trait]
pub trait Peer: Send + Sync {
    /// Makes a store in `dir` from the files under `source`, by the peer's quickest durable route.
    async fn import(dir: &Path, source: &Path) -> Self
    where
        Self: Sized;

    /// Makes a store in `dir` with a version for each path and text, unless the peer cannot.
    async fn replay(_dir: &Path, _commits: &[(String, String)]) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }

    async fn read(&self, path: &str) -> String;

    /// Replaces the text at `path`, which has to be `old`, with `new` of the same length.
    async fn write_if(&self, path: &str, old: &str, new: &str);

    /// Like [`write_if`](Self::write_if), by the route that is quickest while many others write too.
    async fn write_among_others(&self, path: &str, old: &str, new: &str) {
        self.write_if(path, old, new).await;
    }

    /// Finds the last `limit` versions at `path` and counts them, unless the peer keeps no history.
    async fn history(&self, _path: &str, _limit: usize) -> Option<usize> {
        None
    }
}

/// What each contender's store starts with.
#[derive(Clone, Copy)]
pub enum Contents<'a> {
    Folder(&'a Path),
    Commits(&'a [(String, String)]),
}

pub struct Entrant {
    pub name: &'static str,
    pub peer: Arc<dyn Peer>,
    /// How long it took to fill the store.
    pub fill_time: Duration,
}

/// Every contender that can hold `contents`, each in a folder of `dir`. dreamstore comes first.
pub async fn enter_all(dir: &Path, contents: Contents<'_>) -> Vec<Entrant> {
    let entrants = [
        enter::<Dreamstore>("dreamstore", dir, contents).await,
        enter::<Batched<sqlite::Sqlite>>("SQLite", dir, contents).await,
        enter::<Batched<redb::Redb<false>>>("redb*", dir, contents).await,
        enter::<Batched<redb::Redb<true>>>("shared redb", dir, contents).await,
        enter::<Batched<fjall::Fjall>>("fjall*", dir, contents).await,
        enter::<Batched<fts5::Fts5>>("FTS5", dir, contents).await,
        enter::<files::Files>("files", dir, contents).await,
        #[cfg(feature = "git")]
        enter::<git::Git>("git2", dir, contents).await,
        #[cfg(feature = "agentfs")]
        enter::<agentfs::AgentFs>("AgentFS*", dir, contents).await,
    ];
    entrants.into_iter().flatten().collect()
}

async fn enter<P: Peer + 'static>(name: &'static str, dir: &Path, contents: Contents<'_>) -> Option<Entrant> {
    let plain_name = name.trim_end_matches('*');
    let is_left_out = std::env::var("PEERS").is_ok_and(|chosen| !chosen.split(',').any(|one| one == plain_name));
    if is_left_out && name != "dreamstore" {
        return None;
    }
    let dir = dir.join(plain_name);
    fs::create_dir(&dir).unwrap();
    let start = Instant::now();
    let peer = match contents {
        Contents::Folder(source) => P::import(&dir, source).await,
        Contents::Commits(commits) => P::replay(&dir, commits).await?,
    };
    Some(Entrant { name, peer: Arc::new(peer), fill_time: start.elapsed() })
}

/// The relative path and text of each file under `source`.
fn files_in(source: &Path) -> impl Iterator<Item = (String, String)> {
    let files = walkdir::WalkDir::new(source).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    files.map(move |file| {
        let path = file.path().strip_prefix(source).unwrap().to_str().unwrap().replace('\\', "/");
        (path, fs::read_to_string(file.path()).unwrap())
    })
}

/// Makes everything under `dir` durable, with one call if the system has one for that.
pub fn sync_tree(dir: &Path) {
    if cfg!(target_os = "linux") {
        return assert!(Command::new("sync").arg("--file-system").arg(dir).status().unwrap().success());
    }
    for entry in walkdir::WalkDir::new(dir) {
        fs::File::open(entry.unwrap().path()).unwrap().sync_all().unwrap();
    }
}
