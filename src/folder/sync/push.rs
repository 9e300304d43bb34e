//! Saving the folder's changes to the store.

use super::{
    baseline::Intent,
    checkout::{Checkout, SharedCheckout},
};
use crate::{
    Change, Commit, CommitId, Content, Error, MemoryId, MemoryPath, Receipt, Result, Space, Store, StoreExt, VersionId,
    folder::{
        Reason,
        import::{BATCH_BYTES, BATCH_FILES},
        scan,
    },
    secrets::Secrets,
};

struct Upload {
    path: MemoryPath,
    change: Change,
    /// Text that looks as if it holds a secret, and the version that may have held it already.
    possible_secret: Option<(String, Option<VersionId>)>,
}

/// `commit` has the author, and a guard that fails once an erasure has missed this folder.
/// `new_id` makes the id of each commit.
pub(super) async fn push(
    store: &dyn Store,
    checkout: &SharedCheckout,
    commit: Commit,
    new_id: fn() -> CommitId,
    secrets: &Secrets,
) -> Result<()> {
    let batches = checkout.lock().plan_uploads();
    for batch in batches {
        let rules = secrets.clone();
        let mut allowed = Vec::new();
        for upload in checkout.with(move |checkout| checkout.read_uploads(batch, &rules)).await? {
            match screen(store, &upload, secrets).await {
                Ok(()) => allowed.push(upload),
                Err(secret @ Error::Secret { .. }) => checkout.lock().skip(&upload.path, secret.into())?,
                Err(Error::Redacted(_) | Error::NotFound(_)) => checkout.lock().skip(&upload.path, Reason::Busy)?,
                Err(Error::Damaged { cause, .. }) => checkout.lock().skip(&upload.path, Reason::Damaged(cause))?,
                Err(error) => return Err(error),
            }
        }
        if !send(store, checkout, &commit, new_id, &allowed).await? {
            break;
        }
    }
    Ok(())
}

async fn screen(store: &dyn Store, upload: &Upload, secrets: &Secrets) -> Result<()> {
    let Some((text, base)) = &upload.possible_secret else { return Ok(()) };
    let (old_path, old_text) = match base {
        Some(version) => store.read_version(*version).await.map(|base| (base.path.to_string(), base.text))?,
        None => Default::default(),
    };
    secrets.check_added(&upload.path, &old_text, text)?;
    secrets.check_added(&upload.path, &old_path, upload.path.as_str())
}

/// Commits `uploads` together. If the store refuses, halves them until the refused ones stand
/// alone, so that one contested file holds up no other. Gives `false` if the pass must start over.
async fn send(
    store: &dyn Store,
    checkout: &SharedCheckout,
    commit: &Commit,
    new_id: fn() -> CommitId,
    uploads: &[Upload],
) -> Result<bool> {
    let mut pending = vec![uploads];
    while let Some(uploads) = pending.pop().filter(|uploads| !uploads.is_empty()) {
        let id = new_id();
        checkout.with(move |checkout| checkout.announce([Intent::Upload(id)])).await?;
        let changes = uploads.iter().map(|upload| upload.change.clone());
        let error = match store.commit(commit.clone().with_id(id).with_all(changes)).await {
            Ok(receipt) => {
                checkout.lock().uploaded(receipt);
                continue;
            }
            Err(error) => error,
        };
        let mut checkout = checkout.lock();
        let reason = match error {
            Error::PreconditionFailed { path, .. }
                if MemoryPath::from_stored(&path).is_ok_and(|path| path.space() == Space::System) =>
            {
                checkout.raced = true;
                return Ok(false);
            }
            Error::PathTaken { path, taken_by, memory } if path == taken_by && checkout.untangle(&path, memory) => {
                checkout.raced = true;
                return Ok(false);
            }
            Error::PathTaken { memory, taken_by, .. }
                if checkout.baseline.waiting.contains(&memory)
                    || checkout.baseline.get(&taken_by).is_some_and(|entry| entry.memory == memory) =>
            {
                Reason::InTheWay
            }
            Error::PathTaken { .. } | Error::PreconditionFailed { .. } | Error::NotFound(_) => Reason::Busy,
            refusal @ (Error::Archived
            | Error::TooLarge { .. }
            | Error::Refused { .. }
            | Error::QuotaExceeded { .. }) => refusal.into(),
            error => return Err(error),
        };
        match uploads {
            [refused] => checkout.skip(&refused.path, reason)?,
            _ => pending.extend(uploads.chunks(uploads.len().div_ceil(2)).rev()),
        }
    }
    Ok(true)
}

