//! Which files are a store's notes, and which folders are its own.

use dreamstore::{
    backend::MemoryStore,
    folder::{self, Overwrite},
};

use super::*;

const FIRST: [(&str, &str); 4] = [
    ("MEMORY.md", "# Memory\n- [Deploys](deploy.md)\n- [Ada](people/ada.md)\n"),
    ("LICENSE", "MIT\n"),
    ("deploy.md", "Run make ship.\nThen watch the dashboard.\n"),
    ("people/ada.md", "Likes tea.\n"),
];

fn holding(files: &[(&str, &str)]) -> SyncedDir {
    let disk = SyncedDir::new();
    files.iter().for_each(|(path, text)| disk.put(path, text));
    disk
}

#[tokio::test]
async fn another_projects_folder_is_refused_before_anything_is_written() {
    let with_index = [("MEMORY.md", "# Memory\n- [Oven](oven.md)\n"), ("LICENSE", "MIT\n"), ("oven.md", "220 C.\n")];
    for second in [&with_index[..], &with_index[2..]] {
        for is_imported in [false, true] {
            let (store, first, second) = (MemoryStore::default(), holding(&FIRST), holding(second));
            match is_imported {
                true => _ = folder::import(&store, &first.dir, Commit::by(Actor::Host), Overwrite::No).await.unwrap(),
                false => _ = first.sync(&store).await,
            }
            let before = (store.status().await.unwrap(), files(&second.dir));
            assert!(second.folder.sync(&store).await.unwrap_err().to_string().contains("--merge"));
            assert_eq!((store.status().await.unwrap(), files(&second.dir)), before);
            assert!(!second.dir.join(".dreamstore-sync").exists());

            let apart = second.folder.clone().within("oven/".parse().unwrap());
            assert_eq!(apart.sync(&store).await.unwrap().downloaded, []);
        }
    }
}

#[tokio::test]
async fn the_same_notes_on_another_machine_just_sync() {
    let store = MemoryStore::default();
    holding(&FIRST).sync(&store).await;
    store.write("people/ada.md", "Likes gin.\n").await.unwrap();
    let edited = [("deploy.md", "Run make ship.\r\nThen watch the dashboard.\r\nThen rest.\r\n"), ("new.md", "New.\n")];
    for files in [&FIRST[..], &FIRST[3..], &edited, &[]] {
        holding(files).sync(&store).await;
    }
    assert_eq!(notes(&store).await["new.md"], "New.\n");
}

#[tokio::test]
async fn a_folder_that_is_synced_by_itself_is_no_part_of_its_parent() {
    let ((team, disk), private) = (SyncedDir::showing(&[("team.md", "Ours.")]).await, MemoryStore::default());
    private.write("diary.md", "Mine.").await.unwrap();
    Folder::read_write(disk.dir.join("in/mine"), Commit::by(Actor::Host)).sync(&private).await.unwrap();
    team.write("in/mine/planted.md", "Theirs.").await.unwrap();

    let wanted = [("in/mine", "synced folder of its own"), ("in/mine/planted.md", "inside another synced folder")];
    assert_skipped(&disk.sync(&team).await.skipped, &wanted);
    folder::import(&team, &disk.dir, Commit::by(Actor::Host), Overwrite::No).await.unwrap();
    assert_eq!(team.get("in/mine/diary.md").await.unwrap(), None);
    assert_eq!(files(&disk.dir.join("in/mine")), tree(&[("diary.md", "Mine.")]));
}

#[tokio::test]
async fn hidden_ignored_and_temporary_files_are_not_notes() {
    let wanted = [("a.md", "x"), ("drafts/keep.log", "x"), ("how.tmpl", "x"), ("private.md/a.md", "x")];
    let disk = holding(&wanted);
    let others = ".trash/a.md .obsidian/plugins/main.js .env build/out.md drafts/run.log drafts/private.md 4913";
    for path in others.split(' ').chain(["a.md~", "a.md.tmp.812.17", "~$a.docx", "a.md___jb_tmp___", "a.tmp"]) {
        disk.put(path, "x");
    }
    disk.put(".gitignore", "\u{feff}build/\r\n*.log\r\n");
    disk.put("drafts/.ignore", "!keep.log\nprivate.md\n");
    put(disk.dir.parent().unwrap(), ".gitignore", "*\n");

    let (imported, synced) = (MemoryStore::default(), MemoryStore::default());
    let skipped = folder::import(&imported, &disk.dir, Commit::by(Actor::Host), Overwrite::No).await.unwrap().skipped;
    assert_eq!(skipped.len(), 14, "{skipped:#?}");
    let named = ["build", "drafts/run.log", "drafts/private.md"].map(|path| (path, ".gitignore or .ignore"));
    assert_skipped(&disk.sync(&synced).await.skipped, &named);
    assert_eq!([notes(&imported).await, notes(&synced).await], [tree(&wanted), tree(&wanted)]);
}

#[tokio::test]
async fn notes_that_the_store_has_stay_in_step_wherever_they_are() {
    let (store, disk) = (MemoryStore::default(), holding(&[(".trash/old.md", "Old."), (".trash/other.md", "Other.")]));
    for path in [".trash/old.md", "logs/a.md", "b.md"] {
        store.write(path, "Old.").await.unwrap();
    }
    assert_skipped(&disk.sync(&store).await.skipped, &[]);
    disk.put(".gitignore", "logs\n");
    disk.put("logs/a.md", "Edited.");
    store.write(".trash/old.md", "New.").await.unwrap();
    disk.sync(&store).await;
    assert_eq!(notes(&store).await, tree(&[(".trash/old.md", "New."), ("logs/a.md", "Edited."), ("b.md", "Old.")]));
    assert_eq!(files(&disk.dir)[".trash/old.md"], "New.");
}
