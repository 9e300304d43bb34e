//! Mistakes that a backend's author could make, each planted in a sound backend and caught by a check.

use std::{
    collections::{BTreeSet, HashMap},
    panic::catch_unwind,
    sync::{Arc, Mutex},
};

use dreamstore::{
    Bytes, Commit, CommitId, Listing, MemoryPath, Position, Query, Receipt, Record, Result, Status, Store, VersionId,
    async_trait,
    backend::{Backend, MemoryBackend, MemoryStore, Open},
    testing::conformance::{self, backend, block_on},
};

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    OpeningCreates,
    CreatingEmpties,
    ReadOnlyWrites,
    CreatingRaces,
    NamesEndAtADot,
    DestroyingTakesAPrefix,
    DestroyingLeavesHandlesWorking,
    HeadsAreCached,
    ContentIsCached,
    PathsSortWithoutCase,
    NulIsDropped,
    UsageIsNotStored,
    PruningForgetsCommits,
}

#[derive(Default)]
struct Storage {
    stores: MemoryBackend,
    names: Mutex<BTreeSet<String>>,
}

struct FlawedBackend {
    storage: Arc<Storage>,
    flaw: Option<Flaw>,
}

#[async_trait]
impl Backend for FlawedBackend {
    async fn open(&self, name: &str, mode: Open) -> Result<Arc<dyn Store>> {
        let stores = &self.storage.stores;
        let is_new = mode == Open::Create && self.storage.names.lock().unwrap().insert(name.into());
        let inner = match (self.flaw, mode) {
            (Some(Flaw::OpeningCreates), _) => stores.open(name, Open::Create).await?,
            (Some(Flaw::ReadOnlyWrites), Open::ReadOnly) => stores.open(name, Open::Existing).await?,
            (Some(Flaw::NamesEndAtADot), _) => stores.open(name.split('.').next().unwrap(), mode).await?,
            (Some(Flaw::CreatingEmpties), Open::Create) => {
                stores.destroy(name).await?;
                stores.open(name, mode).await?
            }
            // The loser of a race goes on with a store of its own.
            (Some(Flaw::CreatingRaces), Open::Create) if !is_new => Arc::new(MemoryStore::default()),
            (Some(Flaw::DestroyingLeavesHandlesWorking), _) => {
                stores.open(name, mode).await?;
                Arc::new(MemoryStore::default())
            }
            _ => stores.open(name, mode).await?,
        };
        Ok(Arc::new(FlawedStore { inner, flaw: self.flaw, heads: Mutex::default(), contents: Mutex::default() }))
    }

    async fn destroy(&self, name: &str) -> Result<()> {
        let is_hit = |other: &&String| self.flaw == Some(Flaw::DestroyingTakesAPrefix) && other.starts_with(name);
        let also_hit: Vec<_> = self.storage.names.lock().unwrap().iter().filter(is_hit).cloned().collect();
        for name in also_hit.iter().map(String::as_str).chain([name]) {
            self.storage.stores.destroy(name).await?;
        }
        Ok(())
    }
}

struct FlawedStore {
    inner: Arc<dyn Store>,
    flaw: Option<Flaw>,
    heads: Mutex<HashMap<MemoryPath, Record>>,
    contents: Mutex<HashMap<VersionId, Bytes>>,
}

#[async_trait]
impl Store for FlawedStore {
    dreamstore::forward!(purge => self.inner);

    async fn status(&self) -> Result<Status> {
        let mut status = self.inner.status().await?;
        if self.flaw == Some(Flaw::UsageIsNotStored) {
            status.tally = Default::default();
        }
        Ok(status)
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        let head = self.inner.head(path, at).await?;
        Ok(match self.flaw {
            Some(Flaw::HeadsAreCached) => {
                head.map(|head| self.heads.lock().unwrap().entry(path.clone()).or_insert(head).clone())
            }
            _ => head,
        })
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        let mut records = self.inner.list(listing).await?;
        if self.flaw == Some(Flaw::PathsSortWithoutCase) {
            records.sort_by_key(|record| record.path.as_ref().map(|path| path.as_str().to_lowercase()));
        }
        Ok(records)
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        let mut records = self.inner.versions(query).await?;
        for record in records.iter_mut().filter(|_| self.flaw == Some(Flaw::NulIsDropped)) {
            record.message = record.message.as_ref().map(|message| message.replace('\0', "").into());
        }
        Ok(records)
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        let contents = self.inner.contents(versions).await?;
        if self.flaw != Some(Flaw::ContentIsCached) {
            return Ok(contents);
        }
        let mut cache = self.contents.lock().unwrap();
        cache.extend(versions.iter().zip(contents).filter_map(|(id, bytes)| Some((*id, bytes?))));
        Ok(versions.iter().map(|id| cache.get(id).cloned()).collect())
    }

    async fn commit(&self, mut commit: Commit) -> Result<Receipt> {
        if self.flaw == Some(Flaw::PruningForgetsCommits) && self.status().await?.horizon > 0 {
            commit = commit.with_id(CommitId::unique());
        }
        self.inner.commit(commit).await
    }
}

async fn backends(flaw: Option<Flaw>) -> Result<[Arc<FlawedBackend>; 2]> {
    let storage = Arc::<Storage>::default();
    Ok([storage.clone(), storage].map(|storage| Arc::new(FlawedBackend { storage, flaw })))
}

/// The check has to pass without the flaw, so that nothing else can be what fails it.
fn assert_caught(flaw: Flaw, check: fn(Option<Flaw>)) {
    check(None);
    assert!(catch_unwind(|| check(Some(flaw))).is_err(), "the flaw went unnoticed");
}

macro_rules! backend_checks_catch {
    ($($check:ident: $flaw:ident,)*) => {$(
        #[test]
        fn $check() {
            assert_caught(Flaw::$flaw, |flaw| block_on(backend::run(|_| backends(flaw), backend::checks::$check)));
        }
    )*};
}

backend_checks_catch! {
    only_create_makes_a_missing_store: OpeningCreates,
    a_store_outlives_its_handles: CreatingEmpties,
    a_read_only_handle_follows_but_never_writes: ReadOnlyWrites,
    racing_opens_make_one_store: CreatingRaces,
    similar_names_are_different_stores: NamesEndAtADot,
    destroying_removes_all_of_one_store: DestroyingTakesAPrefix,
    a_destroyed_store_takes_no_commit: DestroyingLeavesHandlesWorking,
    every_handle_sees_each_commit: HeadsAreCached,
    every_handle_loses_redacted_text: ContentIsCached,
    a_commit_id_outlives_its_versions: PruningForgetsCommits,
    usage_is_stored_with_each_commit: UsageIsNotStored,
    sessions_share_notes_and_transcripts: HeadsAreCached,
    erasure_reaches_history_transcripts_and_forks: ContentIsCached,
}

macro_rules! store_checks_catch {
    ($($check:ident: $flaw:ident,)*) => {$(
        #[test]
        fn $check() {
            assert_caught(Flaw::$flaw, |flaw| {
                let open = |dir| backend::shared_store(move |_| backends(flaw), dir);
                block_on(conformance::run(open, conformance::checks::$check));
            });
        }
    )*};
}

store_checks_catch! {
    listings_are_paged_in_path_order: PathsSortWithoutCase,
    any_character_is_kept_in_a_record: NulIsDropped,
}
