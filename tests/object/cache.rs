//! The cache on disk. Each `Workspace` here stands for a new process, and each folder for a machine.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use dreamstore::{
    Actor, Change, Commit, Error, NamedStore, Result, Store, StoreExt, Workspace, as_one_read,
    backend::{Backend, MemoryStore, ObjectBackend, Open},
    erase::{Erasure, Needle},
    search::{Filter, Search},
    session::{Access, Session},
    transcript::{Event, Transcripts},
};
use object_store::{ObjectStoreExt, memory::InMemory};
use tokio::time::Instant;

use crate::{
    common::files_holding,
    create,
    network::{Fate, Fault, Kind, Network},
    notes, objects,
};

const TRIP: Duration = Duration::from_millis(20);
const SECRET: &str = "zqxjvk";

struct Machine {
    network: Network,
    cache: tempfile::TempDir,
}

impl Machine {
    fn on(server: &Arc<InMemory>) -> Self {
        Self { network: Network::steady(server.clone(), TRIP), cache: tempfile::tempdir().unwrap() }
    }

    fn backend(&self) -> ObjectBackend {
        self.network.backend().with_cache_dir(self.cache.path())
    }

    async fn workspace(&self, mode: Open) -> Result<Workspace> {
        Workspace::on(Arc::new(self.backend()), mode).await
    }

    async fn team(&self, mode: Open) -> Result<NamedStore> {
        self.workspace(mode).await?.store("team").await
    }

    async fn cat(&self, path: &str) -> Result<String> {
        as_one_read(async { Ok(self.team(Open::ReadOnly).await?.read(path).await?.text) }).await
    }

    async fn search(&self, query: &str) -> Result<Vec<String>> {
        let find = async { self.team(Open::ReadOnly).await?.search().await?.find(query, &Filter::default(), 5).await };
        Ok(as_one_read(find).await?.into_iter().map(|hit| hit.snippet).collect())
    }

    /// The requests and the round trips that `work` takes.
    async fn cost<T>(&self, work: impl Future<Output = Result<T>>) -> Result<(usize, u128)> {
        let (_, began) = (self.network.requests(), Instant::now());
        work.await?;
        Ok((self.network.requests().total(), began.elapsed().as_millis() / TRIP.as_millis()))
    }

    /// The files that hold `text`, and the search indexes that do, whose files are compressed.
    async fn holding(&self, text: &str) -> Vec<PathBuf> {
        let mut found = files_holding(self.cache.path(), text);
        for folder in fs::read_dir(self.cache.path()).unwrap().map(|entry| entry.unwrap().path().join("search")) {
            let empty = Arc::new(MemoryStore::default());
            let index = Search::new(empty.clone()).with_transcripts(Transcripts::new(empty)).cached_in(&folder);
            found.extend(index.indexed_terms(text).await.unwrap().into_iter().map(|term| folder.join(term)));
        }
        found
    }
}

fn files(dir: &Path) -> Vec<PathBuf> {
    files_holding(dir, "")
}

/// A bucket with the store `team`, a machine that has indexed it, and the machine that wrote it.
async fn searched() -> Result<(Arc<InMemory>, Machine, Machine)> {
    let server = Arc::new(InMemory::new());
    let (here, there) = (Machine::on(&server), Machine::on(&server));
    let team = there.workspace(Open::Create).await?.create("team").await?;
    team.write("db.md", format!("The password is {SECRET}.")).await?;
    team.write("deploy.md", "Deploy with make ship.").await?;
    team.transcripts().await?.append("s1", [Event::user(format!("Log in with {SECRET}."))]).await?;
    // A store this small would otherwise be indexed in RAM.
    for machine in [&here, &there] {
        machine.team(Open::ReadOnly).await?.search().await?.refresh().await?;
    }
    assert_eq!(here.holding(SECRET).await.len(), 3, "two packs and the index hold it");
    Ok((server, here, there))
}

