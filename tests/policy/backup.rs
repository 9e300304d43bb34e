//! Copies that are brought up to date.

use dreamstore::{
    Actor, Error, Result, Store, StoreDetails, StoreExt, Workspace,
    erase::{self, Erasure, Needle},
    folder::Folder,
    search::Filter,
    transcript::Event,
};

use crate::{MARKER, assert_gone, common::cli::Cli, newest, on_disk, record};

async fn empty() -> Result<(tempfile::TempDir, Workspace)> {
    let dir = tempfile::tempdir().unwrap();
    let workspace = Workspace::open(dir.path()).await?;
    Ok((dir, workspace))
}

#[tokio::test]
async fn a_repeated_copy_sends_only_what_is_new_even_of_an_archived_store_with_a_synced_folder() -> Result<()> {
    let ((_dir, live, team), folder) = (on_disk().await, tempfile::tempdir().unwrap());
    let sent = std::sync::Arc::new(parking_lot::Mutex::new(Vec::new()));
    let log = sent.clone();
    let backup = Workspace::open("memory://").await?.with_policy(move |_, commit| {
        log.lock().extend(commit.changes.iter().map(|change| change.text().unwrap_or_default().to_owned()));
        Ok(())
    });
    team.write("a.md", "first").await?;
    record(&team, "s1", Event::user("first")).await;
    Folder::read_write(folder.path(), Actor::Host.into()).sync(&team).await?;
    live.copy_to("team", &backup).await?;

    sent.lock().clear();
    team.write("b.md", "second").await?;
    record(&team, "s1", Event::user("second")).await;
    live.archive("team").await?;
    live.copy_to("team", &backup).await?;
    let copy = live.copy_to("team", &backup).await?;
    assert!(matches!(&sent.lock()[..], [event, note] if note == "second" && !event.contains("\"first\"")), "{sent:?}");
    assert_eq!(copy.status().await?.cursor, team.status().await?.cursor);

    copy.verify().await?;
    copy.forget_memory("a.md", Actor::Host).await?;
    assert!(folder.path().join("a.md").exists(), "the copy reached its source's folder");
    copy.write("c.md", "It is not archived.").await.map(drop)
}

#[tokio::test]
async fn erasures_and_prunes_reach_the_backup_with_its_index_and_details() -> Result<()> {
    let ((_dir, live, team), (dir, backup)) = (on_disk().await, empty().await?);
    let name = format!("team {MARKER}");
    live.update("team", &StoreDetails { description: Some(MARKER.into()), ..name.as_str().into() }).await?;
    for (path, text) in [("a.md", MARKER), ("b.md", "prunedversion"), ("b.md", "kept"), ("c.md", "forgottennote")] {
        team.write(path, text).await?;
    }
    record(&team, "s1", Event::user("prunedtalk")).await;
    record(&team, "s2", Event::user(MARKER)).await;
    let copy = live.copy_to(team.id(), &backup).await?;
    assert_eq!(copy.search().await?.find("prunedtalk", &Filter::default(), 5).await?.len(), 1);

    team.erase(&Erasure::of(Needle::text(MARKER)?)).await?;
    team.forget_memory("c.md", Actor::Host).await?;
    team.prune_transcripts(newest(1), Actor::Host).await?;
    live.copy_to(team.id(), &backup).await?;
    for text in [MARKER, "forgottennote", "prunedtalk"] {
        assert_gone(dir.path(), text);
    }
    erase::prune(&team, newest(1), Actor::Host).await?;
    let copy = live.copy_to(team.id(), &backup).await?;
    assert_gone(dir.path(), "prunedversion");
    assert_eq!(copy.read("b.md").await?.text, "kept");
    copy.verify().await.map(drop)
}

