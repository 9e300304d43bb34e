//! The connections that all local stores of a process share, as they share its file descriptors.
//!
//! A connection is borrowed only by code that neither awaits nor asks for a second one, so a wait
//! for one always ends.

use std::{
    collections::VecDeque,
    ops::{Deref, DerefMut},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{
    batch::WriterState,
    cache::CachedDatabase,
    directory::{Directory, FileId},
    threads::CLOSER,
};
use crate::{Error, Result, private};

/// A connection holds four descriptors, and one more while it writes. So the pool takes about two fifths of them.
const DESCRIPTOR_LIMIT_PER_CONNECTION: u64 = 10;
/// Each connection caches up to 2 MB of pages.
const MOST_CONNECTIONS: u64 = 128;
const FEWEST_CONNECTIONS: u64 = 4;
/// Folding a log in takes a millisecond or two, for which a destructor holds up its thread.
const MOST_FOLDED_ON_DROP: usize = 8;

static CAPACITY: LazyLock<usize> = LazyLock::new(|| {
    let limit = private::most_open_files();
    (limit / DESCRIPTOR_LIMIT_PER_CONNECTION).clamp(FEWEST_CONNECTIONS, MOST_CONNECTIONS) as usize
});
static POOL: Mutex<Pool> = Mutex::new(Pool { idle: VecDeque::new(), slots_taken: 0 });
/// Signalled when a connection becomes idle or is closed.
static RELEASED: Condvar = Condvar::new();
/// Held while a spare slot is freed, which may change its database's files.
static FREEING: Mutex<()> = Mutex::new(());
/// The connections that a dropped [`Root`] left to be closed. The lock is held while they are.
static ABANDONED: Mutex<VecDeque<Box<Connection>>> = Mutex::new(VecDeque::new());

struct Pool {
    /// The least recently used comes first.
    idle: VecDeque<Box<Connection>>,
    slots_taken: usize,
}

impl Pool {
    fn free_slots(&self) -> usize {
        *CAPACITY - self.slots_taken
    }
}

/// How many slots are kept free in the background, so that opening a store seldom waits for another to close.
fn spare_slots() -> usize {
    *CAPACITY / 16
}

pub(super) struct Connection {
    pub database: CachedDatabase,
    pub writer_state: Option<WriterState>,
    directory: Arc<Directory>,
    file_id: FileId,
    /// Declared last, so that it is given up only once the database is closed.
    _slot: Slot,
}

/// The right to have one connection open.
struct Slot(());

impl Slot {
    /// Closes the least recently used connection if the pool is full, or waits for one to close.
    fn take() -> Self {
        let mut pool = POOL.lock();
        while pool.slots_taken >= *CAPACITY {
            match pool.idle.pop_front() {
                Some(oldest) => MutexGuard::unlocked(&mut pool, || oldest.evict()),
                None => RELEASED.wait(&mut pool),
            }
        }
        pool.slots_taken += 1;
        // Commits usually see to it, but stores may only be read.
        let runs_short = pool.free_slots() < spare_slots() / 2;
        drop(pool);
        if runs_short {
            CLOSER.spawn(free_spare_slot);
        }
        Self(())
    }
}

/// Says that a thread is about to wait for the disk, which leaves a core free for closing a connection.
pub(super) fn use_wait_for_disk() {
    if POOL.lock().free_slots() < spare_slots() {
        CLOSER.spawn(free_spare_slot);
    }
}

fn free_spare_slot() {
    let (_freeing, mut pool) = (FREEING.lock(), POOL.lock());
    let oldest = (pool.free_slots() < spare_slots()).then(|| pool.idle.pop_front()).flatten();
    drop(pool);
    oldest.into_iter().for_each(Connection::evict);
}

impl Drop for Slot {
    fn drop(&mut self) {
        POOL.lock().slots_taken -= 1;
        RELEASED.notify_one();
    }
}

impl Connection {
    fn evict(self: Box<Self>) {
        // If the database has been replaced, the files beside it are another's.
        if self.directory.file_id().is_ok_and(|now| now == self.file_id) {
            self.database.close_for_now();
        }
    }
}

/// A borrowed connection, which goes back to the pool when this is dropped.
pub(super) struct Lease(Option<Box<Connection>>);

impl Lease {
    /// An idle connection to the store, if there is one. It never waits.
    pub fn idle(directory: &Arc<Directory>) -> Result<Option<Self>> {
        let file_id = directory.file_id()?;
        let mut pool = POOL.lock();
        let fits = |idle: &Connection| {
            idle.file_id == file_id && idle.directory.path.as_os_str() == directory.path.as_os_str()
        };
        let newest = pool.idle.iter().rposition(|idle| fits(idle));
        Ok(newest.map(|index| Self(pool.idle.remove(index))))
    }

    /// An idle connection or a new one. It may wait, so it is not for an async thread.
    pub fn take(directory: &Arc<Directory>) -> Result<Self> {
        if let Some(lease) = Self::idle(directory)? {
            return Ok(lease);
        }
        // A new connection would share their locks, which the program drops if it copies the folder.
        close_abandoned();
        let (slot, file_id) = (Slot::take(), directory.file_id()?);
        // If the store was deleted meanwhile, that is the cause to name.
        let database = CachedDatabase::open(&directory.path, file_id).or_else(|e| directory.file_id().and(Err(e)));
        let (database, directory) = (database?, directory.clone());
        Ok(Self(Some(Box::new(Connection { database, writer_state: None, directory, file_id, _slot: slot }))))
    }

    /// Like [`take`](Self::take), and says whether it could [begin writing](super::Database::try_begin_writing).
    pub fn take_to_write(directory: &Arc<Directory>) -> Result<(Self, bool)> {
        let begin = || Self::take(directory).and_then(|lease| lease.database.try_begin_writing().map(|it| (lease, it)));
        match begin() {
            // A connection stays read-only after the cause has passed, and shares that with the others to its database.
            Err(Error::Denied { .. }) => {
                drop(take_idle(&directory.path));
                begin()
            }
            begun => begun,
        }
    }
}

impl Deref for Lease {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.0.as_ref().expect("a lease has its connection until it is dropped")
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Connection {
        self.0.as_mut().expect("a lease has its connection until it is dropped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A connection that a panic interrupted may be in a transaction, so it is closed.
        if let Some(connection) = self.0.take().filter(|_| !std::thread::panicking()) {
            POOL.lock().idle.push_back(connection);
            RELEASED.notify_one();
        }
    }
}

fn close_abandoned() {
    ABANDONED.lock().clear();
}

/// Takes the idle connections to every store in or below `folder` out of the pool, the most recently used first.
/// Dropping a database's last connection folds its log in.
pub(super) fn take_idle(folder: &Path) -> VecDeque<Box<Connection>> {
    close_abandoned();
    let resolved = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let (_freeing, mut pool) = (FREEING.lock(), POOL.lock());
    let (taken, kept): (VecDeque<_>, _) = pool.idle.drain(..).partition(|it| it.directory.path.starts_with(&resolved));
    pool.idle = kept;
    taken.into_iter().rev().collect()
}

/// The folder of a backend, or of a store that was opened without one. Its handles and their queued work
/// share it, and the last of them to go closes the folder's connections, so that a program with
/// a few stores leaves their databases in order.
pub(super) struct Root(pub PathBuf);

impl Drop for Root {
    fn drop(&mut self) {
        let (mut newest, mut others) = (Vec::new(), Vec::new());
        for connection in take_idle(&self.0) {
            if newest.len() < MOST_FOLDED_ON_DROP && !newest.contains(&connection.directory.path) {
                newest.push(connection.directory.path.clone());
            }
            if !newest.contains(&connection.directory.path) {
                // This changes no file, so the folder can be copied or removed meanwhile.
                connection.database.keep_log();
                others.push(connection);
            }
        }
        if !others.is_empty() {
            ABANDONED.lock().extend(others);
            CLOSER.spawn(close_abandoned);
        }
    }
}