#[tokio::test(start_paused = true)]
async fn a_repeated_read_takes_five_requests_and_sees_every_write() -> Result<()> {
    let (_, here, there) = searched().await?;
    assert_eq!(here.cost(here.search("deploy")).await?, (5, 2));
    assert_eq!(here.cost(here.cat("db.md")).await?, (5, 2));
    here.team(Open::Existing).await?.write("db.md", "Written here.").await?;
    assert_eq!(here.cost(here.cat("db.md")).await?, (5, 2));

    // The longer runs include checkpoints, and more changes than an index keeps in RAM.
    for (run, writes) in [1, 3, 20, 300].into_iter().enumerate() {
        let (team, word) = (there.team(Open::Existing).await?, format!("marker{run}"));
        for n in 0..writes {
            team.write(format!("{run}/{n}.md"), format!("A note with {word}.")).await?;
        }
        team.transcripts().await?.append("s1", [Event::user("Thanks.")]).await?;
        tokio::time::sleep(Duration::from_secs(60)).await;
        let search = async { here.search(&word).await.map(|hits| assert_eq!(hits.len(), writes.min(5))) };
        let (_, trips) = here.cost(search).await?;
        assert!(trips <= 5, "{trips} round trips after {writes} writes");
        assert_eq!(here.cost(here.search(&word)).await?, (5, 2));
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_search_a_recall_and_a_context_each_ask_an_open_store_for_news_once() -> Result<()> {
    let (_, here, there) = searched().await?;
    let (team, writer) = (here.team(Open::ReadOnly).await?, there.team(Open::Existing).await?);
    writer.write("MEMORY.md", "See deploy.md.").await?;
    let (search, session) = (team.search().await?, Session::new([team.mount(Access::ReadOnly)])?);
    search.find("deploy", &Filter::default(), 5).await?;
    let (to_search, _) = here.cost(search.find("deploy", &Filter::default(), 5)).await?;
    let (to_recall, _) = here.cost(session.recall("How do we deploy?", 500)).await?;
    let (for_context, _) = here.cost(session.context()).await?;
    // Notes and transcripts are two stores, and a recall also asks the catalog which embedder to use.
    assert_eq!((to_search, to_recall, for_context), (2, 3, 1));

    writer.write("rollback.md", "Roll back with make undo.").await?;
    assert!(session.recall("How do we roll back?", 500).await?.text.contains("make undo"));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_write_takes_five_round_trips_once_the_machine_has_tested_the_server() -> Result<()> {
    let (server, mut here, _there) = searched().await?;
    let write = async |machine: &Machine| {
        as_one_read(async { machine.team(Open::Existing).await?.write("db.md", "New.").await }).await
    };
    assert_eq!(here.cost(write(&here)).await?.1, 7);
    assert_eq!(here.cost(write(&here)).await?.1, 5);

    let two_hours_ago = SystemTime::now() - Duration::from_secs(2 * 3600);
    files(here.cache.path()).iter().for_each(|file| File::open(file).unwrap().set_modified(two_hours_ago).unwrap());
    here.network = Network::new(server, |_, _| Fate::of(Fault::IgnoresCondition));
    assert!(write(&here).await.unwrap_err().to_string().contains("ignores create-if-absent"));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_writer_whose_reads_may_be_old_still_reaches_the_feed() -> Result<()> {
    let machine = Machine::on(&Arc::default());
    let relaxed = machine.network.backend().allow_staleness(Duration::from_secs(3600));
    let team = Workspace::on(Arc::new(relaxed), Open::Create).await?.create("team").await?;
    let reader = machine.workspace(Open::Existing).await?;
    let mut cursor = reader.changes(Default::default()).await?.cursor;
    as_one_read(async {
        for text in ["1", "2", "3", "4"] {
            team.write("a.md", text).await?;
            let reader = reader.clone();
            let changes = tokio::spawn(async move { reader.changes(cursor).await }).await.unwrap()?;
            assert_eq!(changes.stores.len(), 1, "write {text}");
            cursor = changes.cursor;
        }
        Ok(())
    })
    .await
}

#[tokio::test(start_paused = true)]
async fn an_erasure_clears_this_machine_at_once_and_another_at_its_next_use() -> Result<()> {
    let (_, here, there) = searched().await?;
    let receipt = there.team(Open::Existing).await?.erase(&Erasure::of(Needle::text(SECRET)?)).await?;
    assert!(receipt.is_complete() && receipt.elsewhere[0].contains("other machines"), "{receipt:?}");
    assert_eq!(there.holding(SECRET).await, [] as [PathBuf; 0]);
    here.cat("deploy.md").await?;
    assert_eq!(here.holding(SECRET).await, [] as [PathBuf; 0]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_redaction_leaves_the_cache_before_it_is_purged_and_a_stale_process_cannot_restore_it() -> Result<()> {
    let machine = Machine::on(&Arc::default());
    let writer = create(machine.network.backend()).await?;
    // It lies past the part of its pack that is fetched with the header.
    let filler = (0..4).map(|n| Change::write(format!("{n}").parse().unwrap(), "x".repeat(90_000)));
    let receipt = writer.commit(Commit::by(Actor::Host).with_all(filler).with(Change::write("a".parse()?, SECRET)));
    let leak = receipt.await?.versions[4].id;
    let stale = create(machine.backend().allow_staleness(Duration::from_secs(3600))).await?;
    create(machine.backend()).await?.read("a").await?;
    assert_eq!(machine.holding(SECRET).await.len(), 1);
    writer.commit(Commit::from(Change::write("a".parse()?, "clean")).with(Change::redact(leak))).await?;
    notes(&machine.backend().open("s", Open::ReadOnly).await?).await;
    assert_eq!(stale.read("a").await?.text, SECRET);
    assert_eq!(machine.holding(SECRET).await, [] as [PathBuf; 0]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn deleting_a_store_removes_it_from_every_machine_that_uses_the_workspace() -> Result<()> {
    let (_, here, there) = searched().await?;
    let id = there.workspace(Open::Existing).await?.delete("team").await?.id;
    assert!(here.workspace(Open::ReadOnly).await?.stores().await?.is_empty());
    for machine in [here, there] {
        let mut left = files(machine.cache.path());
        left.retain(|file| file.to_string_lossy().contains(&id));
        assert_eq!((left, machine.holding("team").await), (vec![], vec![]));
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_bucket_that_was_restored_or_emptied_is_not_read_from_the_cache() -> Result<()> {
    let (server, here, there) = searched().await?;
    let backup = objects(&server).await;
    there.team(Open::Existing).await?.write("deploy.md", "Lost in the restore.").await?;
    assert_eq!(here.search("restore").await?.len(), 1);
    for key in objects(&server).await.into_keys().filter(|key| !backup.contains_key(key)) {
        server.delete(&key.into()).await.unwrap();
    }
    // The log is as long again as the cache remembers.
    there.team(Open::Existing).await?.write("deploy.md", "Written afterwards.").await?;
    assert_eq!((here.cat("deploy.md").await?.as_str(), here.search("restore").await?), ("Written afterwards.", vec![]));

    for key in objects(&server).await.into_keys() {
        server.delete(&key.into()).await.unwrap();
    }
    there.workspace(Open::Create).await?.create("team").await?.write("db.md", "A new store.").await?;
    assert_eq!((here.cat("db.md").await?.as_str(), here.holding(SECRET).await), ("A new store.", vec![]));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn credentials_that_may_no_longer_read_get_nothing_from_the_cache() -> Result<()> {
    let (server, mut here, _there) = searched().await?;
    for denied in [&[Kind::Get, Kind::List][..], &[Kind::Get], &[Kind::List]] {
        let refuse = move |kind, _: &str| Fate::of(if denied.contains(&kind) { Fault::Denied } else { Fault::None });
        here.network = Network::new(server.clone(), refuse);
        assert!(matches!(here.cat("db.md").await, Err(Error::Denied { .. })));
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_cache_that_is_damaged_deleted_or_unwritable_changes_no_result() -> Result<()> {
    let (_, here, _there) = searched().await?;
    let (expected, mut random) = (here.search(SECRET).await?, fastrand::Rng::with_seed(1));
    for _ in 0..30 {
        let file = random.choice(files(here.cache.path())).unwrap();
        let mut bytes = fs::read(&file).unwrap();
        let at = random.usize(..=bytes.len());
        match random.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes.extend(b"more"),
            2 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1),
            _ => bytes.fill(0),
        }
        if random.u8(..5) == 0 { fs::remove_file(&file) } else { fs::write(&file, bytes) }.unwrap();
        assert_eq!(here.search(SECRET).await?, expected, "{}", file.display());
    }
    let open = here.team(Open::Existing).await?;
    fs::remove_dir_all(here.cache.path()).unwrap();
    assert_eq!(open.read("deploy.md").await?.text, "Deploy with make ship.");

    // No folder can be made inside a file.
    fs::write(here.cache.path(), "").unwrap();
    assert_eq!(here.search(SECRET).await?, expected);
    let team = here.team(Open::Existing).await?;
    assert!(team.erase(&Erasure::of(Needle::text(SECRET)?)).await?.is_complete());
    here.workspace(Open::Existing).await?.delete("team").await?;
    fs::remove_file(here.cache.path()).unwrap();
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn verify_reads_the_bucket_and_not_the_cache() -> Result<()> {
    let (server, here, _there) = searched().await?;
    for (key, bytes) in objects(&server).await.into_iter().filter(|(_, bytes)| bytes.ends_with(b"ship.")) {
        server.put(&key.into(), [&bytes[..bytes.len() - 1], b"!"].concat().into()).await.unwrap();
    }
    assert!(matches!(here.team(Open::ReadOnly).await?.verify().await, Err(Error::Damaged { .. })));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn the_cache_is_private_and_stays_within_its_size() -> Result<()> {
    const MOST_BYTES: u64 = 1 << 20;
    let machine = Machine::on(&Arc::default());
    let backend = machine.backend().with_disk_cache_bytes(MOST_BYTES);
    let foreign = machine.cache.path().join("550e8400-e29b-41d4-a716-446655440000/manifest");
    fs::create_dir(foreign.parent().unwrap()).unwrap();
    File::create(&foreign).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    for n in 0..60 {
        backend.open(&format!("s{}", n % 6), Open::Create).await?.write(n.to_string(), "x".repeat(50_000)).await?;
        let sizes = files(machine.cache.path()).into_iter().map(|file| file.metadata().unwrap().len());
        assert!(sizes.sum::<u64>() <= MOST_BYTES);
    }
    assert_eq!(notes(&machine.backend().open("s0", Open::ReadOnly).await?).await.len(), 10);
    assert!(foreign.exists(), "trimming removed a folder that is not the cache's");
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(backend.cache_dir("s0").unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    assert_eq!(machine.backend().with_disk_cache_bytes(0).cache_dir("s0"), None);
    Ok(())
}