#[tokio::test]
async fn a_prune_of_history_that_was_never_copied_starts_the_notes_again() -> Result<()> {
    let ((_dir, live, team), (dir, backup)) = (on_disk().await, empty().await?);
    team.write("a.md", MARKER).await?;
    record(&team, "s1", Event::user("Hello.")).await;
    live.copy_to("team", &backup).await?;
    team.write("a.md", "two").await?;
    team.write("a.md", "three").await?;
    erase::prune(&team, newest(1), Actor::Host).await?;
    let copy = live.copy_to("team", &backup).await?;
    assert_eq!((copy.read("a.md").await?.text, copy.usage().await?), ("three".into(), team.usage().await?));
    assert_gone(dir.path(), MARKER);
    copy.verify().await.map(drop)
}

#[tokio::test]
async fn a_copy_that_was_written_to_is_refused_and_left_alone() -> Result<()> {
    for (to_notes, pruning) in [(true, false), (true, true), (false, false)] {
        let ((_dir, live, team), backup) = (on_disk().await, Workspace::open("memory://").await?);
        team.write("a.md", "one").await?;
        let copy = live.copy_to("team", &backup).await?;
        if to_notes {
            copy.write("own.md", "mine").await?;
        } else {
            record(&copy, "own", Event::user("mine")).await;
        }
        for text in ["two", "three", "four"] {
            team.write("a.md", text).await?;
            record(&team, "s1", Event::user(text)).await;
        }
        if pruning {
            erase::prune(&team, newest(1), Actor::Host).await?;
        }
        let before = copy.usage().await?;
        assert!(matches!(live.copy_to("team", &backup).await, Err(Error::Diverged)));
        assert_eq!(backup.store("team").await?.usage().await?, before);
    }
    Ok(())
}

#[tokio::test]
async fn a_copy_in_the_wrong_direction_leaves_the_original_alone() -> Result<()> {
    let ((_dir, live, team), backup) = (on_disk().await, Workspace::open("memory://").await?);
    record(&team, "s1", Event::user("Old.")).await;
    record(&team, "s2", Event::user("New.")).await;
    live.copy_to("team", &backup).await?.prune_transcripts(newest(1), Actor::Host).await?;
    live.update("team", &"crew".into()).await?;
    assert!(matches!(backup.copy_to("team", &live).await, Err(Error::Conflict(_))));
    assert_eq!(live.store("crew").await?.transcripts().await?.list().await?.len(), 2);
    Ok(())
}

#[tokio::test]
async fn an_update_that_is_stopped_at_any_step_can_be_repeated() -> Result<()> {
    for pruning in [false, true] {
        for steps in (1..).step_by(2) {
            let (live, (dir, backup)) = (Workspace::open("memory://").await?, empty().await?);
            let team = live.create("team").await?;
            team.write("a.md", MARKER).await?;
            live.copy_to("team", &backup).await?;
            team.erase(&Erasure::of(Needle::text(MARKER)?)).await?;
            team.write("a.md", "new").await?;
            record(&team, "s1", Event::user("new")).await;
            if pruning {
                erase::prune(&team, newest(1), Actor::Host).await?;
            }
            let has_ended = crate::common::run_for(steps, &mut Box::pin(live.copy_to("team", &backup))).await.is_some();
            // A commit that was on its way may still land, and then the next call loses a race to it.
            let copy = match live.copy_to("team", &backup).await {
                Err(Error::Conflict(_)) => live.copy_to("team", &backup).await?,
                other => other?,
            };
            assert_eq!(copy.usage().await?, team.usage().await?);
            assert_gone(dir.path(), MARKER);
            if has_ended {
                break;
            }
        }
    }
    Ok(())
}

#[test]
fn the_command_can_be_repeated() {
    let cli = Cli::new();
    for text in ["one", "two"] {
        cli.feed(&["write", "team", "a.md"], text).ok();
        cli.run(&["store", "copy", "team", "backup"]).ok();
        assert_eq!(cli.run(&["--root", "backup", "cat", "team", "a.md"]).ok(), text);
    }
    cli.feed(&["--root", "backup", "write", "team", "own.md"], "mine").ok();
    cli.run(&["store", "copy", "team", "backup"]).fails(1, "changes that the source lacks");
}
