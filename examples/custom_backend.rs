//! The smallest store of your own: one JSON file. `examples/postgres` is a whole backend on a server.
//!
//! The rules of a commit come from `rules::plan_on`, so a backend only stores steps and answers
//! reads. This one keeps every version in RAM, scans them for each read, and rewrites its file for
//! each commit, which suits a few thousand small versions in one process.
//!
//! `cargo run --features testing --example custom_backend`

use std::{collections::BTreeMap, io::Write, path::PathBuf};

use dreamstore::{
    Bytes, Commit, Error, Listing, MemoryPath, Position, Query, Receipt, Record, Result, Status, Store, StoreExt,
    VersionId, async_trait,
    rules::{self, Body, Step},
};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, RwLock};

struct JsonStore {
    file: PathBuf,
    state: RwLock<State>,
    /// Held from planning a commit until it is stored.
    writing: Mutex<()>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    status: Status,
    versions: BTreeMap<VersionId, StoredVersion>,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredVersion {
    record: Record,
    text: Option<String>,
    /// The position at which it stopped being current.
    until: Option<Position>,
}

impl State {
    fn apply(&mut self, step: Step) {
        match step {
            Step::Append { record, body, vacates } => {
                if let Some(old) = vacates.and_then(|(id, _)| self.versions.get_mut(&id)) {
                    old.until = Some(record.position());
                }
                let text = match body {
                    Body::None => None,
                    Body::Bytes(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
                    Body::SameAs(id) => self.versions.get(&id).and_then(|earlier| earlier.text.clone()),
                };
                self.versions.insert(record.id, StoredVersion { record, text, until: None });
            }
            Step::Redact { record, .. } => {
                if let Some(stored) = self.versions.get_mut(&record.id) {
                    stored.text.take_if(|_| record.content_sha256.is_none());
                    stored.record = record;
                }
            }
            Step::Prune { memory, through } => {
                self.versions.retain(|id, stored| stored.record.memory_id != memory || id.sequence() > through);
            }
        }
    }

    fn heads(&self, at: Option<Position>) -> Result<BTreeMap<&MemoryPath, &Record>> {
        let at = at.unwrap_or(self.status.position());
        self.status.check_readable(at)?;
        let current =
            |stored: &&StoredVersion| stored.record.position() <= at && stored.until.is_none_or(|until| until > at);
        Ok(self
            .versions
            .values()
            .filter(current)
            .filter_map(|stored| Some((stored.record.live_path()?, &stored.record)))
            .collect())
    }
}

impl JsonStore {
    fn open(file: PathBuf) -> Result<Self> {
        let state = match std::fs::read(&file) {
            Ok(json) => serde_json::from_slice(&json).map_err(|e| Error::damaged(file.display(), e))?,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => State::default(),
            Err(error) => return Err(Error::io(file, error)),
        };
        Ok(Self { file, state: RwLock::new(state), writing: Mutex::default() })
    }

    /// The rename is the commit point.
    fn save(&self, state: &State) -> std::io::Result<()> {
        let unfinished = self.file.with_extension("new");
        let mut file = std::fs::File::create(&unfinished)?;
        file.write_all(&serde_json::to_vec(state)?)?;
        file.sync_all()?;
        std::fs::rename(unfinished, &self.file)?;
        std::fs::File::open(self.file.with_file_name("."))?.sync_all()
    }
}

#[async_trait]
impl Store for JsonStore {
    async fn status(&self) -> Result<Status> {
        Ok(self.state.read().await.status)
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        Ok(self.state.read().await.heads(at)?.remove(path).cloned())
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        let state = self.state.read().await;
        let mut heads = state.heads(listing.at)?;
        heads.retain(|path, _| listing.prefix.contains(path) && path.as_str() > listing.start());
        Ok(heads.into_values().take(listing.limit).cloned().collect())
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        let state = self.state.read().await;
        let mut found: Vec<_> =
            state.versions.values().map(|stored| &stored.record).filter(|r| query.matches(r)).collect();
        if !query.oldest_first {
            found.reverse();
        }
        Ok(found.into_iter().take(query.limit).cloned().collect())
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        let state = self.state.read().await;
        Ok(versions.iter().map(|id| Some(state.versions.get(id)?.text.clone()?.into())).collect())
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        let _writing = self.writing.lock().await;
        let plan = rules::plan_on(self, &commit).await?;
        // No await follows, so a caller that gives up cannot part the file from the state.
        let mut state = self.state.write().await;
        let mut next = State { status: plan.status, ..state.clone() };
        plan.steps.into_iter().for_each(|step| next.apply(step));
        self.save(&next).map_err(|e| Error::io(&self.file, e))?;
        *state = next;
        Ok(plan.receipt)
    }

    /// Each commit has already replaced the whole file.
    async fn purge(&self) -> Result<()> {
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = tempfile::tempdir()?;
    let file = dir.path().join("memory.json");
    JsonStore::open(file.clone())?.write("deploy.md", "Run make ship.").await?;
    println!("After reopening: {}", JsonStore::open(file)?.read("deploy.md").await?.text);

    let open = async |dir: PathBuf| JsonStore::open(dir.join("memory.json"));
    for check in dreamstore::testing::conformance::check_all(&open).await {
        println!("ok  {}", check.replace('_', " "));
    }
    Ok(())
}

// The whole suite, as tests: `cargo test --all-features --example custom_backend`.
dreamstore::conformance!(|dir| async move { JsonStore::open(dir.join("memory.json")) });
