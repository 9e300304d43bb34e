//! A store for each of 10,000 users: a returning user's request, 1,000 stores at once, the feed, and sign-up and
//! deletion.
//!
//! Give `requests`, `limits`, `feed` or `accounts` to run one part, and a number for another count of users. Making
//! the stores takes minutes and gigabytes; set `DREAMSTORE_TENANTS` to a folder to keep them for the next run.

mod common;
#[path = "common/users.rs"]
mod users;

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
    time::Duration,
};

use common::{compare, median, middle, note, scratch, time};
use dreamstore::{
    FeedCursor, Result, StoreExt, Workspace,
    erase::{Erasure, Needle},
};
use futures_util::{StreamExt, TryStreamExt, stream};
use users::{Steps, name, request};
use walkdir::WalkDir;

static USERS: LazyLock<usize> =
    LazyLock::new(|| std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(10_000));
/// The cases take turns in rounds, so that a change in the disk's speed affects them all.
const ROUNDS: usize = 10;
const REQUESTS: usize = 30;

/// Every user has made a request, and those with a long history up to 32.
#[derive(Clone, Copy, PartialEq)]
enum History {
    Short,
    Long,
    /// With a saved index, which a store gets when it is large, has had an erasure, or uses embeddings.
    LongAndSaved,
}

impl History {
    fn of(user: usize) -> Self {
        match user % 30 {
            0 => Self::LongAndSaved,
            10 | 20 => Self::Long,
            _ => Self::Short,
        }
    }

    /// Its users in random order. None comes again until all have come.
    fn users(self) -> impl Iterator<Item = usize> {
        let mut users = Vec::from_iter((0..*USERS).filter(|&user| Self::of(user) == self));
        fastrand::shuffle(&mut users);
        users.into_iter().cycle()
    }
}

async fn add_user(workspace: &Workspace, user: usize) -> Result<()> {
    let store = workspace.create(name(user).as_str()).await?;
    if History::of(user) == History::Short {
        users::fill(&store, user as u64, 20, 5).await?;
        return request(workspace, user).await.map(drop);
    }
    users::fill(&store, user as u64, 300, 100).await?;
    if History::of(user) == History::LongAndSaved {
        store.search().await?.refresh().await?;
    }
    for _ in 0..1 + user / 10 % 32 {
        request(workspace, user).await?;
    }
    Ok(())
}

async fn prepare(root: &Path) -> Result<()> {
    let workspace = Workspace::open(root).await?;
    if workspace.stores().await?.is_empty() {
        stream::iter(0..*USERS).map(|user| add_user(&workspace, user)).buffer_unordered(8).try_collect::<()>().await?;
    }
    Ok(())
}

async fn timed(workspace: &Workspace, users: impl IntoIterator<Item = usize>) -> Result<Vec<Steps>> {
    stream::iter(users).then(|user| request(workspace, user)).try_collect().await
}

/// The requests of one user in a workspace that has no other. A new one for each round keeps the store's size.
async fn alone(user: usize) -> Result<Vec<Steps>> {
    let dir = scratch();
    let workspace = Workspace::open(&dir).await?;
    add_user(&workspace, user).await?;
    request(&workspace, user).await?;
    timed(&workspace, [user; REQUESTS]).await
}

/// Where a closed store's files are. Left alone, that would depend on the machine's RAM and on what it did last.
#[derive(Clone, Copy, PartialEq)]
enum Files {
    /// In the system's page cache, as those of a workspace's only store are.
    Cached,
    /// Only on the disk. This needs Linux.
    OnDisk,
    /// Cached, except that the store has no index.
    WithoutIndex,
}

impl Files {
    fn put(self, root: &Path, id: &str) -> std::io::Result<()> {
        if self == Self::WithoutIndex {
            std::fs::remove_dir_all(root.join(id).join("cache")).ok();
        }
        let entries = [id.to_owned(), format!("{id}.transcripts")].map(|part| WalkDir::new(root.join(part)));
        for entry in entries.into_iter().flatten().flatten().filter(|entry| entry.file_type().is_file()) {
            let Ok(mut file) = File::open(entry.path()) else { continue };
            std::io::copy(&mut file, &mut std::io::sink())?;
            // A user who returns finds the last visit's files written out.
            file.sync_all()?;
            #[cfg(target_os = "linux")]
            if self == Self::OnDisk {
                rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?;
            }
        }
        Ok(())
    }
}

