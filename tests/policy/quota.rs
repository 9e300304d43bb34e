//! Usage, and limits on it.

use std::sync::Arc;

use dreamstore::{
    Actor, Change, Error, Measure, MemoryPath, Prefix, Query, Record, Result, Space, Store, StoreExt, Workspace,
    backend::{ObjectBackend, Open, object_store::memory::InMemory},
    dream::Selection,
    erase::{self, Erasure, Needle},
    transcript::Event,
};
use futures_util::TryStreamExt;

use crate::{common::cli::Cli, create, dream, newest, on_disk, record, session};

#[track_caller]
fn assert_over<T: std::fmt::Debug>(outcome: Result<T>, expected: Measure) {
    assert!(matches!(&outcome, Err(Error::QuotaExceeded { measure, .. }) if *measure == expected), "{outcome:?}");
}

/// Compares the running count with the sum of the records.
async fn assert_counted(store: &dyn Store, context: &str) -> Result<()> {
    let bytes = |records: &[Record]| records.iter().filter_map(|it| it.content_size_bytes).map(u64::from).sum::<u64>();
    let notes: Vec<_> = store.walk(Prefix::root()).try_collect().await?;
    let versions = store.pages(Query::default()).try_concat().await?;
    let records = store.pages(Query { space: Some(Space::System), ..Query::default() }).try_concat().await?;
    let usage = store.status().await?.usage().expect(context);
    assert_eq!(
        (usage.notes, usage.note_bytes, usage.history_bytes, usage.record_bytes),
        (notes.len() as u64, bytes(&notes), bytes(&versions) - bytes(&notes), bytes(&records)),
        "{context}"
    );
    Ok(())
}

#[tokio::test]
async fn usage_follows_random_histories_with_their_copies_and_forks_on_every_backend() -> Result<()> {
    let (_dir, local, _) = on_disk().await;
    let bucket = Workspace::on(Arc::new(ObjectBackend::new(Arc::new(InMemory::new()), "memory")), Open::Create).await?;
    let (memory, backup) = (Workspace::open("memory://").await?, Workspace::open("memory://").await?);
    for (seed, workspace) in [&local, &bucket, &memory, &memory, &memory].into_iter().enumerate() {
        let (store, mut random) = (workspace.create("random").await?, fastrand::Rng::with_seed(seed as u64));
        for step in 0..80 {
            let [a, b] = [(); 2].map(|()| format!("/{}", random.u8(..4)).parse::<MemoryPath>().unwrap());
            let change = match (random.u8(..12), random.choice(store.versions(&Query::default()).await?)) {
                (0 | 1, _) => Change::delete(a),
                (2 | 3, _) => Change::rename(a, b),
                (4 | 5, Some(version)) => Change::redact(version.id),
                (6, Some(version)) => Change::prune_before(version.id),
                _ => Change::write(a, "x".repeat(random.usize(..50))),
            };
            if store.commit(change.into()).await.is_ok() {
                let context = format!("seed {seed}, step {step}");
                assert_counted(&store, &context).await?;
                if random.bool() {
                    assert_counted(&workspace.copy_to(store.id(), &backup).await?, &context).await?;
                }
            }
        }
        assert_counted(&workspace.fork(store.id(), None, "fork").await?, "the fork").await?;
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_writers_cannot_pass_a_quota() -> Result<()> {
    let (dir, _, store) = on_disk().await;
    store.configure(|settings| settings.quota.note_bytes = Some(100)).await?;
    let mut writers = tokio::task::JoinSet::new();
    for writer in 0..32 {
        let store = Workspace::open(dir.path()).await?.store("team").await?;
        writers.spawn(async move { store.write(format!("{writer}.md"), "ten bytes.").await });
    }
    let (landed, refused): (Vec<_>, Vec<_>) = writers.join_all().await.into_iter().partition(Result::is_ok);
    refused.into_iter().for_each(|outcome| assert_over(outcome, Measure::NoteBytes));
    assert_eq!((landed.len(), store.usage().await?.note_bytes), (10, 100));
    Ok(())
}

#[tokio::test]
async fn a_store_past_its_quota_can_shrink_be_erased_and_be_pruned() -> Result<()> {
    let (_dir, _, store) = on_disk().await;
    store.write("a.md", "The pin is 4711.").await?;
    store.write("b.md", "A longer note.").await?;
    store.configure(|settings| settings.quota.note_bytes = Some(10)).await?;
    let reply = create(&session(&store), "c.md", "1").await;
    assert!(reply.is_error && reply.text.contains("quota is 10; shorten or delete"), "{reply:?}");
    store.write("b.md", "Shorter.").await?;
    store.rename("b.md", "c.md").await?;
    // The mark that takes its place is longer than the text.
    assert!(store.erase(&Erasure::of(Needle::text("is 4711")?)).await?.is_complete());

    store.configure(|settings| settings.quota.note_and_history_bytes = Some(10)).await?;
    store.delete("a.md").await?;
    store.delete("c.md").await?;
    assert_over(store.write("d.md", "1").await, Measure::NoteAndHistoryBytes);
    erase::prune(&store, newest(1), Actor::Host).await?;
    store.write("d.md", "1").await.map(drop)
}

#[tokio::test]
async fn transcripts_have_a_limit_of_their_own_which_a_fork_inherits() -> Result<()> {
    let (_dir, workspace, team) = on_disk().await;
    team.configure(|settings| settings.quota.transcript_bytes = Some(1500)).await?;
    for store in [workspace.fork("team", None, "trial").await?, team] {
        let (transcripts, long) = (store.transcripts().await?, || [Event::user("word ".repeat(200))]);
        transcripts.append("s1", long()).await?;
        assert!((1000..1500).contains(&store.usage().await?.transcript_bytes));
        assert_over(transcripts.append("s2", long()).await, Measure::TranscriptBytes);
        store.prune_transcripts(newest(0), Actor::Host).await?;
        transcripts.append("s2", long()).await?;
        store.configure(|settings| settings.quota.transcript_bytes = None).await?;
        transcripts.append("s2", long()).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_dream_over_a_full_store_waits_for_room() -> Result<()> {
    let (_dir, _, store) = on_disk().await;
    record(&store, "s1", Event::user("db => Postgres listens on port 5433.")).await;
    store.configure(|settings| settings.quota.notes = Some(0)).await?;
    let (job, dreams) = (dream(&store).await, store.dreams().await?);
    assert_over(dreams.apply(&job.id, &Selection::all()).await, Measure::Notes);
    store.configure(|settings| settings.quota.notes = None).await?;
    dreams.apply(&job.id, &Selection::all()).await?;
    assert!(store.read("Postgres.md").await?.text.contains("5433"));
    Ok(())
}

#[test]
fn the_command_shows_usage_and_sets_a_quota() {
    let cli = Cli::new();
    cli.run(&["store", "quota", "team", "--note-bytes", "1kB", "--notes", "5"]).ok();
    cli.feed(&["write", "team", "a.md"], "x".repeat(600)).ok();
    cli.feed(&["write", "team", "b.md"], "x".repeat(600)).fails(1, "needs 1200 bytes of notes");
    cli.run(&["store", "quota", "team", "--note-bytes", "none"]).ok();
    cli.feed(&["write", "team", "b.md"], "x".repeat(600)).ok();
    let usage = cli.json(&["store", "usage", "team"]);
    assert_eq!((&usage["note_bytes"], &usage["quota"]["notes"]), (&1200.into(), &5.into()));
    cli.run(&["store", "quota", "team", "--notes", "many"]).fails(2, "whole number");
}
