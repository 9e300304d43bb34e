//! The numbered slots. Creating the next one is the only way that a store changes.
//!
//! Slots are never deleted while the store exists, or a stalled writer could win an old number.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::{
    Bucket,
    bucket::{Created, READS_AT_ONCE},
    format::{Entry, Id, Manifest, Ticket, seal, unseal},
    knock::Knock,
    marker::{GRACE, Marker},
};
use crate::{Error, Result, Sha256};

const LOG: &str = "log";
/// The number of a recent slot, from which to list the rest.
const CHECKPOINT: &str = "checkpoint";

/// How many slots to read one by one before jumping to the last.
const MOST_STEPS: usize = 4;
const LOSSES_TO_KNOCK: u32 = 4;
/// How long a handle that only reads can go without noticing that its store was deleted.
const MARKER_INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct Log {
    pub bucket: Bucket,
    marker: Marker,
    /// When the marker was last seen; `None` once it is gone.
    marker_seen: Mutex<Option<Instant>>,
    latest: Mutex<Arc<Manifest>>,
    /// This handle's name in the queue.
    pub writer: Id,
    /// Keeps this handle's commits and upkeep from racing each other, and holds the last knock heard.
    appending: tokio::sync::Mutex<Option<Knock>>,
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

impl Log {
    pub async fn open(marker: Marker) -> Result<Self> {
        let (latest, appending) = Default::default();
        let log = Self {
            bucket: marker.contents(),
            marker,
            marker_seen: Some(Instant::now()).into(),
            latest,
            writer: Id::random(),
            appending,
        };
        log.jump().await.map(|_| log)
    }

    /// The newest manifest that this handle has seen.
    pub fn latest(&self) -> Arc<Manifest> {
        self.latest.lock().clone()
    }

    /// A manifest no older than any that was written before this call.
    pub async fn refresh(&self) -> Result<Arc<Manifest>> {
        let seen = self.marker_seen.lock().ok_or_else(Error::deleted)?;
        if seen.elapsed() > MARKER_INTERVAL {
            self.check_exists().await?;
        }
        for _ in 0..MOST_STEPS {
            let next = self.latest().slot + 1;
            match self.bucket.get(&key(next)).await? {
                Some(bytes) => self.observe(next, &bytes).await?,
                None => return Ok(self.latest()),
            }
        }
        self.jump().await
    }

    async fn jump(&self) -> Result<Arc<Manifest>> {
        let number = |bytes: Bytes| str::from_utf8(unseal(&bytes).ok()?).ok()?.parse::<u64>().ok();
        let checkpoint = self.bucket.get(CHECKPOINT).await?.map_or(Some(0), number);
        let checkpoint = checkpoint.ok_or_else(|| self.bucket.damaged(CHECKPOINT, "it is not a slot's number"))?;
        let from = checkpoint.max(self.latest().slot);
        let listed = self.bucket.list_after(LOG, &key(from.saturating_sub(1))).await?;
        let last = listed.iter().filter_map(|key| slot_of(key)).fold(from, u64::max);
        if last > self.latest().slot {
            self.observe(last, &self.read(last).await?).await?;
        }
        Ok(self.latest())
    }

    /// A slot that has to exist.
    async fn read(&self, slot: u64) -> Result<Bytes> {
        match self.bucket.get(&key(slot)).await? {
            Some(bytes) => Ok(bytes),
            None => Err(self.missing(&key(slot)).await),
        }
    }

    async fn observe(&self, slot: u64, bytes: &[u8]) -> Result<()> {
        let (entry, mut sibling) = (self.decode(slot, bytes)?, self.latest());
        let resolve = |slot, entry: Entry, sibling: &Manifest| {
            entry.resolve(sibling).map(Arc::new).map_err(|cause| self.bucket.damaged(&key(slot), cause))
        };
        if let Some(base) = entry.needs(&sibling) {
            sibling = resolve(base, self.decode(base, &self.read(base).await?)?, &sibling)?;
        }
        self.advance(resolve(slot, entry, &sibling)?);
        Ok(())
    }

    fn decode(&self, slot: u64, bytes: &[u8]) -> Result<Entry> {
        Entry::decode(slot, bytes).map_err(|cause| self.bucket.damaged(&key(slot), cause))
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
        let mut heard = self.appending.lock().await;
        let mut lost = 0;
        loop {
            let previous = self.latest();
            let mut next = Manifest::clone(&previous);
            if !edit(&mut next) {
                return Ok(Amended::Outdated);
            }
            let queued = previous.place(self.writer).is_some();
            if queued && lost >= LOSSES_TO_KNOCK {
                next.queue.retain(|ticket| ticket.writer != self.writer);
            }
            heard.iter().filter(|knock| knock.ticket.writer != self.writer).for_each(|knock| knock.answer(&mut next));
            let bytes = Bytes::from(next.follow(&previous)?);
            let (key, began) = (key(next.slot), Instant::now());
            let (created, exists, knock) = tokio::join!(
                self.bucket.create(&key, bytes),
                self.check_exists(),
                Knock::listen(&self.bucket, next.slot)
            );
            *heard = knock.or(heard.take());
            let took = began.elapsed();
            match created? {
                Created::Ours => return self.confirm(next, exists.is_ok() && took < GRACE).await,
                Created::Theirs(bytes) => self.observe(next.slot, &bytes).await?,
                Created::Unknown(error) => return Ok(Amended::Unknown(error)),
            }
            lost += 1;
            if lost >= LOSSES_TO_KNOCK && !queued {
                Knock { slot: next.slot, ticket: Ticket::new(self.writer, took * 16) }.leave(&self.bucket).await;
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
        let stands = self.marker.still_stands().await?;
        let mut seen = self.marker_seen.lock();
        *seen = seen.filter(|_| stands).map(|_| Instant::now());
        seen.map(drop).ok_or_else(Error::deleted)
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
