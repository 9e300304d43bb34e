//! New stores made from existing ones.

use super::{NamedStore, StoreDetails, StoreInfo, Workspace, sibling};
use crate::{Error, Position, Result, Store, replicate};

/// How often to start a copy that prunes keep overtaking.
const MOST_STARTS: usize = 3;

impl Workspace {
    /// Makes a new store with the history of another up to position `at`, or up to now. It has no
    /// transcripts, and appears only once it is whole. See [`replicate::fork`] for what it holds.
    ///
    /// ```
    /// # use dreamstore::{StoreExt, Workspace};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// # let workspace = Workspace::open("memory://").await?;
    /// # let team = workspace.create("team").await?;
    /// let first = team.write("deploy.md", "Run make ship.").await?;
    /// team.write("deploy.md", "Run make launch.").await?;
    /// let trial = workspace.fork("team", Some(first.position()), "trial").await?;
    /// assert_eq!(trial.read("deploy.md").await?.text, "Run make ship.");
    /// # Ok(()) }
    /// ```
    pub async fn fork(
        &self,
        name_or_id: &str,
        at: Option<Position>,
        details: impl Into<StoreDetails>,
    ) -> Result<NamedStore> {
        let source = self.store(name_or_id).await?;
        let forked_from = [&source.info.forked_from[..], &[source.id().into()]].concat();
        let info = StoreInfo { forked_from, ..StoreInfo::new(&details.into())? };
        let began = source.status().await?.position();
        let id = info.id.clone();
        let fill = || async { replicate::fork(&source, at, &self.open_part(&id).await?).await };
        let (fork, shared) = self.add_filled(info, fill).await?;
        // An erasure that ran before the fork was listed could not reach it.
        replicate::follow_removals(&source, shared, began, &fork).await?;
        Ok(fork)
    }

    /// Copies a store into another workspace, on any backend, with its id, details, history,
    /// transcripts and dreams. The copy appears only once it is whole; if interrupted, call this
    /// again. It is not archived, and has none of the source's synced folders.
    pub async fn copy_to(&self, name_or_id: &str, other: &Workspace) -> Result<NamedStore> {
        let source = self.store(name_or_id).await?;
        let id = source.id();
        if other.0.catalog.get(id).await?.is_some() {
            return Err(Error::Conflict(format!(
                "the destination already has store {id}; delete it there, or fork it"
            )));
        }
        let fill = || async {
            let (notes, transcripts) = (other.open_part(id).await?, other.open_part(&sibling(id)).await?);
            let source_transcripts = source.transcript_store().await?;
            replicate::copy(&source_transcripts, &transcripts).await?;
            replicate::copy(&source, &notes).await?;
            // A dream may have ended meanwhile, and the copy must hold every event that it read.
            replicate::copy(&source_transcripts, &transcripts).await?;
            replicate::make_independent(&notes).await
        };
        Ok(other.add_filled(StoreInfo { archived_at: None, ..source.info.clone() }, fill).await?.0)
    }

    /// Makes a store's parts, fills them, and only then lists the store.
    async fn add_filled<T, F>(&self, info: StoreInfo, fill: impl Fn() -> F) -> Result<(NamedStore, T)>
    where
        F: Future<Output = Result<T>>,
    {
        let mut starts = 0;
        loop {
            starts += 1;
            self.make_parts(&info.id).await?;
            let error = match fill().await {
                Ok(filled) => {
                    self.0.catalog.add(&info, None).await?;
                    return Ok((self.attach(info).await?, filled));
                }
                Err(error) => error,
            };
            // Another process is making the same copy, and the parts are its own.
            if matches!(error, Error::PreconditionFailed { .. }) || self.0.catalog.get(&info.id).await?.is_some() {
                return Err(error);
            }
            // Erasure cannot reach a store that is not listed.
            self.destroy_parts(&info.id).await?;
            if starts == MOST_STARTS || !matches!(error, Error::PositionLost { .. } | Error::Conflict(_)) {
                return Err(error);
            }
        }
    }
}
