//! What an engineer would write on an embedded database: a table of versions, each of which names the one
//! before it, and a table of each path's current version.

use std::{
    iter,
    path::Path,
    sync::{Arc, mpsc},
};

use async_trait::async_trait;
use dreamstore::Sha256;
use tokio::sync::oneshot;

use super::{Peer, files_in};

pub enum Condition {
    Always,
    /// The hash of the text that has to be there.
    Replaces(Sha256),
}

pub struct Write {
    pub path: String,
    pub text: String,
    pub condition: Condition,
}

impl Write {
    fn always((path, text): (String, String)) -> Self {
        Self { path, text, condition: Condition::Always }
    }

    fn replacing(path: &str, old: &str, new: &str) -> Self {
        Self { path: path.into(), text: new.into(), condition: Condition::Replaces(Sha256::of(old)) }
    }

    /// Checks the condition, and gives the id of the version that this one follows, or 0.
    pub fn follows(&self, head: Option<Head>) -> u64 {
        if let Condition::Replaces(expected) = self.condition {
            assert_eq!(head.map(|(_, hash)| Sha256(hash)), Some(expected));
        }
        head.map_or(0, |(id, _)| id)
    }
}

/// A version's id, and the hash of its text.
pub type Head = (u64, [u8; 32]);

/// A database with the two tables.
pub trait Tables: Send + Sync + 'static {
    fn create(dir: &Path) -> Self;

    /// Stores `writes` in one durable transaction.
    fn commit(&self, writes: impl Iterator<Item = Write>);

    fn read(&self, path: &str) -> String;

    /// The last `limit` versions at `path`, unless it keeps no history.
    fn history(&self, path: &str, limit: usize) -> Option<Vec<Head>>;
}

/// A lone writer commits on its own thread. Many send their writes to one thread, which commits
/// all that are waiting together.
pub struct Batched<T> {
    tables: Arc<T>,
    queue: mpsc::Sender<(Write, oneshot::Sender<()>)>,
}

impl<T: Tables> Batched<T> {
    fn holding(dir: &Path, writes: impl Iterator<Item = (String, String)>) -> Self {
        let tables = Arc::new(T::create(dir));
        tables.commit(writes.map(Write::always));
        let (queue, waiting) = mpsc::channel::<(Write, oneshot::Sender<()>)>();
        let shared = tables.clone();
        std::thread::spawn(move || {
            while let Ok(first) = waiting.recv() {
                let mut replies = Vec::new();
                shared.commit(iter::once(first).chain(waiting.try_iter()).map(|(write, reply)| {
                    replies.push(reply);
                    write
                }));
                replies.into_iter().for_each(|reply| reply.send(()).unwrap());
            }
        });
        Self { tables, queue }
    }
}

#[async_trait]
impl<T: Tables> Peer for Batched<T> {
    async fn import(dir: &Path, source: &Path) -> Self {
        Self::holding(dir, files_in(source))
    }

    async fn replay(dir: &Path, commits: &[(String, String)]) -> Option<Self> {
        Some(Self::holding(dir, commits.iter().cloned()))
    }

    async fn read(&self, path: &str) -> String {
        self.tables.read(path)
    }

    async fn write_if(&self, path: &str, old: &str, new: &str) {
        self.tables.commit(iter::once(Write::replacing(path, old, new)));
    }

    async fn write_among_others(&self, path: &str, old: &str, new: &str) {
        let (reply, stored) = oneshot::channel();
        self.queue.send((Write::replacing(path, old, new), reply)).unwrap();
        stored.await.unwrap();
    }

    async fn history(&self, path: &str, limit: usize) -> Option<usize> {
        self.tables.history(path, limit).map(|versions| versions.len())
    }
}
