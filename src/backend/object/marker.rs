//! The one object whose presence means that a store exists.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Bucket, Created, format::Id};
use crate::{Error, Result};

const KEY: &str = "store.json";
const FORMAT: u32 = 1;

/// How long a deleted store's log outlasts its marker. A writer that saw the marker more recently
/// than this knows that the slot it won was never taken before.
pub(super) const GRACE: Duration = Duration::from_millis(500);

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    /// Names the folder of the log and packs, so that nothing that a stale handle writes can become
    /// part of a later store of the same name.
    id: Id,
}

pub(super) struct Marker {
    folder: Bucket,
    id: Id,
}

impl Marker {
    pub async fn read(folder: &Bucket) -> Result<Option<Self>> {
        folder.get(KEY).await?.map(|json| Self::decode(folder, &json)).transpose()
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
        let Stored { id, .. } = serde_json::from_slice(json).map_err(|e| folder.damaged(KEY, e))?;
        Ok(Self { folder: folder.clone(), id })
    }

    /// Of processes that race to make a store, all get the winner's.
    pub async fn create(folder: &Bucket) -> Result<Self> {
        let id = Id::random();
        let json = super::format::json(&Stored { format: FORMAT, id })?;
        match folder.create(KEY, json.into()).await? {
            Created::Ours => Ok(Self { folder: folder.clone(), id }),
            Created::Theirs(json) => Self::decode(folder, &json),
            Created::Unknown(error) => Err(error),
        }
    }

    /// Where the store's other objects are.
    pub fn contents(&self) -> Bucket {
        self.folder.inside(&self.id.to_string())
    }

    pub async fn still_stands(&self) -> Result<bool> {
        Ok(Self::read(&self.folder).await?.is_some_and(|found| found.id == self.id))
    }

    pub async fn destroy(folder: &Bucket) -> Result<()> {
        folder.delete([KEY.into()]).await?;
        tokio::time::sleep(GRACE).await;
        folder.delete(folder.list("").await?).await
    }
}
