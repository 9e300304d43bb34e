//! fjall with a keyspace for each of the two tables, syncing its journal at each commit. It lets one process in.

use std::{collections::HashMap, iter, path::Path, sync::Mutex};

use dreamstore::Sha256;
use fjall::{Database, Keyspace, KeyspaceCreateOptions, PersistMode};

use super::tables::{Head, Tables, Write};

pub struct Fjall {
    database: Database,
    /// Each value is an encoded [`Head`].
    heads: Keyspace,
    /// Each value is the id of the version before with this one's hash, then the path, a zero and the text.
    versions: Keyspace,
    /// Writers hold this for a whole commit, so that a condition still holds when its write lands.
    last_id: Mutex<u64>,
}

fn encode((id, hash): Head) -> Vec<u8> {
    [&id.to_be_bytes()[..], &hash].concat()
}

/// The head that `value` starts with, and the rest.
fn decode(value: &[u8]) -> (Head, &[u8]) {
    let (id, rest) = value.split_first_chunk().unwrap();
    let (hash, rest) = rest.split_first_chunk().unwrap();
    ((u64::from_be_bytes(*id), *hash), rest)
}

impl Fjall {
    fn head(&self, path: &str) -> Option<Head> {
        self.heads.get(path).unwrap().map(|value| decode(&value).0)
    }
}

impl Tables for Fjall {
    fn create(dir: &Path) -> Self {
        let database = Database::builder(dir).cache_size(64 << 20).open().unwrap();
        let [heads, versions] =
            ["heads", "versions"].map(|name| database.keyspace(name, KeyspaceCreateOptions::default).unwrap());
        Self { database, heads, versions, last_id: Mutex::default() }
    }

    fn commit(&self, writes: impl Iterator<Item = Write>) {
        let mut id = self.last_id.lock().unwrap();
        let (mut batch, mut heads) = (self.database.batch().durability(Some(PersistMode::SyncData)), HashMap::new());
        for write in writes {
            let previous = write.follows(heads.get(&write.path).copied().or_else(|| self.head(&write.path)));
            let Sha256(hash) = Sha256::of(&write.text);
            *id += 1;
            let version = [&encode((previous, hash)), write.path.as_bytes(), &[0], write.text.as_bytes()].concat();
            batch.insert(&self.versions, id.to_be_bytes(), version);
            heads.insert(write.path, (*id, hash));
        }
        heads.into_iter().for_each(|(path, head)| batch.insert(&self.heads, path, encode(head)));
        batch.commit().unwrap();
    }

    fn read(&self, path: &str) -> String {
        let (id, _) = self.head(path).unwrap();
        let version = self.versions.get(id.to_be_bytes()).unwrap().unwrap();
        String::from_utf8(decode(&version).1[path.len() + 1..].into()).unwrap()
    }

    fn history(&self, path: &str, limit: usize) -> Option<Vec<Head>> {
        let (mut next, _) = self.head(path)?;
        let chain = iter::from_fn(|| {
            let (previous, hash) = decode(&self.versions.get(next.to_be_bytes()).unwrap()?).0;
            Some((std::mem::replace(&mut next, previous), hash))
        });
        Some(chain.take(limit).collect())
    }
}
