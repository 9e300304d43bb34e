//! Scanning, erasing and pruning, beside reading the same content. The argument is the number of
//! notes, 20,000 by default; each has three versions of 1 KB.

mod common;

use common::{compare, note, time};
use dreamstore::{
    Actor, Change, Commit, Query, Store, StoreExt, Workspace,
    erase::{Erasure, Needle, Retention, prune},
    secrets::Secrets,
};
use futures_util::TryStreamExt;

#[tokio::main]
async fn main() -> dreamstore::Result<()> {
    let notes: usize = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(20_000);
    let dir = common::scratch();
    let store = Workspace::open(dir.path()).await?.create("team").await?;
    let texts: Vec<_> = (0..1000).map(|seed| note(seed, 950)).collect();
    for round in 0..3 {
        for first in (0..notes).step_by(1000) {
            let write = |number: usize| {
                let marks = [(number % (notes / 10), "one-in-thousands"), (number % 10, "one-in-ten")];
                let marks: String = marks.iter().filter(|(rest, _)| *rest == 0).map(|(_, mark)| *mark).collect();
                let text = format!("{}\nSee https://example.com/{round} {marks}", texts[number % 1000]);
                Change::write(format!("{}/{number}.md", number / 1000).parse().unwrap(), text)
            };
            store.commit(Commit::by(Actor::Host).with_all((first..notes.min(first + 1000)).map(write))).await?;
        }
    }

    let reading = time(async {
        let mut pages = store.pages(Query::default());
        while let Some(page) = pages.try_next().await.unwrap() {
            std::hint::black_box(store.load(page).await.unwrap());
        }
    })
    .await;
    let baseline = format!("read all {} versions", 3 * notes);
    compare(
        "scan for secrets",
        time(async { store.scan(&Secrets::default()).await.unwrap() }).await,
        &baseline,
        reading,
    );
    for (work, text) in [
        ("erase what is not there", "nowhere"),
        ("erase from 10 notes", "one-in-thousands"),
        ("erase from a tenth of the notes", "one-in-ten"),
    ] {
        let erasure = Erasure::of(Needle::text(text)?);
        compare(
            work,
            time(async { assert!(store.erase(&erasure).await.unwrap().is_complete()) }).await,
            &baseline,
            reading,
        );
    }
    let retention = Retention { newest: Some(1), ..Retention::default() };
    compare(
        "prune to one version each",
        time(async { prune(&store, retention, Actor::Host).await.unwrap() }).await,
        &baseline,
        reading,
    );
    if let Some(peak) = common::peak_megabytes() {
        println!("peak memory: {peak} MB");
    }
    Ok(())
}
