//! An object store behind a network that counts requests, delays them and lets them fail.

use std::{
    fmt,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{
    FutureExt, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore, PutMode,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result, path::Path,
};
use tokio::time::sleep;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Get,
    Put,
    /// A put if absent.
    Create,
    List,
    Delete,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fault {
    #[default]
    None,
    /// Fails with no effect.
    Refused,
    Denied,
    /// Takes effect, and fails.
    ReplyLost,
    /// Fails, and takes effect this much later.
    Late(Duration),
    /// Says that the object exists, with no effect.
    FalseConflict,
    /// Takes effect, and says that the object exists, as after a client's own retry.
    OwnConflict,
    /// A broken server: overwrites, although asked not to.
    IgnoresCondition,
    /// A broken server: says that it has deleted, and has not.
    IgnoresDelete,
}

/// What happens to one request.
#[derive(Clone, Copy, Default)]
pub struct Fate {
    pub there: Duration,
    pub back: Duration,
    pub fault: Fault,
}

impl Fate {
    pub fn round_trip(time: Duration) -> Self {
        Self { there: time / 2, back: time / 2, fault: Fault::None }
    }

    pub fn of(fault: Fault) -> Self {
        Self { fault, ..Self::default() }
    }
}

type Decide = dyn Fn(Kind, &str) -> Fate + Send + Sync;

#[derive(Clone)]
pub struct Network {
    server: Arc<dyn ObjectStore>,
    decide: Arc<Decide>,
    sent: Arc<Mutex<Vec<Kind>>>,
}

/// Requests as S3 bills them: a listing is one for each 1,000 keys, and so is a deletion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Requests {
    pub gets: usize,
    pub puts: usize,
    pub lists: usize,
    pub deletes: usize,
}

impl Requests {
    pub fn total(self) -> usize {
        self.gets + self.puts + self.lists + self.deletes
    }
}

impl Network {
    pub fn new(server: Arc<dyn ObjectStore>, decide: impl Fn(Kind, &str) -> Fate + Send + Sync + 'static) -> Self {
        Self { server, decide: Arc::new(decide), sent: Arc::default() }
    }

    pub fn steady(server: Arc<dyn ObjectStore>, round_trip: Duration) -> Self {
        Self::new(server, move |_, _| Fate::round_trip(round_trip))
    }

    pub fn backend(&self) -> dreamstore::backend::ObjectBackend {
        dreamstore::backend::ObjectBackend::new(Arc::new(self.clone()), "w")
    }

    /// The requests since this was last called.
    pub fn requests(&self) -> Requests {
        let sent = std::mem::take(&mut *self.sent.lock().unwrap());
        let count = |kinds: &[Kind]| sent.iter().filter(|kind| kinds.contains(kind)).count();
        let (gets, puts) = (count(&[Kind::Get]), count(&[Kind::Put, Kind::Create]));
        Requests { gets, puts, lists: count(&[Kind::List]), deletes: count(&[Kind::Delete]) }
    }

    async fn send<T: Send + 'static, F>(
        self,
        kind: Kind,
        key: Path,
        serve: impl FnOnce(Arc<dyn ObjectStore>, Fault) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.sent.lock().unwrap().push(kind);
        let Fate { there, back, fault } = (self.decide)(kind, key.as_ref());
        let (path, source) = (key.to_string(), "injected".into());
        let request = serve(self.server, fault);
        travel(there).await;
        let reply = match fault {
            Fault::None | Fault::IgnoresCondition | Fault::IgnoresDelete => request.await,
            Fault::Refused => Err(Error::Generic { store: "network", source }),
            Fault::Denied => Err(Error::PermissionDenied { path, source }),
            Fault::FalseConflict => Err(Error::AlreadyExists { path, source }),
            Fault::OwnConflict => request.await.and(Err(Error::AlreadyExists { path, source })),
            Fault::ReplyLost => request.map(|_| Err(Error::Generic { store: "network", source })).await,
            Fault::Late(delay) => {
                tokio::spawn(sleep(delay).then(|()| request));
                Err(Error::Generic { store: "network", source })
            }
        };
        travel(back).await;
        reply
    }

    fn listing(&self, prefix: Option<&Path>, offset: Path) -> BoxStream<'static, Result<ObjectMeta>> {
        let (prefix, sent) = (prefix.cloned().unwrap_or_default(), self.sent.clone());
        let listed = self.clone().send(Kind::List, prefix.clone(), move |server, _| async move {
            let objects: Vec<_> = server.list_with_offset(Some(&prefix), &offset).try_collect().await?;
            sent.lock().unwrap().extend(vec![Kind::List; objects.len() / 1000]);
            Ok(stream::iter(objects).map(Ok))
        });
        stream::once(listed).try_flatten().boxed()
    }
}

async fn travel(time: Duration) {
    if !time.is_zero() {
        sleep(time).await;
    }
}

#[async_trait::async_trait]
impl ObjectStore for Network {
    async fn put_opts(&self, location: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        let (key, kind) = (location.clone(), if options.mode == PutMode::Create { Kind::Create } else { Kind::Put });
        let put = |server: Arc<dyn ObjectStore>, fault| async move {
            let options = if fault == Fault::IgnoresCondition { PutOptions::default() } else { options };
            server.put_opts(&key, payload, options).await
        };
        self.clone().send(kind, location.clone(), put).await
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        let key = location.clone();
        self.clone().send(Kind::Get, key.clone(), |server, _| async move { server.get_opts(&key, options).await }).await
    }

    fn delete_stream(&self, keys: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        let network = self.clone();
        let delete = move |keys: Vec<Result<Path>>| {
            let first = keys[0].as_ref().cloned().unwrap_or_default();
            network.clone().send(Kind::Delete, first, |server, fault| async move {
                let keys = stream::iter(keys).boxed();
                let deleted = if fault == Fault::IgnoresDelete { keys } else { server.delete_stream(keys) };
                Ok(stream::iter(deleted.collect::<Vec<_>>().await))
            })
        };
        keys.chunks(1000).then(delete).try_flatten().boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.listing(prefix, Path::ROOT)
    }

    fn list_with_offset(&self, prefix: Option<&Path>, offset: &Path) -> BoxStream<'static, Result<ObjectMeta>> {
        self.listing(prefix, offset.clone())
    }

    async fn put_multipart_opts(&self, _: &Path, _: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        panic!("the backend must not need multipart uploads, whose parts a purge cannot see")
    }

    async fn list_with_delimiter(&self, _: Option<&Path>) -> Result<ListResult> {
        panic!("the backend must not need listings by folder")
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        panic!("the backend must not need copies")
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("bucket")
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
