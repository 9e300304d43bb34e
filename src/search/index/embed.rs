//! Giving vectors to the passages that have none, in a task that ends with the index.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering},
    },
};

use parking_lot::{Mutex, RwLockReadGuard, RwLockWriteGuard};
use tantivy::DocId;
use tokio::task::JoinHandle;

use super::{
    Column, Index, View, catch_damage,
    pool::Part,
    vectors::{Entry, Model, Vectors},
};
use crate::{
    Error, Position, Result, StoreExt, VersionId, embed::Purpose, error::if_found, search::text::Text, task::blocking,
};

/// How many texts go to the embedder at once. A query may have to wait for one such call.
const BATCH_TEXTS: usize = 32;

/// The state of the work.
#[derive(Default)]
pub struct Backlog {
    /// Held by the task that is at work.
    working: Arc<tokio::sync::Mutex<()>>,
    /// How many passages this process has embedded, and how many it has yet to.
    pub embedded: AtomicUsize,
    pub waiting: AtomicUsize,
    /// Why the last task stopped short.
    pub failure: Mutex<Option<String>>,
}

impl Backlog {
    pub fn is_at_work(&self) -> bool {
        self.working.try_lock().is_err()
    }
}

/// A passage's digest, and the texts to embed for it.
type Wanted = (u64, Vec<String>);

