//! Making and opening the database, and naming its failures.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, Params, Row, config::DbConfig};

use crate::{Error, Result, private};

const FILE: &str = "store.db";
/// Format 1 lacks the column `versions.usage`. It is read as it is, and upgraded by its next commit.
const FORMAT: u32 = 2;
/// "drem", which tells our files from other SQLite databases.
const APPLICATION_ID: u32 = 0x6472_656d;
/// How long SQLite waits for a lock of its own, such as that of a reader whom a purge has to outlast.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// Reading a log of this size again costs less than the syncs that folding it in and making another take.
const SHORT_LOG_BYTES: u64 = 128 << 10;

/// One connection.
pub(super) struct Database {
    connection: Connection,
    file: PathBuf,
}

impl Database {
    /// Builds the database under another name and then renames it, so that no process, even after
    /// a crash, finds half of one. An empty file is therefore always damage.
    pub fn create_if_missing(dir: &Path) -> Result<()> {
        let file = dir.join(FILE);
        if file.exists() {
            return Ok(());
        }
        private::create_dir(dir)?;
        let turn = Self::lock_file(dir)?;
        turn.lock().map_err(|e| Error::io(dir, e))?;
        if file.exists() {
            return Ok(());
        }
        let unfinished = dir.join("unfinished.db");
        private::open_file(&unfinished)?.set_len(0).map_err(|e| Error::io(&unfinished, e))?;
        let database = Self::connect(unfinished.clone())?;
        database.run(&format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};
             {} PRAGMA journal_mode = WAL;",
            include_str!("schema.sql")
        ))?;
        drop(database);
        let finish = private::open_file(&unfinished)?.sync_all().and_then(|()| fs::rename(&unfinished, &file));
        finish.map_err(|e| Error::io(&file, e))?;
        // The folder, and the workspace around it, may be new too.
        dir.ancestors().take(3).try_for_each(|folder| match private::sync_dir(folder) {
            Err(Error::Denied { .. }) => Ok(()),
            synced => synced,
        })
    }

    pub fn file_in(dir: &Path) -> PathBuf {
        dir.join(FILE)
    }

    /// The file that writers queue on. SQLite's own busy handler can starve one for seconds.
    pub fn lock_file(dir: &Path) -> Result<fs::File> {
        private::open_file(&dir.join("lock"))
    }

    pub fn open(dir: &Path) -> Result<Self> {
        let file = dir.join(FILE);
        let database = Self::connect(file)?;
        database.format()?;
        database.run(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216;
             PRAGMA temp_store = MEMORY",
        )?;
        // No other system has such a sync, and setting it makes SQLite prepare every statement again.
        if cfg!(target_vendor = "apple") {
            database.run("PRAGMA fullfsync = ON")?;
        }
        Ok(database)
    }

    /// The number of the stored format, if it is one that this release knows.
    fn format(&self) -> Result<u32> {
        let number = |pragma| self.one(pragma, [], |row| row.get::<_, u32>(0));
        match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
            (Some(APPLICATION_ID), Some(found @ 1..=FORMAT)) => Ok(found),
            (Some(APPLICATION_ID), Some(found)) if found > FORMAT => {
                Err(Error::NewerFormat { what: self.name(), found, supported: FORMAT })
            }
            _ => Err(Error::damaged(self.name(), "it is not a dreamstore database")),
        }
    }

    /// Brings the database to the current format, within the open transaction.
    ///
    /// Version 0.1 knows no quotas, so it must not write here afterwards. It refuses to open the new format,
    /// and if it has the database open already, its rows no longer fit `versions`.
    pub fn upgrade(&self) -> Result<()> {
        if self.format()? == FORMAT {
            return Ok(());
        }
        // A purge by such a process sets the number back, and leaves the column.
        if self.one("SELECT 1 FROM pragma_table_info('versions') WHERE name = 'usage'", [], |_| Ok(()))?.is_none() {
            self.run("ALTER TABLE versions ADD COLUMN usage BLOB")?;
        }
        self.run(&format!("PRAGMA user_version = {FORMAT}"))
    }

    fn connect(file: PathBuf) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&file, flags).map_err(|e| explain(&file, e))?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(|e| explain(&file, e))?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Self { connection, file })
    }

    /// Leaves a short write-ahead log for the next connection to read, and folds a longer one in.
    pub fn close_keeping_short_log(self) {
        if fs::metadata(self.file.with_extension("db-wal")).is_ok_and(|log| log.len() <= SHORT_LOG_BYTES) {
            self.keep_log();
            self.empty_log_index();
        }
    }

    /// Empties the `-shm` file if no other connection has the database open. The next one to open it does so in any
    /// case, and freeing the file's blocks would double its wait. The lock taken here lasts until the connection closes.
    fn empty_log_index(&self) {
        /// What SQLite cuts the file to.
        const EMPTY_BYTES: u64 = 3;
        let lock_others_out = "PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE; ROLLBACK";
        // On a connection that is read-only, that script succeeds without a lock.
        if cfg!(unix) && !self.is_read_only() && self.run(lock_others_out).is_ok() {
            let index = fs::File::options().write(true).open(self.file.with_extension("db-shm"));
            // If this fails, opening only takes longer.
            let _ = index.and_then(|index| index.set_len(EMPTY_BYTES));
        }
    }

    /// SQLite settles for reading if it cannot open the file to write, even for a moment's lack of descriptors.
    fn is_read_only(&self) -> bool {
        self.connection.is_readonly(MAIN_DB).unwrap_or(true)
    }

    /// Has the connection leave the log as it is when it closes.
    pub fn keep_log(&self) {
        // If this fails, closing only takes longer.
        let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    }

    /// Begins a transaction, unless a program that ignores the lock file, such as SQLite's shell, is in one.
    /// Fails with [`Error::Denied`] if any of the database's files is open only for reading.
    pub fn try_begin_writing(&self) -> Result<bool> {
        if self.is_read_only() {
            return Err(Error::io(&self.file, io::ErrorKind::PermissionDenied.into()));
        }
        let begin = || {
            self.connection.busy_timeout(Duration::ZERO)?;
            let begun = self.connection.prepare_cached("BEGIN IMMEDIATE").and_then(|mut begin| begin.execute([]));
            self.connection.busy_timeout(BUSY_TIMEOUT).and(begun)
        };
        match begin() {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(false),
            begun => begun.map(|_| true).map_err(|e| explain(&self.file, e)),
        }
    }

    pub fn name(&self) -> String {
        self.file.display().to_string()
    }

    pub fn run(&self, script: &str) -> Result<()> {
        self.connection.execute_batch(script).map_err(|e| explain(&self.file, e))
    }

    pub fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.execute_each(sql, [params])
    }

    pub fn execute_each(&self, sql: &str, runs: impl IntoIterator<Item: Params>) -> Result<()> {
        let execute = || {
            let mut statement = self.connection.prepare_cached(sql)?;
            runs.into_iter().try_for_each(|params| statement.execute(params).map(drop))
        };
        execute().map_err(|e| explain(&self.file, e))
    }

    /// Visits rows until `visit` says that it has enough.
    pub fn scan(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> rusqlite::Result<bool>,
    ) -> Result<()> {
        let scan = || {
            let mut statement = self.connection.prepare_cached(sql)?;
            let mut rows = statement.query(params)?;
            while let Some(row) = rows.next()?
                && visit(row)?
            {}
            Ok(())
        };
        scan().map_err(|e| explain(&self.file, e))
    }

    pub fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let mut found = None;
        self.scan(sql, params, |row| {
            found = Some(read(row)?);
            Ok(false)
        })?;
        Ok(found)
    }

    /// Changes nothing, but gives the transaction a page to write and so a reason to sync.
    pub fn touch(&self) -> Result<()> {
        self.run(&format!("PRAGMA user_version = {}", self.format()?))
    }

    /// Runs several reads against one state of the store.
    pub fn consistently<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.connection.is_autocommit() {
            return read();
        }
        self.execute("BEGIN", [])?;
        let result = read();
        self.roll_back();
        result
    }

    /// Ends any open transaction. SQLite has already done so after some errors.
    pub fn roll_back(&self) {
        if !self.connection.is_autocommit()
            && let Err(error) = self.execute("ROLLBACK", [])
        {
            tracing::warn!(%error, "could not roll back");
        }
    }

    /// Shrinks the file, by way of a copy in the system's temporary folder.
    pub fn vacuum(&self) -> Result<()> {
        let shrunk = self.run("PRAGMA temp_store = FILE; VACUUM");
        self.run("PRAGMA temp_store = MEMORY").and(shrunk)
    }

    pub fn check_integrity(&self) -> Result<()> {
        match self.one("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? {
            Some(fault) if fault != "ok" => Err(Error::damaged(self.name(), fault.replace('\n', " "))),
            _ => Ok(()),
        }
    }
}