async fn requests(root: &Path) -> Result<()> {
    const CLOSED: [(&str, History, Files); 6] = [
        ("any user with 20 notes", History::Short, Files::Cached),
        ("any user with 300 notes", History::Long, Files::Cached),
        ("300 notes and a saved index", History::LongAndSaved, Files::Cached),
        ("20 notes, from the disk", History::Short, Files::OnDisk),
        ("300 notes, from the disk", History::Long, Files::OnDisk),
        ("20 notes, never searched", History::Short, Files::WithoutIndex),
    ];
    let workspace = Workspace::open(root).await?;
    let mut unseen = [History::Short, History::Long, History::LongAndSaved].map(History::users);
    let mut next = |history: History, count| Vec::from_iter(unseen[history as usize].by_ref().take(count));
    let active = [8, 200].map(|count| next(History::Short, count));
    // Until the pools are full, opening a store closes no other.
    timed(&workspace, [next(History::Short, 2200), active.concat()].concat()).await?;
    let (mut of_one, mut of_active, mut of_closed): ([Vec<_>; 3], [Vec<_>; 2], [Vec<_>; 6]) = Default::default();
    for round in 0..ROUNDS {
        for (user, samples) in [1 + round % 9, 30 * round + 10, 30 * round].into_iter().zip(&mut of_one) {
            samples.extend(alone(user).await?);
        }
        for (users, samples) in active.iter().zip(&mut of_active) {
            samples.extend(timed(&workspace, (0..REQUESTS).map(|_| users[fastrand::usize(..users.len())])).await?);
        }
        for ((_, history, files), samples) in CLOSED.into_iter().zip(&mut of_closed) {
            let users = next(history, REQUESTS);
            for &user in &users {
                files.put(root, &workspace.info(&name(user)).await?.id).unwrap();
            }
            samples.extend(timed(&workspace, users).await?);
        }
    }
    let cases = ["one of 8 active users", "one of 200 active users"].map(|case| (case, History::Short));
    let cases = cases.into_iter().chain(CLOSED.map(|(case, history, _)| (case, history)));
    for ((case, history), ours) in cases.zip(of_active.iter().chain(&of_closed)) {
        let alone = &of_one[history as usize];
        let totals = |samples: &[Steps]| Vec::from_iter(samples.iter().map(|steps| steps.iter().sum::<Duration>()));
        let mean = |samples: &[Steps]| totals(samples).iter().sum::<Duration>() / samples.len() as u32;
        let steps = |samples: &[Steps]| -> Steps {
            std::array::from_fn(|at| middle(samples.iter().map(|of| of[at]).collect()))
        };
        compare(&format!("Request of {case}"), middle(totals(ours)), "with one store", middle(totals(alone)));
        compare("  the mean", mean(ours), "", mean(alone));
        println!("  open, context, recall, tool, record: {:.1?}; with one store: {:.1?}", steps(ours), steps(alone));
    }
    println!("Dropping the workspace: {:.1?}", time(async { drop(workspace) }).await);
    Ok(())
}

async fn limits(root: &Path) -> Result<()> {
    let (workspace, began) = (Workspace::open(root).await?, std::time::Instant::now());
    let users::Peaks { threads, files, megabytes } =
        users::all_at_once(&workspace, (0..1000).collect(), 3, false).await;
    let rate = 3000. / began.elapsed().as_secs_f64();
    println!(
        "1,000 stores at once, 256 files allowed: {threads} threads, {files} files, {megabytes} MB, {rate:.0} requests/s"
    );
    Ok(())
}

