//! Trying an undo before making it.

use std::sync::Arc;

use serde::Serialize;

use super::NamedStore;
use crate::{
    Actor, Commit, Result, Snapshot, Store,
    dream::Draft,
    history::{self, FileDiff, Left, Work},
};

/// What a [revert](history::revert) would do now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RevertPreview {
    /// Each note that it would change, delete or bring back, in path order.
    pub files: Vec<FileDiff>,
    /// The notes that it could not put back, or not wholly.
    pub left: Vec<Left>,
}

impl NamedStore {
    /// Runs [`history::revert`] on a draft, to show what it would touch. The store does not change.
    pub async fn preview_revert(&self, work: impl Into<Work> + Send) -> Result<RevertPreview> {
        let now = Snapshot::now(Arc::new(self.clone()) as Arc<dyn Store>).await?;
        let before = now.cursor().position;
        let draft = Draft::over(now).await?;
        let undone = history::revert(&draft, work, Commit::by(Actor::Host)).await?;
        Ok(RevertPreview { files: history::diff_store(&draft, before, undone.position).await?, left: undone.left })
    }
}
