//! An FTS5 table as the store, in WAL mode with `synchronous = FULL`. It keeps no history.

use std::{collections::HashMap, path::Path, sync::Mutex};

use async_trait::async_trait;
use rusqlite::{Connection, params};

use super::{Peer, files_in};

pub struct Sqlite {
    connection: Mutex<Connection>,
    rows: HashMap<String, i64>,
}

#[async_trait]
impl Peer for Sqlite {
    async fn import(dir: &Path, source: &Path) -> Self {
        let (connection, mut rows) = (Connection::open(dir.join("fts5.db")).unwrap(), HashMap::new());
        let setup = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                     CREATE VIRTUAL TABLE docs USING fts5(text, tokenize = porter); BEGIN";
        connection.execute_batch(setup).unwrap();
        for (path, text) in files_in(source) {
            rows.insert(
                path,
                connection.prepare_cached("INSERT INTO docs VALUES (?)").unwrap().insert([text]).unwrap(),
            );
        }
        connection.execute_batch("COMMIT").unwrap();
        Self { connection: connection.into(), rows }
    }

    async fn read(&self, path: &str) -> String {
        let connection = self.connection.lock().unwrap();
        let mut select = connection.prepare_cached("SELECT text FROM docs WHERE rowid = ?").unwrap();
        select.query_one([self.rows[path]], |row| row.get(0)).unwrap()
    }

    async fn write_if(&self, path: &str, old: &str, new: &str) {
        let connection = self.connection.lock().unwrap();
        let mut update = connection.prepare_cached("UPDATE docs SET text = ? WHERE rowid = ? AND +text = ?").unwrap();
        assert_eq!(update.execute(params![new, self.rows[path], old]).unwrap(), 1);
    }
}
