//! Random edits, syncs and kills on two folders.

use std::{collections::BTreeSet, task::Poll};

use fastrand::Rng;

use super::*;

/// Makes one random edit, keeping track of the lines that nobody has chosen to remove.
fn edit(dir: &Path, random: &mut Rng, line: String, alive: &mut BTreeSet<String>) {
    let present = if dir.exists() { files(dir) } else { Tree::new() };
    let fresh = format!("{}{}.md", ["", "x/", "y/z/"][random.usize(..3)], random.u8(..3));
    let (path, text) = random.choice(&present).filter(|_| random.u8(..6) > 0).unzip();
    let path = path.unwrap_or(&fresh);
    let mut lines: Vec<_> = text.or(present.get(path)).map_or("", String::as_str).lines().map(str::to_owned).collect();
    match random.u8(..10) {
        0 if present.contains_key(path) => {
            alive.retain(|line| !lines.contains(line));
            return fs::remove_file(dir.join(path)).unwrap();
        }
        1 | 2 if present.contains_key(path) && !present.contains_key(&fresh) => {
            fs::create_dir_all(dir.join(&fresh).parent().unwrap()).unwrap();
            return fs::rename(dir.join(path), dir.join(fresh)).unwrap();
        }
        3 | 4 if !lines.is_empty() => {
            let at = random.usize(..lines.len());
            alive.remove(&std::mem::replace(&mut lines[at], line.clone()));
        }
        _ => lines.insert(random.usize(..=lines.len()), line.clone()),
    }
    alive.insert(line);
    put(dir, path, lines.join("\n") + "\n");
}

#[track_caller]
fn assert_converged(trees: [Tree; 3], alive: &BTreeSet<String>, seed: u64) {
    assert_eq!(trees[0], trees[1], "seed {seed}");
    assert_eq!(trees[0], trees[2], "seed {seed}");
    let kept: BTreeSet<_> = trees[0].values().flat_map(|text| text.lines()).map(str::to_owned).collect();
    assert_eq!(alive.difference(&kept).collect::<Vec<_>>(), [] as [&String; 0], "lost with seed {seed}");
}

/// Drops a sync at one of its waits, and returns once its last step has let go of the folder.
async fn interrupt(disk: &SyncedDir, store: &dyn Store, mut waits: usize) {
    let mut sync = Box::pin(disk.folder.sync(store));
    std::future::poll_fn(|context| match sync.as_mut().poll(context) {
        Poll::Pending if waits > 0 => {
            waits -= 1;
            Poll::Pending
        }
        Poll::Pending => Poll::Ready(()),
        Poll::Ready(synced) => {
            synced.unwrap();
            Poll::Ready(())
        }
    })
    .await;
    drop(sync);
    // The only blocking thread takes its tasks in order.
    tokio::task::spawn_blocking(|| ()).await.unwrap();
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("DREAMSTORE_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn two_folders_converge_and_lose_no_line_however_syncs_are_interrupted() {
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).enable_all().build().unwrap();
    for seed in seeds(25) {
        runtime.block_on(async {
            let (store, desks) = (
                dreamstore::backend::MemoryStore::default(),
                [SyncedDir::new(), SyncedDir::new()].map(SyncedDir::merging),
            );
            let (mut random, mut alive) = (Rng::with_seed(seed), BTreeSet::new());
            for step in 0..80 {
                let disk = &desks[random.usize(..2)];
                match random.u8(..10) {
                    0 => drop(disk.sync(&store).await),
                    1..4 => interrupt(disk, &store, random.usize(..14)).await,
                    _ => edit(&disk.dir, &mut random, format!("line {step}"), &mut alive),
                }
            }
            for disk in desks.iter().cycle().take(5) {
                assert_skipped(&disk.sync(&store).await.skipped, &[]);
            }
            assert_converged([notes(&store).await, files(&desks[0].dir), files(&desks[1].dir)], &alive, seed);
        });
    }
}

#[test]
fn two_folders_converge_and_lose_no_line_when_racing_syncs_are_killed() {
    for seed in seeds(2) {
        let (cli, mut random, mut alive) = (common::cli::Cli::new(), Rng::with_seed(seed), BTreeSet::new());
        let [a, b, exported] = ["a", "b", "exported"].map(|name| cli.dir.path().join(name));
        let mut whole = std::time::Duration::ZERO;
        for round in 0..30 {
            for (nth, dir) in [&a, &b, &a, &b].into_iter().enumerate() {
                edit(dir, &mut random, format!("line {round}.{nth}"), &mut alive);
            }
            let start = std::time::Instant::now();
            for mut sync in ["a", "b"].map(|dir| cli.command(&["sync", "team", dir, "--merge"]).spawn().unwrap()) {
                if round % 5 > 0 {
                    std::thread::sleep(whole.mul_f64(random.f64()).saturating_sub(start.elapsed()));
                    sync.kill().unwrap();
                }
                let ran = sync.wait_with_output().unwrap();
                let finished_or_killed = matches!(ran.status.code(), None | Some(0 | 3)) || ran.stderr.is_empty();
                assert!(finished_or_killed, "seed {seed}: {}", String::from_utf8_lossy(&ran.stderr));
            }
            whole = if round % 5 == 0 { start.elapsed() } else { whole };
        }
        ["a", "b", "a", "b", "a"].iter().for_each(|dir| drop(cli.run(&["sync", "team", dir])));
        cli.run(&["export", "team", "exported"]).ok();
        assert_converged([&exported, &a, &b].map(|dir| files(dir)), &alive, seed);
    }
}
