//! Versions together with their content, loaded or not.

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Damage, Error, MemoryPath, Record, Result, Sha256, Store};

/// One immutable change, whose content is loaded on demand.
#[async_trait]
pub trait Version: Send + Sync {
    /// Who changed what, when and why.
    fn record(&self) -> &Record;

    /// The memory's text after this change; `None` for a deletion.
    ///
    /// Fails with [`Error::Redacted`] once the text has been removed.
    async fn content(&self) -> Result<Option<String>>;
}

/// A version with its text in hand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    /// Where it sits.
    pub path: MemoryPath,
    /// Its content.
    pub text: String,
    /// The hash of `text`, which is also a [`Precondition`](crate::Precondition).
    pub sha256: Sha256,
    /// The version that was read.
    pub record: Record,
}

impl Memory {
    /// Joins a record to the bytes that its store gave for it. `None` if either has been removed.
    pub(crate) fn assemble(record: Record, bytes: Option<Bytes>) -> Result<Option<Self>> {
        let (Some(path), Some(sha256), Some(bytes)) = (record.path.clone(), record.content_sha256, bytes) else {
            return Ok(None);
        };
        let damaged = |cause| Error::from(Damage::of(&record, cause));
        if Sha256::of(&bytes) != sha256 {
            return Err(damaged("its content does not match its hash"));
        }
        let text = String::from_utf8(bytes.into()).map_err(|_| damaged("its content is not UTF-8"))?;
        Ok(Some(Self { path, text, sha256, record }))
    }

    /// Decodes one of the library's own records.
    pub(crate) fn json<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.text).map_err(|e| Error::damaged(&self.path, e))
    }
}

#[async_trait]
impl Version for Memory {
    fn record(&self) -> &Record {
        &self.record
    }

    async fn content(&self) -> Result<Option<String>> {
        Ok(Some(self.text.clone()))
    }
}

/// A version whose content is still in its store.
pub(super) struct Stored<'s, S: ?Sized> {
    pub store: &'s S,
    pub record: Record,
}

#[async_trait]
impl<S: Store + ?Sized> Version for Stored<'_, S> {
    fn record(&self) -> &Record {
        &self.record
    }

    async fn content(&self) -> Result<Option<String>> {
        if !self.record.is_live() {
            return Ok(None);
        }
        Ok(Some(crate::StoreExt::read_version(self.store, self.record.id).await?.text))
    }
}
