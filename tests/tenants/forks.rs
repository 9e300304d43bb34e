//! A workspace remembers which stores are forks, and must still find those that other processes make.

use std::sync::Arc;

use dreamstore::{
    StoreExt, Workspace,
    erase::{Erasure, Needle},
};

use crate::probe::Probe;

async fn fork_names(workspace: &Workspace, store: &str) -> Vec<String> {
    workspace.forks(store).await.unwrap().into_iter().map(|fork| fork.name).collect()
}

fn erasure(text: &str) -> Erasure {
    Erasure::of(Needle::text(text).unwrap())
}

#[tokio::test]
async fn erasing_reaches_the_forks_that_another_process_made_since_the_last_erasure() {
    let probe = Arc::new(Probe::default());
    let (here, there) = (probe.workspace().await, probe.workspace().await);
    let ada = here.create("ada").await.unwrap();
    ada.write("diet.md", "No peanuts.").await.unwrap();
    assert_eq!(ada.erase(&erasure("walnuts")).await.unwrap().stores, [ada.id()]);

    // More than one page of the catalog's changes comes before the forks.
    for user in 0..600 {
        there.create(format!("user-{user}").as_str()).await.unwrap();
    }
    there.fork("ada", None, "trial").await.unwrap();
    let second = there.fork("trial", None, "second in Lyon").await.unwrap();
    // This redacts the version of its entry that added it.
    second.erase(&erasure("Lyon")).await.unwrap();
    there.delete("trial").await.unwrap();

    assert_eq!(ada.erase(&erasure("peanuts")).await.unwrap().stores, [ada.id(), second.id()]);
    assert!(!second.read("diet.md").await.unwrap().text.contains("peanuts"));
}

#[tokio::test]
async fn only_the_first_erasure_reads_the_entries_of_other_stores() {
    let probe = Arc::new(Probe::default());
    let workspace = probe.workspace().await;
    for user in 0..200 {
        workspace.create(format!("user-{user}").as_str()).await.unwrap();
    }
    let store = workspace.store("user-0").await.unwrap();
    store.erase(&erasure("peanuts")).await.unwrap();
    assert!(probe.catalog.take_reads() >= 400);

    store.erase(&erasure("peanuts")).await.unwrap();
    workspace.delete_with_forks("user-1").await.unwrap();
    let reads = probe.catalog.take_reads();
    assert!(reads < 100, "{reads}");
}

#[tokio::test]
async fn the_forks_are_those_of_a_folder_that_was_restored_from_a_backup() {
    let dir = tempfile::tempdir().unwrap();
    let (live, backup) = (dir.path().join("live"), dir.path().join("backup"));
    let (workspace, other) = (Workspace::open(&live).await.unwrap(), Workspace::open(&backup).await.unwrap());
    workspace.create("ada").await.unwrap();
    workspace.copy_to("ada", &other).await.unwrap();
    other.fork("ada", None, "restored").await.unwrap();
    drop(other);
    for name in ["lost", "lost too", "lost as well"] {
        workspace.fork("ada", None, name).await.unwrap();
    }
    assert_eq!(fork_names(&workspace, "ada").await.len(), 3);

    std::fs::remove_dir_all(&live).unwrap();
    std::fs::rename(&backup, &live).unwrap();
    assert_eq!(fork_names(&workspace, "ada").await, ["restored"]);
}
