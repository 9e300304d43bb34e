//! An FTS5 table as the store, which is searchable as soon as it is written. It keeps no history.

use std::{path::Path, sync::Mutex};

use dreamstore::Sha256;
use rusqlite::{Connection, OptionalExtension, params};

use super::{
    sqlite::{connect, head, in_transaction},
    tables::{Head, Tables, Write},
};

pub struct Fts5(Mutex<Connection>);

impl Tables for Fts5 {
    fn create(dir: &Path) -> Self {
        let schema = "CREATE VIRTUAL TABLE docs USING fts5(text, tokenize = porter);
                      CREATE TABLE heads (id INTEGER PRIMARY KEY, path TEXT UNIQUE, hash BLOB)";
        Self(connect(&dir.join("fts5.db"), schema))
    }

    fn commit(&self, writes: impl Iterator<Item = Write>) {
        in_transaction(&self.0, |connection| {
            let mut look_up = connection.prepare_cached("SELECT id, hash FROM heads WHERE path = ?").unwrap();
            let mut point = connection.prepare_cached("REPLACE INTO heads VALUES (nullif(?, 0), ?, ?)").unwrap();
            let mut put = connection.prepare_cached("REPLACE INTO docs (rowid, text) VALUES (?, ?)").unwrap();
            for write in writes {
                let id = write.follows(look_up.query_one([&write.path], head).optional().unwrap());
                let id = point.insert(params![id as i64, write.path, Sha256::of(&write.text).0]).unwrap();
                put.execute(params![id, write.text]).unwrap();
            }
        });
    }

    fn read(&self, path: &str) -> String {
        let connection = self.0.lock().unwrap();
        let select = connection.prepare_cached("SELECT text FROM heads JOIN docs ON docs.rowid = id WHERE path = ?");
        select.unwrap().query_one([path], |row| row.get(0)).unwrap()
    }

    fn history(&self, _: &str, _: usize) -> Option<Vec<Head>> {
        None
    }
}
