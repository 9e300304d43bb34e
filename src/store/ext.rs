//! The conveniences that every store has.

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use super::{damage, verify, version::Stored, walk};
use crate::{
    Actor, Change, Changes, Commit, Content, Cursor, Error, IntoPath, Listing, Loaded, Memory, MemoryId, Page,
    Position, Precondition, Prefix, Query, Record, Result, Settings, Store, StoreUsage, Target, Verification, Version,
    VersionId, error::if_found, task::retry_stale,
};

/// Shortcuts over any [`Store`]. Writes that take no actor are made by [`Actor::Host`]; build a
/// [`Commit`] to attribute them, give a message or make several at once.
///
/// ```
/// # use dreamstore::{Error, StoreExt, backend::MemoryStore};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// # let store = MemoryStore::default();
/// store.write("people/ada.md", "Likes tea.").await?;
/// let seen = store.read("people/ada.md").await?;
/// store.write_if("people/ada.md", "Likes green tea.", seen.sha256).await?;
/// let stale = store.write_if("people/ada.md", "Likes gin.", seen.sha256).await;
/// assert!(matches!(stale, Err(Error::PreconditionFailed { .. })));
/// # Ok(()) }
/// ```
#[async_trait]
pub trait StoreExt: Store {
    /// The memory at `path`, or [`Error::NotFound`].
    async fn read(&self, path: impl IntoPath) -> Result<Memory> {
        let path = path.into_path()?;
        self.current(&path).await?.ok_or_else(|| Error::NotFound(path.to_string()))
    }

    /// The memory at `path`, if there is one.
    async fn get(&self, path: impl IntoPath) -> Result<Option<Memory>> {
        self.current(&path.into_path()?).await
    }

    /// The memory that was at `path` at `position`.
    async fn read_at(&self, path: impl IntoPath, position: Position) -> Result<Memory> {
        let path = path.into_path()?;
        let head = self.head(&path, Some(position)).await?;
        load_one(self, head.ok_or_else(|| Error::NotFound(format!("{path} at position {position}")))?).await
    }

    /// The memory with this id, wherever it is now.
    async fn read_memory(&self, id: MemoryId) -> Result<Memory> {
        current(self, &id.into()).await?.ok_or_else(|| Error::NotFound(format!("memory {id}")))
    }

    /// The text of any version that has one.
    async fn read_version(&self, id: VersionId) -> Result<Memory> {
        let record = self.version(id).await?;
        if !record.is_live() {
            return Err(Error::Invalid(format!("version {id} is a deletion; read the version before it")));
        }
        load_one(self, record).await
    }

    /// The record of one version.
    async fn version(&self, id: VersionId) -> Result<Record> {
        let found = self.versions(&Query { id: Some(id), space: None, ..Query::default() }).await?.pop();
        found.ok_or_else(|| Error::NotFound(format!("version {id}")))
    }

    /// The newest version of a memory, which may be its deletion.
    async fn latest(&self, id: MemoryId) -> Result<Option<Record>> {
        Ok(self.versions(&Query { limit: 1, ..Query::of(id) }).await?.pop())
    }

    /// Loads the text of `records` together, checking each hash. Leaves out those that have none.
    async fn load(&self, mut records: Vec<Record>) -> Result<Vec<Memory>> {
        records.retain(|record| record.content_sha256.is_some());
        let ids: Vec<_> = records.iter().map(|record| record.id).collect();
        let contents = self.contents(&ids).await?;
        let mut memories = Vec::with_capacity(records.len());
        for (record, bytes) in records.into_iter().zip(contents) {
            if bytes.is_none() {
                confirm_removed(self, &record).await?;
            }
            memories.extend(Memory::assemble(record, bytes)?);
        }
        Ok(memories)
    }

    /// Like [`load`](Self::load), but names the damaged versions in place of failing.
    async fn load_sound(&self, records: Vec<Record>) -> Result<Loaded> {
        damage::load_sound(self, records).await
    }

    /// Makes or replaces the memory at `path`. Writing what is there adds no version.
    async fn write(&self, path: impl IntoPath, content: impl Into<Content> + Send) -> Result<Record> {
        self.change(Change::write(path.into_path()?, content)).await
    }

    /// Writes only if `precondition` holds, else fails with [`Error::PreconditionFailed`].
    async fn write_if(
        &self,
        path: impl IntoPath,
        content: impl Into<Content> + Send,
        precondition: impl Precondition + 'static,
    ) -> Result<Record> {
        self.change(Change::write(path.into_path()?, content).when(precondition)).await
    }

    /// Moves a memory to a free path.
    async fn rename(&self, from: impl IntoPath, to: impl IntoPath) -> Result<Record> {
        self.change(Change::rename(from.into_path()?, to.into_path()?)).await
    }

    /// Deletes a memory, keeping its history.
    async fn delete(&self, path: impl IntoPath) -> Result<Record> {
        self.change(Change::delete(path.into_path()?)).await
    }

    /// Commits one change, and gives the version that it left current.
    async fn change(&self, change: Change) -> Result<Record> {
        self.commit(change.into()).await?.into_version()
    }

