//! The local backend indexes a long log in spans, and must still find what a plain scan finds.

use dreamstore::{
    Actor, Change, Commit, Listing, MemoryPath, Operation, Query, Space, Store, StoreExt,
    backend::{LocalStore, MemoryStore, Open},
};
use jiff::Timestamp;

#[tokio::test]
async fn filtered_queries_of_a_long_log_agree_with_a_scan() {
    let dir = tempfile::tempdir().unwrap();
    let store = LocalStore::open(&dir, Open::Create).await.unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    let actor = |number: i64| Actor::session(&format!("s,{}", number / 70));
    let time = |number: i64| Timestamp::from_second(number * 37 % 1000).unwrap();
    for number in 0..700 {
        let notes = if number % 200 == 199 { 300 } else { 1 };
        let write = |note| Change::write(format!("{note}").parse().unwrap(), number.to_string());
        let commit = Commit::by(actor(number)).dated(time(number / 100)).with_all((0..notes).map(write));
        let written = store.commit(commit).await.unwrap().versions.remove(0);
        if number % 300 == 250 {
            store.delete("0").await.unwrap();
            store.redact(written.id, Actor::Host).await.unwrap();
        }
    }
    let log = store.versions(&Query { limit: usize::MAX, ..Query::since(0) }).await.unwrap();
    let mut found = 0;
    for _ in 0..300 {
        let query = Query {
            actor: random.bool().then(|| actor(random.i64(0..700))),
            operation: random.choice([None, None, Some(Operation::Deleted), Some(Operation::Redacted)]).unwrap(),
            space: random.choice([None, None, Some(Space::Notes), Some(Space::System)]).unwrap(),
            not_before: random.bool().then(|| time(random.i64(0..4))),
            not_after: random.bool().then(|| time(random.i64(3..7))),
            positions: random.u64(..300)..=random.u64(300..900),
            oldest_first: random.bool(),
            limit: random.usize(1..600),
            ..Query::default()
        };
        let mut expected: Vec<_> = log.iter().filter(|record| query.matches(record)).cloned().collect();
        if !query.oldest_first {
            expected.reverse();
        }
        expected.truncate(query.limit);
        assert_eq!(store.versions(&query).await.unwrap(), expected, "{query:?}");
        found += usize::from(!expected.is_empty());
    }
    assert!(found > 50);
}

/// With the same ids and times, both backends make the same records.
#[tokio::test]
async fn lookups_across_spans_agree_with_the_store_in_ram() {
    let dir = tempfile::tempdir().unwrap();
    let (local, ram) = (LocalStore::open(&dir, Open::Create).await.unwrap(), MemoryStore::default());
    let (mut random, mut commits, mut log) =
        (fastrand::Rng::with_seed(9), Vec::new(), Vec::<dreamstore::Record>::new());
    let path = |random: &mut fastrand::Rng| random.u8(..12).to_string().parse::<MemoryPath>().unwrap();
    macro_rules! agree {
        ($store:ident => $call:expr) => {{
            let expected = {
                let $store = &ram;
                $call.await.map_err(|error| error.to_string())
            };
            let $store = &local;
            assert_eq!($call.await.map_err(|error| error.to_string()), expected);
            expected
        }};
    }
    for number in 0..900 {
        let recent = random.choice(&log[log.len().saturating_sub(200)..]).cloned();
        let changes = match (random.u8(..100), &recent) {
            (0, Some(old)) => vec![Change::prune_before(old.id)],
            (1..8, Some(old)) => vec![Change::redact(old.id)],
            (8..20, _) => vec![Change::delete(path(&mut random))],
            (20..40, Some(old)) => vec![Change::rename(old.memory_id, path(&mut random))],
            (40..43, _) => (0..random.u8(..90)).map(|n| Change::write(path(&mut random), n.to_string())).collect(),
            _ => vec![Change::write(path(&mut random), number.to_string())],
        };
        commits.push(Commit::by(Actor::Host).dated(Timestamp::UNIX_EPOCH).with_all(changes));
        log.extend(agree!(store => store.commit(commits[number].clone())).into_iter().flat_map(|done| done.versions));
        let again = random.choice(&commits[number.saturating_sub(200)..]).unwrap();
        _ = agree!(store => store.commit(again.clone()));

        let now = ram.status().await.unwrap().position();
        let (at, path) = (random.u64(now.saturating_sub(150)..=now), path(&mut random));
        _ = agree!(store => store.head(&path, Some(at)));
        _ = agree!(store => store.list(&Listing { at: Some(at), ..Listing::default() }));
        let positions = if random.bool() { 0..=at } else { at..=now };
        let any = Query { positions, oldest_first: random.bool(), limit: random.usize(1..30), ..Query::default() };
        _ = agree!(store => store.versions(&Query { path: Some(path.clone()), ..any.clone() }));
        _ = agree!(store => store.versions(&Query { memory: recent.as_ref().map(|old| old.memory_id), ..any.clone() }));
    }
    assert!(local.verify().await.unwrap().versions > 500);
}
