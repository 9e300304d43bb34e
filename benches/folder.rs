//! Import, export, sync and blame, beside plain file operations. Give a number of files to try another size.

mod common;

use std::{fs, path::Path};

use common::{compare, median, note, peak_megabytes, scratch, time};
use dreamstore::{
    Actor, Commit, StoreExt, Workspace,
    folder::{self, Folder, Overwrite},
    history,
};

fn name(number: usize) -> String {
    format!("{}/{number}.md", number / 200)
}

fn write_files(dir: &Path, texts: &[String]) {
    for (number, text) in texts.iter().enumerate() {
        let file = dir.join(name(number));
        if number % 200 == 0 {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
        }
        fs::write(file, text).unwrap();
    }
}

fn files(dir: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    walkdir::WalkDir::new(dir).into_iter().flatten().filter(|entry| entry.file_type().is_file())
}

#[tokio::main]
async fn main() {
    let count = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(10_000);
    let (temp, by_host) = (scratch(), || Commit::by(Actor::Host));
    let [root, source, exported, synced] = ["root", "source", "exported", "synced"].map(|dir| temp.path().join(dir));
    let store = Workspace::open(root).await.unwrap().create("bench").await.unwrap();
    let texts: Vec<_> = (0..count).map(|number| note(number as u64, 2048)).collect();
    println!("{count} files of 2 KB");

    let writing = time(async { write_files(&source, &texts) }).await;
    let reading = time(async { files(&source).map(|file| fs::read(file.path()).unwrap().len()).sum::<usize>() }).await;
    let import = time(async { folder::import(&store, &source, by_host(), Overwrite::No).await.unwrap() }).await;
    compare("import", import, "reading the files", reading);
    let export = time(async { folder::export(&store, &exported, Overwrite::No).await.unwrap() }).await;
    compare("export", export, "writing the files", writing);

    let folder = Folder::read_write(&synced, by_host());
    let flushed = median(200, async |run| {
        let file = temp.path().join(format!("flushed-{run}"));
        fs::write(&file, &texts[0]).and_then(|()| fs::File::open(&file)?.sync_all()).unwrap();
    });
    let flushed = flushed.await * count as u32;
    compare(
        "first sync",
        time(async { folder.sync(&store).await.unwrap() }).await,
        "writing and flushing each",
        flushed,
    );
    let listing = median(5, async |_| files(&synced).map(|file| file.metadata().unwrap().len()).sum::<u64>()).await;
    let idle = median(5, async |_| folder.sync(&store).await.unwrap()).await;
    compare("sync, nothing changed", idle, "a stat of each file", listing);
    let busy = median(5, async |run| {
        fs::write(synced.join(name(0)), run.to_string()).unwrap();
        store.write(name(1), run.to_string()).await.unwrap();
        assert!(folder.sync(&store).await.unwrap().changed());
    });
    compare("sync, one change each way", busy.await, "a stat of each file", listing);

    let mut text = String::new();
    for line in 0..1000 {
        text += &format!("- fact {line}\n");
        store.write("long.md", &text).await.unwrap();
    }
    let versions = store.history("long.md", 1000).await.unwrap();
    let loading = time(store.load(versions.iter().map(|version| version.record().clone()).collect())).await;
    let blame = median(3, async |_| history::blame(&store, "long.md").await.unwrap()).await;
    compare("blame, 1,000 lines from 1,000 versions", blame, "reading the versions", loading);
    if let Some(megabytes) = peak_megabytes() {
        println!("peak RAM {megabytes} MB, with the files' text");
    }
}
