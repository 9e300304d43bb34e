//! The work. Where it is short the contenders take turns, so that all meet the same machine.

use std::{
    fs::{self, File},
    io::Write,
    sync::Arc,
    time::Duration,
};

use dreamstore::{Actor, Change, Commit, Store, StoreExt, search::Filter};
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::{
    Row,
    common::{median, middle, note, scratch, time},
    fts5::{Fts5, query},
    peer::{AgentFs, Dreamstore, Files, Git, Peer, Sqlite, sync_tree},
};

const BYTES: usize = 2048;
const SMALL: usize = 2000;
const LARGE: usize = 100_000;

/// Three levels of at most 50 entries, which keeps git's trees small enough for its cache.
fn path(number: usize) -> String {
    format!("{}/{}/{number}.md", number / 2500, number / 50 % 50)
}

/// The text of a note after `edits` edits.
fn text(number: usize, edits: usize) -> String {
    note((edits * LARGE + number) as u64, BYTES)
}

/// Visits the numbers below `count` out of order.
fn scattered(run: usize, count: usize) -> usize {
    run * 7919 % count
}

/// A folder of notes, and room for each contender's store.
struct Arena(TempDir);

struct Entrant {
    name: &'static str,
    peer: Arc<dyn Peer>,
    import_time: Duration,
}

impl Arena {
    fn new(notes: usize) -> Self {
        let dir = scratch();
        for number in 0..notes {
            let file = dir.path().join("source").join(path(number));
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text(number, 0))).unwrap();
        }
        // Or the first contender would wait for these to reach the disk.
        sync_tree(dir.path());
        Self(dir)
    }

    async fn enter<P: Peer + 'static>(&self, name: &'static str) -> Entrant {
        let dir = self.0.path().join(name);
        fs::create_dir(&dir).unwrap();
        let start = std::time::Instant::now();
        let peer = Arc::new(P::import(&dir, &self.0.path().join("source")).await);
        Entrant { name, peer, import_time: start.elapsed() }
    }

    /// dreamstore first, then the two peers that are stores for agents.
    async fn stores(&self) -> Vec<Entrant> {
        vec![
            self.enter::<Dreamstore>("ours").await,
            self.enter::<Git>("git2").await,
            self.enter::<AgentFs>("AgentFS").await,
        ]
    }
}

fn row(entrants: &[Entrant], times: impl IntoIterator<Item = Duration>) -> Row {
    let mut peers: Vec<_> = entrants.iter().map(|entrant| entrant.name).zip(times).collect();
    Row { ours: peers.remove(0).1, peers, limit: None }
}

/// The median of 1,000 conditional writes among 2,000 notes.
pub async fn write() -> Row {
    let arena = Arena::new(SMALL);
    let mut entrants = arena.stores().await;
    entrants.extend([arena.enter::<Files>("files").await, arena.enter::<Sqlite>("FTS5").await]);
    let mut log = File::create(arena.0.path().join("log")).unwrap();
    let (mut times, mut bare) = (vec![Vec::new(); entrants.len()], Vec::new());
    for round in 0..10 {
        let numbers = (round * 100..round * 100 + 100).map(|run| scattered(run, SMALL));
        let edits: Vec<_> = numbers.map(|number| (path(number), text(number, 0), text(number, 1))).collect();
        for (entrant, times) in entrants.iter().zip(&mut times) {
            for (path, old, new) in &edits {
                times.push(time(entrant.peer.write_if(path, old, new)).await);
            }
            assert_eq!(entrant.peer.read(&edits[0].0).await, edits[0].2);
        }
        for (_, _, new) in &edits {
            bare.push(time(async { log.write_all(new.as_bytes()).and_then(|()| log.sync_data()).unwrap() }).await);
        }
    }
    Row { limit: Some(middle(bare)), ..row(&entrants, times.into_iter().map(middle)) }
}