    /// Replaces the text at `path` (`None` if absent) with what `edit` makes of it, reading and
    /// editing again whenever another writer gets there first.
    async fn modify<F>(&self, path: impl IntoPath, actor: Actor, edit: F) -> Result<Record>
    where
        F: for<'t> Fn(Option<&'t str>) -> Result<String> + Send + Sync,
    {
        let path = path.into_path()?;
        retry_stale(|| async {
            let seen = self.get(&path).await?;
            let text = edit(seen.as_ref().map(|memory| memory.text.as_str()))?;
            let change = Change::write(path.clone(), text).when(seen.map(|memory| memory.record.id));
            self.commit(Commit::by(actor.clone()).with(change)).await?.into_version()
        })
        .await
    }

    /// One page of a folder. Anything more than `depth` levels down is rolled up into its folder;
    /// a depth of 0 has no limit.
    async fn browse(&self, listing: &Listing, depth: usize) -> Result<Page> {
        walk::browse(self, listing, depth).await
    }

    /// The version of every memory in `prefix`, in path order and all from one position.
    fn walk(&self, prefix: Prefix) -> BoxStream<'_, Result<Record>> {
        walk::flatten(walk::heads(self, prefix))
    }

    /// Like [`walk`](Self::walk), with the text. It holds a few megabytes at a time.
    fn memories(&self, prefix: Prefix) -> BoxStream<'_, Result<Memory>> {
        walk::memories(self, prefix)
    }

    /// Like [`memories`](Self::memories), a batch at a time, naming the damaged ones in place of failing.
    fn sound_memories(&self, prefix: Prefix) -> BoxStream<'_, Result<Loaded>> {
        walk::sound_memories(self, prefix)
    }

    /// Every version that `query` selects, a page of [`Query::limit`] at a time.
    fn pages(&self, query: Query) -> BoxStream<'_, Result<Vec<Record>>> {
        walk::versions(self, query)
    }

    /// The memory that is at `path` or, if none is, the last one that was.
    async fn memory_at(&self, path: impl IntoPath) -> Result<MemoryId> {
        let path = path.into_path()?;
        let query = Query { path: Some(path.clone()), space: None, limit: 1, ..Query::default() };
        let last = self.versions(&query).await?.pop();
        last.map(|record| record.memory_id).ok_or_else(|| Error::NotFound(path.to_string()))
    }

    /// The newest `limit` versions of [the memory at](Self::memory_at) `path`, through its renames.
    async fn history<'s>(&'s self, path: impl IntoPath, limit: usize) -> Result<Vec<Box<dyn Version + 's>>> {
        let records = self.versions(&Query { limit, ..Query::of(self.memory_at(path).await?) }).await?;
        Ok(records.into_iter().map(|record| Box::new(Stored { store: self, record }) as _).collect())
    }

    /// The change feed: the next commits after `since`, about 1,000 records at a time.
    ///
    /// Fails with [`Error::PositionLost`] if some were pruned, or the store has another history now.
    async fn changes(&self, since: Cursor) -> Result<Changes> {
        walk::changes(self, since).await
    }

    /// [Redacts](Change::redact) a past version, and returns once its bytes are gone.
    async fn redact(&self, version: VersionId, actor: Actor) -> Result<Record> {
        self.commit(Commit::by(actor).with(Change::redact(version))).await?;
        self.purge().await?;
        self.version(version).await
    }

    /// How much the store holds. This takes one [`status`](Store::status), except that a store whose
    /// last commit was made by an earlier release is read through.
    async fn usage(&self) -> Result<StoreUsage> {
        let status = self.status().await?;
        status.check_exists()?;
        match status.usage() {
            Some(usage) => Ok(usage),
            None => StoreUsage::count(self).await,
        }
    }

    /// Changes the store's settings.
    async fn configure<F>(&self, edit: F) -> Result<()>
    where
        F: for<'s> Fn(&'s mut Settings) + Send + Sync,
    {
        let rewrite = |stored: Option<&str>| {
            let mut settings = stored.map_or(Ok(Settings::default()), |json| Settings::parse(json.as_bytes()))?;
            edit(&mut settings);
            serde_json::to_string(&settings).map_err(|e| Error::storage("encoding the settings", e))
        };
        self.modify(Settings::path(), Actor::Host, rewrite).await.map(drop)
    }

    /// Checks every hash, the log's continuity, that the listing agrees with the log, and the
    /// backend's own structures. A workspace's store also checks its transcripts, the library's
    /// records and its entry in the catalog. One [`Error::Damaged`] names the faults found.
    async fn verify(&self) -> Result<Verification> {
        verify::verify(self).await
    }
}

impl<S: Store + ?Sized> StoreExt for S {}

async fn load_one<S: Store + ?Sized>(store: &S, record: Record) -> Result<Memory> {
    let id = record.id;
    let bytes = store.content_just_found(id).await?;
    if bytes.is_none() {
        confirm_removed(store, &record).await?;
    }
    Memory::assemble(record, bytes)?.ok_or(Error::Redacted(id))
}

/// Reads a memory, looking again if its version is replaced and redacted during the read.
pub(super) async fn current<S: Store + ?Sized>(store: &S, target: &Target) -> Result<Option<Memory>> {
    let mut gone = None;
    loop {
        let head = match target {
            Target::Path(path) => store.head(path, None).await?,
            Target::Id(id) => store.latest(*id).await?.filter(Record::is_live),
        };
        let Some(head) = head else { return Ok(None) };
        match load_one(store, head).await {
            Err(Error::Redacted(id)) if gone != Some(id) => gone = Some(id),
            loaded => return loaded.map(Some),
        }
    }
}

/// Missing content is damage, unless the version was redacted or pruned since `record` was read.
async fn confirm_removed<S: Store + ?Sized>(store: &S, record: &Record) -> Result<()> {
    if if_found(store.version(record.id).await)?.is_some_and(|now| now.content_sha256.is_some()) {
        return Err(record.id.missing_content());
    }
    Ok(())
}