impl Checkout {
    /// Deletions go first and new files last, since each may free a path for the next.
    fn plan_uploads(&self) -> Vec<Vec<MemoryPath>> {
        let (mut known, new): (Vec<_>, Vec<_>) = self.dirty.iter().partition(|path| self.baseline.get(path).is_some());
        known
            .retain(|path| self.baseline.get(path).is_some_and(|entry| !self.baseline.waiting.contains(&entry.memory)));
        let (mut batches, mut bytes) = (Vec::<Vec<_>>::new(), 0);
        for path in self.missing.iter().chain(known).chain(new) {
            if batches.last().is_none_or(|batch| batch.len() == BATCH_FILES || bytes >= BATCH_BYTES as u64) {
                batches.push(Vec::new());
                bytes = 0;
            }
            bytes += self.found.get(path).map_or(0, |file| file.stamp.size());
            batches.last_mut().into_iter().for_each(|batch| batch.push(path.clone()));
        }
        batches
    }

    fn read_uploads(&mut self, paths: Vec<MemoryPath>, secrets: &Secrets) -> Result<Vec<Upload>> {
        let mut uploads = Vec::new();
        for path in paths {
            match self.read_upload(&path, secrets) {
                Ok(upload) => uploads.extend(upload),
                Err(Reason::Failed(Error::NotFound(_))) => self.skip(&path, Reason::Busy)?,
                Err(reason) => self.skip(&path, reason)?,
            }
        }
        Ok(uploads)
    }

    fn read_upload(&mut self, path: &MemoryPath, secrets: &Secrets) -> Result<Option<Upload>, Reason> {
        let entry = self.baseline.get(path);
        let Some(file) = self.found.get(path) else {
            // An editor may have had the file out of the way for a moment while saving it.
            if self.disk.holds(self.relative(path)) {
                return Err(Reason::Busy);
            }
            let change = entry.map(|entry| Change::delete(entry.memory).when(entry.version));
            return Ok(change.map(|change| Upload { path: path.clone(), change, possible_secret: None }));
        };
        let content: Content = scan::read_text(&file.location, self.limit)?;
        let text = String::from_utf8_lossy(&content.bytes);
        let uncertain = [&text, path.as_str()].iter().any(|text| !secrets.find(text).is_empty());
        let possible_secret = uncertain.then(|| (text.into_owned(), entry.map(|entry| entry.version)));
        let change = match (entry, self.revivals.get(path)) {
            (Some(entry), _) => Change::update(entry.memory, Some(path.clone()), Some(content)).when(entry.version),
            (None, Some(memory)) => Change::revive(*memory, path.clone(), content),
            (None, None) => Change::create(path.clone(), content),
        };
        Ok(Some(Upload { path: path.clone(), change, possible_secret }))
    }

    /// Renames left over from earlier syncs can wait for each other in a circle. If the note at
    /// `path` is moving too, the two files trade notes, which makes one rename an edit.
    fn untangle(&mut self, path: &MemoryPath, memory: MemoryId) -> bool {
        let started_there = self.bases.get(&memory).is_some_and(|base| base.path.as_ref() == Some(path));
        let pair = self.baseline.get(path).zip(self.baseline.find(memory)).filter(|_| started_there);
        let Some((own, (moved_to, other))) = pair.filter(|(own, _)| own.memory != memory) else { return false };
        self.baseline.insert(path.clone(), other);
        self.baseline.insert(moved_to, own);
        true
    }

    fn uploaded(&mut self, receipt: Receipt) {
        for record in receipt.versions.iter().chain(&receipt.unchanged) {
            let file = record.live_path().and_then(|path| self.found.get(path));
            self.baseline.uploaded(record, file.map(|file| file.stamp));
        }
        for record in receipt.versions {
            let list = if record.is_live() { &mut self.done.uploaded } else { &mut self.done.deleted };
            list.extend(record.path);
        }
    }
}
