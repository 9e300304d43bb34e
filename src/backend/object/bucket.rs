//! The requests that the backend makes, with errors that name their object.

use std::{collections::BTreeSet, ops::Range, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{
    Error as Failure, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, PutPayload, path::Path,
};

use crate::{Error, Result};

/// How many reads one operation has in flight.
pub(super) const READS_AT_ONCE: usize = 16;

const MOST_SENDS: u32 = 5;
const MOST_DELETES: u32 = 2;

/// Who made an object.
pub(super) enum Created {
    Ours,
    Theirs(Bytes),
    /// Our request may have landed, or may yet.
    Unknown(Error),
}

/// A folder of an object store. Keys are relative to it.
#[derive(Clone)]
pub(super) struct Bucket {
    label: Arc<str>,
    objects: Arc<dyn ObjectStore>,
    folder: Path,
}

impl Bucket {
    pub fn new(label: String, objects: Arc<dyn ObjectStore>, folder: Path) -> Self {
        Self { label: label.into(), objects, folder }
    }

    pub fn inside(&self, folder: &str) -> Self {
        Self { folder: self.path(folder), ..self.clone() }
    }

    fn path(&self, key: &str) -> Path {
        self.folder.parts().chain(Path::from(key).parts()).collect()
    }

    /// What errors call `key`.
    pub fn name(&self, key: &str) -> String {
        format!("{}/{}", self.label, self.path(key))
    }

    pub fn damaged(&self, key: &str, cause: impl ToString) -> Error {
        Error::damaged(self.name(key), cause)
    }

    pub async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        Ok(self.read(key, None).await?.map(|(bytes, _)| bytes))
    }

    /// As much of `range` as the object has, and the object's size.
    pub async fn get_range(&self, key: &str, range: Range<u64>) -> Result<Option<(Bytes, u64)>> {
        let start = range.start;
        let read = self.read(key, Some(range)).await;
        // A range that starts past the end has no error of its own.
        if let Err(Error::Storage { .. }) = read
            && self.objects.head(&self.path(key)).await.is_ok_and(|object| object.size <= start)
        {
            return Err(self.damaged(key, "it is cut short"));
        }
        read
    }

    async fn read(&self, key: &str, range: Option<Range<u64>>) -> Result<Option<(Bytes, u64)>> {
        let read = async {
            let found = self.objects.get_opts(&self.path(key), GetOptions::new().with_range(range)).await?;
            let size = found.meta.size;
            Ok((found.bytes().await?, size))
        };
        match read.await {
            Err(Failure::NotFound { .. }) => Ok(None),
            read => read.map(Some).map_err(|e| self.explain(key, e)),
        }
    }

    /// S3 can answer any write with a 409 that asks for another try. The client does not make one, and
    /// reports that the object exists.
    pub async fn put(&self, key: &str, payload: PutPayload) -> Result<()> {
        let mut sends = 1;
        loop {
            match self.objects.put(&self.path(key), payload.clone()).await {
                Err(Failure::AlreadyExists { .. }) if sends < MOST_SENDS => pause_after(sends).await,
                sent => return sent.map(drop).map_err(|e| self.explain(key, e)),
            }
            sends += 1;
        }
    }

    /// Creates an object if it is absent. `bytes` must be unique, because after any failure only the
    /// object itself tells the truth: a client that retries reports a write that landed as a conflict,
    /// and S3 can report a conflict where nothing landed. An error means that nothing was written.
    pub async fn create(&self, key: &str, bytes: Bytes) -> Result<Created> {
        let (path, mut sends) = (self.path(key), 0);
        loop {
            let Err(failure) = self.objects.put_opts(&path, bytes.clone().into(), PutMode::Create.into()).await else {
                return Ok(Created::Ours);
            };
            sends += 1;
            let conflict = matches!(failure, Failure::AlreadyExists { .. });
            let error = match (self.get(key).await, self.explain(key, failure)) {
                (Ok(Some(found)), _) if found == bytes => return Ok(Created::Ours),
                (Ok(Some(found)), _) if conflict => return Ok(Created::Theirs(found)),
                (Ok(_), denied @ Error::Denied { .. }) if sends == 1 => return Err(denied),
                (Err(unreadable), _) if conflict => unreadable,
                (_, error) => error,
            };
            if sends == MOST_SENDS {
                return Ok(Created::Unknown(error));
            }
            pause_after(sends).await;
        }
    }

    /// The keys in `folder`, in any order.
    pub async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let listed = self.objects.list(Some(&self.path(folder)));
        listed.map_ok(|object| self.key(&object)).try_collect().await.map_err(|e| self.explain(folder, e))
    }

    /// The keys in `folder` that sort after `key`, in any order.
    pub async fn list_after(&self, folder: &str, key: &str) -> Result<Vec<String>> {
        let listed = self.objects.list_with_offset(Some(&self.path(folder)), &self.path(key));
        listed.map_ok(|object| self.key(&object)).try_collect().await.map_err(|e| self.explain(folder, e))
    }

    fn key(&self, object: &ObjectMeta) -> String {
        object.location.parts().skip(self.folder.parts_count()).collect::<Path>().into()
    }

    /// Repeatable. S3 can fail single keys of a request that succeeds, which the client does not retry.
    pub async fn delete(&self, keys: impl IntoIterator<Item = String>) -> Result<()> {
        let (mut left, mut sends): (BTreeSet<_>, _) = (keys.into_iter().map(|key| self.path(&key)).collect(), 0);
        while !left.is_empty() {
            let (mut outcomes, mut failure) =
                (self.objects.delete_stream(stream::iter(left.clone()).map(Ok).boxed()), None);
            while let Some(outcome) = outcomes.next().await {
                match outcome {
                    Ok(path) => drop(left.remove(&path)),
                    Err(Failure::NotFound { .. }) => {}
                    Err(error) => failure = Some(self.explain("", error)),
                }
            }
            sends += 1;
            match failure {
                None => break,
                Some(Error::Storage { .. }) if sends < MOST_DELETES => {}
                Some(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn explain(&self, key: &str, error: Failure) -> Error {
        match error {
            Failure::PermissionDenied { .. } | Failure::Unauthenticated { .. } => {
                Error::Denied { what: self.name(key), source: Arc::new(error) }
            }
            // Not `Error::NotFound`, which callers take for a workspace that is yet to be made.
            Failure::NotFound { .. } => {
                Error::storage(&self.label, "the bucket does not exist; check its name, or create it")
            }
            _ => Error::storage(self.name(key), error),
        }
    }
}

async fn pause_after(sends: u32) {
    tokio::time::sleep(Duration::from_millis(5 << sends)).await;
}
