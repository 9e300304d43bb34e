//! The object backend: on object_store's own stores, over a faulty network, and on MinIO.
#![cfg(all(feature = "cli", feature = "testing"))]

#[path = "../common/mod.rs"]
mod common;

use std::sync::Arc;

use dreamstore::{
    Result, Store,
    backend::{Backend, ObjectBackend, Open},
};
use object_store::{ObjectStore, local::LocalFileSystem, memory::InMemory};

async fn create(backend: ObjectBackend) -> Result<Arc<dyn Store>> {
    backend.open("s", Open::Create).await
}

fn backend(objects: impl ObjectStore) -> ObjectBackend {
    ObjectBackend::new(Arc::new(objects), "w")
}

mod in_memory {
    use super::*;
    dreamstore::conformance!(|_| create(backend(InMemory::new())));
}

mod uncached_with_constant_checkpoints {
    use super::*;
    dreamstore::conformance!(|_| create(backend(InMemory::new()).with_cache_bytes(0).checkpoint_every(2)));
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
