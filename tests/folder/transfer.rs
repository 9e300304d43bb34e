use dreamstore::{
    Actor, Commit, Error, Store, StoreExt,
    backend::MemoryStore,
    folder::{self, Overwrite, Transfer},
};

use super::*;

async fn import(store: &dyn Store, dir: &Path) -> Transfer {
    folder::import(store, dir, Commit::by(Actor::Host), Overwrite::No).await.unwrap()
}

#[tokio::test]
async fn a_round_trip_keeps_every_byte_in_few_commits() {
    let (store, from, to) = (MemoryStore::default(), tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    put(from.path(), "windows.md", "\u{feff}a\r\nb");
    put(from.path(), "empty/空.md", "");
    (0..2500).for_each(|n| put(from.path(), &format!("{}/{n}.md", n % 7), n.to_string()));

    assert_eq!(import(&store, from.path()).await.written, 2502);
    assert_eq!(import(&store, from.path()).await.unchanged, 2502);
    // Two batches of files, and the record of the import.
    assert_eq!(store.status().await.unwrap().position(), 3);
    assert_eq!(folder::export(&store, to.path(), Overwrite::No).await.unwrap().written, 2502);
    assert_eq!(folder::export(&store, to.path(), Overwrite::No).await.unwrap().unchanged, 2502);
    assert_eq!(files(to.path()), files(from.path()));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn import_names_each_file_that_it_skips() {
    let (store, dir, outside) = (MemoryStore::default(), tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    store.write("taken", "a note").await.unwrap();
    for path in ["ok.md", ".git/config", "tab\t.md", "taken/below.md", "cafe\u{301}.md", "caf\u{e9}.md"] {
        put(dir.path(), path, "text");
    }
    put(dir.path(), "image.png", b"\x89PNG");
    put(dir.path(), "appended.md", b"# Hosts\r\nv\0e\0g\0a\0");
    put(dir.path(), "big.md", "x".repeat(102_401));
    put(outside.path(), "private.md", "private");
    std::os::unix::fs::symlink(outside.path(), dir.path().join("link")).unwrap();

    let wanted = [
        (".git", "git"),
        ("tab\t.md", "control"),
        ("taken/below.md", "needs a directory"),
        ("caf\u{e9}.md", "Unicode"),
        ("image.png", "UTF-8"),
        ("appended.md", "NUL"),
        ("big.md", "too large"),
        ("link", "link"),
    ];
    assert_skipped(&import(&store, dir.path()).await.skipped, &wanted);
    assert_eq!(notes(&store).await, tree(&[("ok.md", "text"), ("caf\u{e9}.md", "text"), ("taken", "a note")]));
    let missing = folder::import(&store, dir.path().join("none"), Commit::by(Actor::Host), Overwrite::No).await;
    assert!(matches!(missing, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn a_repeated_import_does_not_bring_redacted_text_back() {
    let (store, dir) = (MemoryStore::default(), tempfile::tempdir().unwrap());
    put(dir.path(), "a.md", "The code is 4711.");
    import(&store, dir.path()).await;
    let leaked = store.read("a.md").await.unwrap().record.id;
    store.write("a.md", "The code is in the safe.").await.unwrap();
    store.redact(leaked, Actor::Host).await.unwrap();

    assert_skipped(&import(&store, dir.path()).await.skipped, &[("a.md", "erased")]);
    assert_eq!(folder::import(&store, dir.path(), Commit::by(Actor::Host), Overwrite::Yes).await.unwrap().written, 1);
}

#[cfg(unix)]
#[tokio::test]
async fn export_stays_inside_its_folder_and_overwrites_only_when_told() {
    let (store, dir, outside) = (MemoryStore::default(), tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let long = "x".repeat(300);
    for path in ["dir/a.md", "file.md", "dangling.md", "hard.md", ".GIT/hooks/pre-commit", "plain/a.md", &long] {
        store.write(path, "new").await.unwrap();
    }
    put(outside.path(), "target.md", "old");
    put(dir.path(), "plain", "a file");
    for (target, link) in [("", "dir"), ("target.md", "file.md"), ("none.md", "dangling.md")] {
        std::os::unix::fs::symlink(outside.path().join(target), dir.path().join(link)).unwrap();
    }
    fs::hard_link(outside.path().join("target.md"), dir.path().join("hard.md")).unwrap();

    let wanted = [
        ("hard.md", "different file"),
        ("dir/a.md", "link"),
        ("file.md", "link"),
        ("dangling.md", "link"),
        (".GIT/hooks/pre-commit", "git"),
        ("plain/a.md", "needs a directory"),
        (&long, "cannot hold"),
    ];
    assert_skipped(&folder::export(&store, dir.path(), Overwrite::No).await.unwrap().skipped, &wanted);
    assert_skipped(&folder::export(&store, dir.path(), Overwrite::Yes).await.unwrap().skipped, &wanted[1..]);
    assert_eq!(files(dir.path()), tree(&[("hard.md", "new"), ("plain", "a file")]));
    assert_eq!(files(outside.path()), tree(&[("target.md", "old")]));
}

#[test]
fn the_commands_leave_the_workspace_itself_alone() {
    let cli = common::cli::Cli::new();
    put(cli.dir.path(), "a.md", "text");
    let ran = cli.run(&["import", "team", "."]);
    assert!(ran.stderr.contains("catalog"), "{}", ran.stderr);
    assert_eq!(cli.json(&["ls", "team"]).as_array().unwrap().len(), 1);
    cli.run(&["import", "team", "workspace/catalog"]).fails(1, "own files");

    put(cli.dir.path(), "a.md", "edited");
    cli.run(&["export", "team", "."]).fails(3, "a.md");
    cli.feed(&["write", "team", "workspace/catalog/store.db"], "junk").ok();
    cli.run(&["export", "team", ".", "--overwrite"]).fails(1, "store.db");
    assert_eq!(fs::read_to_string(cli.dir.path().join("a.md")).unwrap(), "text");
}
