//! One store of 350,000 files and a million versions on MinIO, beside one a hundredth of the size.

use std::process::Command;

use dreamstore::{
    Actor, Change, Commit, Listing, MemoryPath, Result, Store, StoreExt,
    backend::{Backend, Open},
};
use futures_util::TryStreamExt;
use object_store::ObjectStoreExt;

use crate::{
    common::{median, note, peak_megabytes, time},
    minio::Minio,
    network::Network,
};

const NOTE_BYTES: usize = 4857;

fn path(file: usize) -> MemoryPath {
    format!("/topic-{}/page-{file}.md", file % 500).parse().unwrap()
}

fn network(minio: &Minio) -> Network {
    let inside = object_store::prefix::PrefixStore::new(minio.objects.clone(), minio.prefix.as_str());
    Network::steady(std::sync::Arc::new(inside), std::time::Duration::ZERO)
}

pub async fn run() -> Result<()> {
    // Each store is measured by a new process, whose peak RAM is then that of one open store.
    if let Ok(prefix) = std::env::var("SCALE_PREFIX") {
        return measure(&Minio::at(prefix)).await;
    }
    for (files, versions) in [(3_500, 10_000), (350_000, 1_000_000)] {
        let minio = Minio::new();
        let took = time(async { fill(&minio, files, versions).await.unwrap() }).await;
        let listed = minio.objects.list(Some(&minio.prefix.as_str().into()));
        let stored = listed.try_fold(0, async |sum, object| Ok(sum + object.size)).await.unwrap();
        let overhead = stored as f64 / (versions * NOTE_BYTES) as f64;
        println!("{files} files, {versions} versions: written in {took:.1?}, {overhead:.3} times their content");
        let mut child = Command::new(std::env::current_exe().unwrap());
        assert!(child.arg("scale").env("SCALE_PREFIX", &minio.prefix).status().unwrap().success());
        network(&minio).backend().destroy("s").await?;
    }
    Ok(())
}

async fn fill(minio: &Minio, files: usize, versions: usize) -> Result<()> {
    let (store, text) = (network(minio).backend().open("s", Open::Create).await?, note(1, 2 << 20));
    for first in (0..versions).step_by(1000) {
        let write = |n: usize| Change::write(path(n % files), &text[n..n + NOTE_BYTES]);
        store.commit(Commit::by(Actor::Host).with_all((first..first + 1000).map(write))).await?;
    }
    // Waits for the last checkpoint.
    store.purge().await
}

async fn measure(minio: &Minio) -> Result<()> {
    let network = network(minio);
    let began = std::time::Instant::now();
    let store = network.backend().open("s", Open::Existing).await?;
    let (opened, requests) = (began.elapsed(), network.requests().total());
    println!("  cold open {opened:.2?}, {requests} requests, {} MB of RAM", peak_megabytes().unwrap_or_default());

    let (key, text) = (format!("{}/bare", minio.prefix).into(), note(2, NOTE_BYTES));
    let put = median(100, async |_| minio.objects.put(&key, text.clone().into()).await.unwrap()).await;
    let get = median(100, async |_| minio.objects.get(&key).await.unwrap().bytes().await.unwrap()).await;
    println!("  bare PUT {put:.2?}, bare GET {get:.2?}");
    let read = median(100, async |n| store.read(path(n * 31)).await.unwrap()).await;
    let cached = median(100, async |n| store.read(path(n * 31)).await.unwrap()).await;
    let list = median(100, async |_| store.list(&Listing { limit: 100, ..Listing::default() }).await.unwrap()).await;
    let write = median(100, async |n| store.write(path(n), &text).await.unwrap()).await;
    println!("  read {read:.2?}, cached read {cached:.2?}, list 100 {list:.2?}, write {write:.2?}");
    let oldest = store.memory_at(path(7)).await?.first_version();
    let redact = time(async { store.redact(oldest, Actor::Host).await.unwrap() }).await;
    println!("  redact and purge {redact:.2?}; peak {} MB of RAM", peak_megabytes().unwrap_or_default());
    Ok(())
}
