//! Many tasks at once.

use futures_util::FutureExt;
use tokio::task::JoinSet;

use super::{Error, Subject, path};
use crate::{Actor, Change, Commit, Listing, Result, StoreExt};

async fn race<T, F>(store: &Subject, racers: usize, run: impl Fn(Subject, usize) -> F) -> Vec<T>
where
    T: Send + 'static,
    F: Future<Output = T> + Send + 'static,
{
    (0..racers).map(|racer| run(store.clone(), racer)).collect::<JoinSet<_>>().join_all().await
}

pub async fn racing_edits_have_one_winner(store: Subject) -> Result<()> {
    for round in 0..5 {
        let base = store.write("a", format!("round {round}")).await?.content_sha256;
        let outcomes = race(&store, 8, |store, n| async move { store.write_if("a", n.to_string(), base).await }).await;
        let (won, lost): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
        assert_eq!(won.into_iter().collect::<Result<Vec<_>>>()?, [store.read("a").await?.record]);
        assert!(lost.iter().all(|outcome| matches!(outcome, Err(Error::PreconditionFailed { .. }))), "{lost:?}");
    }
    Ok(())
}

pub async fn racing_creates_never_overlap(store: Subject) -> Result<()> {
    let create =
        |store: Subject, n: usize| async move { store.change(Change::create(path(&"/a".repeat(n + 1)), "")).await };
    assert_eq!(race(&store, 8, create).await.iter().flatten().count(), 1);
    assert_eq!(store.list(&Listing::default()).await?.len(), 1);
    Ok(())
}

pub async fn racing_repeats_apply_once(store: Subject) -> Result<()> {
    let commit = Commit::from(Change::create(path("a"), ""));
    let send = |store: Subject, _| {
        let commit = commit.clone();
        async move { store.commit(commit).await }
    };
    let receipts = race(&store, 8, send).await.into_iter().collect::<Result<Vec<_>>>()?;
    assert!(receipts.iter().all(|receipt| *receipt == receipts[0]));
    assert_eq!(store.status().await?.position(), 1);
    Ok(())
}

pub async fn read_modify_writes_lose_nothing(store: Subject) -> Result<()> {
    let count = |store: Subject, _| async move {
        for _ in 0..10 {
            store.modify("tally", Actor::Host, |text| Ok(format!("{}|", text.unwrap_or_default()))).await?;
        }
        Ok(())
    };
    race(&store, 6, count).await.into_iter().collect::<Result<()>>()?;
    assert_eq!(store.read("tally").await?.text.len(), 60);
    Ok(())
}

pub async fn readers_never_see_half_a_commit(store: Subject) -> Result<()> {
    let write_or_read = |store: Subject, racer: usize| async move {
        for round in 0..20 {
            if racer < 2 {
                let pair = ["a", "b"].map(|name| Change::write(path(name), format!("{racer}.{round}")));
                let written = store.commit(Commit::by(Actor::Host).with_all(pair)).await?.position;
                assert!(store.read("a").await?.record.position() >= written, "a read missed an acknowledged write");
            }
            match &store.list(&Listing::default()).await?[..] {
                [] => {}
                [a, b] => assert_eq!(a.commit_id, b.commit_id),
                half => panic!("saw half a commit: {half:?}"),
            }
        }
        Ok(())
    };
    race(&store, 4, write_or_read).await.into_iter().collect()
}

pub async fn a_dropped_commit_strands_nobody(store: Subject) -> Result<()> {
    let pair = Commit::from(Change::create(path("a"), "")).with(Change::create(path("b"), ""));
    drop(store.commit(pair.clone()).now_or_never());
    store.write("c", "").await?;
    assert_eq!(store.commit(pair).await?.versions.len(), 2);
    assert_eq!(store.status().await?.position(), 2);
    Ok(())
}
