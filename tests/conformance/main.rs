//! The suite for backends: the three that come with the crate pass it, and flawed ones do not.

mod flaws;
#[path = "../common/minio.rs"]
#[allow(dead_code, reason = "other test programs use the rest")]
mod minio;

mod in_memory {
    use std::sync::Arc;

    use dreamstore::backend::MemoryBackend;

    dreamstore::backend_conformance!(|_| async {
        let backend = Arc::new(MemoryBackend::default());
        Ok([backend.clone(), backend])
    });
}

mod on_disk {
    use std::sync::Arc;

    use dreamstore::backend::LocalBackend;

    dreamstore::backend_conformance!(|dir| async move { Ok([&dir, &dir].map(|dir| Arc::new(LocalBackend::new(dir)))) });
}

mod on_objects {
    use std::sync::Arc;

    use dreamstore::backend::{ObjectBackend, object_store::memory::InMemory};

    dreamstore::backend_conformance!(|dir| async move {
        let objects = Arc::new(InMemory::new());
        Ok(["one", "other"]
            .map(|host| Arc::new(ObjectBackend::new(objects.clone(), "w").with_cache_dir(dir.join(host)))))
    });
}

mod on_minio {
    use std::sync::Arc;

    use crate::minio::Minio;

    dreamstore::backend_conformance!(
        #[ignore = "needs MinIO; see .ci/minio"]
        |_| async {
            let bucket = Minio::new();
            Ok([bucket.backend(), bucket.backend()].map(Arc::new))
        }
    );
}