/// The time for each write, when 64 tasks each make 30 to notes of their own.
pub async fn concurrent_write() -> Row {
    const WRITERS: usize = 64;
    const EACH: usize = 30;
    let arena = Arena::new(SMALL);
    let (entrants, mut times) = (arena.stores().await, Vec::new());
    for entrant in &entrants {
        let writer = |writer: usize| {
            let numbers = (writer * EACH..(writer + 1) * EACH).map(|run| scattered(run, SMALL));
            let edits: Vec<_> = numbers.map(|number| (path(number), text(number, 0), text(number, 1))).collect();
            let peer = entrant.peer.clone();
            async move {
                for (path, old, new) in edits {
                    peer.write_if(&path, &old, &new).await;
                }
            }
        };
        let writers: Vec<_> = (0..WRITERS).map(writer).collect();
        times.push(time(async { JoinSet::from_iter(writers).join_all().await }).await / (WRITERS * EACH) as u32);
    }
    row(&entrants, times)
}

/// The median read among 10,000 notes, once each has been read before.
pub async fn read() -> Row {
    const NOTES: usize = 10_000;
    let arena = Arena::new(NOTES);
    let entrants = arena.stores().await;
    let paths: Vec<_> = (0..NOTES).map(|run| path(scattered(run, NOTES))).collect();
    let mut times = vec![Vec::new(); entrants.len()];
    for _ in 0..5 {
        for (entrant, times) in entrants.iter().zip(&mut times) {
            assert_eq!(entrant.peer.read(&path(7)).await, text(7, 0));
            times.push(median(NOTES, async |run| entrant.peer.read(&paths[run]).await).await);
        }
    }
    row(&entrants, times.into_iter().map(middle))
}

/// One note's last 100 versions, where 100,000 commits each changed one of 100 notes in turn. So git
/// walks a tenth of its history.
pub async fn history() -> Row {
    const NOTES: usize = 100;
    let (dir, path) = (scratch(), |number: usize| format!("{}/{}.md", number % NOTES / 10, number % 10));
    let version = |number: usize| (path(number), note(number as u64, 200));
    let ours = Dreamstore::empty(&dir.path().join("ours")).await.0;
    for first in (0..LARGE).step_by(NOTES) {
        let write = |(path, text): (String, String)| {
            let store = ours.clone();
            async move { store.write(path, text).await.unwrap() }
        };
        JoinSet::from_iter((first..first + NOTES).map(version).map(write)).join_all().await;
    }
    let git = Git::packed(&dir.path().join("git"), (0..LARGE).map(|number| [version(number)].into_iter()));
    let ours = median(11, async |run| assert_eq!(ours.history(path(run), 100).await.unwrap().len(), 100)).await;
    let theirs = median(11, async |run| assert_eq!(git.history(&path(run), 100).len(), 100)).await;
    Row { ours, peers: vec![("git2", theirs)], limit: None }
}

/// 100,000 files of 2 KB, from a folder into a new store.
pub async fn import() -> Row {
    let arena = Arena::new(LARGE);
    let entrants = arena.stores().await;
    for entrant in &entrants {
        assert_eq!(entrant.peer.read(&path(LARGE - 1)).await, text(LARGE - 1, 0));
    }
    row(&entrants, entrants.iter().map(|entrant| entrant.import_time))
}

/// The median of 101 queries of three words for the top 10 of 100,000 notes, with snippets.
pub async fn search() -> Row {
    let dir = scratch();
    let store = Dreamstore::empty(dir.path()).await.0;
    for first in (0..LARGE).step_by(1000) {
        let write = |number| Change::write(path(number).parse().unwrap(), text(number, 0));
        store.commit(Commit::by(Actor::Host).with_all((first..first + 1000).map(write))).await.unwrap();
    }
    let (search, all) = (store.search().await.unwrap(), Filter::default());
    search.refresh().await.unwrap();
    let fts5 = Fts5::build(dir.path().join("fts5.db"), (0..LARGE).map(|number| text(number, 0)));
    let ours = median(101, async |run| assert_eq!(search.find(&query(run), &all, 10).await.unwrap().len(), 10)).await;
    let theirs = median(101, async |run| assert_eq!(fts5.top_ten(&query(run)).len(), 10)).await;
    Row { ours, peers: vec![("FTS5", theirs)], limit: None }
}
