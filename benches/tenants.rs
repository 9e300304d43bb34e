//! A store for each of 10,000 users: a returning user's request, 1,000 stores at once, the feed, and sign-up and
//! deletion.
//!
//! Give `requests`, `limits`, `feed` or `accounts` to run one part, and a number for another count of users. Making
//! the stores takes minutes and gigabytes; set `DREAMSTORE_TENANTS` to a folder to keep them for the next run.

mod common;
#[path = "common/users.rs"]
mod users;

use std::{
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

static USERS: LazyLock<usize> =
    LazyLock::new(|| std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(10_000));
/// The cases take turns in rounds, so that a change in the disk's speed affects them all.
const ROUNDS: usize = 10;
const REQUESTS: usize = 40;

/// Every user has made a request. Every tenth has a long history, with a saved index and up to 32 requests since.
fn has_long_history(user: usize) -> bool {
    user.is_multiple_of(10)
}

async fn add_user(workspace: &Workspace, user: usize) -> Result<()> {
    let store = workspace.create(name(user).as_str()).await?;
    if !has_long_history(user) {
        users::fill(&store, user as u64, 20, 5).await?;
        return request(workspace, user).await.map(drop);
    }
    users::fill(&store, user as u64, 300, 100).await?;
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

async fn requests(root: &Path) -> Result<()> {
    let workspace = Workspace::open(root).await?;
    let random =
        |is_long| std::iter::repeat_with(|| fastrand::usize(..*USERS)).filter(move |&u| has_long_history(u) == is_long);
    let (few, many): (Vec<_>, Vec<_>) = (random(false).take(8).collect(), random(false).take(200).collect());
    // Until the pools are full, opening a store closes no other.
    timed(&workspace, random(false).take(1100).chain(many.clone())).await?;
    let mut samples: [Vec<Steps>; 7] = Default::default();
    for round in 0..ROUNDS {
        let among = |users: &[usize]| Vec::from_iter((0..REQUESTS).map(|_| users[fastrand::usize(..users.len())]));
        samples[0].extend(alone(1 + round % 9).await?);
        samples[1].extend(alone(30 * round).await?);
        samples[2].extend(timed(&workspace, among(&few)).await?);
        samples[3].extend(timed(&workspace, among(&many)).await?);
        samples[4].extend(timed(&workspace, random(false).take(REQUESTS)).await?);
        samples[5].extend(timed(&workspace, random(true).take(REQUESTS)).await?);
        for user in random(false).take(REQUESTS) {
            std::fs::remove_dir_all(root.join(workspace.info(&name(user)).await?.id).join("cache")).ok();
            samples[6].push(request(&workspace, user).await?);
        }
    }
    let [short, long, few, many, any_short, any_long, unindexed] = &samples;
    for (case, ours, alone) in [
        ("one of 8 active users", few, short),
        ("one of 200 active users", many, short),
        ("any user with a short history", any_short, short),
        ("any user with a long history", any_long, long),
        ("a short history with no index yet", unindexed, short),
    ] {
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
