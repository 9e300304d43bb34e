//! What the feed knows of each store. `/stores/ID/notes` and its like each hold a version id that changes
//! whenever that aspect of the store does.

use std::collections::BTreeMap;

use crate::{
    Change, Listing, MemoryPath, Prefix, Query, Record, Result, Sha256, Space, Store,
    workspace::{Workspace, transcripts_name},
};

const FOLDER: &str = "/stores/";
const UNREADABLE: &str = "unreadable";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Aspect {
    Created,
    Details,
    Notes,
    Transcripts,
    Records,
    Deleted,
}

impl Aspect {
    const ALL: [Self; 6] = [Self::Created, Self::Details, Self::Notes, Self::Transcripts, Self::Records, Self::Deleted];

    fn name(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Details => "details",
            Self::Notes => "notes",
            Self::Transcripts => "transcripts",
            Self::Records => "records",
            Self::Deleted => "deleted",
        }
    }

    /// The store's id and the aspect that are recorded at `path`.
    pub fn at(path: &MemoryPath) -> Option<(String, Self)> {
        let (id, name) = path.as_str().strip_prefix(FOLDER)?.split_once('/')?;
        Some((id.into(), Self::ALL.into_iter().find(|aspect| aspect.name() == name)?))
    }
}

/// How one store differs from what the feed has recorded.
#[derive(Default)]
pub(super) struct Difference {
    pub changed: Vec<Aspect>,
    /// Brings the record up to date, unless another reading has changed it meanwhile.
    pub update: Vec<Change>,
    /// The store could not be read, which counts as a change to its notes and transcripts.
    pub is_unreadable: bool,
}

impl Difference {
    pub async fn of(workspace: &Workspace, feed: &dyn Store, id: &str) -> Result<Self> {
        // The record is read first, so that what replaces it is never older.
        let folder: Prefix = format!("{FOLDER}{id}/").parse()?;
        let recorded = feed.list(&Listing { limit: Aspect::ALL.len(), ..Listing::of(folder.clone()) }).await?;
        let (mut difference, mut present) = (Self::default(), BTreeMap::new());
        match workspace.shared.catalog.head(id).await? {
            None => present.extend([(Aspect::Deleted, String::new())]),
            Some((info, _)) if info.unfinished => return Ok(difference),
            Some((_, entry)) => {
                present
                    .extend([(Aspect::Created, entry.memory_id.to_string()), (Aspect::Details, entry.id.to_string())]);
                present.extend(newest_versions(workspace, id).await.unwrap_or_else(|error| {
                    tracing::warn!(error.type = error.kind(), store = id, "the feed could not read a store");
                    difference.is_unreadable = true;
                    vec![(Aspect::Notes, UNREADABLE.into()), (Aspect::Transcripts, UNREADABLE.into())]
                }));
            }
        }
        for aspect in Aspect::ALL {
            let path = folder.join(aspect.name())?;
            let old = recorded.iter().find(|record| record.path.as_ref() == Some(&path));
            match present.remove(&aspect) {
                Some(new) if old.and_then(|old| old.content_sha256) != Some(Sha256::of(&new)) => {
                    difference.changed.push(aspect);
                    difference.update.push(Change::write(path, new).when(old.map(|old| old.id)));
                }
                Some(_) => {}
                None => difference.update.extend(old.into_iter().flat_map(remove)),
            }
        }
        Ok(difference)
    }
}

/// Deletes a record of the feed. If it has changed or gone, the commit fails as one that lost a race does.
pub(super) fn remove(record: &Record) -> [Change; 2] {
    [Change::require(record.memory_id, record.id), Change::delete(record.memory_id)]
}

/// It goes past the pool, so that a reading does not push out the stores that are in use.
async fn newest_versions(workspace: &Workspace, id: &str) -> Result<Vec<(Aspect, String)>> {
    let (notes, transcripts) =
        (workspace.open_in_backend(id).await?, workspace.open_in_backend(&transcripts_name(id)).await?);
    let mut newest = Vec::new();
    for (aspect, part, space) in [
        (Aspect::Notes, &notes, Some(Space::Notes)),
        (Aspect::Records, &notes, Some(Space::System)),
        (Aspect::Transcripts, &transcripts, None),
    ] {
        let found = part.versions(&Query { space, limit: 1, ..Query::default() }).await?;
        newest.extend(found.iter().map(|record| (aspect, record.id.to_string())));
    }
    Ok(newest)
}
