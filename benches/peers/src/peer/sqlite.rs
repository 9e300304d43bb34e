//! Plain SQLite with the two tables, in WAL mode with `synchronous = FULL`.

use std::{path::Path, sync::Mutex};

use dreamstore::Sha256;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::tables::{Head, Tables, Write};

pub struct Sqlite(Mutex<Connection>);

/// A durable database with a cache that holds every note of the `read` row.
pub fn connect(file: &Path, schema: &str) -> Mutex<Connection> {
    let connection = Connection::open(file).unwrap();
    let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                    PRAGMA cache_size = -65536";
    connection.execute_batch(settings).and_then(|()| connection.execute_batch(schema)).unwrap();
    connection.into()
}

pub fn in_transaction(connection: &Mutex<Connection>, work: impl FnOnce(&Connection)) {
    let connection = connection.lock().unwrap();
    connection.prepare_cached("BEGIN IMMEDIATE").unwrap().execute([]).unwrap();
    work(&connection);
    connection.prepare_cached("COMMIT").unwrap().execute([]).unwrap();
}

pub fn head(row: &Row) -> rusqlite::Result<Head> {
    Ok((row.get::<_, i64>(0)? as u64, row.get(1)?))
}

impl Tables for Sqlite {
    fn create(dir: &Path) -> Self {
        let schema = "
            CREATE TABLE versions (id INTEGER PRIMARY KEY, path TEXT, previous INTEGER, hash BLOB, text TEXT);
            CREATE TABLE heads (path TEXT PRIMARY KEY, id INTEGER, hash BLOB) WITHOUT ROWID";
        Self(connect(&dir.join("plain.db"), schema))
    }

    fn commit(&self, writes: impl Iterator<Item = Write>) {
        in_transaction(&self.0, |connection| {
            let mut look_up = connection.prepare_cached("SELECT id, hash FROM heads WHERE path = ?").unwrap();
            let mut add = connection.prepare_cached("INSERT INTO versions VALUES (NULL, ?, ?, ?, ?)").unwrap();
            let mut point = connection.prepare_cached("INSERT OR REPLACE INTO heads VALUES (?, ?, ?)").unwrap();
            for write in writes {
                let previous = write.follows(look_up.query_one([&write.path], head).optional().unwrap());
                let Sha256(hash) = Sha256::of(&write.text);
                let id = add.insert(params![write.path, previous as i64, hash, write.text]).unwrap();
                point.execute(params![write.path, id, hash]).unwrap();
            }
        });
    }

    fn read(&self, path: &str) -> String {
        let connection = self.0.lock().unwrap();
        let select = connection.prepare_cached("SELECT text FROM heads JOIN versions USING (id) WHERE heads.path = ?");
        select.unwrap().query_one([path], |row| row.get(0)).unwrap()
    }

    fn history(&self, path: &str, limit: usize) -> Option<Vec<Head>> {
        let connection = self.0.lock().unwrap();
        let select = connection.prepare_cached(
            "WITH RECURSIVE chain AS (
               SELECT id, versions.hash, previous FROM heads JOIN versions USING (id) WHERE heads.path = ?
               UNION ALL SELECT versions.id, versions.hash, versions.previous
               FROM chain JOIN versions ON versions.id = chain.previous LIMIT ?)
             SELECT id, hash FROM chain",
        );
        Some(select.unwrap().query_map(params![path, limit as i64], head).unwrap().map(Result::unwrap).collect())
    }
}
