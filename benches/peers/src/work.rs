//! The work. Where it is short the contenders take turns, so that all meet the same machine.

use std::{
    fs::{self, File},
    io::Write,
    ops::Range,
    time::Duration,
};

use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::{
    Row,
    common::{median, middle, note, scratch, time},
    peer::{Contents, Entrant, enter_all, sync_tree},
};

const BYTES: usize = 2048;
const SMALL: usize = 2000;
pub const LARGE: usize = 100_000;

/// Three levels of at most 50 entries, which keeps git's trees small enough for its cache.
pub fn path(number: usize) -> String {
    format!("{}/{}/{number}.md", number / 2500, number / 50 % 50)
}

/// The text of a note after `edits` edits.
pub fn text(number: usize, edits: usize) -> String {
    note((edits * LARGE + number) as u64, BYTES)
}

/// Visits the numbers below `count` out of order.
fn scattered(run: usize, count: usize) -> usize {
    run * 7919 % count
}

/// Every contender, with a store of `notes` imported notes in the folder that is returned.
async fn entrants_with(notes: usize) -> (TempDir, Vec<Entrant>) {
    let dir = scratch();
    let source = dir.path().join("source");
    for number in 0..notes {
        let file = source.join(path(number));
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text(number, 0))).unwrap();
    }
    // Or the first contender would wait for these to reach the disk.
    sync_tree(dir.path());
    let entrants = enter_all(dir.path(), Contents::Folder(&source)).await;
    (dir, entrants)
}

fn row(entrants: &[Entrant], times: impl IntoIterator<Item = Duration>) -> Row {
    let mut peers: Vec<_> = entrants.iter().map(|entrant| entrant.name).zip(times).collect();
    Row { ours: peers.remove(0).1, peers, bare_append: None }
}

/// The path, old text and new text for each of `runs`, among notes that have had `edits` edits.
fn edits(runs: Range<usize>, edits: usize) -> Vec<(String, String, String)> {
    let numbers = runs.map(|run| scattered(run, SMALL));
    numbers.map(|number| (path(number), text(number, edits), text(number, edits + 1))).collect()
}

/// The median of 2,000 conditional writes among 2,000 notes.
pub async fn write() -> Row {
    let (dir, entrants) = entrants_with(SMALL).await;
    let mut log = File::create(dir.path().join("log")).unwrap();
    let (mut times, mut bare) = (vec![Vec::new(); entrants.len()], Vec::new());
    for first in (0..SMALL).step_by(100) {
        let edits = edits(first..first + 100, 0);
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
    Row { bare_append: Some(middle(bare)), ..row(&entrants, times.into_iter().map(middle)) }
}

/// The time for each write, when 64 tasks each make 30 to notes of their own. The median of five rounds.
pub async fn concurrent_write() -> Row {
    const WRITERS: usize = 64;
    const EACH: usize = 30;
    let (_dir, entrants) = entrants_with(SMALL).await;
    let mut times = vec![Vec::new(); entrants.len()];
    for round in 0..5 {
        for (entrant, times) in entrants.iter().zip(&mut times) {
            let writer = |writer: usize| {
                let (peer, edits) = (entrant.peer.clone(), edits(writer * EACH..(writer + 1) * EACH, round));
                async move {
                    for (path, old, new) in edits {
                        peer.write_among_others(&path, &old, &new).await;
                    }
                }
            };
            let writers: Vec<_> = (0..WRITERS).map(writer).collect();
            times.push(time(async { JoinSet::from_iter(writers).join_all().await }).await / (WRITERS * EACH) as u32);
        }
    }
    row(&entrants, times.into_iter().map(middle))
}

/// The median read among 10,000 notes, once each has been read before.
pub async fn read() -> Row {
    const NOTES: usize = 10_000;
    let (_dir, entrants) = entrants_with(NOTES).await;
    let paths: Vec<_> = (0..NOTES).map(|run| path(scattered(run, NOTES))).collect();
    let mut times = vec![Vec::new(); entrants.len()];
    for _ in 0..9 {
        for (entrant, times) in entrants.iter().zip(&mut times) {
            assert_eq!(entrant.peer.read(&path(7)).await, text(7, 0));
            times.push(median(NOTES, async |run| entrant.peer.read(&paths[run]).await).await);
        }
    }
    row(&entrants, times.into_iter().map(middle))
}

/// The median of the first read of each of 10,000 notes since their import.
pub async fn first_read() -> Row {
    const NOTES: usize = 10_000;
    let (_dir, entrants) = entrants_with(NOTES).await;
    let paths: Vec<_> = (0..NOTES).map(|run| path(scattered(run, NOTES))).collect();
    let mut times = Vec::new();
    for entrant in &entrants {
        times.push(median(NOTES, async |run| entrant.peer.read(&paths[run]).await).await);
    }
    row(&entrants, times)
}

/// One note's last 100 versions, where 100,000 commits each changed one of 100 notes in turn. So git
/// walks a tenth of its history.
pub async fn history() -> Row {
    let (dir, path) = (scratch(), |number: usize| format!("{}/{}.md", number % 100 / 10, number % 10));
    let commits: Vec<_> = (0..LARGE).map(|number| (path(number), note(number as u64, 200))).collect();
    let (mut entrants, mut times) = (Vec::new(), Vec::new());
    for entrant in enter_all(dir.path(), Contents::Commits(&commits)).await {
        if entrant.peer.history(&path(0), 100).await.is_some() {
            times.push(
                median(99, async |run| assert_eq!(entrant.peer.history(&path(run + 1), 100).await, Some(100))).await,
            );
            entrants.push(entrant);
        }
    }
    row(&entrants, times)
}

/// 100,000 files of 2 KB, from a folder into a new store.
pub async fn import() -> Row {
    let (_dir, entrants) = entrants_with(LARGE).await;
    for entrant in &entrants {
        assert_eq!(entrant.peer.read(&path(LARGE - 1)).await, text(LARGE - 1, 0));
    }
    row(&entrants, entrants.iter().map(|entrant| entrant.fill_time))
}
