#![doc = include_str!("../README.md")]

mod error;

mod rows;
mod state;
mod steps;
mod store;
mod writer;

use std::{sync::Arc, time::Duration};

use deadpool_postgres::{Manager, Pool, Runtime};
use dreamstore::{
    Error, Result, Status, Store, async_trait,
    backend::{Backend, Open},
};
use tokio_postgres::{
    Config, Socket,
    error::SqlState,
    tls::{MakeTlsConnect, TlsConnect},
};
pub use {deadpool_postgres, tokio_postgres};

use self::{
    error::{failed, no_connection},
    store::PostgresStore,
};

const MOST_CONNECTIONS: usize = 16;
/// How long to wait for a connection, and for a server that has stopped acknowledging packets.
const TIMEOUT: Duration = Duration::from_secs(30);

/// Keeps any number of stores in three tables of one database, which many processes can share.
pub struct PostgresBackend {
    pool: Pool,
}

impl PostgresBackend {
    /// Uses the database at `url`, through at most 16 connections, which are made as they are needed.
    /// `tls` is [`NoTls`](tokio_postgres::NoTls) or any connector for `tokio-postgres`.
    pub fn new<T>(url: &str, tls: T) -> Result<Self>
    where
        T: MakeTlsConnect<Socket> + Clone + Send + Sync + 'static,
        T::Stream: Send + Sync,
        T::TlsConnect: Send + Sync,
        <T::TlsConnect as TlsConnect<Socket>>::Future: Send,
    {
        let mut config: Config = url.parse().map_err(error::bad_url)?;
        if config.get_tcp_user_timeout().is_none() {
            config.tcp_user_timeout(TIMEOUT).keepalives_idle(TIMEOUT);
        }
        let pool = Pool::builder(Manager::new(config, tls)).max_size(MOST_CONNECTIONS).runtime(Runtime::Tokio1);
        let pool = pool.wait_timeout(Some(TIMEOUT)).create_timeout(Some(TIMEOUT)).build();
        pool.map(Self::with_pool).map_err(|error| Error::storage("making the pool of connections", error))
    }

    /// Uses a pool that the program has set up, and may share with its own queries.
    pub fn with_pool(pool: Pool) -> Self {
        Self { pool }
    }

    async fn find(&self, name: &str) -> Result<Option<i64>> {
        let client = self.pool.get().await.map_err(no_connection)?;
        let find = async {
            let statement = client.prepare_cached("SELECT id FROM dreamstore_stores WHERE name = $1").await?;
            client.query_opt(&statement, &[&name]).await?.map(|row| row.try_get(0)).transpose()
        };
        match find.await {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(None),
            found => found.map_err(failed),
        }
    }

    /// Adds a store, unless another process just has. The first store also makes the tables.
    async fn create(&self, name: &str) -> Result<i64> {
        const HAS_TABLES: &str =
            "SELECT FROM pg_tables WHERE tablename = 'dreamstore_stores' AND schemaname = ANY (current_schemas(false))";
        const ADD: &str = "
            INSERT INTO dreamstore_stores (name, status) VALUES ($1, $2)
            ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id";
        let status = rows::to_json(&Status::default())?;
        let mut client = self.pool.get().await.map_err(no_connection)?;
        let create = async {
            let transaction = writer::begin(&mut client).await?;
            if transaction.query(HAS_TABLES, &[]).await?.is_empty() {
                // Of the processes that start together, one makes the tables while the others wait here.
                transaction.batch_execute("SELECT pg_advisory_xact_lock(hashtext('dreamstore_stores'))").await?;
                if transaction.query(HAS_TABLES, &[]).await?.is_empty() {
                    transaction.batch_execute(include_str!("schema.sql")).await?;
                }
            }
            let id = transaction.query_one(ADD, &[&name, &status]).await?.try_get(0)?;
            transaction.commit().await.map(|()| id)
        };
        create.await.map_err(failed)
    }
}

#[async_trait]
impl Backend for PostgresBackend {
    async fn open(&self, name: &str, mode: Open) -> Result<Arc<dyn Store>> {
        let id = match self.find(name).await? {
            Some(id) => id,
            None if mode == Open::Create => self.create(name).await?,
            None => return Err(Error::NotFound(format!("store {name}"))),
        };
        Ok(Arc::new(PostgresStore::new(self.pool.clone(), id, mode)))
    }

    async fn destroy(&self, name: &str) -> Result<()> {
        let Some(id) = self.find(name).await? else { return Ok(()) };
        let mut client = self.pool.get().await.map_err(no_connection)?;
        let destroy = async {
            let transaction = writer::begin(&mut client).await?;
            // This waits for a commit in progress, so that the next two see its rows.
            transaction.execute("DELETE FROM dreamstore_stores WHERE id = $1", &[&id]).await?;
            transaction.execute("DELETE FROM dreamstore_commits WHERE store = $1", &[&id]).await?;
            transaction.execute("DELETE FROM dreamstore_versions WHERE store = $1", &[&id]).await?;
            transaction.commit().await
        };
        destroy.await.map_err(failed)
    }
}
