//! The numbered slots. Creating the next one is the only way that a store changes.
//!
//! Slots are never deleted while the store exists, or a stalled writer could win an old number.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::{
    bucket::{Bucket, Created, Listed, Object, READS_AT_ONCE},
    format::{Id, Manifest, StoredManifest, Ticket, seal, unseal},
    marker::{GRACE, Marker},
    turn_request::TurnRequest,
};
use crate::{Error, Result, Sha256};

const LOG: &str = "log";
/// The number of a recent slot, from which to list the rest.
const CHECKPOINT: &str = "checkpoint";

/// How many slots to read one by one before jumping to the last.
const MOST_STEPS: usize = 4;
/// How many slots one request lists. A cache that is further behind starts again from the checkpoint.
const MOST_LISTED: usize = 1000;
/// A writer that loses this many slots in a row leaves a [`TurnRequest`].
const LOSSES_TO_ASK: u32 = 4;
/// How long a handle that only reads can go without noticing that its store was deleted.
const MARKER_INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct Log {
    pub bucket: Bucket,
    marker: Marker,
    /// When the marker was last seen; `None` once it is gone.
    marker_seen: Mutex<Option<Instant>>,
    latest: Mutex<Arc<Manifest>>,
    /// This process's name in the queue.
    pub writer: Id,
    /// Keeps this process's commits and upkeep from racing each other. It holds the last request for a
    /// turn that was read.
    appending: tokio::sync::Mutex<Option<TurnRequest>>,
}

/// How [`Log::amend`] ended, unless it failed having certainly written nothing.
pub(super) enum Amended {
    Written(Arc<Manifest>),
    /// The edit no longer applies.
    Outdated,
    /// It may have been written, or may be yet.
    Unknown(Error),
}

/// A thousand to a folder, for servers that list a folder whole.
fn key(slot: u64) -> String {
    format!("{LOG}/{:09}/{:03}", slot / 1000, slot % 1000)
}

fn slot_of(text: &str) -> Option<u64> {
    let slot = text.strip_prefix(LOG)?.replace('/', "").parse().ok()?;
    (slot < 10u64.pow(12) && key(slot) == text).then_some(slot)
}

fn last_slot(listed: &[Listed], at_least: u64) -> u64 {
    listed.iter().filter_map(|object| slot_of(&object.key)).fold(at_least, u64::max)
}

/// Some servers quote a tag in a reply's header, and not in a listing.
fn unquoted(etag: &Option<String>) -> Option<&str> {
    Some(etag.as_ref()?.trim_matches('"'))
}

impl Log {
    /// Reads up to the last slot.
    pub async fn open(marker: Marker) -> Result<Self> {
        let log = Self::at(marker, Arc::default());
        log.jump().await.map(|_| log)
    }

    /// A log that has been read as far as `manifest`. Makes no request.
    pub fn at(marker: Marker, manifest: Arc<Manifest>) -> Self {
        Self {
            bucket: marker.contents(),
            marker,
            marker_seen: Some(Instant::now()).into(),
            latest: manifest.into(),
            writer: Id::random(),
            appending: Default::default(),
        }
    }

    pub fn store_id(&self) -> Id {
        self.marker.id
    }

    /// The newest manifest that this process has seen.
    pub fn latest(&self) -> Arc<Manifest> {
        self.latest.lock().clone()
    }

    /// A manifest no older than any that was written before this call.
    pub async fn refresh(&self) -> Result<Arc<Manifest>> {
        let seen = self.marker_seen.lock().ok_or(Error::StoreDeleted)?;
        if seen.elapsed() <= MARKER_INTERVAL {
            return self.read_new_slots().await;
        }
        let (exists, manifest) = tokio::join!(self.check_exists(), self.read_new_slots());
        exists.and(manifest)
    }

    async fn read_new_slots(&self) -> Result<Arc<Manifest>> {
        for _ in 0..MOST_STEPS {
            let next = self.latest().slot + 1;
            match self.bucket.get(&key(next)).await? {
                Some(object) => self.observe(next, object).await?,
                None => return Ok(self.latest()),
            }
        }
        self.jump().await
    }

    async fn jump(&self) -> Result<Arc<Manifest>> {
        let number = |object: Object| str::from_utf8(unseal(&object.bytes).ok()?).ok()?.parse::<u64>().ok();
        let checkpoint = self.bucket.get(CHECKPOINT).await?.map_or(Some(0), number);
        let checkpoint = checkpoint.ok_or_else(|| self.bucket.damaged(CHECKPOINT, "it is not a slot's number"))?;
        let from = checkpoint.max(self.latest().slot);
        let listed = self.bucket.list_after(LOG, &key(from.saturating_sub(1)), usize::MAX).await?;
        self.go_to(last_slot(&listed, from)).await
    }

    /// The number of the last slot, in one request. `None` if `known` is far behind, or is no longer in
    /// the log, as after the bucket was restored from a backup.
    pub async fn last_slot_since(&self, known: &Manifest) -> Result<Option<u64>> {
        let listed = self.bucket.list_after(LOG, &key(known.slot.saturating_sub(1)), MOST_LISTED).await?;
        let tag = listed.iter().find(|object| object.key == key(known.slot)).and_then(|slot| unquoted(&slot.etag));
        let is_in_log = known.slot == 0 || tag.is_some() && tag == unquoted(&known.etag);
        Ok((is_in_log && listed.len() < MOST_LISTED).then(|| last_slot(&listed, known.slot)))
    }

    /// Moves on to a slot that has to exist.
    pub async fn go_to(&self, slot: u64) -> Result<Arc<Manifest>> {
        if slot > self.latest().slot {
            self.observe(slot, self.read(slot).await?).await?;
        }
        Ok(self.latest())
    }

