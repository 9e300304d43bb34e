//! Named stores, and the commands.

use dreamstore::{
    Change, Error, MemoryPath, Result, Store, StoreExt, Workspace,
    dream::{Context, Dream, Options, Selection},
    transcript::Event,
};

use crate::{common::cli::Cli, log};

#[tokio::test]
async fn forks_and_copies_are_writable_and_have_no_synced_folders() -> Result<()> {
    let (here, there) = (Workspace::open("memory://").await?, Workspace::open("memory://").await?);
    let team = here.create("team").await?;
    let folder = MemoryPath::from_stored("system:/folders/f1.json")?;
    team.write("a", "1").await?;
    team.change(Change::write(folder.clone(), "{}")).await?;
    team.configure(|settings| settings.max_memory_bytes = 5).await?;
    here.archive("team").await?;
    let fork = tokio::spawn({
        let (here, there) = (here.clone(), there.clone());
        async move { Ok::<_, Error>([here.fork("team", None, "trial").await?, here.copy_to("team", &there).await?]) }
    });
    for store in fork.await.unwrap()? {
        assert_eq!(log(&store).await[0], log(&team).await[0]);
        assert_eq!((store.info().archived_at, store.get(&folder).await?), (None, None));
        assert_eq!(store.status().await?.settings.max_memory_bytes, 5);
        store.write("a", "2").await?;
    }
    assert_eq!(team.read("a").await?.text, "1");
    assert_eq!(there.info("team").await?.id, team.id());
    assert!(matches!(here.copy_to("team", &there).await, Err(Error::Diverged)));
    assert_eq!(there.store("team").await?.read("a").await?.text, "2");
    Ok(())
}

/// Reads what is unread, and proposes one note.
struct Reader;

#[async_trait::async_trait]
impl Dream for Reader {
    fn name(&self) -> String {
        "reader".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        context.mark_read(context.unread().await?);
        context.draft().write("learned.md", "A fact.").await.map(drop)
    }
}

#[tokio::test]
async fn a_copy_keeps_its_dreams_and_what_they_read_and_a_fork_starts_afresh() -> Result<()> {
    let (here, there) = (Workspace::open("memory://").await?, Workspace::open("memory://").await?);
    let team = here.create("team").await?;
    team.transcripts().await?.append("s1", [Event::user("Read.")]).await?;
    let job = team.dreams().await?.run(&Reader, Options::default()).await?;
    team.transcripts().await?.append("s1", [Event::user("Not read.")]).await?;

    let copy = here.copy_to("team", &there).await?;
    let dreams = copy.dreams().await?;
    assert_eq!(dreams.unread().await?.into_iter().map(|span| span.events.start).collect::<Vec<_>>(), [1]);
    dreams.apply(&job.id, &Selection::changes([1])).await?;
    assert_eq!((copy.read("learned.md").await?.text, team.get("learned.md").await?), ("A fact.".into(), None));

    let fork = here.fork("team", None, "trial").await?;
    fork.transcripts().await?.append("s1", [Event::user("Its own.")]).await?;
    let dreams = fork.dreams().await?;
    assert_eq!((dreams.jobs().await?.len(), dreams.unread().await?.len()), (0, 1));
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
