//! Named stores, and the commands.

use dreamstore::{Change, Error, MemoryPath, Result, Store, StoreExt, Workspace};

use crate::{common::cli::Cli, log};

#[tokio::test]
async fn forks_and_copies_are_writable_and_have_no_dreams() -> Result<()> {
    let (here, there) = (Workspace::open("memory://").await?, Workspace::open("memory://").await?);
    let team = here.create("team").await?;
    let job = MemoryPath::from_stored("system:/dreams/d1/job.json")?;
    team.write("a", "1").await?;
    team.change(Change::write(job.clone(), "{}")).await?;
    team.configure(|settings| settings.max_memory_bytes = 5).await?;
    here.archive("team").await?;
    let fork = tokio::spawn({
        let (here, there) = (here.clone(), there.clone());
        async move { Ok::<_, Error>([here.fork("team", None, "trial").await?, here.copy_to("team", &there).await?]) }
    });
    for store in fork.await.unwrap()? {
        assert!(log(&store).await.starts_with(&log(&team).await));
        assert_eq!((store.info().archived_at, store.get(&job).await?), (None, None));
        assert_eq!(store.status().await?.settings.max_memory_bytes, 5);
        store.write("a", "2").await?;
    }
    assert_eq!(team.read("a").await?.text, "1");
    assert_eq!(there.info("team").await?.id, team.id());
    assert!(matches!(here.copy_to("team", &there).await, Err(Error::Conflict(_))));
    assert_eq!(there.store("team").await?.read("a").await?.text, "2");
    Ok(())
}

#[test]
fn the_commands_fork_copy_and_watch() {
    let cli = Cli::new();
    for text in ["one", "two"] {
        cli.feed(&["write", "team", "a.md"], text).ok();
    }
    assert_eq!(cli.json(&["store", "fork", "team", "trial", "--at", "1"])["name"], "trial");
    assert_eq!(cli.run(&["cat", "trial", "a.md"]).ok(), "one");
    let entries = || std::fs::read_dir(cli.root()).unwrap().count();
    let before = entries();
    cli.run(&["store", "fork", "team", "late", "--at", "9"]).fails(1, "has not reached it");
    assert_eq!(entries(), before);

    cli.run(&["store", "copy", "team", "elsewhere"]).ok();
    assert_eq!(cli.json(&["--root", "elsewhere", "log", "team"]), cli.json(&["log", "team"]));

    let watcher =
        cli.command(&["--json", "watch", "team", "--since", "1", "-n", "2", "--interval", "10"]).spawn().unwrap();
    cli.run(&["rm", "team", "a.md"]).ok();
    let seen = String::from_utf8(watcher.wait_with_output().unwrap().stdout).unwrap();
    let operation = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["operation"].clone();
    assert_eq!(seen.lines().map(operation).collect::<Vec<_>>(), ["modified", "deleted"]);
}
