//! Putting new packs into the log.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::{
    bucket::Bucket,
    follow::NewPack,
    format::{Manifest, Pack, PackRef, PackRow},
    log::Amended,
    open_store::OpenStore,
};
use crate::{Error, Result};

const UPLOADS_AT_ONCE: usize = 4;

impl OpenStore {
    /// Uploads `packs`, then lets `edit` put them into the next manifest, or refuse it. An upload
    /// that is certainly not in the log is deleted.
    pub async fn publish(
        self: &Arc<Self>,
        packs: Vec<Pack>,
        edit: impl Fn(&mut Manifest, &[PackRef]) -> bool,
    ) -> Result<Amended> {
        // A sweep lists packs before it writes its slot, so only a later one can have seen these.
        let seen = self.log.latest().slot;
        let uploads: Vec<_> =
            stream::iter(packs).map(|pack| self.upload(pack)).buffered(UPLOADS_AT_ONCE).collect().await;
        let uploaded: Vec<_> = uploads.iter().flatten().map(|new| new.header.pack).collect();
        let outcome = async {
            let packs = uploads.into_iter().collect::<Result<_>>()?;
            let amended = self.log.amend(|manifest| manifest.swept <= seen && edit(manifest, &uploaded)).await?;
            if let Amended::Written(manifest) = &amended {
                self.adopt_own(manifest.clone(), packs).await;
            }
            Ok(amended)
        };
        let outcome = outcome.await;
        match outcome {
            // What was denied may be the client's own resend of a request that is still on its way.
            Ok(Amended::Written(_) | Amended::Unknown(_)) | Err(Error::Denied { .. }) => {}
            Ok(Amended::Outdated) | Err(_) => discard(&self.log.bucket, &uploaded).await,
        }
        outcome
    }

    async fn upload(self: &Arc<Self>, pack: Pack) -> Result<NewPack> {
        let (header, bytes) = self.compute(pack.rows.iter().map(PackRow::weight).sum(), |_| pack.encode()).await?;
        let sent = self.log.bucket.put(&header.pack.key(), bytes.clone()).await;
        if sent.is_err() {
            discard(&self.log.bucket, &[header.pack]).await;
        }
        sent.map(|()| NewPack { header, front: self.options.disk.is_some().then_some(bytes) })
    }
}

/// Deletes packs that no manifest will list again. The next sweep deletes any that this fails to.
pub(super) async fn discard(bucket: &Bucket, packs: &[PackRef]) {
    let keys: Vec<_> = packs.iter().map(|pack| pack.key()).collect();
    if let Err(error) = bucket.delete(keys).await {
        tracing::warn!(%error, "could not delete an unused pack");
    }
}