impl Index {
    /// The vectors, read again if the pool has unloaded them. It may block.
    pub fn loaded_vectors(self: &Arc<Self>) -> RwLockReadGuard<'_, Vectors> {
        let loaded = Some(self.vectors.read()).filter(|vectors| vectors.is_loaded());
        loaded.inspect(|vectors| self.note_use_of(vectors)).unwrap_or_else(|| self.read_vectors())
    }

    fn read_vectors(self: &Arc<Self>) -> RwLockReadGuard<'_, Vectors> {
        let mut vectors = self.vectors.write();
        vectors.read();
        self.note_use_of(&vectors);
        RwLockWriteGuard::downgrade(vectors)
    }

    fn note_use_of(self: &Arc<Self>, vectors: &Vectors) {
        self.pool.note_use(self, Part::Vectors, vectors.unloadable_bytes());
    }

    /// The current passages that have no vector from `model`, by segment and document.
    pub async fn unembedded(self: &Arc<Self>, view: &Arc<View>, model: &Arc<Model>) -> Result<Vec<(usize, DocId)>> {
        let (index, view, model) = (self.clone(), view.clone(), model.clone());
        let find = move |vectors: &Vectors| {
            catch_damage(|| {
                let coverage = vectors.coverage(&view, &model.fingerprint);
                let missing =
                    coverage.iter().enumerate().flat_map(|(at, of)| of.missing.iter().map(move |&doc| (at, doc)));
                Ok(missing.filter(|&(at, doc)| view.is_current(at, doc)).collect())
            })
        };
        if let Some(vectors) = Some(self.vectors.read()).filter(|vectors| vectors.is_current()) {
            return find(&vectors);
        }
        blocking(move || find(&index.read_vectors())).await
    }

    /// Starts to embed all that lacks a vector. That goes on if the handle is dropped.
    pub fn embed(self: &Arc<Self>, model: Arc<Model>) -> JoinHandle<Result<()>> {
        let (index, working) = (Arc::downgrade(self), self.backlog.working.clone());
        tokio::spawn(async move {
            let _working = working.lock().await;
            let outcome = catch_up(&index, &model).await;
            if let Some(index) = index.upgrade() {
                *index.backlog.failure.lock() = outcome.as_ref().err().map(Error::to_string);
            }
            outcome
        })
    }

    /// The digests that lack a vector, by the version that holds them, and the position that they are of.
    async fn backlog(self: &Arc<Self>, model: &Arc<Model>) -> Result<(BTreeMap<VersionId, HashSet<u64>>, Position)> {
        // The vectors' file is scrubbed along with the saved index, so there has to be one.
        let view = self.current_and_stored().await?;
        let (mut wanted, mut seen) = (BTreeMap::<_, HashSet<_>>::new(), HashSet::new());
        for (at, doc) in self.unembedded(&view, model).await? {
            let segment = &view.segments[at];
            let digest = Some(segment.get(Column::Digest, doc)).filter(|&digest| seen.insert(digest));
            digest.into_iter().for_each(|digest| _ = wanted.entry(segment.version(doc)).or_default().insert(digest));
        }
        self.backlog.waiting.store(seen.len(), Ordering::Relaxed);
        // Edits leave vectors behind. A count of documents is enough to tell when they are most of the table.
        let documents: usize = view.segments.iter().map(|segment| segment.size()).sum();
        if self
            .vectors
            .read()
            .table(&model.fingerprint)
            .is_some_and(|table| table.entries().len() > 2 * documents + 100)
        {
            let digests = view.digests();
            self.change_vectors(view.cursor.position, move |vectors| vectors.retain(&digests)).await?;
        }
        Ok((wanted, view.cursor.position))
    }

    /// The passages of `version` that have these digests. One that has gone or is damaged has none.
    async fn wanted_in(&self, version: VersionId, mut digests: HashSet<u64>) -> Result<Vec<Wanted>> {
        let record = if_found(self.store.version(version).await)?;
        let memories = self.store.load_sound(Vec::from_iter(record)).await?.memories;
        let cut = move || {
            let texts = memories.iter().flat_map(|memory| Text::all_in(memory).0);
            let wanted = texts.flat_map(|text| text.passages).filter_map(|passage| {
                Some((passage.digest().filter(|digest| digests.remove(digest))?, passage.to_embed()))
            });
            Ok(wanted.collect())
        };
        blocking(cut).await
    }

    /// Embeds and saves passages that were current at `position`, unless text has been removed since.
    async fn save_vectors(
        self: &Arc<Self>,
        model: &Arc<Model>,
        mut batch: Vec<Wanted>,
        position: Position,
    ) -> Result<bool> {
        let passages = batch.len();
        // Another process may be at the same work.
        if let Some(table) = self.vectors.read().table(&model.fingerprint) {
            batch.retain(|(digest, _)| table.rows(*digest).is_none());
        }
        let texts: Vec<_> = batch.iter().flat_map(|(_, texts)| texts).map(String::as_str).collect();
        let call = self.pool.embedding_calls.acquire().await;
        let mut vectors =
            if texts.is_empty() { Vec::new() } else { model.embed(&texts, Purpose::Passage).await? }.into_iter();
        drop(call);
        let entry = |(digest, texts): &Wanted| Entry::new(*digest, vectors.by_ref().take(texts.len()));
        let (entries, model): (Vec<_>, _) = (batch.iter().map(entry).collect(), model.clone());
        let is_saved = self.change_vectors(position, move |vectors| vectors.add(&model.fingerprint, &entries)).await?;
        self.backlog.embedded.fetch_add(passages, Ordering::Relaxed);
        self.backlog.waiting.fetch_sub(passages, Ordering::Relaxed);
        Ok(is_saved)
    }

    /// Removes all vectors.
    pub async fn drop_vectors(self: &Arc<Self>) -> Result<()> {
        let position = self.store.status().await?.position();
        if self.storage.vectors().is_none_or(|file| file.exists()) {
            self.change_vectors(position, |vectors| vectors.retain(&HashSet::new())).await?;
        }
        Ok(())
    }

    /// Makes a change that was prepared at `position`, and says whether it did. A purge needs the
    /// same write lock, so a removal is either seen here or scrubbed afterwards.
    async fn change_vectors<F>(self: &Arc<Self>, position: Position, change: F) -> Result<bool>
    where
        F: Fn(&mut Vectors) -> Result<()> + Send + 'static,
    {
        let _state = self.state.lock().await;
        if self.store.status().await?.settings.deleted {
            return Err(Error::StoreDeleted);
        }
        let lock = self.storage.lock().await;
        if self.has_removed_since(position).await? {
            return Ok(false);
        }
        let index = self.clone();
        let change = move || {
            let mut vectors = index.vectors.write();
            lock.and_then(|_lock| change(&mut vectors)).or_else(|error| {
                tracing::warn!(error.type = error.kind(), "keeping the vectors in RAM");
                vectors.keep_in_ram();
                change(&mut vectors)
            })?;
            index.note_use_of(&vectors);
            Ok(true)
        };
        blocking(change).await
    }
}

/// Holds the index only for a step at a time, and so stops once nobody else holds it.
async fn catch_up(index: &Weak<Index>, model: &Arc<Model>) -> Result<()> {
    'again: while let Some(held) = index.upgrade() {
        let (mut backlog, position) = held.backlog(model).await?;
        drop(held);
        let mut queue = Vec::<Wanted>::new();
        while let Some(index) = index.upgrade() {
            // The newest come first, since they are the likeliest to be asked for.
            while queue.len() < BATCH_TEXTS
                && let Some((version, digests)) = backlog.pop_last()
            {
                queue.extend(index.wanted_in(version, digests).await?);
            }
            if queue.is_empty() {
                index.backlog.waiting.store(0, Ordering::Relaxed);
                return Ok(());
            }
            let totals = queue.iter().scan(0, |total, (_, texts)| {
                *total += texts.len();
                Some(*total)
            });
            let fitting = totals.take_while(|&total| total <= BATCH_TEXTS).count();
            let batch = queue.drain(..fitting.max(1)).collect();
            if !index.save_vectors(model, batch, position).await? {
                continue 'again;
            }
        }
    }
    Ok(())
}
