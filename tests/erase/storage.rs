//! What is left in the files, after busy histories and while others write.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use dreamstore::{Actor, Change, Commit, Store, StoreExt, Workspace};

use crate::{MARKER, assert_gone, erase, on_disk};

/// SQLite moves rows between pages as they fill and empty, and can leave a copy behind.
#[tokio::test]
async fn no_stale_copy_stays_in_free_space() {
    for seed in 0..crate::seeds(1) {
        let ((dir, _, store), mut random) = (on_disk().await, fastrand::Rng::with_seed(seed));
        let mark = |number: usize| format!("mark{number:02}x");
        for round in 0..12 {
            for _ in 0..6 {
                let mut commit = Commit::by(Actor::Host);
                for _ in 0..40 {
                    let mark = mark(round + random.usize(..8));
                    let mut text =
                        |most: usize| format!("{mark} ").repeat(1 + (random.usize(..most) >> random.u8(..4)));
                    let (name, content, reason) = (text(12), text(400), text(30));
                    let path = format!("{}/{name}.md", random.u8(..40)).parse().unwrap();
                    commit = commit.with(Change::write(path, content).because(reason));
                }
                store.commit(commit).await.unwrap();
            }
            erase(&store, &mark(round)).await;
            assert_gone(dir.path(), &mark(round));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn two_erasers_and_busy_writers_lose_no_line_and_keep_no_text() {
    let (dir, _, store) = on_disk().await;
    store.write("hot.md", format!("{MARKER} other-secret\n")).await.unwrap();
    let reopen = async || Workspace::open(dir.path()).await.unwrap().store("team").await.unwrap();
    let (stop, mut writers) = (Arc::new(AtomicBool::new(false)), Vec::new());
    for _ in 0..2 {
        let (store, stop) = (reopen().await, stop.clone());
        writers.push(tokio::spawn(async move {
            let mut lines = 0;
            while !stop.load(Ordering::Relaxed) {
                store.modify("hot.md", Actor::Host, |text| Ok(format!("{}line\n", text.unwrap()))).await.unwrap();
                lines += 1;
            }
            lines
        }));
    }
    while store.status().await.unwrap().position() < 30 {
        tokio::task::yield_now().await;
    }
    let second = reopen().await;
    tokio::join!(erase(&store, MARKER), erase(&second, "other-secret"));
    stop.store(true, Ordering::Relaxed);
    let lines: usize = futures_util::future::try_join_all(writers).await.unwrap().into_iter().sum();
    assert_eq!(store.read("hot.md").await.unwrap().text, format!("[erased] [erased]\n{}", "line\n".repeat(lines)));
    assert_gone(dir.path(), MARKER);
    assert_gone(dir.path(), "other-secret");
}
