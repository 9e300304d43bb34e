//! Pruning transcripts.

use dreamstore::{
    Actor, Result, StoreExt, dream::Selection, erase::Retention, history, search::Filter, transcript::Event,
};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::{MARKER, assert_gone, common::cli::Cli, dream, on_disk, record};

fn days_ago(days: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(24 * days)
}

#[tokio::test]
async fn old_transcripts_leave_the_disk_and_the_index_and_what_was_learned_stays() -> Result<()> {
    let (dir, _, store) = on_disk().await;
    let transcripts = store.transcripts().await?;
    record(&store, "old", Event::user("db => Postgres listens on port 5433.").at(days_ago(100))).await;
    store.dreams().await?.apply(&dream(&store).await.id, &Selection::all()).await?;
    record(&store, "old", Event::user(MARKER).at(days_ago(99))).await;
    transcripts.describe("old", |details| details.title = Some(MARKER.into())).await?;
    record(&store, "resumed", Event::user("Long ago.").at(days_ago(100))).await;
    record(&store, "resumed", Event::user("Yesterday.").at(days_ago(1))).await;
    let search = store.search().await?;
    assert!(!search.find(MARKER, &Filter::default(), 5).await?.is_empty());

    let (month, before) = (Retention { since: Some(days_ago(30)), ..Retention::default() }, store.usage().await?);
    let counted = store.prune_transcripts(Retention { dry_run: true, ..month }, Actor::Host).await?;
    assert_eq!((counted.transcripts, counted.events, store.usage().await?), (1, 2, before));
    assert_eq!(store.prune_transcripts(month, Actor::Host).await?, counted);
    assert_gone(dir.path(), MARKER);
    assert_eq!(store.usage().await?.transcript_bytes, before.transcript_bytes - counted.bytes);
    assert_eq!(search.find(MARKER, &Filter::default(), 5).await?, []);
    assert_eq!(transcripts.read("resumed", ..).await?.len(), 2);
    assert!(history::blame(&store, "Postgres.md").await?.iter().any(|line| !line.evidence.is_empty()));
    assert_eq!(store.prune_transcripts(month, Actor::Host).await?.transcripts, 0);
    dream(&store).await;
    store.verify().await.map(drop)
}

#[test]
fn a_repeated_import_does_not_bring_them_back() {
    let cli = Cli::new();
    let event = json!({ "session": "s1", "id": "e1", "role": "user", "time": days_ago(100), "text": MARKER });
    std::fs::write(cli.dir.path().join("log.jsonl"), format!("{event}\n")).unwrap();
    let import = || cli.json(&["transcripts", "import", "team", "log.jsonl"])["added"].clone();
    assert_eq!(import(), 1);
    assert_eq!(cli.json(&["prune", "team", "--transcripts", "--older-than", "101d"])["transcripts"], 0);
    assert_eq!(cli.json(&["prune", "team", "--transcripts", "--older-than", "90d"])["transcripts"], 1);
    assert_eq!(import(), 0);
    assert_gone(&cli.root(), MARKER);
}
