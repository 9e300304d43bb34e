//! Text in and around synced folders, and in the folders that notes came from.

use std::{fs, path::Path, process::Command};

use dreamstore::{
    Actor, Commit, NamedStore, Query, Store, StoreDetails, StoreExt,
    erase::{Erasure, Needle, Retention, prune},
    folder::{self, Folder, Overwrite},
    secrets::Secrets,
};

use crate::{MARKER, assert_gone, erase, erasure, in_memory};

fn put(dir: &Path, path: &str, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(dir.join(path).parent().unwrap()).unwrap();
    fs::write(dir.join(path), bytes).unwrap();
}

async fn sync(store: &NamedStore, dir: &Path) {
    Folder::read_write(dir, Commit::by(Actor::Host)).sync(store).await.unwrap();
}

async fn import(store: &NamedStore, dir: &Path) {
    folder::import(store, dir, Commit::by(Actor::Host), Overwrite::No).await.unwrap();
}

async fn prune_all(store: &NamedStore) {
    prune(store, Retention { newest: Some(1), ..Retention::default() }, Actor::Host).await.unwrap();
}

async fn everything_in(store: &NamedStore) -> String {
    format!("{:?}", store.load(store.versions(&Query::default()).await.unwrap()).await.unwrap())
}

fn git(dir: &Path, args: &str) {
    let mut git = Command::new("git");
    git.current_dir(dir).args(["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]);
    assert!(git.args(args.split(' ')).output().unwrap().status.success(), "{args}");
}

/// The places that an erasure names, from `top`.
async fn unreached(store: &NamedStore, top: &Path, text: &str) -> Vec<String> {
    let top = format!("{}/", top.canonicalize().unwrap().display());
    store.erase(&erasure(text)).await.unwrap().unreached.into_iter().map(|it| it.place.replace(&top, "")).collect()
}

#[tokio::test]
async fn the_source_folder_brings_nothing_back_however_it_is_moved() {
    let sources = [
        ("a.md", format!("pin {MARKER}\n")),
        ("people/ada.md", "private Gooseberry\n".into()),
        (&format!("{MARKER}/named.md"), "Named after it.\n".into()),
        ("dropped.md", format!("deleted and pruned before {MARKER} was erased\n")),
        ("plain.md", "Plain.\n".into()),
    ];
    for (change, is_synced) in ["none", "touch", "rename", "copy"].iter().flat_map(|it| [(*it, false), (*it, true)]) {
        let ((_, store), top) = (in_memory().await, tempfile::tempdir().unwrap());
        let mut dir = top.path().join("source");
        sources.iter().for_each(|(path, text)| put(&dir, path, text));
        import(&store, &dir).await;
        store.delete("dropped.md").await.unwrap();
        prune_all(&store).await;
        erase(&store, MARKER).await;
        store.forget_memory("people/ada.md", Actor::Host).await.unwrap();
        prune_all(&store).await;

        match change {
            "touch" => sources.iter().for_each(|(path, text)| put(&dir, path, text)),
            "rename" => {
                fs::rename(dir.join("a.md"), dir.join("b.md")).unwrap();
                fs::rename(dir.join("people/ada.md"), dir.join("lovelace.md")).unwrap();
            }
            "copy" => {
                dir = top.path().join("copy");
                sources.iter().for_each(|(path, text)| put(&dir.join("deeper"), path, text.replace('\n', "\r\n")));
            }
            _ => {}
        }
        for taken in ["dropped.md", "deeper/dropped.md"] {
            store.write(taken, "Another note.").await.unwrap();
        }
        put(&dir, "fresh.md", "Written since.\n");
        if is_synced {
            sync(&store, &dir).await
        } else {
            import(&store, &dir).await
        }
        let stored = everything_in(&store).await;
        assert!(!stored.contains(MARKER) && !stored.contains("Gooseberry"), "{change}, {is_synced}: {stored}");
        assert!(stored.contains("Written since"));
    }
}

#[tokio::test]
async fn a_prune_alone_keeps_no_file_out() {
    let ((_, store), dir) = (in_memory().await, tempfile::tempdir().unwrap());
    put(dir.path(), "a.md", "As imported.");
    import(&store, dir.path()).await;
    store.delete("a.md").await.unwrap();
    prune_all(&store).await;
    import(&store, dir.path()).await;
    assert_eq!(store.read("a.md").await.unwrap().text, "As imported.");
}

#[cfg(unix)]
#[tokio::test]
async fn what_cannot_be_rewritten_is_named_only_if_it_holds_the_text() {
    let ((_, store), top) = (in_memory().await, tempfile::tempdir().unwrap());
    let (dir, text) = (top.path().join("notes"), "Zoë 4471");
    sync(&store, &dir).await;
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(format!("pin {text}\r\n").encode_utf16().flat_map(bytes));
    put(&dir, "big-endian.md", [&[0xfe, 0xff][..], &utf16(u16::to_be_bytes)].concat());
    put(&dir, "appended.md", [&b"odd"[..], &utf16(u16::to_le_bytes)].concat());
    put(&dir, "latin.md", b"pin Zo\xeb 4471");
    put(&dir, "picture.png", b"\x89PNG\0\0");
    put(&dir, ".trash/old.md", text);
    put(top.path(), "outside/deep/a.md", text);
    put(top.path(), "clean/a.md", "Nothing.");
    for (target, link) in
        [("outside", "folder"), ("outside/deep/a.md", "file.md"), ("clean", "clean"), ("none", "none")]
    {
        std::os::unix::fs::symlink(top.path().join(target), dir.join(link)).unwrap();
    }
    std::os::unix::fs::symlink(&dir, dir.join("itself")).unwrap();

    assert_eq!(unreached(&store, &dir, text).await, ["appended.md", "big-endian.md", "file.md", "folder", "latin.md"]);
    assert_eq!(fs::read_to_string(dir.join(".trash/old.md")).unwrap(), "[erased]");
    assert_eq!(fs::read_to_string(dir.join("file.md")).unwrap(), text);
    assert_eq!(unreached(&store, &dir, MARKER).await, [""; 0]);
    sync(&store, &dir).await;
    assert!(dir.join("picture.png").exists());
}

#[tokio::test]
async fn a_git_repository_in_or_around_the_folder_is_named_while_it_holds_the_text() {
    for (repository, named) in [("notes", "notes/.git"), ("", ".git")] {
        let ((_, store), top) = (in_memory().await, tempfile::tempdir().unwrap());
        let (dir, repository) = (top.path().join("notes"), top.path().join(repository));
        store.write("a.md", format!("pin {MARKER}\n")).await.unwrap();
        store.write("b.md", "Forget me.").await.unwrap();
        sync(&store, &dir).await;
        ["init", "add -A", "commit -m1", "gc"].iter().for_each(|args| git(&repository, args));

        assert_eq!(unreached(&store, top.path(), "not there").await, [""; 0]);
        assert_eq!(unreached(&store, top.path(), MARKER).await, [named]);
        git(&repository, "checkout .");
        sync(&store, &dir).await;
        assert!(!everything_in(&store).await.contains(MARKER));
        assert!(store.forget_memory("b.md", Actor::Host).await.unwrap().unreached[0].place.ends_with(named));
    }
}

#[tokio::test]
async fn forgetting_removes_a_synced_file_at_once_and_names_an_edited_one() {
    let ((_, store), dir) = (in_memory().await, tempfile::tempdir().unwrap());
    store.write(format!("people/{MARKER}.md"), MARKER).await.unwrap();
    store.write("people/bob.md", "Gooseberry\n").await.unwrap();
    sync(&store, dir.path()).await;
    put(dir.path(), "people/bob.md", "Gooseberry\nand more\n");

    let forgotten = store.forget_folder(&"people".parse().unwrap(), Actor::Host).await.unwrap();
    assert!(forgotten.files == 1 && forgotten.unreached[0].place.ends_with("bob.md"), "{forgotten:?}");
    assert_gone(dir.path(), MARKER);
    sync(&store, dir.path()).await;
    assert!(!everything_in(&store).await.contains("Gooseberry"));
}

#[tokio::test]
async fn scan_finds_a_secret_in_every_place_that_erase_reaches() {
    let ((workspace, store), dir) = (in_memory().await, tempfile::tempdir().unwrap());
    let secrets = Secrets::none().with_rule("marker", MARKER).unwrap();
    let details = StoreDetails { description: Some(format!("Key {MARKER}")), ..Default::default() };
    workspace.update("team", &details).await.unwrap();
    let fork = workspace.fork("team", None, "fork").await.unwrap();
    fork.write("escaped.json", format!(r#"["\u007a{}"]"#, &MARKER[1..])).await.unwrap();
    let event = dreamstore::transcript::Event::user("Hi.").named(MARKER);
    store.transcripts().await.unwrap().append("s1", [event]).await.unwrap();
    sync(&store, dir.path()).await;
    put(dir.path(), ".obsidian/cache", format!("one\n{MARKER}\n"));

    let leaks = store.scan(&secrets).await.unwrap();
    let places: Vec<_> = leaks.iter().map(|leak| (leak.place, leak.fork.as_deref(), leak.line)).collect();
    assert_eq!(places, [("details", None, 1), ("file", None, 2), ("event", None, 1), ("content", Some(fork.id()), 1)]);
    assert!(!format!("{leaks:?}").contains(MARKER));
    assert!(store.erase(&Erasure::of(Needle::secrets(secrets.clone()))).await.unwrap().is_complete());
    assert_eq!(store.scan_report(&secrets).await.unwrap(), Default::default());
}
