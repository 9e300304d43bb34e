//! Redaction and pruning.

use super::{Error, Subject, assert_refused, path, paths};
use crate::{
    Actor, Change, Commit, Cursor, Listing, Operation, Query, Record, Result, StoreExt,
    store::{Action, Redact},
};

pub async fn redaction_removes_one_version(store: Subject) -> Result<()> {
    let leak = store.change(Change::write(path("a"), "hunter2").because("save hunter2")).await?;
    assert_refused!(store.redact(leak.id, Actor::Host).await, CurrentVersion);
    let fix = store.write("a", "see the vault").await?;
    let redacted = store.redact(leak.id, Actor::user("ann")).await?;
    assert!(redacted.redacted_at.is_some());
    let gone = Record { path: None, content_sha256: None, content_size_bytes: None, message: None, ..leak.clone() };
    assert_eq!(redacted, Record { redacted_at: redacted.redacted_at, redacted_by: Some(Actor::user("ann")), ..gone });
    assert_refused!(store.read_version(leak.id).await, Redacted);
    assert_refused!(store.read_at("a", 1).await, NotFound);
    assert_eq!(store.contents(&[leak.id, fix.id]).await?, [None, Some("see the vault".into())]);
    assert_eq!(store.redact(leak.id, Actor::Host).await?, redacted);
    let followed = store.changes((&fix).into()).await?.records;
    let followed: Vec<_> = followed.iter().map(|marker| (marker.operation, marker.previous)).collect();
    assert_eq!(followed, [(Operation::Redacted, Some(leak.id))]);
    assert_eq!(store.versions(&Query::default()).await?, [fix, redacted]);
    Ok(())
}

pub async fn redaction_spares_a_renamed_copy(store: Subject) -> Result<()> {
    let first = store.write("secret-name", "text").await?;
    store.rename("secret-name", "plain").await?;
    store.redact(first.id, Actor::Host).await?;
    assert_eq!(store.read("plain").await?.text, "text");
    assert_refused!(store.memory_at("secret-name").await, NotFound);
    Ok(())
}

pub async fn partial_redaction_keeps_the_rest(store: Subject) -> Result<()> {
    let leak = store.write("a", "hunter2").await?;
    let noted = store.change(Change::write(path("b"), "fine").because("hunter2")).await?;
    let erase = Commit::from(Change::write(path("a"), "[erased]"))
        .with(Action::Redact(leak.id, Redact::Content).into())
        .with(Action::Redact(noted.id, Redact::Annotations).into());
    store.commit(erase).await?;
    store.purge().await?;
    assert_refused!(store.read_at("a", 1).await, Redacted);
    assert_eq!(store.version(leak.id).await?.path, Some(path("a")));
    let kept = store.read("b").await?;
    assert_eq!((kept.text.as_str(), kept.record), ("fine", Record { message: None, ..noted }));
    Ok(())
}

pub async fn pruning_keeps_current_versions(store: Subject) -> Result<()> {
    let old = store.write("a", "1").await?;
    let untouched = store.write("b", "1").await?;
    let doomed = store.write("c", "1").await?;
    let deletion = store.delete("c").await?;
    let current = store.write("a", "2").await?;
    let prunes = [current.id, untouched.id, deletion.id].map(Change::prune_before);
    store.commit(Commit::by(Actor::Host).with_all(prunes)).await?;
    store.purge().await?;
    assert_eq!(store.versions(&Query::default()).await?, [current.clone(), untouched]);
    assert_eq!(store.contents(&[old.id, doomed.id]).await?, [None, None]);
    assert_eq!(store.status().await?.horizon, 5);
    assert_eq!(paths(&store, Listing { at: Some(5), ..Listing::default() }).await?, ["/a", "/b"]);
    assert_refused!(store.read_at("a", 4).await, PositionLost);
    assert_refused!(store.changes(Cursor::default()).await, PositionLost);
    assert_eq!(store.changes((&current).into()).await?.records.len(), 3);
    Ok(())
}
