//! Versions, past positions and the change feed.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use jiff::{SignedDuration, Timestamp};

use super::{Error, Subject, assert_refused, path, paths};
use crate::{
    Actor, Change, Commit, CommitId, Cursor, Evidence, Listing, Operation, Prefix, Query, Result, Sha256, Snapshot,
    Source, StoreExt, backend::MemoryStore, store::Action,
};

pub async fn versions_outlive_their_memory(store: Subject) -> Result<()> {
    let source = Source::Event { session: "s1".into(), event: "e1".into() };
    let evidence = [Evidence { line: "1".into(), quote: "one".into(), source, said_at: None, tool_output: false }];
    let written = [
        store.change(Change::write(path("a"), "1").citing(evidence.clone())).await?,
        store.write("a", "2").await?,
        store.rename("a", "b").await?,
        store.delete("b").await?,
    ];
    assert_eq!(*written[0].evidence, evidence);
    assert_eq!((&written[3].path, written[3].content_sha256), (&Some(path("b")), None));
    let history = store.history("b", 10).await?;
    assert_eq!(history.len(), 4);
    let wanted = [
        (Operation::Created, Some("1")),
        (Operation::Modified, Some("2")),
        (Operation::Modified, Some("2")),
        (Operation::Deleted, None),
    ];
    for ((version, record), (operation, text)) in history.iter().rev().zip(&written).zip(wanted) {
        assert_eq!((version.record(), record.operation), (record, operation));
        assert_eq!(version.content().await?.as_deref(), text);
    }
    Ok(())
}

pub async fn versions_are_found_by_any_field(store: Subject) -> Result<()> {
    let time = |second: usize| Timestamp::from_second(1_000 + second as i64).unwrap();
    let changes = [
        ("ann", Change::write(path("a"), "1")),
        ("bob", Change::write(path("b"), "1")),
        ("bob", Change::write(path("a"), "2")),
        ("ann", Change::delete(path("a"))),
    ];
    let mut all = Vec::new();
    for (at, (session, change)) in changes.into_iter().enumerate() {
        let commit = Commit::by(Actor::session(session)).dated(time(at)).with(change);
        all.push(store.commit(commit).await?.into_version()?);
    }
    let any = Query::default;
    for (query, wanted) in [
        (any(), &[3, 2, 1, 0][..]),
        (Query::of(all[0].memory_id), &[3, 2, 0]),
        (Query { after: Some(all[3].id), limit: 1, ..Query::of(all[0].memory_id) }, &[2]),
        (Query { id: Some(all[1].id), ..any() }, &[1]),
        (Query { commit: Some(all[2].commit_id), ..any() }, &[2]),
        (Query { commit: Some(CommitId::unique()), ..any() }, &[]),
        (Query { path: Some(path("a")), ..any() }, &[2, 0]),
        (Query { path: Some(path("b")), ..any() }, &[1]),
        (Query { actor: Some(Actor::session("bob")), ..any() }, &[2, 1]),
        (Query { actor: Some(Actor::user("bob")), ..any() }, &[]),
        (Query { operation: Some(Operation::Created), limit: 1, ..any() }, &[1]),
        (Query { not_before: Some(time(1)), not_after: Some(time(2)), ..any() }, &[2, 1]),
        (
            Query { not_before: Some(time(1) + SignedDuration::from_nanos(1)), oldest_first: true, limit: 1, ..any() },
            &[2],
        ),
        (Query { positions: 2..=3, ..any() }, &[2, 1]),
        (Query { after: Some(all[1].id), oldest_first: true, ..any() }, &[2, 3]),
        (Query::since(4), &[]),
    ] {
        let wanted: Vec<_> = wanted.iter().map(|&at: &usize| all[at].clone()).collect();
        assert_eq!(store.versions(&query).await?, wanted, "{query:?}");
    }
    Ok(())
}

pub async fn the_past_can_be_read_and_listed(store: Subject) -> Result<()> {
    store.write("a", "1").await?;
    let snapshot = Snapshot::now(store.clone()).await?;
    store.write("a", "2").await?;
    store.rename("a", "b").await?;
    store.delete("b").await?;
    for (at, wanted) in [&[][..], &["/a"], &["/a"], &["/b"], &[]].into_iter().enumerate() {
        assert_eq!(paths(&store, Listing { at: Some(at as u64), ..Listing::default() }).await?, wanted);
    }
    assert_eq!(store.read_at("a", 2).await?.text, "2");
    assert_refused!(store.read_at("a", 3).await, NotFound);
    assert_refused!(store.read_at("a", 5).await, PositionLost);
    assert_eq!(snapshot.read("a").await?.text, "1");
    assert_eq!(snapshot.history("a", 10).await?.len(), 1);
    assert_refused!(snapshot.write("a", "3").await, ReadOnly);
    Ok(())
}