fn explain(file: &Path, error: rusqlite::Error) -> Error {
    use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, Utf8Error};
    let what = file.display().to_string();
    let undecodable = matches!(
        error,
        FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..) | Utf8Error(..)
    );
    match error.sqlite_error_code() {
        _ if undecodable => Error::damaged(what, error),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Error::damaged(what, error),
        Some(ErrorCode::DiskFull) => Error::StorageFull { what },
        // SQLite does not say whether it was the database, a file that it keeps beside it, or the folder.
        Some(ErrorCode::PermissionDenied | ErrorCode::ReadOnly) => Error::Denied {
            what: format!("the folder {} or a file in it", file.parent().unwrap_or(file).display()),
            source: Arc::new(error),
        },
        Some(ErrorCode::CannotOpen) => Error::storage(
            format!("{what} (check its permissions, its disk's space and the limit on open files)"),
            error,
        ),
        // SQLite reports a quota, a file size limit and a full disk under its index in this way.
        Some(ErrorCode::SystemIoFailure) => Error::storage(format!("{what} (check that its disk has space)"), error),
        _ => Error::storage(what, error),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// No public call makes a connection read-only, and permissions do not bind the superuser.
    #[test]
    fn closing_a_read_only_connection_leaves_the_log_index_that_another_uses() -> Result<()> {
        let dir = tempfile::tempdir().unwrap();
        Database::create_if_missing(dir.path())?;
        let (writer, file) = (Database::open(dir.path())?, Database::file_in(dir.path()));
        let connection = Connection::open_with_flags(&file, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
        let reader = Database { connection, file: file.clone() };
        reader.format()?;
        reader.close_keeping_short_log();
        assert_eq!(file.with_extension("db-shm").metadata().unwrap().len(), 32 << 10);
        writer.touch()
    }
}
