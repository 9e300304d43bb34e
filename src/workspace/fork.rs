//! Forking a store, and filling a new store in a way that survives a kill.

use super::{NamedStore, StoreDetails, StoreInfo, Workspace};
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
        let fill = || async {
            let notes = self.policy.guard(&info, self.open_part(&info.id).await?);
            // Nothing but an erasure writes to an unfinished fork.
            replicate::fork(&source, at, &notes).await.map_err(|error| match error.is_conflict() {
                true => Error::Conflict("an erasure changed the fork while it was being made; fork again".into()),
                false => error,
            })
        };
        let (fork, shared) = self.add_filled(info.clone(), fill).await?;
        // An erasure may have gone through the fork before the text arrived there.
        replicate::follow_removals(&source, shared, began, &fork).await?;
        fork.pass_quota_to_transcripts().await.map(|()| fork)
    }

    /// Lists a store as unfinished, makes and fills its parts, and lists it as whole.
    pub(super) async fn add_filled<T, F>(&self, info: StoreInfo, fill: impl Fn() -> F) -> Result<(NamedStore, T)>
    where
        F: Future<Output = Result<T>>,
    {
        self.check_writable()?;
        let (catalog, id, mut starts) = (&self.shared.catalog, &info.id, 0);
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
                Err(lost @ Error::PreconditionFailed { .. }) => return Err(explain_race(id, lost)),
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

/// A copy's commits fail their precondition when someone else has written to the destination.
pub(super) fn explain_race(id: &str, error: Error) -> Error {
    match error {
        Error::PreconditionFailed { .. } => Error::Conflict(format!(
            "another copy or an erasure is writing to store {id} in the destination; copy again once it ends"
        )),
        other => other,
    }
}
