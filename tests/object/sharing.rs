//! What the stores and handles of one backend share.

use std::{sync::Arc, time::Duration};

use dreamstore::{
    Error, Result, StoreExt,
    backend::{Backend, Open},
};
use futures_util::{FutureExt, future::try_join_all};
use object_store::memory::InMemory;
use tokio::time::Instant;

use crate::network::Network;

const TRIP: Duration = Duration::from_millis(20);

fn network() -> Network {
    Network::steady(Arc::new(InMemory::new()), TRIP)
}

#[tokio::test(start_paused = true)]
async fn handles_to_one_store_share_their_records_and_their_uploads() -> Result<()> {
    let network = network();
    let backend = network.backend();
    let handles = try_join_all((0..8).map(|_| backend.open("s", Open::Create))).await?;
    network.requests();
    try_join_all(handles.iter().enumerate().map(|(n, handle)| handle.write(n.to_string(), "text"))).await?;
    assert_eq!(network.requests().puts, 2);
    let reader = backend.open("s", Open::ReadOnly).await?;
    assert_eq!((reader.read("7").await?.text.as_str(), network.requests().total()), ("text", 3));
    assert!(matches!(reader.write("a", "").await, Err(Error::ReadOnly(_))));

    network.backend().destroy("s").await?;
    assert!(backend.open("s", Open::Create).await?.get("7").await?.is_none());
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_thousand_stores_share_one_cache_and_sixty_four_connections() -> Result<()> {
    let network = network();
    let (backend, names) = (network.backend().with_cache_bytes(200_000), Vec::from_iter(0..1000));
    let stores = try_join_all(names.iter().map(async |n| backend.open(&format!("s{n}"), Open::Create).await)).await?;
    try_join_all(stores.iter().map(|store| store.write("a", "x".repeat(2000)))).await?;
    let (_, began) = (network.requests(), Instant::now());
    try_join_all(stores.iter().map(|store| store.read("a"))).await?;
    let gets = network.requests().gets;
    assert!(gets >= 1000 + 900, "the cache has room for fewer than 100 notes, but {gets} requests were enough");
    assert!(began.elapsed() >= TRIP * (gets / 64) as u32);
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn callers_that_stop_polling_keep_no_connection_from_the_others() -> Result<()> {
    let backend = network().backend();
    let mut parked = Vec::from_iter((0..100).map(|_| backend.open("absent", Open::Existing)));
    assert!(parked.iter_mut().all(|opening| opening.now_or_never().is_none()));
    let opened = tokio::time::timeout(Duration::from_secs(60), backend.open("s", Open::Create)).await;
    opened.expect("it waited for the parked callers").map(drop)
}

#[tokio::test(start_paused = true)]
async fn a_read_after_a_pause_checks_that_the_store_exists_in_the_same_round_trip() -> Result<()> {
    let network = network();
    let writer = network.backend().open("s", Open::Create).await?;
    writer.write("a", "text").await?;
    let reader = network.backend().open("s", Open::ReadOnly).await?;
    // Only the writer has the content in RAM.
    for (store, gets, trips) in [(writer, 2, 1), (reader, 3, 2)] {
        tokio::time::sleep(Duration::from_secs(10)).await;
        let (_, began) = (network.requests(), Instant::now());
        store.read("a").await?;
        assert_eq!((network.requests().gets, began.elapsed()), (gets, TRIP * trips));
    }
    Ok(())
}
