use std::{sync::Arc, time::Duration};

use dreamstore::{
    DreamRound, Error, NamedStore, Result, StoreExt, Workspace, async_trait,
    dream::{Context, Dream, JobStatus, Limits, Options, Schedule, edits::Editor},
    testing::ScriptedModel,
};

use crate::{cli::Cli, probe::Probe, say};

/// Makes one model call for each unread session, and fails in a store that has a note called `fail.md`.
struct OneCallEach(ScriptedModel);

#[async_trait]
impl Dream for OneCallEach {
    fn name(&self) -> String {
        "one-call-each".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        if context.draft().get("fail.md").await?.is_some() {
            return Err(Error::Model("it was asked to fail".into()));
        }
        for span in context.unread().await? {
            let mut editor = Editor::new(context, &self.0, "Keep notes.").await?;
            let shown = editor.show_events(&span).await?;
            editor.edit().await?;
            context.mark_read([shown]);
        }
        Ok(())
    }
}

const NEW_SESSION: Schedule = Schedule { every: Duration::ZERO, new_sessions: 1 };

async fn run(workspace: &Workspace, calls: u64, schedule: Schedule) -> DreamRound {
    let dream = OneCallEach(ScriptedModel::new(|_| Ok(r#"{"edits": []}"#.into())));
    let options = Options { limits: Limits { calls, ..Limits::default() }, ..Options::default() };
    let round = workspace.dream_due(&dream, options, schedule).await.unwrap();
    assert!(round.calls == dream.0.requests().len() as u64 && round.calls <= calls, "{round:?}");
    round
}

fn completed(round: &DreamRound) -> Vec<&str> {
    round.dreamt.iter().filter(|each| each.job.status == JobStatus::Completed).map(|each| &*each.store).collect()
}

/// A store for each of `sessions`, with that many transcripts.
async fn users<const N: usize>(workspace: &Workspace, sessions: [usize; N]) -> [NamedStore; N] {
    let mut stores = Vec::new();
    for count in sessions {
        let store = workspace.create("user").await.unwrap();
        for session in 0..count {
            say(&store, &format!("s{session}")).await;
        }
        stores.push(store);
    }
    stores.try_into().unwrap()
}

#[tokio::test]
async fn one_budget_covers_all_stores_and_the_rest_stay_due() {
    let probe = Arc::new(Probe::default());
    let [a, b, c, _quiet] = users(&probe.workspace().await, [1, 3, 1, 0]).await;
    let daily = Schedule { every: Duration::from_secs(24 * 3600), ..NEW_SESSION };
    let first = run(&probe.workspace().await, 2, daily).await;
    assert_eq!((completed(&first), first.dreamt.len(), first.left), (vec![a.id()], 2, 1));
    let second = run(&probe.workspace().await, 10, daily).await;
    assert_eq!((completed(&second), second.left), (vec![c.id(), b.id()], 0));
    assert_eq!(run(&probe.workspace().await, 10, daily).await.dreamt, []);

    probe.take_opened();
    assert_eq!(run(&probe.workspace().await, 10, daily).await, DreamRound::default());
    assert!(probe.take_opened().is_empty(), "a night with no change opens no store");
}

#[tokio::test]
async fn a_store_that_fails_stops_no_other_and_is_tried_again() {
    let probe = Arc::new(Probe::default());
    let workspace = probe.workspace().await;
    let [broken, failing, archived, deleted, sound] = users(&workspace, [1; 5]).await;
    failing.write("fail.md", "").await.unwrap();
    workspace.archive(archived.id()).await.unwrap();
    workspace.delete(deleted.id()).await.unwrap();
    *probe.broken.lock() = Some(broken.id().into());
    let round = run(&probe.workspace().await, 10, NEW_SESSION).await;
    assert_eq!((completed(&round), round.dreamt.len()), (vec![sound.id()], 2));
    assert!(round.failed.len() == 1 && round.failed[0].store == broken.id(), "{round:?}");

    *probe.broken.lock() = None;
    failing.delete("fail.md").await.unwrap();
    assert_eq!(completed(&run(&workspace, 10, NEW_SESSION).await), [broken.id(), failing.id()]);
}

#[tokio::test]
async fn a_store_that_changed_too_soon_is_dreamt_later_with_no_further_change() {
    let workspace = Workspace::open("memory://").await.unwrap();
    let [store] = users(&workspace, [1]).await;
    let daily = Schedule { every: Duration::from_secs(24 * 3600), ..NEW_SESSION };
    assert_eq!(run(&workspace, 10, daily).await.dreamt.len(), 1);
    say(&store, "later").await;
    for _ in 0..2 {
        assert_eq!(run(&workspace, 10, daily).await.dreamt, []);
    }
    assert_eq!(completed(&run(&workspace, 10, NEW_SESSION).await), [store.id()]);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_hosts_pay_for_each_session_once() {
    let probe = Arc::new(Probe::default());
    let (one, other) = (probe.workspace().await, probe.workspace().await);
    users(&one, [1; 12]).await;
    let host = |workspace: Workspace| tokio::spawn(async move { run(&workspace, 100, NEW_SESSION).await.calls });
    let (one, other) = (host(one), host(other));
    assert_eq!(one.await.unwrap() + other.await.unwrap(), 12);
}

#[test]
fn the_command_dreams_over_what_changed() {
    let cli = Cli::new();
    cli.run(&["store", "create", "empty"]).ok();
    cli.feed(&["write", "team", "a.md"], "Plums.").ok();
    assert_eq!(cli.json(&["dream", "run-due"])["dreamt"].as_array().unwrap().len(), 1);
    assert!(cli.run(&["dream", "run-due"]).ok().starts_with("Dreams: 0."));
    cli.run(&["dream", "run-due", "--estimate"]).fails(2, "for one store");
}
