//! The requests that the backend makes, with errors that name their object.

use std::{collections::BTreeSet, ops::Range, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{Error as Failure, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, path::Path};
use tokio::{sync::Semaphore, task::JoinSet};

use crate::{Error, Result};

/// How many requests a backend has in flight, which bounds its connections.
const REQUESTS_AT_ONCE: usize = 64;
/// How many reads one operation has in flight.
pub(super) const READS_AT_ONCE: usize = 16;

const MOST_SENDS: u32 = 5;
const MOST_DELETES: u32 = 2;

/// An object, or a range of it.
pub(super) struct Object {
    pub bytes: Bytes,
    /// The size of the whole object.
    pub size: u64,
    pub etag: Option<String>,
}

/// An object in a listing.
pub(super) struct Listed {
    pub key: String,
    pub etag: Option<String>,
}

/// Who made an object.
pub(super) enum Created {
    Ours {
        etag: Option<String>,
    },
    Theirs(Object),
    /// Our request may have landed, or may yet.
    Unknown(Error),
}

/// A folder of an object store. Keys are relative to it.
#[derive(Clone)]
pub(super) struct Bucket {
    label: Arc<str>,
    objects: Arc<dyn ObjectStore>,
    requests: Arc<Semaphore>,
    folder: Path,
}

impl Bucket {
    pub fn new(label: String, objects: Arc<dyn ObjectStore>, folder: Path) -> Self {
        Self { label: label.into(), objects, requests: Semaphore::new(REQUESTS_AT_ONCE).into(), folder }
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

    /// Makes a request about `key` once there is room for it. It runs as a task, which is stopped if the
    /// caller gives up, so that a caller who merely stops polling does not keep its place from the others.
    async fn send<T: Send + 'static, F>(
        &self,
        key: &str,
        request: impl FnOnce(Arc<dyn ObjectStore>, Path) -> F,
    ) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let (request, requests) = (request(self.objects.clone(), self.path(key)), self.requests.clone());
        let mut task = JoinSet::new();
        task.spawn(async move {
            let _place = requests.acquire().await;
            request.await
        });
        let ended = task.join_next().await.expect("one task was spawned");
        ended.map_err(|stopped| Failure::Generic { store: "a request", source: stopped.into() })?
    }

    pub async fn get(&self, key: &str) -> Result<Option<Object>> {
        self.read(key, None).await
    }

    /// As much of `range` as the object has.
    pub async fn get_range(&self, key: &str, range: Range<u64>) -> Result<Option<Object>> {
        let start = range.start;
        let read = self.read(key, Some(range)).await;
        // A range that starts past the end has no error of its own.
        if let Err(Error::Storage { .. }) = read
            && let Ok(object) = self.send(key, |objects, path| async move { objects.head(&path).await }).await
            && object.size <= start
        {
            return Err(self.damaged(key, "it is cut short"));
        }
        read
    }

    async fn read(&self, key: &str, range: Option<Range<u64>>) -> Result<Option<Object>> {
        let read = self.send(key, |objects, path| async move {
            let found = objects.get_opts(&path, GetOptions::new().with_range(range)).await?;
            let (size, etag) = (found.meta.size, found.meta.e_tag.clone());
            Ok(Object { bytes: found.bytes().await?, size, etag })
        });
        match read.await {
            Err(Failure::NotFound { .. }) => Ok(None),
            read => read.map(Some).map_err(|e| self.explain(key, e)),
        }
    }

    /// S3 can answer any write with a 409 that asks for another try. The client does not make one, and
    /// reports that the object exists.
    pub async fn put(&self, key: &str, bytes: Bytes) -> Result<()> {
        let mut sends = 1;
        loop {
            let payload = bytes.clone().into();
            match self.send(key, |objects, path| async move { objects.put(&path, payload).await }).await {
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
        let mut sends = 0;
        loop {
            let (payload, if_absent) = (bytes.clone().into(), PutMode::Create.into());
            let sent = self.send(key, |objects, path| async move { objects.put_opts(&path, payload, if_absent).await });
            let failure = match sent.await {
                Ok(created) => return Ok(Created::Ours { etag: created.e_tag }),
                Err(failure) => failure,
            };
            sends += 1;
            let conflict = matches!(failure, Failure::AlreadyExists { .. });
            let error = match (self.get(key).await, self.explain(key, failure)) {
                (Ok(Some(found)), _) if found.bytes == bytes => return Ok(Created::Ours { etag: found.etag }),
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
        let listed = self.send(folder, |objects, path| async move { objects.list(Some(&path)).try_collect().await });
        let listed: Vec<_> = listed.await.map_err(|e| self.explain(folder, e))?;
        Ok(listed.iter().map(|object| self.key(object)).collect())
    }

    /// Up to `most` of the objects in `folder` whose keys sort after `key`, in any order.
    pub async fn list_after(&self, folder: &str, key: &str, most: usize) -> Result<Vec<Listed>> {
        let after = self.path(key);
        let listed = self.send(folder, |objects, path| async move {
            objects.list_with_offset(Some(&path), &after).take(most).try_collect().await
        });
        let listed: Vec<_> = listed.await.map_err(|e| self.explain(folder, e))?;
        Ok(listed.into_iter().map(|object| Listed { key: self.key(&object), etag: object.e_tag }).collect())
    }

    fn key(&self, object: &ObjectMeta) -> String {
        object.location.parts().skip(self.folder.parts_count()).collect::<Path>().into()
    }

    /// Repeatable. S3 can fail single keys of a request that succeeds, which the client does not retry.
    pub async fn delete(&self, keys: impl IntoIterator<Item = String>) -> Result<()> {
        let (mut left, mut sends): (BTreeSet<_>, _) = (keys.into_iter().map(|key| self.path(&key)).collect(), 0);
        while !left.is_empty() {
            let paths = stream::iter(left.clone()).map(Ok).boxed();
            let sent = self.send("", |objects, _| async move { Ok(objects.delete_stream(paths).collect().await) });
            let (outcomes, mut failure): (Vec<_>, _) = (sent.await.map_err(|e| self.explain("", e))?, None);
            for outcome in outcomes {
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
