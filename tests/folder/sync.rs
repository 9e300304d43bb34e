use std::time::Duration;

use dreamstore::{Change, ReadOnly, backend::MemoryStore};
use futures_util::StreamExt;

use super::*;

#[tokio::test]
async fn changes_flow_both_ways_and_merge() {
    let (store, disk) = SyncedDir::showing(&[("both.md", "a\n"), ("here.md", "1"), ("dir/there.md", "2")]).await;
    disk.put("both.md", "a\nfolder\n");
    disk.put("new/local.md", "3");
    disk.put("both.md~", "an editor's backup");
    disk.remove("here.md");
    store.write("both.md", "a\nstore\n").await.unwrap();
    store.delete("dir/there.md").await.unwrap();
    store.write("dir", "a file now").await.unwrap();
    assert_eq!(disk.sync(&store).await.merged.len(), 1);
    disk.remove("both.md~");
    disk.settles_on(&store, &[("both.md", "a\nstore\nfolder\n"), ("new/local.md", "3"), ("dir", "a file now")]).await;
    assert_eq!(store.read("both.md").await.unwrap().record.created_by, Actor::user("ada"));
}

#[tokio::test]
async fn an_edit_that_keeps_the_size_is_seen_however_soon_it_comes() {
    let (store, disk) = SyncedDir::showing(&[("a.md", "0")]).await;
    for digit in ["1", "2", "3", "4"] {
        disk.put("a.md", digit);
        disk.settles_on(&store, &[("a.md", digit)]).await;
    }
}

#[tokio::test]
async fn colliding_edits_leave_a_conflict_copy_on_both_sides() {
    let (store, disk) = SyncedDir::showing(&[("a.md", "port 80\n")]).await;
    disk.put("a.md", "port 81\n");
    store.write("a.md", "port 82\n").await.unwrap();
    let copy = disk.sync(&store).await.conflicts.remove(0).copy;
    assert!(copy.starts_with("a.conflict-") && copy.ends_with(".md"), "{copy}");
    disk.settles_on(&store, &[("a.md", "port 82\n"), (&copy, "port 81\n")]).await;
}

#[tokio::test]
async fn an_edit_outweighs_a_deletion() {
    let (store, disk) = SyncedDir::showing(&[("a.md", "a"), ("b.md", "b")]).await;
    disk.put("a.md", "edited here");
    let deleted = store.delete("a.md").await.unwrap();
    disk.remove("b.md");
    store.write("b.md", "edited there").await.unwrap();
    disk.settles_on(&store, &[("a.md", "edited here"), ("b.md", "edited there")]).await;
    assert_eq!(store.memory_at("a.md").await.unwrap(), deleted.memory_id);
}

#[tokio::test]
async fn renames_keep_their_history_and_the_other_sides_edits() {
    let (store, disk) =
        SyncedDir::showing(&[("a.md", "a\n"), ("b.md", "b\n"), ("c.md", "c\n"), ("x", "x"), ("y", "y")]).await;
    disk.rename("a.md", "a2.md");
    store.write("a.md", "a\nstore\n").await.unwrap();
    disk.rename("b.md", "b2.md");
    disk.put("b2.md", "b\nfolder\n");
    store.rename("c.md", "dir/c2.md").await.unwrap();
    disk.put("c.md", "c\nfolder\n");
    for (from, to) in [("x", "z"), ("y", "x"), ("z", "y")] {
        store.rename(from, to).await.unwrap();
    }
    let wanted =
        [("a2.md", "a\nstore\n"), ("b2.md", "b\nfolder\n"), ("dir/c2.md", "c\nfolder\n"), ("x", "y"), ("y", "x")];
    disk.settles_on(&store, &wanted).await;
    for (path, born) in [("a2.md", 1), ("b2.md", 2), ("dir/c2.md", 3)] {
        assert_eq!(store.memory_at(path).await.unwrap().first_version().position(), born, "{path}");
    }
}

#[tokio::test]
async fn an_emptied_or_missing_folder_deletes_nothing() {
    let all = [("a.md", "a"), ("b.md", "b"), (".hidden", "c")];
    let (store, disk) = SyncedDir::showing(&all).await;
    disk.remove("a.md");
    disk.remove("b.md");
    assert!(disk.settles_on(&store, &all).await.refilled);
    fs::remove_dir_all(&disk.dir).unwrap();
    disk.settles_on(&store, &all).await;
}

