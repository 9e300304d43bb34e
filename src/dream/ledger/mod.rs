//! Where dreams keep their records: under `/dreams/` in the system space of the notes' own store,
//! so that edits and the record of them land in one commit.
//!
//! | Path | Holds |
//! |---|---|
//! | `jobs/ID.json` | the job |
//! | `leases/ID.json` | a running job's right to write |
//! | `read/ID.json`, `read/folded.json` | the events that a recent job read; those that all older ones did |
//! | `last/NAME.json` | the id of the newest job of each dream |
//! | `kept/NAME.json` | what passes keep between jobs |
//! | `refinements/ID.json` | the rounds of a refinement, by its first job |
//! | `ID/work/`, `ID/log/` | finished steps, until the job completes; its model calls |
//! | `ID/proposal.json`, `ID/changes/` | the proposal |

mod excerpts;
pub mod marks;
pub mod proposals;
pub mod reads;

use futures_util::TryStreamExt;
use serde::{Serialize, de::DeserializeOwned};

use super::{Job, Options};
use crate::{Change, Content, Error, MemoryPath, Prefix, Result, Store, StoreExt, VersionId, apart};

fn folder(name: &str) -> Result<Prefix> {
    Ok(MemoryPath::system(&format!("dreams/{name}"))?.as_folder())
}

fn file(folder: Result<Prefix>, name: &str) -> Result<MemoryPath> {
    folder?.join(&format!("{name}.json"))
}

pub fn jobs() -> Result<Prefix> {
    folder("jobs")
}

pub fn leases() -> Result<Prefix> {
    folder("leases")
}

pub fn refinements() -> Result<Prefix> {
    folder("refinements")
}

pub fn job(id: &str) -> Result<MemoryPath> {
    file(jobs(), id).map_err(|_| missing(id))
}

pub fn lease(id: &str) -> Result<MemoryPath> {
    file(leases(), id)
}

/// Jobs that are confined to different folders do not wait for each other.
pub fn last(dream: &str, options: &Options) -> Result<MemoryPath> {
    let confined = options.folders.only().map(|only| format!("{}-{dream}", apart::key(only)));
    file(folder("last"), confined.as_deref().unwrap_or(dream))
}

pub fn kept(name: &str) -> Result<MemoryPath> {
    file(folder("kept"), name)
}

pub fn work(id: &str) -> Result<Prefix> {
    folder(&format!("{id}/work"))
}

pub fn log(id: &str) -> Result<Prefix> {
    folder(&format!("{id}/log"))
}

fn missing(id: &str) -> Error {
    Error::NotFound(format!("dream {id:.80}"))
}

pub async fn read_job(store: &dyn Store, id: &str) -> Result<(Job, VersionId)> {
    let stored = store.get(job(id)?).await?.ok_or_else(|| missing(id))?;
    Ok((stored.json()?, stored.record.id))
}

pub fn write_job(record: &Job) -> Result<Change> {
    write(job(&record.id)?, record)
}

pub fn write(path: MemoryPath, value: &impl Serialize) -> Result<Change> {
    Ok(Change::write(path, Content::json(value)?))
}

pub async fn read_all<T: DeserializeOwned + Send>(store: &dyn Store, folder: Prefix) -> Result<Vec<T>> {
    store.memories(folder).and_then(|record| std::future::ready(record.json())).try_collect().await
}
