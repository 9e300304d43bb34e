//! The object backend: on object_store's own stores, over a faulty network, and on MinIO.

mod cache;
mod command;
#[path = "../common/mod.rs"]
mod common;
mod costs;
mod damage;
mod minio;
#[path = "../common/network.rs"]
mod network;
mod removal;
mod sharing;
mod simulation;

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use dreamstore::{
    Prefix, Query, Record, Result, Store, StoreExt,
    backend::{Backend, ObjectBackend, Open},
};
use futures_util::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt, local::LocalFileSystem, memory::InMemory};

async fn create(backend: ObjectBackend) -> Result<Arc<dyn Store>> {
    backend.open("s", Open::Create).await
}

fn backend(objects: impl ObjectStore) -> ObjectBackend {
    ObjectBackend::new(Arc::new(objects), "w")
}

async fn log(store: &dyn Store) -> Vec<Record> {
    store.versions(&Query { limit: usize::MAX, ..Query::since(0) }).await.unwrap()
}

async fn notes(store: &dyn Store) -> BTreeMap<String, String> {
    store.memories(Prefix::root()).map_ok(|note| (note.path.to_string(), note.text)).try_collect().await.unwrap()
}

/// Everything in a bucket, at one moment.
async fn objects(server: &InMemory) -> BTreeMap<String, Bytes> {
    let server = &server.fork();
    let read =
        |key: object_store::path::Path| async move { Ok((key.to_string(), server.get(&key).await?.bytes().await?)) };
    server.list(None).and_then(|object| read(object.location)).try_collect().await.unwrap()
}

fn holding(objects: &BTreeMap<String, Bytes>, needle: impl AsRef<[u8]>) -> Vec<&str> {
    let finder = memchr::memmem::Finder::new(&needle);
    objects.iter().filter(|(_, bytes)| finder.find(bytes).is_some()).map(|(key, _)| key.as_str()).collect()
}

mod in_memory {
    use super::*;
    dreamstore::conformance!(|_| create(backend(InMemory::new())));
}

mod uncached_with_constant_checkpoints {
    use super::*;
    dreamstore::conformance!(|_| create(backend(InMemory::new()).with_cache_bytes(0).checkpoint_every(2)));
}

mod cached_on_disk_alone {
    use super::*;
    dreamstore::conformance!(|dir| create(backend(InMemory::new()).with_cache_bytes(0).with_cache_dir(dir)));
}

mod on_files {
    use super::*;
    dreamstore::conformance!(|dir| create(backend(LocalFileSystem::new_with_prefix(dir).unwrap())));
}

mod on_minio {
    use super::*;
    dreamstore::conformance!(
        #[ignore = "needs MinIO; see .ci/minio"]
        |_| create(common::minio::Minio::new().backend())
    );
}
