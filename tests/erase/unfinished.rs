//! Forks and copies that are stopped, or erased from, at each step.

use std::path::Path;

use dreamstore::{Actor, Error, NamedStore, Store, StoreExt, Workspace, transcript::Event};
use tempfile::TempDir;

use crate::{
    MARKER, assert_gone,
    common::{files_holding, run_for},
    erase, erasure, on_disk,
};

async fn with_secret() -> (TempDir, Workspace, NamedStore) {
    let (dir, workspace, team) = on_disk().await;
    team.write("a.md", MARKER).await.unwrap();
    team.write("b.md", "harmless").await.unwrap();
    (dir, workspace, team)
}

async fn unfinished_holds_secret(root: &Path, workspace: &Workspace) -> bool {
    let holds = |id: &str| root.join(id).exists() && !files_holding(&root.join(id), MARKER).is_empty();
    workspace.unfinished().await.unwrap().iter().any(|info| holds(&info.id))
}

#[tokio::test]
async fn a_killed_fork_is_within_reach_and_can_be_deleted() {
    for forgetting in [false, true] {
        let mut exposed = false;
        for steps in 1.. {
            let (dir, workspace, team) = with_secret().await;
            if let Some(fork) = run_for(steps, &mut Box::pin(workspace.fork("team", None, "trial"))).await {
                assert_eq!(fork.unwrap().read("a.md").await.unwrap().text, MARKER);
                break;
            }
            // This queues behind any commit that the fork had sent to the catalog.
            workspace.create("later").await.unwrap();
            exposed |= unfinished_holds_secret(dir.path(), &workspace).await;
            if forgetting {
                team.forget_memory("a.md", Actor::Host).await.unwrap();
            } else {
                erase(&team, MARKER).await;
            }
            assert_gone(dir.path(), MARKER);

            for info in workspace.unfinished().await.unwrap() {
                assert_eq!(workspace.stores().await.unwrap().len(), 2);
                assert!(matches!(workspace.store("trial").await, Err(Error::NotFound(_))));
                assert!(workspace.store(&info.id).await.unwrap_err().to_string().contains("unfinished"));
                workspace.delete(&info.id).await.unwrap();
                assert!(!dir.path().join(&info.id).exists());
            }
            assert_eq!(workspace.unfinished().await.unwrap(), []);
        }
        assert!(exposed, "no step left the text in an unfinished fork");
    }
}

#[tokio::test]
async fn a_killed_copy_is_within_reach_and_can_be_finished() {
    let (_source, here, team) = with_secret().await;
    team.transcripts().await.unwrap().append("s1", [Event::user(MARKER)]).await.unwrap();
    let mut exposed = false;
    for steps in 1.. {
        let (dir, there, _) = on_disk().await;
        if let Some(copy) = run_for(steps, &mut Box::pin(here.copy_to("team", &there))).await {
            assert_eq!(copy.unwrap().info(), team.info());
            break;
        }
        there.create("later").await.unwrap();
        exposed |= unfinished_holds_secret(dir.path(), &there).await;
        assert_eq!(there.erase(&erasure(MARKER)).await.unwrap().unreached, []);
        assert_gone(dir.path(), MARKER);

        if !there.unfinished().await.unwrap().is_empty() {
            let copy = here.copy_to("team", &there).await.unwrap();
            assert_eq!(copy.read("b.md").await.unwrap().text, "harmless");
            assert_eq!(there.unfinished().await.unwrap(), []);
        }
    }
    assert!(exposed, "no step left the text in an unfinished copy");
}

#[tokio::test]
async fn a_fork_outlasts_an_erasure_and_keeps_none_of_the_text() {
    for steps in 1.. {
        let (dir, workspace, team) = with_secret().await;
        let mut forking = Box::pin(workspace.fork("team", None, "trial"));
        if run_for(steps, &mut forking).await.is_some() {
            break;
        }
        erase(&team, MARKER).await;
        assert_eq!(forking.await.unwrap().read("b.md").await.unwrap().text, "harmless");
        assert_gone(dir.path(), MARKER);
    }
}

#[tokio::test]
async fn a_fork_that_is_killed_after_an_erasure_has_passed_it_keeps_none_of_the_text() {
    for before in 1.. {
        for after in 1..=3 {
            let (dir, workspace, team) = with_secret().await;
            // Enough that the fork has to wait between reading the text and writing it.
            let many = (0..130).map(|n| dreamstore::Change::write(format!("{n}.md").parse().unwrap(), "x"));
            team.commit(dreamstore::Commit::by(Actor::Host).with_all(many)).await.unwrap();
            let mut forking = Box::pin(workspace.fork("team", None, "trial"));
            if run_for(before, &mut forking).await.is_some() {
                return;
            }
            erase(&team, MARKER).await;
            run_for(after, &mut forking).await;
            drop(forking);
            assert_gone(dir.path(), MARKER);
        }
    }
}
