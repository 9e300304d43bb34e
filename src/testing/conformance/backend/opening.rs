//! Making, opening and destroying stores.

use tokio::task::JoinSet;

use super::{Backends, open_both};
use crate::{
    Change, Commit, Error, Listing, Query, Result, Status, StoreExt,
    backend::Open,
    testing::conformance::{assert_refused, path, paths},
};

pub async fn only_create_makes_a_missing_store([one, other]: Backends) -> Result<()> {
    for name in ["first", "second"] {
        for mode in [Open::Existing, Open::ReadOnly, Open::Existing] {
            assert_refused!(one.open(name, mode).await, NotFound);
        }
        assert_eq!(other.open(name, Open::Create).await?.status().await?, Status::default());
        // It exists from then on, although nothing was committed.
        assert_eq!(one.open(name, Open::Existing).await?.status().await?, Status::default());
    }
    Ok(())
}

pub async fn a_store_outlives_its_handles([one, other]: Backends) -> Result<()> {
    let store = one.open("s", Open::Create).await?;
    store.write("a", "1").await?;
    let kept = store.write("a", "2").await?;
    store.change(Change::prune_before(kept.id)).await?;
    store.configure(|settings| settings.max_memory_bytes = 7).await?;
    let (status, log) = (store.status().await?, store.versions(&Query::since(0)).await?);
    drop(store);
    for backend in [one, other] {
        for mode in [Open::Create, Open::Existing, Open::ReadOnly] {
            let store = backend.open("s", mode).await?;
            assert_eq!((store.status().await?, &store.versions(&Query::since(0)).await?), (status, &log), "{mode:?}");
            assert_eq!(store.read("a").await?.text, "2");
        }
    }
    Ok(())
}

pub async fn a_read_only_handle_follows_but_never_writes(backends: Backends) -> Result<()> {
    let writer = backends[0].open("s", Open::Create).await?;
    for (round, backend) in backends.iter().enumerate() {
        let reader = backend.open("s", Open::ReadOnly).await?;
        assert_refused!(reader.write("a", "from the reader").await, ReadOnly);
        assert_refused!(reader.purge().await, ReadOnly);
        let written = writer.write("a", round.to_string()).await?;
        assert_eq!(reader.read("a").await?.record, written);
        // A handle that is opened next must not inherit the mode.
        backend.open("s", Open::Existing).await?.write("b", round.to_string()).await?;
    }
    assert_eq!(writer.status().await?.position(), 4);
    Ok(())
}

/// Some are prefixes of others, and `_` matches any character in SQL's `LIKE`.
const SIMILAR_NAMES: [&str; 6] = ["a_b", "a_b.transcripts", "a_b2", "axb", "a.b", "a"];

pub async fn similar_names_are_different_stores([one, other]: Backends) -> Result<()> {
    let same_id = Commit::from(Change::create(path("shared"), ""));
    let mut written = Vec::new();
    for name in SIMILAR_NAMES {
        let store = one.open(name, Open::Create).await?;
        written.push(store.write(name, name).await?);
        assert_eq!(store.commit(same_id.clone()).await?.position, 2);
    }
    for (at, name) in SIMILAR_NAMES.into_iter().enumerate() {
        let store = other.open(name, Open::Existing).await?;
        assert_eq!(paths(&store, Listing::default()).await?, [format!("/{name}"), "/shared".into()]);
        assert_eq!(store.read(name).await?.text, name);
        // This version is at the same position in another store.
        let foreign = &written[(at + 1) % written.len()];
        assert_refused!(store.version(foreign.id).await, NotFound);
        assert_refused!(store.change(Change::delete(foreign.memory_id)).await, NotFound);
        assert_eq!(store.latest(foreign.memory_id).await?, None);
    }
    Ok(())
}

pub async fn racing_opens_make_one_store(backends: Backends) -> Result<()> {
    let racers = backends.iter().cycle().take(8).cloned().enumerate().map(|(racer, backend)| async move {
        backend.open("s", Open::Create).await?.write(racer.to_string(), "").await
    });
    racers.collect::<JoinSet<_>>().join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    for store in open_both(&backends, "s").await? {
        assert_eq!(store.verify().await?.memories, 8);
    }
    Ok(())
}

pub async fn destroying_removes_all_of_one_store(backends: Backends) -> Result<()> {
    let ([one, other], [doomed, spared @ ..]) = (&backends, SIMILAR_NAMES);
    one.destroy(doomed).await?;
    let commit = Commit::from(Change::create(path("a"), "text"));
    let cached = |name| one.cache_dir(name).map(|dir| dir.join("index"));
    for name in SIMILAR_NAMES {
        one.open(name, Open::Create).await?.commit(commit.clone()).await?;
        cached(name).iter().for_each(|dir| std::fs::create_dir_all(dir).unwrap());
    }
    one.destroy(doomed).await?;
    assert!(cached(doomed).is_none_or(|dir| !dir.exists()), "the store's cache folder was left");
    for backend in &backends {
        assert_refused!(backend.open(doomed, Open::Existing).await, NotFound);
        backend.destroy(doomed).await?;
    }
    for name in spared {
        assert_eq!(other.open(name, Open::Existing).await?.read("a").await?.text, "text");
        assert!(cached(name).is_none_or(|dir| dir.exists()), "the cache folder of {name} was removed");
    }
    let [again, seen_elsewhere] = open_both(&backends, doomed).await?;
    assert_eq!((again.status().await?, again.versions(&Query::since(0)).await?), (Status::default(), vec![]));
    // Not even the ids of its commits are remembered.
    again.commit(commit).await?;
    assert_eq!(seen_elsewhere.read("a").await?.text, "text");
    Ok(())
}

pub async fn a_destroyed_store_takes_no_commit(backends: Backends) -> Result<()> {
    let handles = open_both(&backends, "s").await?;
    for (at, handle) in handles.iter().enumerate() {
        handle.write("a", at.to_string()).await?;
    }
    backends[0].destroy("s").await?;
    for handle in &handles {
        assert_refused!(handle.write("b", "too late").await, StoreDeleted);
    }
    assert_refused!(backends[1].open("s", Open::Existing).await, NotFound);
    // The old handles are still open, and must not hand their state to a new store.
    for store in open_both(&backends, "s").await? {
        assert_eq!(store.status().await?, Status::default());
    }
    Ok(())
}