#[tokio::test]
async fn a_first_sync_adopts_equal_files_and_updates_stale_ones() {
    let (store, disk) = (MemoryStore::default(), SyncedDir::new());
    for (path, text) in [("same.md", "same"), ("stale.md", "old"), ("other.md", "mine")] {
        disk.put(path, text);
    }
    for (path, text) in [("same.md", "same"), ("stale.md", "old"), ("stale.md", "new"), ("other.md", "theirs")] {
        store.write(path, text).await.unwrap();
    }
    let copy = disk.sync(&store).await.conflicts.remove(0).copy;
    disk.settles_on(&store, &[("same.md", "same"), ("stale.md", "new"), ("other.md", "theirs"), (&copy, "mine")]).await;
}

#[tokio::test]
async fn another_store_is_refused_and_a_pruned_one_is_not() {
    let (store, disk) = SyncedDir::showing(&[("a.md", "1"), ("b.md", "1"), ("c.md", "1")]).await;
    let (other, _) = SyncedDir::showing(&[("w", ""), ("x", ""), ("y", ""), ("z", "")]).await;
    assert!(disk.folder.sync(&other).await.unwrap_err().to_string().contains("another store"));

    for newest in [store.write("a.md", "2").await.unwrap(), store.delete("b.md").await.unwrap()] {
        store.commit(Change::prune_before(newest.id).into()).await.unwrap();
    }
    disk.put("c.md", "2");
    disk.settles_on(&store, &[("a.md", "2"), ("c.md", "2")]).await;
}

#[cfg(unix)]
#[tokio::test]
async fn links_and_impossible_names_are_reported_until_they_are_mended() {
    let (store, disk) = SyncedDir::showing(&[("dir/a.md", "a"), ("dir/b.md", "b"), ("keep.md", "k")]).await;
    let (outside, long) = (tempfile::tempdir().unwrap(), "x".repeat(300));
    put(outside.path(), "a.md", "private");
    fs::remove_dir_all(disk.dir.join("dir")).unwrap();
    std::os::unix::fs::symlink(outside.path(), disk.dir.join("dir")).unwrap();
    for path in ["dir/new.md", &long, ".git/config"] {
        store.write(path, "new").await.unwrap();
    }
    let before = notes(&store).await;
    for _ in 0..2 {
        let wanted = [("dir", "link"), ("dir/new.md", "link"), (&*long, "cannot hold"), (".git/config", "git")];
        assert_skipped(&disk.sync(&store).await.skipped, &wanted);
    }
    assert_eq!((notes(&store).await, files(outside.path())), (before, tree(&[("a.md", "private")])));

    disk.remove("dir");
    store.rename(&long, "short.md").await.unwrap();
    store.delete(".git/config").await.unwrap();
    disk.settles_on(&store, &[("dir/new.md", "new"), ("keep.md", "k"), ("short.md", "new")]).await;
}

#[tokio::test]
async fn a_read_only_folder_of_a_subtree_never_uploads() {
    let (store, mut disk) = (std::sync::Arc::new(MemoryStore::default()), SyncedDir::new());
    for path in ["team/a.md", "team/b.md", "private.md"] {
        store.write(path, "text").await.unwrap();
    }
    disk.folder = Folder::read_only(&disk.dir).within("team".parse().unwrap());
    let view = ReadOnly::new(store.clone());
    disk.sync(&view).await;
    assert!(disk.dir.join("a.md").metadata().unwrap().permissions().readonly());
    disk.remove("a.md");
    disk.remove("b.md");
    disk.put("a.md", "edited");
    disk.put("new.md", "new");

    let synced = disk.sync(&view).await;
    assert_skipped(&synced.skipped, &[("new.md", "read-only")]);
    let wanted = [("a.md", "text"), ("b.md", "text"), ("new.md", "new"), (&synced.conflicts[0].copy, "edited")];
    assert_eq!((files(&disk.dir), store.status().await.unwrap().position()), (tree(&wanted), 3));
}

#[tokio::test]
async fn a_file_that_would_add_a_secret_is_refused_alone() {
    let key = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let (store, disk) = SyncedDir::showing(&[("held.md", &key)]).await;
    disk.put("held.md", format!("{key}\nstill editable"));
    disk.put("leak.md", format!("first\n{key}"));
    disk.put(&format!("{key}.md"), "in the name");
    disk.put("fine.md", "fine");
    let synced = disk.sync(&store).await;
    assert_eq!(synced.skipped.len(), 2);
    assert!(synced.skipped.iter().any(|file| file.path == "leak.md" && file.reason.to_string().contains("line 2")));
    assert!(!format!("{synced:?}").contains(&key));
    assert_eq!(notes(&store).await, tree(&[("held.md", &format!("{key}\nstill editable")), ("fine.md", "fine")]));
}

