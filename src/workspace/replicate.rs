//! New stores made from existing ones.

use super::{NamedStore, StoreDetails, StoreInfo, Workspace, sibling};
use crate::{Error, Position, Result, Store, replicate};

/// How often to start a copy that prunes keep overtaking.
const MOST_STARTS: usize = 3;

impl Workspace {
    /// Makes a new store with the history of another up to position `at`, or up to now. It has no
    /// transcripts, and is [unfinished](Self::unfinished) until it is whole. See [`replicate::fork`]
    /// for what it holds.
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
        let fill = || async {
            // Nothing but an erasure writes to an unfinished fork.
            replicate::fork(&source, at, &self.open_part(&id).await?).await.map_err(|error| match error.is_conflict() {
                true => Error::Conflict("an erasure changed the fork while it was being made; fork again".into()),
                false => error,
            })
        };
        let (fork, shared) = self.add_filled(info, fill).await?;
        // An erasure may have gone through the fork before the text arrived there.
        replicate::follow_removals(&source, shared, began, &fork).await?;
        Ok(fork)
    }

    /// Copies a store into another workspace, on any backend, with its id, details, history,
    /// transcripts and dreams. The copy is [unfinished](Self::unfinished) until it is whole; if
    /// interrupted, call this again. It is not archived, and has none of the source's synced folders.
    pub async fn copy_to(&self, name_or_id: &str, other: &Workspace) -> Result<NamedStore> {
        let source = self.store(name_or_id).await?;
        let id = source.id();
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

    /// Lists a store as unfinished, makes and fills its parts, and lists it as whole.
    async fn add_filled<T, F>(&self, info: StoreInfo, fill: impl Fn() -> F) -> Result<(NamedStore, T)>
    where
        F: Future<Output = Result<T>>,
    {
        self.check_writable()?;
        let (catalog, id, mut starts) = (&self.0.catalog, &info.id, 0);
        loop {
            starts += 1;
            catalog.begin(&info).await?;
            let attempt = async {
                self.make_parts(id).await?;
                let filled = fill().await?;
                Ok::<_, Error>((catalog.finish(id).await?, filled))
            };
            let error = match attempt.await {
                Ok((whole, filled)) => return Ok((self.attach(whole).await?, filled)),
                // The parts may be the work of another process that is making the same copy.
                Err(Error::PreconditionFailed { .. }) => {
                    return Err(Error::Conflict(format!(
                        "another copy or an erasure is writing to store {id} in the destination; copy again once it ends"
                    )));
                }
                Err(error) => error,
            };
            if catalog.get(id).await?.is_some_and(|(listed, _)| !listed.unfinished) {
                return Err(error);
            }
            self.destroy_parts(id).await?;
            catalog.remove(id).await?;
            if starts == MOST_STARTS
                || !matches!(error, Error::PositionLost { .. } | Error::Conflict(_) | Error::Diverged)
            {
                return Err(error);
            }
        }
    }
}
