//! The local backend skips stretches of a long log, and must still find what a plain scan finds.

use dreamstore::{
    Actor, Change, Commit, Operation, Query, Space, Store, StoreExt,
    backend::{LocalStore, Open},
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
