//! The README's claims about erasure, checked by searching the server's own files.

use std::time::Duration;

use dreamstore::{
    CommitId, StoreExt,
    erase::{Erasure, Needle},
    transcript::Event,
};
use tokio_postgres::Client;

use crate::database::Database;

/// Whether a file in `folder`, inside the server's data directory, holds `text`.
async fn files_hold(admin: &Client, folder: &str, text: &str) -> bool {
    const SEARCH: &str = "
        SELECT FROM pg_ls_dir($1) AS name, concat($1, '/', name) AS file, pg_stat_file(file, true) AS stat
        WHERE CASE WHEN NOT isdir THEN position($2::bytea IN pg_read_binary_file(file, 0, size, true)) > 0 END LIMIT 1";
    admin.batch_execute("CHECKPOINT").await.unwrap();
    !admin.query(SEARCH, &[&folder, &text.as_bytes()]).await.unwrap().is_empty()
}

async fn rows_hold(admin: &Client, table: &str, text: &str) -> bool {
    // The text of a row spells `bytea` in hex.
    let search = format!("SELECT FROM {table} AS t WHERE strpos(t::text, encode($1, 'hex')) > 0");
    !admin.query(&search, &[&text.as_bytes()]).await.unwrap().is_empty()
}

/// Even those of other tests, in other databases, hold a vacuum back.
async fn wait_for_older_transactions(admin: &Client) {
    let now: String = admin.query_one("SELECT pg_current_xact_id()::text", &[]).await.unwrap().get(0);
    let all_ended = "SELECT WHERE pg_snapshot_xmin(pg_current_snapshot()) > $1::text::xid8";
    while admin.query(all_ended, &[&now]).await.unwrap().is_empty() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL; see .ci/postgres"]
async fn erased_text_leaves_the_rows_at_once_and_their_files_at_a_full_vacuum_but_not_the_wal() {
    let (database, secret) = (Database::with_own_files().await, CommitId::unique().to_string());
    let (store, admin) = (database.workspace().await.create("team").await.unwrap(), database.admin().await);
    let files = "SELECT 'base/' || oid FROM pg_database WHERE datname = current_database()";
    let files: String = admin.query_one(files, &[]).await.unwrap().get(0);
    // This keeps the log from being recycled, as an archive or a lagging replica would.
    let slot = "SELECT FROM pg_create_physical_replication_slot($1::text::name, true, true)";
    admin.execute(slot, &[&database.name]).await.unwrap();

    for round in 0..20 {
        store.write(format!("{secret}.md"), format!("Key {round} is {secret}.")).await.unwrap();
    }
    store.transcripts().await.unwrap().append("s1", [Event::user(format!("Use {secret}."))]).await.unwrap();
    admin.batch_execute("ANALYZE").await.unwrap();
    assert!(rows_hold(&admin, "dreamstore_versions", &secret).await);

    let reader = database.admin().await;
    reader.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").await.unwrap();
    let receipt = store.erase(&Erasure::of(Needle::text(&secret).unwrap())).await.unwrap();
    assert!(receipt.is_complete());
    for table in ["dreamstore_stores", "dreamstore_commits", "dreamstore_versions", "pg_statistic"] {
        assert!(!rows_hold(&admin, table, &secret).await, "{table}");
    }
    assert!(files_hold(&admin, &files, &secret).await, "dead rows keep it");
    admin.batch_execute("VACUUM FULL dreamstore_versions").await.unwrap();
    assert!(files_hold(&admin, &files, &secret).await, "an older transaction can still see them");
    reader.batch_execute("COMMIT").await.unwrap();
    wait_for_older_transactions(&admin).await;
    admin.batch_execute("VACUUM dreamstore_versions").await.unwrap();
    assert!(files_hold(&admin, &files, &secret).await, "a plain vacuum frees space without clearing it");
    admin.batch_execute("VACUUM FULL dreamstore_versions").await.unwrap();
    assert!(!files_hold(&admin, &files, &secret).await);
    assert!(files_hold(&admin, "pg_wal", &secret).await);
    store.verify().await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL; see .ci/postgres"]
async fn the_servers_log_gets_text_only_if_it_logs_parameters() {
    for (settings, is_logged) in [
        ("", false),
        ("-clog_statement%3Dall", true),
        ("-clog_statement%3Dall%20-clog_parameter_max_length%3D0", false),
    ] {
        let (mut database, secret) = (Database::new().await, CommitId::unique().to_string());
        // The URL ends in its list of settings.
        database.url += &format!("%20{settings}");
        database.workspace().await.create("team").await.unwrap().write("a.md", &secret).await.unwrap();
        let hex: String = secret.bytes().map(|byte| format!("{byte:02x}")).collect();
        // `.ci/postgres` puts the log at the top of the data directory.
        let admin = Database::new().await.admin().await;
        assert_eq!((files_hold(&admin, ".", &hex).await, files_hold(&admin, ".", &secret).await), (is_logged, false));
    }
}
