//! A prefix of its own in the MinIO that `.ci/minio` starts. Tests that use it are ignored by default.

use std::{path::Path, process::Command, sync::Arc};

use dreamstore::{
    CommitId, Workspace,
    backend::{ObjectBackend, Open},
};
use futures_util::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt, aws::AmazonS3Builder};

const KEY: &str = "testkey";
const SECRET: &str = "testsecret";

pub struct Minio {
    pub objects: Arc<dyn ObjectStore>,
    pub prefix: String,
}

impl Minio {
    pub fn endpoint() -> String {
        let endpoint = std::env::var("DREAMSTORE_TEST_S3").expect("DREAMSTORE_TEST_S3 is MinIO's URL; see .ci/minio");
        assert!(endpoint.starts_with("http://127.0.0.1:"), "the tests use only a server on this machine");
        endpoint
    }

    pub fn new() -> Self {
        Self::at(CommitId::unique().to_string())
    }

    pub fn at(prefix: String) -> Self {
        let client =
            AmazonS3Builder::new().with_endpoint(Self::endpoint()).with_allow_http(true).with_bucket_name("test");
        let client = client.with_access_key_id(KEY).with_secret_access_key(SECRET).build().unwrap();
        Self { objects: Arc::new(client), prefix }
    }

    pub fn backend(&self) -> ObjectBackend {
        ObjectBackend::new(self.objects.clone(), self.prefix.as_str())
    }

    /// Each call gives a handle that shares nothing with the others, as on another host.
    pub async fn workspace(&self) -> Workspace {
        Workspace::on(Arc::new(self.backend()), Open::Create).await.unwrap()
    }

    pub fn url(&self) -> String {
        format!("s3://test/{}", self.prefix)
    }

    /// Points a `dreamstore` command at this prefix, and at no other server. Its cache goes in `home`.
    pub fn configure<'c>(&self, command: &'c mut Command, home: &Path) -> &'c mut Command {
        command.env("HOME", home).env("XDG_CACHE_HOME", home.join(".cache"));
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.env("AWS_ENDPOINT_URL", Self::endpoint());
        command.env("AWS_ACCESS_KEY_ID", KEY).env("AWS_SECRET_ACCESS_KEY", SECRET).env("DREAMSTORE_ROOT", self.url())
    }

    /// The keys of the objects whose bytes hold `needle`. Nothing is stored compressed.
    pub async fn objects_holding(&self, needle: impl AsRef<[u8]>) -> Vec<String> {
        let objects: Vec<_> = self.objects.list(Some(&self.prefix.as_str().into())).try_collect().await.unwrap();
        let mut holding = Vec::new();
        for object in objects {
            let bytes = match self.objects.get(&object.location).await {
                Err(object_store::Error::NotFound { .. }) => continue,
                found => found.unwrap().bytes().await.unwrap(),
            };
            holding.extend(memchr::memmem::find(&bytes, needle.as_ref()).map(|_| object.location.to_string()));
        }
        holding
    }
}
