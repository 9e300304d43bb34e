//! The object backend: requests per operation, and throughput over a slow network.
//!
//! Two more parts use the MinIO that `.ci/minio` starts. `-- command` measures the command and its cache
//! over 20,000 notes. `-- scale` builds a store of 350,000 files and a million versions (5 GB, some minutes).

mod command;
#[path = "../common/mod.rs"]
mod common;
#[path = "../../tests/common/minio.rs"]
#[allow(dead_code, reason = "nothing is erased here")]
mod minio;
#[path = "../../tests/common/network.rs"]
#[allow(dead_code, reason = "nothing fails here")]
mod network;
mod scale;

use std::{sync::Arc, time::Duration};

use dreamstore::{
    Actor, Prefix, Result, Store, StoreExt,
    backend::{Backend, Open},
};
use futures_util::{TryStreamExt, future::try_join_all};
use object_store::memory::InMemory;
use tokio::{
    runtime::{Builder, Runtime},
    task::JoinSet,
    time::{Instant, sleep},
};

use self::network::{Network, Requests};

const TRIP: Duration = Duration::from_millis(20);

fn main() -> Result<()> {
    let real_time = || Runtime::new().unwrap();
    let asked = |word| std::env::args().any(|argument| argument == word);
    if asked("command") {
        return real_time().block_on(command::run());
    }
    if asked("scale") {
        return real_time().block_on(scale::run());
    }
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(requests())?;
    real_time().block_on(throughput())
}

fn network() -> Network {
    Network::steady(Arc::new(InMemory::new()), TRIP)
}

async fn open(network: &Network, mode: Open) -> Result<Arc<dyn Store>> {
    network.backend().open("s", mode).await
}

async fn cost<T>(network: &Network, work: impl Future<Output = Result<T>>) -> Result<(Requests, u128)> {
    // Lets a checkpoint finish.
    sleep(Duration::from_secs(11)).await;
    let (_, began) = (network.requests(), Instant::now());
    work.await?;
    Ok((network.requests(), began.elapsed().as_millis() / TRIP.as_millis()))
}

fn row(work: &str, (Requests { gets, puts, lists, deletes }, trips): (Requests, u128)) {
    println!("{work:<58} {puts:>6} {gets:>6} {lists:>6} {deletes:>6} {trips:>12}");
}

/// In simulated time, where the time taken counts the round trips.
async fn requests() -> Result<()> {
    println!("{:<58} {:>6} {:>6} {:>6} {:>6} {:>12}", "", "PUT", "GET", "LIST", "DELETE", "round trips");
    let net = &network();
    let store = open(net, Open::Create).await?;
    let first = store.write("a", "1").await?;
    row("commit", cost(net, store.write("a", "2")).await?);
    row("64 commits at once", cost(net, try_join_all((0..64).map(|n| store.write(format!("n/{n}"), "1")))).await?);
    row("read, cached", cost(net, store.read("a")).await?);
    row("25 reads at once, cached", cost(net, try_join_all((0..25).map(|_| store.read("a")))).await?);
    let relaxed = net.backend().allow_staleness(Duration::from_secs(3600)).open("s", Open::ReadOnly).await?;
    relaxed.read("a").await?;
    row("read, cached, staleness allowed", cost(net, relaxed.read("a")).await?);
    let other = open(net, Open::Existing).await?;
    row("read, not cached", cost(net, other.read("a")).await?);
    row("rename, content not cached", cost(net, other.rename("n/1", "b")).await?);
    row("commit after another process's", cost(net, store.write("a", "3")).await?);
    row("redact and purge one version", cost(net, store.redact(first.id, Actor::Host)).await?);

    let net = &network();
    let store = open(net, Open::Create).await?;
    let texts: Vec<_> = (0..100).map(|seed| common::note(seed, 2000)).collect();
    // Scattered, so that the order of paths is not the order of packs.
    let write = async |versions: std::ops::Range<usize>| {
        for n in versions {
            store.write(format!("notes/{}.md", n * 7919 % 10_000), format!("{n} {}", texts[n % 100])).await?;
        }
        Ok(())
    };
    row("10,000 commits one at a time, with their checkpoints", cost(net, write(0..10_000)).await?);
    let export = async { open(net, Open::ReadOnly).await?.memories(Prefix::root()).try_collect::<Vec<_>>().await };
    row("cold open and export of those 10,000 notes", cost(net, export).await?);
    write(10_000..100_000).await?;
    let mut opens = Vec::new();
    for n in 100_000..100_016 {
        opens.push(cost(net, async { open(net, Open::Existing).await?.read("notes/0.md").await }).await?);
        write(n..n + 1).await?;
    }
    opens.sort_by_key(|(requests, _)| requests.total());
    row("cold writable open and read, 100,000 commits: best", opens[0]);
    row("cold writable open and read, 100,000 commits: worst", opens[15]);
    Ok(())
}

/// Each writer's commits per second.
async fn rates(stores: Vec<Arc<dyn Store>>, seconds: u64) -> Vec<f64> {
    let began = Instant::now();
    let write = |(name, store): (usize, Arc<dyn Store>)| async move {
        let (text, mut done) = (common::note(name as u64, 2000), 0);
        while began.elapsed().as_secs() < seconds {
            store.write(format!("{name}/{done}.md"), &text).await.unwrap();
            done += 1;
        }
        f64::from(done) / began.elapsed().as_secs_f64()
    };
    stores.into_iter().enumerate().map(write).collect::<JoinSet<_>>().join_all().await
}

async fn throughput() -> Result<()> {
    println!("\nCommits per second, with {TRIP:?} added to each request");
    let one = rates(vec![open(&network(), Open::Create).await?], 3).await[0];
    let many: f64 = rates(vec![open(&network(), Open::Create).await?; 64], 3).await.iter().sum();
    println!("one writer {one:.1}; 64 writers on one handle {many:.0}: {:.1}x", many / one);
    let net = network();
    let each = rates(try_join_all((0..8).map(|_| open(&net, Open::Create))).await?, 10).await;
    println!("8 competing handles {:.1}; each {each:.2?}", each.iter().sum::<f64>());
    Ok(())
}