pub async fn the_feed_gives_whole_commits_in_order(store: Subject) -> Result<()> {
    assert!(store.changes(Cursor::default()).await?.records.is_empty());
    let many = (0..1200).map(|n| Change::create(path(&n.to_string()), ""));
    let big = store.commit(Commit::by(Actor::Host).with_all(many)).await?;
    let last = store.delete("7").await?;
    let first = store.changes(Cursor::default()).await?;
    assert_eq!(first.records, big.versions);
    let second = store.changes(first.cursor).await?;
    assert_eq!((second.records, second.cursor), (vec![last], store.status().await?.cursor));
    assert!(store.changes(second.cursor).await?.records.is_empty());
    for position in [1, 2, 3] {
        let foreign = Cursor { position, commit_id: Some(CommitId::unique()) };
        assert_refused!(store.changes(foreign).await, PositionLost);
    }
    assert_eq!(store.walk(Prefix::root()).try_collect::<Vec<_>>().await?.len(), 1199);
    Ok(())
}

pub async fn random_commits_match_a_plain_map(store: Subject) -> Result<()> {
    let names = ["/a", "/a/b", "/a/b/c", "/a/d", "/e", "/f"];
    let mut states = vec![BTreeMap::<&str, String>::new()];
    for seed in 0..120 {
        let mut next = states[states.len() - 1].clone();
        let (mut commit, mut allowed) = (Commit::by(Actor::Host), true);
        let dice = Sha256::of(format!("seed {seed}")).0.map(usize::from);
        for (step, roll) in dice[1..].chunks(3).take(1 + dice[0] % 3).enumerate() {
            let (from, to) = (names[roll[1] % 6], names[roll[2] % 6]);
            let (change, text) = match roll[0] % 4 {
                0 => (Change::delete(path(from)), next.remove(from).map(|_| None)),
                1 if from != to => {
                    allowed &= !next.contains_key(to);
                    (Change::rename(path(from), path(to)), next.remove(from).map(Some))
                }
                _ => (Change::write(path(to), format!("{seed}.{step}")), Some(Some(format!("{seed}.{step}")))),
            };
            allowed &= text.is_some();
            next.extend(text.flatten().map(|text| (to, text)));
            allowed &= !next.keys().any(|above| next.keys().any(|below| below.starts_with(&format!("{above}/"))));
            commit = commit.with(change);
        }
        assert_eq!(store.commit(commit).await.is_ok(), allowed, "seed {seed}");
        states.extend(allowed.then_some(next));
    }
    for (position, state) in states.iter().enumerate() {
        let snapshot = Snapshot::at(store.clone(), position as u64).await?;
        let held: Vec<_> = snapshot.memories(Prefix::root()).try_collect().await?;
        let held: Vec<_> = held.iter().map(|memory| (memory.path.as_str(), &memory.text)).collect();
        assert_eq!(held, state.iter().map(|(name, text)| (*name, text)).collect::<Vec<_>>(), "position {position}");
        for name in names {
            assert_eq!(snapshot.get(name).await?.map(|memory| memory.text).as_ref(), state.get(name));
        }
    }
    Ok(())
}

pub async fn a_history_can_be_copied_in(store: Subject) -> Result<()> {
    let source = MemoryStore::default();
    let first = source.write("a", "1").await?;
    source.write("a", "2").await?;
    source.rename("a", "b").await?;
    source.redact(first.id, Actor::Host).await?;
    let records = source.changes(Cursor::default()).await?.records;
    let mut copy = Commit::by(Actor::Host);
    for record in &records {
        let content = source.load(vec![record.clone()]).await?.pop().map(|memory| memory.text.into());
        copy = copy.with(Action::Copy(Box::new(record.clone()), content).into());
    }
    store.commit(copy).await?;
    assert_eq!(store.changes(Cursor::default()).await?.records, records);
    assert_eq!(store.read_at("a", 2).await?.text, "2");
    assert_eq!(store.write("b", "3").await?.position(), 5);
    Ok(())
}
