//! Times a write, 64 writers and a read, beside the least that the server takes for each.
//!
//! `DREAMSTORE_TEST_POSTGRES=$(.ci/postgres start) cargo bench --package dreamstore-postgres`

use std::{sync::Arc, time::Instant};

use dreamstore::{StoreExt, Workspace, backend::Open};
use dreamstore_postgres::PostgresBackend;
use tokio::task::JoinSet;
use tokio_postgres::NoTls;

const NOTES: usize = 10_240;
const ROUNDS: usize = 1000;

fn text(n: usize) -> String {
    (0..32).map(|line| dreamstore::Sha256::of(format!("{n}.{line}")).to_string()).collect()
}

async fn time(work: &str, operations: usize, run: impl Future<Output = ()>) {
    let began = Instant::now();
    run.await;
    println!("{work:<32} {:>6.0} µs", began.elapsed().as_secs_f64() * 1e6 / operations as f64);
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Ok(url) = std::env::var("DREAMSTORE_TEST_POSTGRES") else {
        println!("Skipped: set DREAMSTORE_TEST_POSTGRES to a server's URL; see .ci/postgres.");
        return Ok(());
    };
    let workspace = Workspace::on(Arc::new(PostgresBackend::new(&url, NoTls)?), Open::Create).await?;
    let store = workspace.create("bench").await?;
    let texts: Arc<[String]> = (0..NOTES + ROUNDS).map(text).collect();

    let writers = (0..64).map(|writer| {
        let (store, texts) = (store.clone(), texts.clone());
        async move {
            for n in (writer..NOTES).step_by(64) {
                store.write(format!("{n}.md"), &texts[n]).await.unwrap();
            }
        }
    });
    time("each write of 64 writers", NOTES, async { drop(writers.collect::<JoinSet<_>>().join_all().await) }).await;
    time("a write", ROUNDS, async {
        for n in 0..ROUNDS {
            store.write(format!("{n}.md"), &texts[NOTES + n]).await.unwrap();
        }
    })
    .await;
    time("a read", ROUNDS, async {
        for n in 0..ROUNDS {
            store.read(format!("{}.md", n * 7)).await.unwrap();
        }
    })
    .await;
    workspace.delete(store.id()).await?;

    let (client, connection) = tokio_postgres::connect(&url, NoTls).await?;
    tokio::spawn(connection);
    client.batch_execute("CREATE TABLE bench_plain (key bigint PRIMARY KEY, text text)").await?;
    let insert = client.prepare("INSERT INTO bench_plain VALUES ($1, $2)").await?;
    let select = client.prepare("SELECT text FROM bench_plain WHERE key = $1").await?;
    time("one plain INSERT", ROUNDS, async {
        for n in 0..ROUNDS {
            client.execute(&insert, &[&(n as i64), &texts[n]]).await.unwrap();
        }
    })
    .await;
    time("one plain SELECT", ROUNDS, async {
        for n in 0..ROUNDS {
            client.query_one(&select, &[&(n as i64)]).await.unwrap();
        }
    })
    .await;
    Ok(client.batch_execute("DROP TABLE bench_plain").await?)
}
