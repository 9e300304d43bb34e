//! What a host may allow its stores: a policy for each commit, and the transcripts' share of usage and quota.

use std::sync::Arc;

use async_trait::async_trait;

use super::{NamedStore, StoreInfo, Workspace};
use crate::{Commit, PlannedCommit, Receipt, Result, Store, StoreExt, StoreUsage};

type Check = dyn Fn(&StoreInfo, &PlannedCommit) -> Result<(), String> + Send + Sync;

/// The policies of one handle to a workspace.
#[derive(Clone, Default)]
pub(super) struct WorkspacePolicy(Option<Arc<Check>>);

impl WorkspacePolicy {
    /// `commit`, made to land only if the policy accepts it for `store`.
    pub fn attach(&self, store: &StoreInfo, commit: Commit) -> Commit {
        let Some(check) = self.0.clone() else { return commit };
        let store = store.clone();
        commit.checked_by(move |planned| check(&store, planned))
    }

    /// One of the parts of the store that `info` describes, with the policy on each of its commits.
    pub fn guard(&self, info: &StoreInfo, part: Arc<dyn Store>) -> Arc<dyn Store> {
        match self.0 {
            Some(_) => Arc::new(Guarded { part, info: info.clone(), policy: self.clone() }),
            None => part,
        }
    }
}

struct Guarded {
    part: Arc<dyn Store>,
    info: StoreInfo,
    policy: WorkspacePolicy,
}

#[async_trait]
impl Store for Guarded {
    crate::forward!(reads, purge, check_storage => self.part);

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        self.part.commit(self.policy.attach(&self.info, commit)).await
    }
}

impl Workspace {
    /// This workspace, with `policy` deciding on each commit to the stores that are opened through it. A commit that
    /// it refuses changes nothing, and fails with [`Error::Refused`](crate::Error::Refused) and the reason, which a
    /// model may read. Policies that were added before still apply.
    ///
    /// It sees every change to notes and transcripts, whoever makes it. It never sees an erasure, a prune or the
    /// library's own records, so it cannot block those. It runs inside the commit, like a
    /// [`Precondition`](crate::Precondition), so it must be quick and must not block, and it may be asked twice.
    ///
    /// ```
    /// # use dreamstore::{Error, StoreExt, Workspace};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// let workspace = Workspace::open("memory://").await?.with_policy(|store, commit| {
    ///     let is_large = commit.changes.iter().any(|change| change.bytes > 10);
    ///     if is_large && store.name.starts_with("trial") { Err("a trial keeps only short notes".into()) } else { Ok(()) }
    /// });
    /// let store = workspace.open_or_create("trial-ada").await?;
    /// assert!(matches!(store.write("a.md", "Likes green tea.").await, Err(Error::Refused { .. })));
    /// # Ok(()) }
    /// ```
    #[must_use = "the policy applies only to the workspace that this returns"]
    pub fn with_policy(
        self,
        policy: impl Fn(&StoreInfo, &PlannedCommit) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        let Self { shared, policy: WorkspacePolicy(earlier) } = self;
        let both = move |store: &StoreInfo, commit: &PlannedCommit| {
            earlier.as_ref().map_or(Ok(()), |earlier| earlier(store, commit))?;
            policy(store, commit)
        };
        Self { shared, policy: WorkspacePolicy(Some(Arc::new(both))) }
    }
}

impl NamedStore {
    /// How much the store holds, with its transcripts. It takes the same short time for a store of any size.
    pub async fn usage(&self) -> Result<StoreUsage> {
        let transcripts = self.transcript_store().await?;
        let (mut usage, of_transcripts) = tokio::try_join!(self.parts.notes.usage(), transcripts.usage())?;
        usage.transcript_bytes += of_transcripts.transcript_bytes;
        usage.record_bytes += of_transcripts.record_bytes;
        Ok(usage)
    }

    /// Transcripts have a store of their own, whose commits can check only its own settings.
    pub(super) async fn pass_quota_to_transcripts(&self) -> Result<()> {
        let transcripts = self.transcript_store().await?;
        // Looking again afterwards makes the last of two racing changes hold in both stores.
        loop {
            let limit = self.status().await?.settings.quota.transcript_bytes;
            if transcripts.status().await?.settings.quota.transcript_bytes == limit {
                return Ok(());
            }
            transcripts.configure(|settings| settings.quota.transcript_bytes = limit).await?;
        }
    }
}
