//! The local store's writes and reads, beside the least that the disk allows.

mod common;

use std::{
    fs::File,
    io::{Seek, Write},
    path::Path,
    time::Duration,
};

use common::{compare, median, middle, note, scratch, time};
use dreamstore::{
    Actor, Change, Commit, NamedStore, Store, StoreExt, Workspace,
    backend::{Backend, LocalBackend, Open},
};

const NOTES: usize = 10_000;
const BYTES: usize = 2048;
const WRITERS: usize = 64;

fn path(number: usize) -> String {
    format!("{}/{number}.md", number % 100)
}

#[tokio::main]
async fn main() {
    let dir = scratch();
    let store = Workspace::open(&dir).await.unwrap().create("bench").await.unwrap();
    let notes = (0..NOTES).map(|number| Change::write(path(number).parse().unwrap(), note(number as u64, BYTES)));
    let mut hashes = store.commit(Commit::by(Actor::Host).with_all(notes)).await.unwrap().versions;

    // The two take turns, so that both meet the same disk.
    let (mut log, mut ours, mut bare) = (File::create(dir.path().join("bare")).unwrap(), Vec::new(), Vec::new());
    for round in 0..20 {
        let texts: Vec<_> = (0..100).map(|run| note((NOTES + round * 100 + run) as u64, BYTES)).collect();
        for text in &texts {
            bare.push(time(async { log.write_all(text.as_bytes()).and_then(|()| log.sync_data()).unwrap() }).await);
        }
        for text in texts {
            let number = ours.len() * 7919 % NOTES;
            let seen = hashes[number].content_sha256.unwrap();
            ours.push(time(async { hashes[number] = store.write_if(path(number), text, seen).await.unwrap() }).await);
        }
    }
    let mean = |times: &[Duration]| times.iter().sum::<Duration>() / times.len() as u32;
    let (our_mean, bare_mean) = (mean(&ours), mean(&bare));
    let bare_median = middle(bare);
    compare("durable 2 KB conditional write, median", middle(ours), "append and fdatasync", bare_median);
    compare("the same, mean", our_mean, "append and fdatasync", bare_mean);
    compare("each write of 64 writers at once", together(&store).await, "append and fdatasync", bare_mean);

    limits(&dir.path().join("pages"), bare_median).await;

    let file = dir.path().join("plain");
    std::fs::write(&file, note(0, BYTES)).unwrap();
    let plain = median(NOTES, async |_| std::fs::read_to_string(&file).unwrap()).await;
    for work in ["first read of one of 10,000 notes", "read it again"] {
        let read = median(NOTES, async |run| store.read(path(run * 7919 % NOTES)).await.unwrap()).await;
        compare(work, read, "read a plain file", plain);
    }
    let database = dir.path().join(store.id()).join("store.db");
    let same_file = median(NOTES, async |_| database.metadata().unwrap()).await;
    compare("  part of it: see that the file is the same", same_file, "read a plain file", plain);

    cold_opens(&dir.path().join("many")).await;
}

/// Opens more stores in turn than the process keeps open.
async fn cold_opens(root: &Path) {
    const STORES: usize = 1000;
    let backend = LocalBackend::new(root);
    for number in 0..STORES {
        let store = backend.open(&number.to_string(), Open::Create).await.unwrap();
        store.write("a.md", note(number as u64, BYTES)).await.unwrap();
    }
    let open_and_read = async |number: usize| {
        backend.open(&number.to_string(), Open::Existing).await.unwrap().read("a.md").await.unwrap()
    };
    let ours = median(STORES, open_and_read).await;
    drop(backend);
    let bare = median(STORES, async |number| {
        let database = rusqlite::Connection::open(root.join(format!("{number}/store.db"))).unwrap();
        database.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
        database.query_one("SELECT path FROM heads", [], |row| row.get::<_, String>(0)).unwrap()
    })
    .await;
    compare("open one of 1,000 stores and read a note", ours, "open, query and close in SQLite", bare);
}

/// The parts of a write that tuning cannot remove.
async fn limits(file: &Path, bare: Duration) {
    let (mut log, pages) = (File::create(file).unwrap(), [1; 5 * 4120]);
    log.write_all(&pages.repeat(500)).and_then(|()| log.sync_all()).and_then(|()| log.rewind()).unwrap();
    let sync = median(500, async |_| log.write_all(&pages).and_then(|()| log.sync_all()).unwrap()).await;
    compare("  part of it: sync 5 pages of SQLite's log", sync, "append and fdatasync", bare);
    let hop = median(500, async |_| tokio::task::spawn_blocking(|| ()).await.unwrap()).await;
    compare("  part of it: to another thread and back", hop, "append and fdatasync", bare);
}

async fn together(store: &NamedStore) -> Duration {
    const EACH: usize = 100;
    let writer = |writer: usize| {
        let store = store.clone();
        let texts: Vec<_> = (0..EACH).map(|run| note((writer * EACH + run) as u64, BYTES)).collect();
        async move {
            for (run, text) in texts.into_iter().enumerate() {
                store.write(path(writer * EACH + run), text + "!").await.unwrap();
            }
        }
    };
    let writers: Vec<_> = (0..WRITERS).map(writer).collect();
    time(async { tokio::task::JoinSet::from_iter(writers).join_all().await }).await / (WRITERS * EACH) as u32
}