    async fn read(&self, slot: u64) -> Result<Object> {
        match self.bucket.get(&key(slot)).await? {
            Some(object) => Ok(object),
            None => Err(self.missing(&key(slot)).await),
        }
    }

    async fn observe(&self, slot: u64, object: Object) -> Result<()> {
        let (stored, mut sibling) = (self.decode(slot, &object)?, self.latest());
        let resolve = |slot, stored: StoredManifest, sibling: &Manifest| {
            stored.resolve(sibling).map_err(|cause| self.bucket.damaged(&key(slot), cause))
        };
        if let Some(base) = stored.needs(&sibling) {
            sibling = resolve(base, self.decode(base, &self.read(base).await?)?, &sibling)?.into();
        }
        self.advance(resolve(slot, stored, &sibling)?.tagged(object.etag).into());
        Ok(())
    }

    fn decode(&self, slot: u64, object: &Object) -> Result<StoredManifest> {
        StoredManifest::decode(slot, &object.bytes).map_err(|cause| self.bucket.damaged(&key(slot), cause))
    }

    fn advance(&self, manifest: Arc<Manifest>) {
        let mut latest = self.latest.lock();
        if manifest.slot > latest.slot {
            *latest = manifest;
        }
    }

    /// Writes the next slot as `edit` makes it of the last, again and again until this writer wins
    /// one or `edit` returns false.
    pub async fn amend(&self, edit: impl Fn(&mut Manifest) -> bool) -> Result<Amended> {
        let mut request = self.appending.lock().await;
        let mut lost = 0;
        loop {
            let previous = self.latest();
            let mut next = Manifest::clone(&previous);
            if !edit(&mut next) {
                return Ok(Amended::Outdated);
            }
            let queued = previous.place(self.writer).is_some();
            if queued && lost >= LOSSES_TO_ASK {
                next.queue.retain(|ticket| ticket.writer != self.writer);
            }
            if let Some(request) = request.as_ref().filter(|request| request.ticket.writer != self.writer) {
                request.grant(&mut next);
            }
            let bytes = Bytes::from(next.follow(&previous)?);
            let (key, began) = (key(next.slot), Instant::now());
            let (created, exists, new_request) = tokio::join!(
                self.bucket.create(&key, bytes),
                self.check_exists(),
                TurnRequest::read_if_due(&self.bucket, next.slot)
            );
            *request = new_request.or(request.take());
            let took = began.elapsed();
            match created? {
                Created::Ours { etag } => return self.confirm(next.tagged(etag), exists.is_ok() && took < GRACE).await,
                Created::Theirs(object) => self.observe(next.slot, object).await?,
                Created::Unknown(error) => return Ok(Amended::Unknown(error)),
            }
            lost += 1;
            if lost >= LOSSES_TO_ASK && !queued {
                TurnRequest { slot: next.slot, ticket: Ticket::new(self.writer, took * 16) }.write(&self.bucket).await;
            }
            if lost > 1 {
                sleep(jitter(took, next.slot)).await;
                self.refresh().await?;
            }
        }
    }

    /// A slot was free either because it is the next, or because the store has been deleted.
    async fn confirm(&self, manifest: Manifest, known_to_exist: bool) -> Result<Amended> {
        match if known_to_exist { Ok(()) } else { self.check_exists().await } {
            Ok(()) => {
                let manifest = Arc::new(manifest);
                self.advance(manifest.clone());
                Ok(Amended::Written(manifest))
            }
            Err(deleted @ Error::StoreDeleted) => self.bucket.delete([key(manifest.slot)]).await.and(Err(deleted)),
            Err(error) => Ok(Amended::Unknown(error)),
        }
    }

    pub async fn check_exists(&self) -> Result<()> {
        let exists = self.marker.exists().await?;
        let mut seen = self.marker_seen.lock();
        *seen = seen.filter(|_| exists).map(|_| Instant::now());
        seen.map(drop).ok_or(Error::StoreDeleted)
    }

    /// Records that this process has deleted the store.
    pub fn note_deleted(&self) {
        *self.marker_seen.lock() = None;
    }

    /// Whether the store is known to be gone. Makes no request.
    pub fn is_deleted(&self) -> bool {
        self.marker_seen.lock().is_none()
    }

    /// Why an object that the store needs is not there.
    pub async fn missing(&self, key: &str) -> Error {
        self.check_exists().await.err().unwrap_or_else(|| self.bucket.damaged(key, "it is missing"))
    }

    /// Lets the next open start at the latest slot. An older number that overwrites it does no harm.
    pub async fn mark_checkpoint(&self) -> Result<()> {
        self.bucket.put(CHECKPOINT, seal(self.latest().slot.to_string().as_bytes()).into()).await
    }

    /// Checks that every slot is there, sound and in order.
    pub async fn check(&self) -> Result<()> {
        self.check_exists().await?;
        let position =
            |slot| async move { Ok::<_, Error>((slot, self.decode(slot, &self.read(slot).await?)?.position())) };
        let mut positions = stream::iter(1..=self.jump().await?.slot).map(position).buffered(READS_AT_ONCE);
        let mut reached = 0;
        while let Some((slot, position)) = positions.try_next().await? {
            if std::mem::replace(&mut reached, position) > position {
                return Err(self.bucket.damaged(&key(slot), "its position is before that of the slot before"));
            }
        }
        Ok(())
    }
}

/// A part of `attempt`, so that a loser does not stay in step with a steady writer. The clock is the
/// only source of chance, which lets a simulation repeat it.
fn jitter(attempt: Duration, slot: u64) -> Duration {
    let Sha256([chance, ..]) = Sha256::of(format!("{attempt:?} {slot}"));
    attempt.min(Duration::from_secs(1)) * u32::from(chance) / 255
}
