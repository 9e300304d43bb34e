//! What lies between the backend and the tables: the pool, the network, TLS, roles and settings.

use dreamstore::{
    Actor, Change, Commit, Error, Store, StoreExt,
    backend::{Backend, Open},
};
use dreamstore_postgres::PostgresBackend;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_postgres::{Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::database::Database;

#[tokio::test]
#[ignore = "needs PostgreSQL; see .ci/postgres"]
async fn two_hundred_stores_share_sixteen_connections() {
    let database = Database::new().await;
    let workspace = database.workspace().await;
    let users = (0..200).map(|user| {
        let workspace = workspace.clone();
        async move {
            let store = workspace.create(format!("user{user}").as_str()).await.unwrap();
            store.write("name.md", user.to_string()).await.unwrap();
            assert_eq!(store.read("name.md").await.unwrap().text, user.to_string());
            store
        }
    });
    let _held_open = users.collect::<JoinSet<_>>().join_all().await;
    let ours = "SELECT FROM pg_stat_activity WHERE application_name = $1";
    assert!((2..=16).contains(&database.admin().await.query(ours, &[&database.name]).await.unwrap().len()));
}

/// Passes connections on to the server, and cuts each in place of the server's answer to `COMMIT`.
async fn lose_replies(listener: TcpListener, server_port: u16) {
    while let Ok((client, _)) = listener.accept().await {
        let (mut from_client, mut to_client) = client.into_split();
        let (mut from_server, mut to_server) =
            TcpStream::connect(("127.0.0.1", server_port)).await.unwrap().into_split();
        tokio::spawn(async move { tokio::io::copy(&mut from_client, &mut to_server).await });
        tokio::spawn(async move {
            let mut reply = vec![0; 1 << 16];
            while let Ok(length @ 1..) = from_server.read(&mut reply).await
                && !reply[..length].windows(7).any(|bytes| bytes == b"COMMIT\0")
            {
                to_client.write_all(&reply[..length]).await.unwrap();
            }
        });
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; see .ci/postgres"]
async fn a_lost_reply_is_an_unknown_outcome_and_the_commit_can_be_sent_again() {
    let database = Database::new().await;
    let direct = database.backend().open("s", Open::Create).await.unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = database.url.parse::<Config>().unwrap().get_ports()[0];
    let url = database.url.replace(&format!("127.0.0.1:{port}"), &listener.local_addr().unwrap().to_string());
    tokio::spawn(lose_replies(listener, port));

    let store = PostgresBackend::new(&url, NoTls).unwrap().open("s", Open::Existing).await.unwrap();
    let commit = Commit::from(Change::create("a".parse().unwrap(), "once"));
    let outcome = store.commit(commit.clone()).await;
    assert!(matches!(outcome, Err(Error::OutcomeUnknown { commit: id, .. }) if id == commit.id()), "{outcome:?}");
    let landed = direct.read("a").await.unwrap().record;
    assert_eq!(store.commit(commit).await.unwrap().versions, [landed]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL; see .ci/postgres"]
async fn commits_wait_for_the_disk_although_the_default_is_not_to() {
    let database = Database::new().await;
    let store = database.backend().open("s", Open::Create).await.unwrap();
    let (admin, add) = (
        database.admin().await,
        "ALTER TABLE dreamstore_commits ADD waits text DEFAULT current_setting('synchronous_commit')",
    );
    admin.batch_execute(add).await.unwrap();
    store.write("a", "1").await.unwrap();
    let row = admin.query_one("SELECT current_setting('synchronous_commit'), waits FROM dreamstore_commits", &[]);
    let row = row.await.unwrap();
    assert_eq!((row.get(0), row.get(1)), ("off", "on"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL; see .ci/postgres"]
async fn a_commit_that_fails_half_way_changes_nothing_and_quotes_no_text() {
    let database = Database::new().await;
    let store = database.backend().open("s", Open::Create).await.unwrap();
    store.configure(|settings| settings.max_memory_bytes = 16 << 20).await.unwrap();
    let (admin, limit) =
        (database.admin().await, "ALTER TABLE dreamstore_versions ADD CONSTRAINT no CHECK (path <> '/hunter2')");
    admin.batch_execute(limit).await.unwrap();
    // The first two fill one insert, and the others go in a second.
    let large = |name: &str| Change::write(name.parse().unwrap(), name.repeat(16 << 20));
    let commit = Commit::by(Actor::Host)
        .with_all([large("a"), large("b")])
        .with(Change::rename("a".parse::<dreamstore::MemoryPath>().unwrap(), "hunter2".parse().unwrap()));
    let error = store.commit(commit.clone()).await.unwrap_err();
    assert!(matches!(error, Error::Storage { .. }) && !format!("{error:?}").contains("Failing row"), "{error}");
    assert_eq!(store.verify().await.unwrap().position, 1);

    admin.batch_execute("ALTER TABLE dreamstore_versions DROP CONSTRAINT no").await.unwrap();
    store.commit(commit).await.unwrap();
    assert!(store.read("hunter2").await.unwrap().text == "a".repeat(16 << 20));
}

#[tokio::test]
#[ignore = "needs PostgreSQL; see .ci/postgres"]
async fn tls_works_with_a_trusted_certificate_and_with_no_other() {
    let database = Database::new().await;
    let (admin, url) = (database.admin().await, format!("{}&sslmode=require", database.url));
    let open = async |roots: rustls::RootCertStore| {
        let config = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let config =
            config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
        PostgresBackend::new(&url, MakeRustlsConnect::new(config))?.open("s", Open::Create).await
    };
    let mut roots = rustls::RootCertStore::empty();
    assert!(open(roots.clone()).await.is_err_and(|error| error.to_string().contains("certificate")));
    assert!(PostgresBackend::new(&url, NoTls).unwrap().open("s", Open::Create).await.is_err());

    let pem = admin.query_one("SELECT pg_read_binary_file(current_setting('ssl_cert_file'))", &[]).await.unwrap();
    roots.add(CertificateDer::from_pem_slice(pem.get(0)).unwrap()).unwrap();
    let store = open(roots).await.unwrap();
    store.write("a", "1").await.unwrap();
    let encrypted =
        "SELECT bool_or(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = $1";
    assert!(admin.query_one(encrypted, &[&database.name]).await.unwrap().get::<_, bool>(0));
}

#[tokio::test]
#[ignore = "needs PostgreSQL; see .ci/postgres"]
async fn a_role_that_may_only_select_reads_and_is_denied_writes() {
    let database = Database::new().await;
    database.backend().open("s", Open::Create).await.unwrap().write("a", "1").await.unwrap();
    let grant = format!(
        "CREATE ROLE {0} LOGIN PASSWORD 'right'; GRANT USAGE ON SCHEMA {0} TO {0}; GRANT SELECT ON ALL TABLES IN SCHEMA {0} TO {0}",
        database.name
    );
    database.admin().await.batch_execute(&grant).await.unwrap();
    let open = async |password: &str| {
        let url = format!("{}&user={}&password={password}", database.url, database.name);
        PostgresBackend::new(&url, NoTls)?.open("s", Open::Existing).await
    };
    assert!(matches!(open("wrong").await, Err(Error::Denied { .. })));
    let store = open("right").await.unwrap();
    assert_eq!(store.read("a").await.unwrap().text, "1");
    assert!(matches!(store.write("a", "2").await, Err(Error::Denied { .. })));
}

#[test]
fn a_malformed_url_is_refused_without_its_password() {
    let error = PostgresBackend::new("postgres://ada:hunter2@localhost:none/memory", NoTls).err().unwrap();
    assert!(matches!(&error, Error::Invalid(text) if text.contains("port") && !text.contains("hunter2")), "{error}");
}
