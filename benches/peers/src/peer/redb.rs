//! redb with the two tables, and its default durability, which syncs each commit.

use std::{iter, path::Path};

use dreamstore::Sha256;
use redb::{ConcurrencyMode, Database, ReadableDatabase, ReadableTable, TableDefinition};

use super::tables::{Head, Tables, Write};

const HEADS: TableDefinition<&str, Head> = TableDefinition::new("heads");
/// The version before, the hash, the path and the text.
const VERSIONS: TableDefinition<u64, (u64, [u8; 32], &str, &str)> = TableDefinition::new("versions");

/// By default redb lets one process in. With `SHARED`, any number can read and write.
pub struct Redb<const SHARED: bool>(Database);

impl<const SHARED: bool> Tables for Redb<SHARED> {
    fn create(dir: &Path) -> Self {
        let mode = if SHARED { ConcurrencyMode::MultiWriter } else { ConcurrencyMode::ExclusiveWriter };
        Self(Database::builder().set_concurrency_mode(mode).create(dir.join("notes.redb")).unwrap())
    }

    fn commit(&self, writes: impl Iterator<Item = Write>) {
        let transaction = self.0.begin_write().unwrap();
        let mut heads = transaction.open_table(HEADS).unwrap();
        let mut versions = transaction.open_table(VERSIONS).unwrap();
        let last = versions.last().unwrap().map_or(0, |(id, _)| id.value());
        for (id, write) in (last + 1..).zip(writes) {
            let Sha256(hash) = Sha256::of(&write.text);
            let previous = write.follows(heads.insert(&*write.path, (id, hash)).unwrap().map(|head| head.value()));
            versions.insert(id, (previous, hash, &*write.path, &*write.text)).unwrap();
        }
        drop((heads, versions));
        transaction.commit().unwrap();
    }

    fn read(&self, path: &str) -> String {
        let transaction = self.0.begin_read().unwrap();
        let (id, _) = transaction.open_table(HEADS).unwrap().get(path).unwrap().unwrap().value();
        transaction.open_table(VERSIONS).unwrap().get(id).unwrap().unwrap().value().3.into()
    }

    fn history(&self, path: &str, limit: usize) -> Option<Vec<Head>> {
        let transaction = self.0.begin_read().unwrap();
        let (mut next, _) = transaction.open_table(HEADS).unwrap().get(path).unwrap()?.value();
        let versions = transaction.open_table(VERSIONS).unwrap();
        let chain = iter::from_fn(|| {
            let (previous, hash, ..) = versions.get(next).unwrap()?.value();
            Some((std::mem::replace(&mut next, previous), hash))
        });
        Some(chain.take(limit).collect())
    }
}
