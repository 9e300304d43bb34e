//! An empty schema or database of its own for each test, on a server that is thrown away afterwards.

use std::sync::Arc;

use dreamstore::{CommitId, Workspace, backend::Open};
use dreamstore_postgres::PostgresBackend;
use tokio_postgres::{Client, NoTls};

/// Defaults under which a careless backend would lose commits in a crash, or fail when writers race.
const AWKWARD_DEFAULTS: &str = "-csynchronous_commit%3Doff%20-cdefault_transaction_isolation%3Dserializable";

pub struct Database {
    pub url: String,
    /// The name of the schema, which the backend's connections also have as their `application_name`.
    pub name: String,
}

impl Database {
    pub async fn new() -> Self {
        let (server, name) = (server(), CommitId::unique().to_string());
        connect(&server).await.batch_execute(&format!("CREATE SCHEMA {name}")).await.unwrap();
        let url = format!("{server}?application_name={name}&options=-csearch_path%3D{name}%20{AWKWARD_DEFAULTS}");
        Self { url, name }
    }

    /// A whole database, whose files hold nothing from other tests.
    pub async fn with_own_files() -> Self {
        let (server, name) = (server(), CommitId::unique().to_string());
        connect(&server).await.batch_execute(&format!("CREATE DATABASE {name} TEMPLATE template0")).await.unwrap();
        Self { url: format!("{server}?dbname={name}"), name }
    }

    /// Each call gives one that shares nothing with the others, as in another process.
    pub fn backend(&self) -> PostgresBackend {
        PostgresBackend::new(&self.url, NoTls).unwrap()
    }

    pub async fn workspace(&self) -> Workspace {
        Workspace::on(Arc::new(self.backend()), Open::Create).await.unwrap()
    }

    /// A superuser's connection.
    pub async fn admin(&self) -> Client {
        connect(&format!("{}&application_name=admin", self.url)).await
    }
}

fn server() -> String {
    let url = std::env::var("DREAMSTORE_TEST_POSTGRES").expect("DREAMSTORE_TEST_POSTGRES is a URL; see .ci/postgres");
    assert!(url.contains("@127.0.0.1:"), "the tests use only a server on this machine");
    url
}

async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
