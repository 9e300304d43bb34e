//! Requests and round trips, in simulated time. `cargo bench --all-features --bench object` repeats them at full size.

use std::{sync::Arc, time::Duration};

use dreamstore::{
    Actor, Result, Store, StoreExt,
    backend::{Backend, Open},
};
use futures_util::future::try_join_all;
use object_store::memory::InMemory;
use tokio::time::{Instant, sleep};

use crate::{
    create,
    network::{Fate, Network, Requests},
    notes,
};

const TRIP: Duration = Duration::from_millis(20);

fn network() -> Network {
    Network::steady(Arc::new(InMemory::new()), TRIP)
}

#[tokio::test(start_paused = true)]
async fn a_commit_takes_two_puts_and_two_round_trips() -> Result<()> {
    let network = network();
    let store = create(network.backend()).await?;
    for n in 0..15 {
        let (_, began) = (network.requests(), Instant::now());
        store.write("a", n.to_string()).await?;
        let Requests { puts, gets, lists, deletes } = network.requests();
        assert_eq!((puts, lists + deletes, began.elapsed()), (2, 0, 2 * TRIP));
        assert!(gets <= 2);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn cached_reads_share_one_request_or_make_none() -> Result<()> {
    let network = network();
    let store = create(network.backend()).await?;
    let first = store.write("a", "1").await?;
    network.requests();
    store.read_version(first.id).await?;
    assert_eq!(network.requests().total(), 1);
    try_join_all((0..25).map(|_| store.read("a"))).await?;
    assert_eq!(network.requests().total(), 1);

    let relaxed = create(network.backend().allow_staleness(Duration::from_secs(5))).await?;
    relaxed.read("a").await?;
    store.write("a", "2").await?;
    network.requests();
    assert_eq!((relaxed.read("a").await?.text.as_str(), network.requests().total()), ("1", 0));
    relaxed.modify("a", Actor::Host, |text| Ok(format!("{}3", text.unwrap()))).await?;
    assert_eq!(relaxed.read("a").await?.text, "23");
    let named = store.write("a", "4").await?;
    assert_eq!(relaxed.read_version(named.id).await?.text, "4");
    store.write("a", "5").await?;
    sleep(Duration::from_secs(5)).await;
    assert_eq!(relaxed.read("a").await?.text, "5");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_is_not_polled_holds_nobody_up() -> Result<()> {
    let store = create(network().backend()).await?;
    let mut parked = store.status();
    assert!(tokio::time::timeout(TRIP / 2, &mut parked).await.is_err());
    store.write("a", "1").await?;
    assert_eq!(store.read("a").await?.text, "1");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn opening_and_exporting_take_few_requests_however_the_store_was_written() -> Result<()> {
    let network = network();
    let store = create(network.backend()).await?;
    for n in 0..600 {
        // Half come from processes that commit once.
        let writer = if n < 300 { store.clone() } else { create(network.backend()).await? };
        writer.write(format!("{}", n * 7919 % 600), format!("{n:2000}")).await?;
    }
    network.requests();
    let cold = network.backend().open("s", Open::ReadOnly).await?;
    cold.read("0").await?;
    let opening = network.requests();
    assert!(opening.total() <= 35 && opening.puts == 0, "{opening:?}");
    assert_eq!(notes(&cold).await.len(), 600);
    assert!(network.requests().total() <= 30);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn the_cache_is_bounded() -> Result<()> {
    let network = network();
    let store = create(network.backend().with_cache_bytes(50_000)).await?;
    try_join_all((0..100).map(|n| store.write(n.to_string(), "x".repeat(2000)))).await?;
    notes(&store).await;
    network.requests();
    for n in (0..100).rev() {
        store.read(n.to_string()).await?;
    }
    assert!(network.requests().gets >= 100 + 75);
    Ok(())
}

/// How many times each of `stores` does `work` in `seconds`.
async fn compete<F>(stores: Vec<Arc<dyn Store>>, seconds: u64, work: fn(Arc<dyn Store>, String) -> F) -> Vec<usize>
where
    F: Future<Output = ()> + Send + 'static,
{
    let end = Instant::now() + Duration::from_secs(seconds);
    let run = |(name, store): (usize, Arc<dyn Store>)| async move {
        let mut done = 0;
        while Instant::now() < end {
            work(store.clone(), format!("{name}/{done}")).await;
            done += 1;
        }
        done
    };
    stores.into_iter().enumerate().map(run).collect::<tokio::task::JoinSet<_>>().join_all().await
}

async fn write(store: Arc<dyn Store>, path: String) {
    store.write(path, "text").await.unwrap();
}

async fn increment(store: Arc<dyn Store>, _: String) {
    store.modify("tally", Actor::Host, |text| Ok(format!("{}|", text.unwrap_or_default()))).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn sixty_four_writers_share_their_uploads() -> Result<()> {
    let alone = compete(vec![create(network().backend()).await?], 1, write).await[0];
    let together: usize = compete(vec![create(network().backend()).await?; 64], 1, write).await.iter().sum();
    assert!(together >= 50 * alone, "{together} against {alone}");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn no_process_starves_even_if_it_is_farther_away() -> Result<()> {
    for (one_file, far) in [(false, 1), (true, 1), (false, 3), (true, 3), (false, 10)] {
        let (server, mut stores) = (Arc::new(InMemory::new()), Vec::new());
        for n in 0..8 {
            let random = std::sync::Mutex::new(fastrand::Rng::with_seed(n));
            let trip = if n == 0 { far * TRIP } else { TRIP };
            let vary = move |_, _: &str| Fate::round_trip(trip.mul_f64(0.9 + random.lock().unwrap().f64() / 5.0));
            stores.push(create(Network::new(server.clone(), vary).backend()).await?);
        }
        let done = if one_file { compete(stores, 30, increment).await } else { compete(stores, 30, write).await };
        println!("one file: {one_file}; one process {far} times as far: {done:?}");
        let (least, most) = (done.iter().min().unwrap(), done.iter().max().unwrap());
        assert!(least * 4 * far as usize >= *most && *least > 1, "{done:?}");
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_distant_eraser_gets_past_a_steady_writer() -> Result<()> {
    let server = Arc::new(InMemory::new());
    let near = create(Network::steady(server.clone(), TRIP).backend()).await?;
    let leak = near.write("a", "hunter2").await?;
    near.delete("a").await?;
    let steady = tokio::spawn(compete(vec![near], 60, write));
    let began = Instant::now();
    create(Network::steady(server, 10 * TRIP).backend()).await?.redact(leak.id, Actor::Host).await?;
    assert!(!steady.is_finished(), "it took {:?}", began.elapsed());
    Ok(())
}