#[tokio::test]
async fn watching_keeps_up_and_can_be_spawned() {
    let (store, disk) = SyncedDir::showing(&[]).await;
    let watching = tokio::spawn(async move {
        let mut syncs = disk.folder.watch(&store, Duration::from_millis(1));
        assert!(!syncs.next().await.unwrap().unwrap().changed());
        disk.put("a.md", "text");
        assert_eq!(syncs.next().await.unwrap().unwrap().uploaded.len(), 1);
    });
    watching.await.unwrap();
}

#[tokio::test]
#[ignore = "needs DREAMSTORE_DATA"]
async fn real_revisions_replay_through_two_folders() {
    let ((store, writer), reader) = (SyncedDir::showing(&[]).await, SyncedDir::new());
    let log = fs::read_to_string(common::data("memory-folders/recommendarr-history.jsonl")).unwrap();
    for line in log.lines() {
        let revision: serde_json::Value = serde_json::from_str(line).unwrap();
        let path = revision["path"].as_str().unwrap().trim_start_matches('/');
        match revision["content"].as_str() {
            Some(text) => writer.put(path, text),
            None => writer.remove(path),
        }
        assert_skipped(&writer.sync(&store).await.skipped, &[]);
        reader.sync(&store).await;
        assert_eq!(files(&reader.dir), files(&writer.dir));
    }
    assert_eq!(store.verify().await.unwrap().versions as usize, log.lines().count() + 2);
}

#[test]
fn a_folder_with_an_editors_backup_imports_and_then_syncs() {
    let cli = crate::common::cli::Cli::new();
    let notes = cli.dir.path().join("notes");
    std::fs::create_dir(&notes).unwrap();
    for name in ["a.md", "a.md~"] {
        std::fs::write(notes.join(name), name).unwrap();
    }
    let imported = cli.run(&["import", "team", "notes"]);
    assert!(format!("{}{}", imported.stdout, imported.stderr).contains("a.md~"));
    imported.ok();
    cli.run(&["sync", "team", "notes"]).ok();
    assert_eq!(cli.json(&["ls", "team"]).as_array().unwrap().len(), 1);
}

#[test]
fn importing_again_brings_back_nothing_that_was_erased_or_forgotten() {
    let cli = crate::common::cli::Cli::new();
    let notes = cli.dir.path().join("notes");
    std::fs::create_dir(&notes).unwrap();
    for (name, text) in [("Ibex333.md", "x"), ("pruned.md", "Ibex333 y"), ("forgotten.md", "Yak4444")] {
        std::fs::write(notes.join(name), text).unwrap();
    }
    cli.run(&["import", "team", "notes"]).ok();
    cli.feed(&["erase", "team"], "Ibex333").ok();
    cli.run(&["forget", "team", "forgotten.md"]).ok();
    cli.run(&["prune", "team", "--keep", "1"]).ok();
    std::fs::write(notes.join("new.md"), "welcome").unwrap();
    for _ in 0..2 {
        cli.run(&["import", "team", "notes"]).ok();
    }
    assert_eq!(cli.run(&["cat", "team", "new.md"]).ok(), "welcome");
    for text in ["Ibex333", "Yak4444"] {
        assert!(crate::common::files_holding(&cli.root(), text).is_empty(), "{text}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn lines_appended_through_a_handle_that_was_open_during_downloads_are_kept() {
    use std::io::Write;
    let (store, disk) = SyncedDir::showing(&[("a.md", "a\nb\nc\n")]).await;
    let mut handle = fs::File::options().append(true).open(disk.dir.join("a.md")).unwrap();
    for text in ["a longer start\nb\nc\n", "A\n"] {
        store.write("a.md", text).await.unwrap();
        disk.sync(&store).await;
        handle.write_all(b"mine\n").unwrap();
        disk.settles_on(&store, &[("a.md", &format!("{text}mine\n"))]).await;
    }
    store.rename("a.md", "dir/b.md").await.unwrap();
    disk.sync(&store).await;
    handle.write_all(b"more\n").unwrap();
    disk.settles_on(&store, &[("dir/b.md", "A\nmine\nmore\n")]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_watch_outlasts_prunes() {
    let (store, disk) = SyncedDir::showing(&[("a.md", "0")]).await;
    let store = std::sync::Arc::new(store);
    let writer = store.clone();
    let pruning = tokio::spawn(async move {
        for count in 1..=3000 {
            let newest = writer.write("a.md", count.to_string()).await.unwrap();
            writer.commit(Change::prune_before(newest.id).into()).await.unwrap();
        }
    });
    let mut syncs = disk.folder.watch(&store, Duration::ZERO);
    while !pruning.is_finished() {
        let outcome = syncs.next().await.unwrap();
        assert!(matches!(outcome, Ok(_) | Err(dreamstore::Error::PositionLost { .. })), "{outcome:?}");
    }
    disk.settles_on(&store, &[("a.md", "3000")]).await;
}
