//! Between bare stores, while the source changes.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use bytes::Bytes;
use dreamstore::{
    Actor, Change, Commit, Cursor, Error, Listing, MemoryPath, Position, Prefix, Query, Receipt, Record, Result,
    Snapshot, Space, Status, Store, StoreExt, VersionId,
    backend::{LocalStore, MemoryStore, Open},
    replicate,
};
use futures_util::TryStreamExt;

use crate::{common::files_holding, log};

/// A store to which commits happen just before its `n`th read of content.
struct Busy {
    store: MemoryStore,
    pending: Mutex<(usize, Vec<Change>)>,
}

#[async_trait::async_trait]
impl Store for Busy {
    async fn status(&self) -> Result<Status> {
        self.store.status().await
    }
    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        self.store.head(path, at).await
    }
    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        self.store.list(listing).await
    }
    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        self.store.versions(query).await
    }
    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        let due = match &mut *self.pending.lock().unwrap() {
            (0, changes) => std::mem::take(changes),
            (reads, _) => {
                *reads -= 1;
                Vec::new()
            }
        };
        for change in due {
            self.store.commit(change.into()).await?;
        }
        self.store.contents(versions).await
    }
    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        self.store.commit(commit).await
    }
    async fn purge(&self) -> Result<()> {
        Ok(())
    }
}

fn write(path: &str, text: &str) -> Change {
    Change::write(path.parse().unwrap(), text)
}

/// A secret, then enough to make a second batch, then a last note.
async fn two_batches() -> Result<(MemoryStore, Record, Record)> {
    let store = MemoryStore::default();
    let secret = store.write("hunter2.md", "hunter2").await?;
    store.commit(Commit::by(Actor::Host).with_all((0..1100).map(|n| write(&format!("n/{n}"), "")))).await?;
    let last = store.write("last", "1").await?;
    Ok((store, secret, last))
}

async fn notes(store: &dyn Store) -> BTreeMap<MemoryPath, String> {
    store.memories(Prefix::root()).map_ok(|memory| (memory.path, memory.text)).try_collect().await.unwrap()
}

#[tokio::test]
async fn a_redaction_during_a_copy_or_fork_is_not_missed() -> Result<()> {
    for (reads, forking) in [(0, false), (1, false), (0, true), (1, true)] {
        let (store, secret, _) = two_batches().await?;
        let moved = Change::update(secret.memory_id, Some("plain.md".parse()?), Some("clean".into()));
        let source = Busy { store, pending: Mutex::new((reads, vec![moved, Change::redact(secret.id)])) };
        let dir = tempfile::tempdir().unwrap();
        let copy = LocalStore::open(dir.path(), Open::Create).await?;
        if forking {
            replicate::fork(&source, None, &copy).await?;
        } else {
            replicate::copy(&source, &copy).await?;
            assert_eq!(log(&copy).await, log(&source).await);
        }
        assert_eq!(copy.verify().await?.memories, if forking { 1101 } else { 1102 });
        assert!(files_holding(dir.path(), "hunter2").is_empty());
    }
    Ok(())
}

#[tokio::test]
async fn a_prune_during_a_copy_is_followed_or_stops_it() -> Result<()> {
    let (store, secret, _) = two_batches().await?;
    let (copy, fix) = (MemoryStore::default(), store.write("hunter2.md", "clean").await?);
    let source = Busy { store, pending: Mutex::new((1, vec![Change::prune_before(fix.id)])) };
    assert!(matches!(replicate::copy(&source, &copy).await, Err(Error::PositionLost { .. })));

    let copy = MemoryStore::default();
    replicate::copy(&source, &copy).await?;
    assert!(copy.version(secret.id).await.is_err());
    let deletion = source.delete("last").await?;
    source.write("later", "").await?;
    replicate::copy(&source, &copy).await?;
    source.commit(Change::prune_before(deletion.id).into()).await?;
    replicate::copy(&source, &copy).await?;
    assert_eq!((log(&copy).await, copy.status().await?), (log(&source).await, source.status().await?));
    copy.verify().await.map(drop)
}

#[tokio::test]
async fn a_store_with_its_own_history_is_not_overwritten() -> Result<()> {
    let ((source, ..), other) = (two_batches().await?, MemoryStore::default());
    other.write("mine", "").await?;
    assert!(matches!(replicate::copy(&source, &other).await, Err(Error::Diverged)));
    assert!(matches!(replicate::fork(&source, None, &other).await, Err(Error::Conflict(_))));
    assert_eq!(log(&other).await.len(), 1);
    Ok(())
}

#[tokio::test]
async fn random_histories_copy_exactly_and_fork_soundly_at_every_position() -> Result<()> {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (source, mut mirror) = (std::sync::Arc::new(MemoryStore::default()), MemoryStore::default());
        for step in 0..40 {
            let [a, b] = [(); 2].map(|()| format!("/{}", random.u8(..4)).parse::<MemoryPath>().unwrap());
            let past = log(&source).await.into_iter().filter(|record| record.space == Space::Notes);
            let change = match (random.u8(..12), random.choice(past.collect::<Vec<_>>())) {
                (0 | 1, _) => Change::delete(a),
                (2 | 3, _) => Change::rename(a, b),
                (4..=6, Some(version)) => Change::redact(version.id),
                (7, Some(version)) => Change::prune_before(version.id),
                _ => Change::write(a, step.to_string()),
            };
            if source.commit(change.into()).await.is_ok() && random.bool() {
                if let Err(error) = replicate::copy(&source, &mirror).await {
                    assert!(matches!(error, Error::PositionLost { .. }), "seed {seed}: {error}");
                    mirror = MemoryStore::default();
                    replicate::copy(&source, &mirror).await?;
                }
                assert_eq!(log(&mirror).await, log(&source).await, "seed {seed}");
                assert_eq!(notes(&mirror).await, notes(&source).await, "seed {seed}");
            }
        }
        let status = source.status().await?;
        for at in status.horizon..=status.position() {
            let fork = MemoryStore::default();
            replicate::fork(&source, Some(at), &fork).await?;
            assert_eq!(
                notes(&fork).await,
                notes(&Snapshot::at(source.clone(), at).await?).await,
                "seed {seed} at {at}"
            );
            fork.write("new", "").await?;
            fork.verify().await.unwrap_or_else(|error| panic!("seed {seed} at {at}: {error}"));
        }
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn watching_gives_each_commit_once_and_ends_when_history_is_lost() -> Result<()> {
    let store = MemoryStore::default();
    let mut feed = replicate::watch(&store, Cursor::default(), Duration::from_secs(1));
    let late = async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        store.write("a", "1").await
    };
    let (seen, written) = tokio::try_join!(feed.try_next(), late)?;
    assert_eq!(seen.unwrap().records, [written]);
    store.write("a", "2").await?;
    store.commit(Change::prune_before(store.write("a", "3").await?.id).into()).await?;
    assert!(matches!(feed.try_next().await, Err(Error::PositionLost { .. })));
    Ok(())
}