async fn feed(root: &Path) -> Result<()> {
    let dir = scratch();
    let (unread, read) =
        (Workspace::open(dir.path().join("unread")).await?, Workspace::open(dir.path().join("read")).await?);
    read.changes(FeedCursor::default()).await?;
    let bare = dreamstore::backend::LocalStore::open(dir.path().join("bare"), Default::default()).await?;
    let stores: [&dyn dreamstore::Store; 3] = [&bare, &unread.create("a").await?, &read.create("a").await?];
    let mut times: [Vec<Duration>; 3] = Default::default();
    for round in 0..20 {
        for (store, times) in stores.iter().zip(&mut times) {
            times.push(
                median(100, async |n| store.write("a.md", note(round * 100 + n as u64, 2000)).await.unwrap()).await,
            );
        }
    }
    let [bare, unread, read] = times.map(middle);
    compare("Write, before the feed is first read", unread, "outside a workspace", bare);
    compare("Write, with the feed in use", read, "outside a workspace", bare);

    let workspace = Workspace::open(root).await?;
    std::fs::remove_dir_all(root.join("feed")).ok();
    let mut cursor = FeedCursor::default();
    let mut read = async |expected: usize| {
        let changes = workspace.changes(cursor).await.unwrap();
        assert_eq!(changes.stores.iter().filter(|store| !store.deleted).count(), expected);
        cursor = changes.cursor;
    };
    let first = time(read(*USERS)).await;
    for changed in [0, 10, 100, 1000] {
        change(&workspace, changed).await?;
        let case = format!("Feed, {changed} of {} changed", *USERS);
        compare(&case, time(read(changed)).await, "the first reading", first);
    }
    for changed in [0, 10, 100, 1000] {
        let since = workspace.changes(cursor).await?.cursor.to_string();
        change(&workspace, changed).await?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_dreamstore"));
        command.env("DREAMSTORE_ROOT", root).args(["changes", "--since", &since]).stdout(Stdio::null());
        let taken = time(async { assert!(command.status().unwrap().success()) }).await;
        compare(&format!("  by the command, {changed} changed"), taken, "the first reading", first);
    }
    Ok(())
}

async fn change(workspace: &Workspace, stores: usize) -> Result<()> {
    for user in (0..*USERS).step_by(*USERS / 1000).take(stores) {
        workspace.store(&name(user)).await?.write("seen.md", note(fastrand::u64(..), 100)).await?;
    }
    Ok(())
}

/// The median times of signing a user up, of erasing a text from their store and of deleting it, and that of a listing.
async fn account_times(root: &Path) -> Result<[Duration; 4]> {
    let (workspace, erasure) = (Workspace::open(root).await?, Erasure::of(Needle::text("peanuts")?));
    let sign_up = async |n| workspace.open_or_create(format!("new-{n}").as_str()).await.unwrap();
    let signing_up = median(9, sign_up).await;
    for n in 0..9 {
        users::fill(&sign_up(n).await, 0, 20, 5).await?;
    }
    Ok([
        signing_up,
        median(9, async |n| sign_up(n).await.erase(&erasure).await.unwrap()).await,
        median(9, async |n| workspace.delete_with_forks(&format!("new-{n}")).await.unwrap()).await,
        median(9, async |_| workspace.stores().await.unwrap()).await,
    ])
}

async fn accounts(root: &Path) -> Result<()> {
    let (among_all, alone) = (account_times(root).await?, account_times(scratch().path()).await?);
    for (at, work) in ["Sign a user up", "Erase from their store", "Delete it", "List all stores"].iter().enumerate() {
        compare(work, among_all[at], "with no other users", alone[at]);
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let part = std::env::args().skip(1).find(|argument| argument.starts_with(char::is_alphabetic));
    let is_wanted = |name| part.as_ref().is_none_or(|part| part == name);
    let dir = scratch();
    let root = std::env::var_os("DREAMSTORE_TENANTS").map_or_else(|| dir.path().join("users"), PathBuf::from);
    if part.as_deref() == Some("limits-child") {
        return limits(&root).await;
    }
    prepare(&root).await?;
    if is_wanted("requests") {
        requests(&root).await?;
    }
    if is_wanted("limits") && cfg!(target_os = "linux") {
        assert!(
            users::with_256_files().arg("limits-child").env("DREAMSTORE_TENANTS", &root).status().unwrap().success()
        );
    }
    if is_wanted("feed") {
        feed(&root).await?;
    }
    if is_wanted("accounts") {
        accounts(&root).await?;
    }
    Ok(())
}
