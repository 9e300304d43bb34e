//! Preconditions, atomicity and repeats.

use super::{Error, Subject, assert_refused, path, paths};
use crate::{Absent, Actor, All, Any, Change, Commit, CommitId, Listing, Record, Result, Sha256, StoreExt};

pub async fn a_stale_hash_changes_nothing(store: Subject) -> Result<()> {
    store.write("a", "old").await?;
    let now = store.write_if("a", "new", Sha256::of("old")).await?;
    let stale = Sha256::of("old");
    for change in [Change::write(path("a"), "x"), Change::rename(path("a"), path("b")), Change::delete(path("a"))] {
        let Err(Error::PreconditionFailed { current, .. }) = store.change(change.when(stale)).await else {
            panic!("a stale hash was not refused");
        };
        assert_eq!(current.as_deref(), Some(&now));
    }
    assert_refused!(store.write_if("missing", "x", stale).await, PreconditionFailed);
    assert_eq!(store.status().await?.position(), now.position());
    // A rename tests the memory that moves.
    store.change(Change::rename(path("a"), path("b")).when(Sha256::of("new"))).await.map(drop)
}

pub async fn a_repeated_write_adds_no_version(store: Subject) -> Result<()> {
    let first = store.write("a", "old").await?;
    let now = store.write("a", "new").await?;
    assert_eq!(store.write("a", "new").await?, now);
    assert_eq!(store.rename("a", "a").await?, now);
    assert_eq!(store.write_if("a", "new", Sha256::of("old")).await?, now);
    // Two writers who both count from 1 to 2 must not both succeed.
    assert_refused!(store.write_if("a", "new", first.id).await, PreconditionFailed);
    assert_eq!(store.status().await?.position(), 2);
    Ok(())
}

pub async fn every_kind_of_precondition_is_tested(store: Subject) -> Result<()> {
    let first = store.write_if("a", "1", Absent).await?;
    assert_refused!(store.write_if("a", "2", Absent).await, PreconditionFailed);
    store.write_if("a", "2", first.id).await?;
    store.write("a", "1").await?;
    let both = || vec![Box::new(first.id) as _, Box::new(Sha256::of("1")) as _];
    assert_refused!(store.write_if("a", "3", All(both())).await, PreconditionFailed);
    store.write_if("a", "3", Any(both())).await?;
    let by_host = |now: Option<&Record>| now.is_some_and(|record| record.created_by == Actor::Host);
    store.write_if("a", "4", by_host).await?;
    let guarded = |guard| Commit::from(Change::write(path("b"), "")).with(Change::require(path("a"), guard));
    assert_refused!(store.commit(guarded(Sha256::of("3"))).await, PreconditionFailed);
    assert_refused!(store.commit(guarded(Sha256::of("4")).only_at(1)).await, PreconditionFailed);
    assert_eq!(store.commit(guarded(Sha256::of("4")).only_at(5)).await?.versions.len(), 1);
    Ok(())
}

pub async fn a_commit_is_atomic(store: Subject) -> Result<()> {
    store.write("a", "1").await?;
    let two = Commit::by(Actor::session("s1"))
        .message("why")
        .with(Change::write(path("a"), "2"))
        .with(Change::create(path("b"), "2").because("its own"));
    assert_refused!(store.commit(two.clone().with(Change::delete(path("missing")))).await, NotFound);
    assert_eq!(store.read("a").await?.text, "1");
    assert!(store.get("b").await?.is_none());
    let receipt = store.commit(two).await?;
    assert_eq!(receipt.position, 2);
    for (name, message) in [("a", "why"), ("b", "its own")] {
        let record = store.read(name).await?.record;
        assert_eq!((record.position(), record.commit_id), (2, receipt.commit_id));
        assert_eq!((record.created_by, record.message), (Actor::session("s1"), Some(message.into())));
    }
    Ok(())
}

pub async fn changes_see_those_before_them(store: Subject) -> Result<()> {
    for name in ["a", "b", "dir/1", "dir/2"] {
        store.write(name, name).await?;
    }
    let rename = |from, to| Change::rename(path(from), path(to));
    let commit = Commit::by(Actor::Host)
        .with_all([rename("a", "spare"), rename("b", "a"), rename("spare", "b")])
        .with_all([Change::delete(path("dir/1")), Change::delete(path("dir/2"))])
        .with_all([Change::create(path("new"), "fresh"), rename("new", "dir")]);
    store.commit(commit).await?;
    assert_eq!(paths(&store, Listing::default()).await?, ["/a", "/b", "/dir"]);
    for (name, text) in [("a", "b"), ("b", "a"), ("dir", "fresh")] {
        assert_eq!(store.read(name).await?.text, text);
    }
    let overlapping = Commit::from(Change::create(path("x/y"), "")).with(Change::create(path("x"), ""));
    assert_refused!(store.commit(overlapping).await, PathTaken);
    Ok(())
}

pub async fn a_commit_id_applies_once(store: Subject) -> Result<()> {
    let commit = Commit::from(Change::write(path("a"), "1").when(Absent)).with_id(CommitId::from_key("call-1"));
    let receipt = store.commit(commit.clone()).await?;
    store.write("a", "2").await?;
    assert_eq!(store.commit(commit).await?, receipt);
    assert_eq!(store.read("a").await?.text, "2");
    assert_eq!(store.status().await?.position(), 2);
    Ok(())
}
