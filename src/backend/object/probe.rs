//! Testing that the server enforces create-if-absent, on which every commit rests.

use tokio::sync::OnceCell;

use super::{
    bucket::{Bucket, Created},
    format::Id,
    open_store::StoreOptions,
};
use crate::{Error, Result, task::blocking};

/// No store's name has a hyphen.
const KEY: &str = "create-if-absent";

pub(super) struct ServerProbe {
    bucket: Bucket,
    passed: OnceCell<()>,
}

impl ServerProbe {
    pub fn new(bucket: Bucket) -> Self {
        Self { bucket, passed: OnceCell::new() }
    }

    /// Makes no request once the server has passed, in this process or lately in one that shares its cache.
    pub async fn check(&self, options: &StoreOptions) -> Result<()> {
        let check = || async {
            let Some(disk) = options.disk.clone() else { return self.create_twice().await };
            let cached = disk.clone();
            if blocking(move || Ok(cached.server_passed_lately())).await? {
                return Ok(());
            }
            self.create_twice().await?;
            blocking(move || {
                disk.note_server_passed();
                Ok(())
            })
            .await
        };
        self.passed.get_or_try_init(check).await.copied()
    }

    async fn create_twice(&self) -> Result<()> {
        for _ in 0..2 {
            match self.bucket.create(KEY, Id::random().to_string().into()).await? {
                Created::Ours { .. } => {}
                Created::Theirs(_) => return Ok(()),
                Created::Unknown(error) => return Err(error),
            }
        }
        let fault = "the server ignores create-if-absent (If-None-Match), so writers would overwrite each other; \
                     use one that enforces it";
        Err(Error::storage(self.bucket.name(""), fault))
    }
}
