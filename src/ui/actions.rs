//! What the owner can do on the page. Each action is one call of the library.

use serde::Deserialize;
use serde_json::{Value, json};

use super::site::Site;
use crate::{
    Actor, Commit, CommitId, Result, VersionId,
    dream::Selection,
    erase::{Erasure, Needle},
    history::{self, Correction, Work},
    secrets::Secrets,
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    ReplaceLines {
        version: VersionId,
        first: usize,
        last: usize,
        text: String,
        reason: String,
    },
    DeleteNote {
        version: VersionId,
        reason: String,
    },
    Undo {
        undo: Undo,
        reason: String,
    },
    Accept {
        dream: String,
        changes: Vec<usize>,
    },
    Reword {
        dream: String,
        change: usize,
        text: String,
        reason: String,
    },
    /// With no `change`, all that wait.
    Reject {
        dream: String,
        change: Option<usize>,
        reason: String,
    },
    Discard {
        dream: String,
    },
    Cancel {
        dream: String,
    },
    Archive {
        dream: String,
    },
    Erase {
        text: String,
        regex: bool,
        every_store: bool,
        dry_run: bool,
    },
}

/// Work to take back.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Undo {
    Commit(CommitId),
    Dream(String),
}

impl From<Undo> for Work {
    fn from(undo: Undo) -> Self {
        match undo {
            Undo::Commit(id) => id.into(),
            Undo::Dream(id) => Actor::Dream(id.into()).into(),
        }
    }
}

impl Action {
    pub async fn run(self, site: &Site, store: &str) -> Result<Value> {
        let (store, owner) = (site.workspace.store(store).await?, &site.options.owner);
        let dreams = store.dreams().await?;
        let by_owner = |reason: String| Commit::by(owner.clone()).message(Secrets::default().mask(reason.trim()));
        Ok(match self {
            Self::ReplaceLines { version, first, last, text, reason } => {
                json!(
                    history::correct(&store, &Correction::replace(version, first..=last, text), by_owner(reason))
                        .await?
                )
            }
            Self::DeleteNote { version, reason } => {
                json!(history::correct(&store, &Correction::delete_note(version), by_owner(reason)).await?)
            }
            Self::Undo { undo: Undo::Commit(id), reason } => {
                json!(history::revert(&store, id, by_owner(reason)).await?.left)
            }
            Self::Undo { undo: Undo::Dream(id), reason } => json!(dreams.revert(&id, by_owner(reason)).await?.left),
            Self::Accept { dream, changes } => json!(dreams.apply(&dream, &Selection::changes(changes)).await?.review),
            Self::Reword { dream, change, text, reason } => {
                let reworded = Selection::changes([]).rewording(change, text).because(reason);
                json!(dreams.apply(&dream, &reworded).await?.review)
            }
            Self::Reject { dream, change, reason } => {
                let rejected = change.map_or_else(Selection::all, |change| Selection::changes([change]));
                json!(dreams.reject(&dream, &rejected.because(reason)).await?.review)
            }
            Self::Discard { dream } => json!(dreams.discard(&dream).await?.review),
            Self::Cancel { dream } => json!(dreams.cancel(&dream).await?.status),
            Self::Archive { dream } => json!(dreams.archive(&dream).await?.archived_at),
            Self::Erase { text, regex, every_store, dry_run } => {
                let needle = if regex { Needle::pattern(text.trim_end_matches('\n')) } else { Needle::text(&text) }?;
                let erasure = Erasure::of(needle).by(owner.clone()).dry_run(dry_run);
                json!(if every_store { site.workspace.erase(&erasure).await } else { store.erase(&erasure).await }?)
            }
        })
    }
}
