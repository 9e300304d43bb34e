//! What redaction, pruning and deletion leave in the bucket.

use std::{sync::Arc, time::Duration};

use dreamstore::{
    Actor, Change, Commit, Error, Evidence, MemoryPath, Result, Sha256, Source, Space, Store, StoreExt, Workspace,
    backend::{Backend, MemoryStore, Open},
};
use object_store::memory::InMemory;
use tokio::time::sleep;

use crate::{
    create, holding, log,
    network::{Fate, Fault, Kind, Network},
    notes, objects,
};

fn bucket() -> (Arc<InMemory>, Network) {
    let server = Arc::new(InMemory::new());
    (server.clone(), Network::steady(server, Duration::ZERO))
}

#[tokio::test(start_paused = true)]
async fn a_purge_removes_every_trace_and_rewrites_only_the_pack_that_held_it() -> Result<()> {
    let (server, network) = bucket();
    let store = create(network.backend()).await?;
    let source = Source::Event { session: "s".into(), event: "e".into() };
    let evidence =
        Evidence { line: "leak-line".into(), quote: "leak-quote".into(), source, tool_output: false, said_at: None };
    let leak = Change::write("leak-path".parse()?, "leak-content").because("leak-message").citing([evidence]);
    let receipt = store.commit(Commit::from(leak).with(Change::write("neighbour".parse()?, "stays"))).await?;
    let leak = &receipt.versions[0];
    store.change(Change::update(leak.memory_id, Some("plain".parse()?), Some("clean".into()))).await?;
    let other = create(network.backend()).await?;
    other.read_version(leak.id).await?;

    let before = objects(&server).await;
    assert_eq!(holding(&before, Sha256::of("leak-content").0).len(), 1);
    store.redact(leak.id, Actor::Host).await?;
    let after = objects(&server).await;
    assert!(holding(&after, "leak-").is_empty() && holding(&after, Sha256::of("leak-content").0).is_empty());
    assert_eq!(before.keys().filter(|key| !after.contains_key(*key)).collect::<Vec<_>>(), holding(&before, "leak-"));
    for handle in [store, other, create(network.backend()).await?] {
        assert_eq!(handle.contents(&[leak.id, receipt.versions[1].id]).await?, [None, Some("stays".into())]);
        handle.verify().await?;
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_purge_that_fails_at_any_request_is_finished_by_the_next_writable_open() -> Result<()> {
    for allowed in 0.. {
        let (server, network) = bucket();
        let left = Arc::new(std::sync::Mutex::new(usize::MAX));
        let budget = left.clone();
        let dying = Network::new(server.clone(), move |_, _| {
            let mut left = budget.lock().unwrap();
            let fault = if *left == 0 { Fault::Refused } else { Fault::None };
            *left = left.saturating_sub(1);
            Fate::of(fault)
        });
        let store = create(dying.backend()).await?;
        let leak = store.write("a", "hunter2").await?;
        store.commit(Commit::from(Change::write("a".parse()?, "clean")).with(Change::redact(leak.id))).await?;
        *left.lock().unwrap() = allowed;
        let finished = store.purge().await.is_ok();
        assert!(!finished || holding(&objects(&server).await, "hunter2").is_empty());
        network.backend().open("s", Open::ReadOnly).await?;
        assert_eq!(network.requests().puts, 0);
        network.backend().open("s", Open::Existing).await?.verify().await?;
        assert!(holding(&objects(&server).await, "hunter2").is_empty(), "after {allowed} requests");
        if finished {
            break;
        }
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_slow_eraser_does_not_restore_what_a_quick_one_removed() -> Result<()> {
    let (server, network) = bucket();
    let slow_uploads =
        |kind, _: &str| Fate { there: Duration::from_secs(10 * u64::from(kind == Kind::Put)), ..Fate::default() };
    let quick = create(network.backend()).await?;
    let both = |text: &str| {
        let write = |path: &str| Change::write(path.parse().unwrap(), format!("{text}-{path}"));
        Commit::by(Actor::Host).with_all(["a", "b"].map(write))
    };
    let leaks = quick.commit(both("leak")).await?.versions;
    quick.commit(both("clean")).await?;
    let slow = create(Network::new(server.clone(), slow_uploads).backend()).await?;
    slow.commit(Change::redact(leaks[0].id).into()).await?;
    let overtake = async {
        sleep(Duration::from_secs(1)).await;
        quick.redact(leaks[1].id, Actor::Host).await
    };
    tokio::try_join!(slow.purge(), overtake)?;
    assert!(holding(&objects(&server).await, "leak-").is_empty());
    slow.verify().await.map(drop)
}

#[tokio::test(start_paused = true)]
async fn pruning_frees_space_and_remembers_commit_ids() -> Result<()> {
    let (server, network) = bucket();
    let store = create(network.backend()).await?;
    let first = Commit::from(Change::write("a".parse()?, "first"));
    store.commit(first.clone()).await?;
    for n in 0..40 {
        store.write("a", format!("{n:50000}")).await?;
    }
    store.commit(Change::prune_before(store.read("a").await?.record.id).into()).await?;
    store.purge().await?;
    assert!(objects(&server).await.values().map(|bytes| bytes.len()).sum::<usize>() < 150_000);
    let cold = create(network.backend()).await?;
    assert_eq!((cold.commit(first).await?.position, cold.status().await?.position()), (1, 42));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn handles_that_lag_by_any_amount_agree_with_a_store_in_ram() -> Result<()> {
    for seed in 0..15 {
        let (mut random, (_, network)) = (fastrand::Rng::with_seed(seed), bucket());
        // With odd seeds the handles share a cache on disk.
        let cache = tempfile::tempdir().unwrap();
        let backend = || network.backend().with_cache_dir(cache.path()).with_disk_cache_bytes((seed % 2) << 30);
        let open = || create(backend().checkpoint_every(5));
        let (model, mut handles) = (MemoryStore::default(), [open().await?, open().await?, open().await?]);
        for step in 0..80 {
            let past: Vec<_> = log(&model).await.into_iter().filter(|record| record.space == Space::Notes).collect();
            let mut commit = Commit::by(Actor::Host).message(format!("step {step}")).dated(jiff::Timestamp::now());
            for _ in 0..random.u8(1..3) {
                let [a, b] = [(); 2].map(|()| format!("/{}", random.u8(..4)).parse::<MemoryPath>().unwrap());
                commit = commit.with(match (random.u8(..12), random.choice(&past)) {
                    (0, _) => Change::delete(a),
                    (1..=3, _) => Change::rename(a, b),
                    (4 | 5, Some(version)) => Change::redact(version.id),
                    (6, Some(version)) => Change::prune_before(version.id),
                    _ => Change::write(a, "x".repeat(random.usize(..3) * step)),
                });
            }
            assert_eq!(handles[0].commit(commit.clone()).await.ok(), model.commit(commit).await.ok(), "seed {seed}");
            match random.u8(..12) {
                0 | 1 => handles[0].purge().await?,
                2 => handles.swap(0, 1),
                3 => handles[1] = open().await?,
                _ => {}
            }
        }
        let status = model.status().await?;
        for handle in handles.into_iter().chain([open().await?]) {
            assert_eq!((log(&handle).await, handle.status().await?), (log(&model).await, status), "seed {seed}");
            assert_eq!(notes(&handle).await, notes(&model).await, "seed {seed}");
            for at in status.horizon..=status.position() {
                let listing = dreamstore::Listing { at: Some(at), ..Default::default() };
                assert_eq!(handle.list(&listing).await?, model.list(&listing).await?, "seed {seed} at {at}");
            }
            handle.verify().await?;
        }
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_stale_handle_neither_revives_nor_writes_to_a_deleted_store() -> Result<()> {
    let (server, network) = bucket();
    let open = |network: &Network| Workspace::on(Arc::new(network.backend()), Open::Create);
    let stall = |kind, key: &str| match kind == Kind::Create && key.contains("/log/") {
        true => Fate { there: Duration::from_secs(30), ..Fate::default() },
        false => Fate::default(),
    };
    let workspace = open(&network).await?;
    let team = workspace.create("team").await?;
    team.write("a", "private").await?;
    let (mut idle, slow) = (Vec::new(), open(&Network::new(server.clone(), stall)).await?.store("team").await?);
    for _ in 0..3 {
        idle.push(open(&network).await?.store("team").await?);
        idle[idle.len() - 1].read("a").await?;
    }
    let delete = async {
        sleep(Duration::from_secs(1)).await;
        workspace.delete("team").await
    };
    let (stalled, deleted) = tokio::join!(slow.write("b", "private"), delete);
    deleted?;
    for outcome in [stalled, idle[0].write("b", "private").await, idle[1].write("a", "private").await] {
        assert!(matches!(outcome, Err(Error::StoreDeleted)), "{outcome:?}");
    }
    sleep(Duration::from_secs(61)).await;
    assert!(matches!(idle[2].read("a").await, Err(Error::StoreDeleted)));
    assert!(objects(&server).await.keys().all(|key| !key.contains(team.id())));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_stale_handle_cannot_reach_a_new_store_of_the_same_name() -> Result<()> {
    let (_, network) = bucket();
    let stale = create(network.backend()).await?;
    network.backend().destroy("s").await?;
    let new = create(network.backend()).await?;
    assert!(matches!(stale.write("a", "").await, Err(Error::StoreDeleted)));
    assert_eq!(new.status().await?.position(), 0);
    Ok(())
}

#[tokio::test]
async fn a_commit_larger_than_a_pack_is_split_and_erased_in_part() -> Result<()> {
    let (server, network) = bucket();
    let store = create(network.backend()).await?;
    store.configure(|settings| settings.max_memory_bytes = 16 << 20).await?;
    let large = |name: &str| Change::write(name.parse().unwrap(), name.repeat(12 << 20));
    let receipt = store.commit(Commit::by(Actor::Host).with_all(["a", "b", "c"].map(large))).await?;
    store.delete("c").await?;
    store.redact(receipt.versions[2].id, Actor::Host).await?;
    let large: Vec<_> = objects(&server).await.values().map(|bytes| bytes.len() >> 20).filter(|&mb| mb > 0).collect();
    assert_eq!(large, [24]);
    assert_eq!(create(network.backend()).await?.verify().await?.memories, 2);
    Ok(())
}
