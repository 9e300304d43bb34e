use dreamstore::{
    Actor, Change, Commit, Cursor, Error, Query, Store, StoreExt,
    erase::{Retention, prune},
};
use jiff::Timestamp;

use crate::{in_memory, on_disk};

#[tokio::test]
async fn a_version_stays_if_either_rule_keeps_it() {
    let time = |second| Timestamp::from_second(second).unwrap();
    for (since, newest, kept) in
        [(Some(25), None, 3), (None, Some(2), 2), (Some(25), Some(4), 4), (Some(99), Some(0), 1)]
    {
        let (_, store) = in_memory().await;
        for second in [0, 10, 20, 30, 40] {
            let write = Change::write("a.md".parse().unwrap(), second.to_string());
            store.commit(Commit::from(write).dated(time(second))).await.unwrap();
        }
        let retention = Retention { since: since.map(time), newest, dry_run: true };
        let counted = prune(&store, retention, Actor::Host).await.unwrap();
        assert_eq!(prune(&store, Retention { dry_run: false, ..retention }, Actor::Host).await.unwrap(), counted);
        assert_eq!((counted.versions, store.history("a.md", 9).await.unwrap().len() as u64), (5 - kept, kept));
        assert_eq!(store.read("a.md").await.unwrap().text, "40");
        assert!(matches!(store.changes(Cursor::default()).await, Err(Error::PositionLost { .. })));
    }
    assert!(prune(&in_memory().await.1, Retention::default(), Actor::Host).await.is_err());
}

#[tokio::test]
async fn pruning_frees_the_space_of_old_and_deleted_notes() {
    let (dir, _, store) = on_disk().await;
    for round in 0..40 {
        store.write(["a.md", "b.md"][round % 2], format!("{round} {}", "x".repeat(100_000))).await.unwrap();
    }
    store.delete("b.md").await.unwrap();
    prune(&store, Retention { newest: Some(1), ..Retention::default() }, Actor::Host).await.unwrap();
    assert_eq!(store.versions(&Query::default()).await.unwrap().len(), 1);
    let files = walkdir::WalkDir::new(dir.path().join(store.id())).into_iter();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() < 300_000);
    store.verify().await.unwrap();
}

const SAID: &str = "Deploys use make ship.";

/// Prunes the store in the middle of its own run, then reads and edits a note.
struct Interrupted(dreamstore::NamedStore);

#[async_trait::async_trait]
impl dreamstore::dream::Dream for Interrupted {
    fn name(&self) -> String {
        "interrupted".into()
    }

    async fn dream(&self, context: &dreamstore::dream::Context) -> dreamstore::Result<()> {
        self.0.write("a.md", "# A!\none\ntwo\nthree\n").await?;
        let pruned = prune(&self.0, Retention { newest: Some(1), ..Retention::default() }, Actor::Host).await?;
        assert!(pruned.versions == 1 && pruned.kept_for_dreams > 0, "{pruned:?}");
        let text = context.draft().read("a.md").await?.text;
        let edit = Change::write("a.md".parse()?, format!("{text}{SAID}\n"));
        context.draft().change(edit.citing([crate::quote(SAID, SAID, "s1")])).await.map(drop)
    }
}

#[tokio::test]
async fn a_running_dream_and_an_open_proposal_outlast_a_prune() -> dreamstore::Result<()> {
    let ((_, store), newest) = (crate::in_memory().await, Retention { newest: Some(1), ..Retention::default() });
    store.write("a.md", "Older.").await?;
    store.write("a.md", "# A\none\ntwo\nthree\n").await?;
    store.transcripts().await?.append("s1", [dreamstore::transcript::Event::user(SAID)]).await?;
    let dreams = store.dreams().await?;
    let job = dreams.run(&Interrupted(store.clone()), Default::default()).await?;
    assert_eq!((job.error, job.summary.map(|summary| summary.held)), (None, Some(0)));

    assert_eq!(prune(&store, newest, Actor::Host).await?.kept_for_dreams, 0);
    let trial = store.save_dream_as(&job.id, "trial").await?;
    dreams.apply(&job.id, &dreamstore::dream::Selection::all()).await?;
    for store in [store, trial] {
        assert_eq!(store.read("a.md").await?.text, format!("# A!\none\ntwo\nthree\n{SAID}\n"));
    }
    Ok(())
}
