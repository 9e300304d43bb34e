//! The one object whose presence means that a store exists.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    bucket::{Bucket, Created},
    format::{Id, json},
};
use crate::{Error, Result};

const KEY: &str = "store.json";
const FORMAT: u32 = 1;

/// How long a deleted store's log outlasts its marker. A writer that saw the marker more recently
/// than this knows that the slot it won was never taken before.
pub(super) const GRACE: Duration = Duration::from_millis(500);

#[derive(Serialize, Deserialize)]
struct MarkerJson {
    format: u32,
    /// Names the folder of the log and packs, so that nothing that a stale handle writes can become
    /// part of a later store of the same name.
    id: Id,
}

pub(super) struct Marker {
    folder: Bucket,
    pub id: Id,
}

impl Marker {
    /// The marker that `folder` is thought to have.
    pub fn with_id(folder: &Bucket, id: Id) -> Self {
        Self { folder: folder.clone(), id }
    }

    pub async fn read(folder: &Bucket) -> Result<Option<Self>> {
        folder.get(KEY).await?.map(|found| Self::decode(folder, &found.bytes)).transpose()
    }

    fn decode(folder: &Bucket, json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct AnyFormat {
            format: u32,
        }
        let AnyFormat { format } = serde_json::from_slice(json).map_err(|e| folder.damaged(KEY, e))?;
        if format > FORMAT {
            return Err(Error::NewerFormat { what: folder.name(""), found: format, supported: FORMAT });
        }
        let MarkerJson { id, .. } = serde_json::from_slice(json).map_err(|e| folder.damaged(KEY, e))?;
        Ok(Self::with_id(folder, id))
    }

    /// Of processes that race to make a store, all get the winner's.
    pub async fn create(folder: &Bucket) -> Result<Self> {
        let id = Id::random();
        let json = json(&MarkerJson { format: FORMAT, id })?;
        match folder.create(KEY, json.into()).await? {
            Created::Ours { .. } => Ok(Self::with_id(folder, id)),
            Created::Theirs(found) => Self::decode(folder, &found.bytes),
            Created::Unknown(error) => Err(error),
        }
    }

    /// Where the store's other objects are.
    pub fn contents(&self) -> Bucket {
        self.folder.inside(&self.id.to_string())
    }

    pub async fn exists(&self) -> Result<bool> {
        Ok(Self::read(&self.folder).await?.is_some_and(|found| found.id == self.id))
    }

    pub async fn destroy(folder: &Bucket) -> Result<()> {
        folder.delete([KEY.into()]).await?;
        tokio::time::sleep(GRACE).await;
        folder.delete(folder.list("").await?).await
    }
}
