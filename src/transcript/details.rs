//! Where a session took place and who was in it.
//!
//! Details change while events never do, so they are a record of their own beside the chunks.

use std::collections::HashMap;

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::{ERASED, Transcripts, chunk, folders::relist, private::Private};
use crate::{Absent, Actor, Change, Commit, Error, Memory, MemoryPath, Prefix, Result, StoreExt, task::retry_stale};

/// A longer detail is refused.
const MOST_DETAIL_BYTES: usize = 4096;

/// What is known of a session besides its events. Importers fill in what a log says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Details {
    /// The working directory that it started in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    /// The git branch that it was last on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The program that ran it, such as `claude-code` or `codex`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Its latest title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The person whose session it is. An event's own [`name`](super::Event::name) comes first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
    /// The folder of the notes that it [belongs to](Transcripts::within), such as `/users/ada/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
}

impl Details {
    pub(crate) fn belongs_to(&self, folder: &Prefix) -> bool {
        self.folder.as_deref().unwrap_or("/") == folder.as_str()
    }

    /// Takes in what a log says further on. The branch and the title follow it, and the rest stay as
    /// they began. Nothing replaces a detail that text was erased from, since the log still holds that text.
    pub(super) fn follow(&mut self, mut later: Self) {
        let changes = [false, true, false, true, false];
        for ((own, later), changes) in self.fields_mut().into_iter().zip(later.fields_mut()).zip(changes) {
            if own.as_ref().is_none_or(|own| changes && !own.contains(ERASED)) {
                *own = later.take().filter(|later| later.len() <= MOST_DETAIL_BYTES).or(own.take());
            }
        }
    }

    fn fields_mut(&mut self) -> [&mut Option<String>; 5] {
        [&mut self.directory, &mut self.branch, &mut self.agent, &mut self.title, &mut self.speaker]
    }

    /// A damaged record reads as empty, since the events are still of use. `verify` names it.
    pub(super) fn of(record: &Memory) -> Self {
        record.json().unwrap_or_default()
    }
}

/// The details that are known, on one line: `"Fix login" · ada · codex · /work/shop · branch main`.
impl std::fmt::Display for Details {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let title = self.title.as_ref().map(|title| format!("\"{title}\""));
        let branch = self.branch.as_ref().map(|branch| format!("branch {branch}"));
        let known = [&title, &self.speaker, &self.agent, &self.directory, &branch].into_iter().flatten();
        f.write_str(&known.map(|part| part.replace(char::is_control, " ")).collect::<Vec<_>>().join(" · "))
    }
}

impl Transcripts {
    /// The details of transcript `id`, which are empty if none are known.
    pub async fn details(&self, id: &str) -> Result<Details> {
        let details = self.stored_details(id).await?;
        Ok(if self.folder.as_ref().is_none_or(|folder| details.belongs_to(folder)) {
            details
        } else {
            Details::default()
        })
    }

    pub(super) async fn stored_details(&self, id: &str) -> Result<Details> {
        match self.store.get(chunk::details_path(id)?).await {
            Err(Error::Damaged { .. }) => Ok(Details::default()),
            found => Ok(found?.as_ref().map(Details::of).unwrap_or_default()),
        }
    }

    /// Changes the details of transcript `id`, before or after its events are recorded. Secrets are
    /// masked. `edit` is called again if another writer gets there first.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use dreamstore::{backend::MemoryStore, transcript::Transcripts};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// # let transcripts = Transcripts::new(Arc::new(MemoryStore::default()));
    /// transcripts.describe("s1", |details| details.speaker = Some("Ada".into())).await?;
    /// assert_eq!(transcripts.details("s1").await?.speaker.as_deref(), Some("Ada"));
    /// # Ok(()) }
    /// ```
    pub async fn describe(&self, id: &str, edit: impl Fn(&mut Details)) -> Result<()> {
        self.claim(id).await?;
        self.edit_details(id, edit).await
    }

    pub(super) async fn edit_details(&self, id: &str, edit: impl Fn(&mut Details)) -> Result<()> {
        let (path, tombstone) = (chunk::details_path(id)?, chunk::tombstone(id)?);
        retry_stale(|| async {
            let seen = self.store.head(&path, None).await?.map(|record| record.id);
            let old = self.stored_details(id).await?;
            let mut new = old.clone();
            edit(&mut new);
            let folder = new.folder.as_deref().map(str::parse::<Prefix>).transpose()?;
            new.folder = folder.filter(|folder| !folder.is_root()).map(|folder| folder.to_string());
            let mut kept = old.clone();
            let changed = new.fields_mut().into_iter().zip(kept.fields_mut()).filter(|(new, kept)| new != kept);
            for text in changed.filter_map(|(new, _)| new.as_mut()) {
                Error::check_size("a detail of a transcript, in bytes,", text.len(), MOST_DETAIL_BYTES)?;
                *text = self.secrets.mask(&Private::default().hide(text)).into();
            }
            if new == old || self.store.head(&tombstone, None).await?.is_some() {
                return Ok(());
            }
            let json = serde_json::to_string(&new).map_err(|e| Error::storage("encoding a transcript's details", e))?;
            let mut changes = vec![Change::require(&tombstone, Absent), Change::write(path.clone(), json).when(seen)];
            if new.folder != old.folder {
                changes.extend(relist(&self.store, id, old.folder.as_deref(), new.folder.as_deref()).await?);
            }
            self.store.commit(Commit::by(Actor::Host).with_all(changes)).await.map(drop)
        })
        .await
    }

    /// The details of every transcript that has any, by the path of their record.
    pub(super) async fn all_details(&self) -> Result<HashMap<MemoryPath, Details>> {
        let (mut all, mut batches) = (HashMap::new(), self.store.sound_memories(chunk::details_root()));
        while let Some(batch) = batches.try_next().await? {
            all.extend(batch.memories.iter().map(|record| (record.path.clone(), Details::of(record))));
        }
        Ok(all)
    }
}
