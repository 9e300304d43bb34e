//! Ranked search: catch the indexes up, embed the query, rank, then read the hits' text from the store.

use std::{sync::Arc, time::Duration};

use futures_util::future::{OptionFuture, try_join, try_join_all};
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    Filter, Found, Hit, Request, Scope, Search, Warning,
    index::{Index, View, catch_damage, vectors::Model},
    rank::{self, Lookup, Nearness, Query},
    read,
};
use crate::{
    Error, Result,
    embed::{Embedder, Purpose, unit_vectors},
    task::blocking,
};

/// Ranking within these bounds takes about a millisecond at most, and a hop to another thread and back
/// would be a good part of that.
const QUICK_HITS: usize = 100;
const QUICK_POSTINGS: usize = 200_000;
/// A search waits for the vectors of at most this many passages.
const MOST_AWAITED_PASSAGES: usize = 512;
/// After this long, an embedder that has not answered a query has failed.
const EMBEDDER_TIMEOUT: Duration = Duration::from_secs(20);

/// A query's meaning.
struct Meaning {
    model: Arc<Model>,
    vector: Vec<f32>,
    /// That of the query as it would be put to the speakers that it names.
    addressed: Option<Vec<f32>>,
}

impl Search {
    /// The `limit` passages of notes and events that best match `query`, best first. Any text is a valid query,
    /// and every change acknowledged before the call is reflected.
    ///
    /// ```
    /// # use dreamstore::{StoreExt, Workspace, search::Filter};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// # let store = Workspace::open("memory://").await?.open_or_create("team").await?;
    /// store.write("ops.md", "We deployed with make ship.").await?;
    /// let hits = store.search().await?.find("How do we deploy?", &Filter::default(), 10).await?;
    /// assert_eq!(hits[0].snippet, "We deployed with make ship.");
    /// # Ok(()) }
    /// ```
    pub async fn find(&self, query: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>> {
        Ok(self.find_with(&Request::new(query).filter(filter.clone()).limit(limit)).await?.log_warnings())
    }

    /// Like [`find`](Self::find), with more options, and saying what the search had to do without.
    pub async fn find_with(&self, request: &Request) -> Result<Found> {
        self.traced("ranked", request.limit, self.find_or_rebuild(request)).await
    }

    async fn find_or_rebuild(&self, request: &Request) -> Result<Found> {
        let request = &self.resolve(request).await?;
        let covered = |index: &&Arc<Index>| request.selection.covers(index.scope) && request.limit > 0;
        let indexes: Vec<_> = self.indexes().iter().filter(covered).cloned().collect();
        let mut found = match self.attempt(&indexes, request).await {
            Err(error @ Error::SearchIndex { .. }) => {
                tracing::warn!(%error, "rebuilding a search index that could not be read");
                for index in &indexes {
                    index.discard().await;
                }
                self.attempt(&indexes, request).await?
            }
            found => found?,
        };
        self.add_details(&mut found.hits).await?;
        Ok(found)
    }

    async fn attempt(&self, indexes: &[Arc<Index>], request: &Request) -> Result<Found> {
        let query = Arc::new(Query::parse(&request.query));
        let embedder = self.embedder.as_ref().filter(|_| !query.text.trim().is_empty() && !indexes.is_empty());
        let looking = async {
            let views = try_join_all(indexes.iter().map(Index::current)).await?;
            let (is_quick, query) = (is_quick(&views, &query, request), query.clone());
            run(is_quick, move || catch_damage(|| Lookup::new(views, &query))).await.map(|lookup| (lookup, is_quick))
        };
        let embedding = OptionFuture::from(embedder.map(|embedder| self.meaning_of(embedder, &query.text)));
        let (looked, meaning) = tokio::join!(looking, embedding);
        let (lookup, is_quick) = looked?;

        let mut warnings = Vec::new();
        let meaning = match meaning {
            Some(meaning) => {
                prepare(meaning, indexes, &lookup, &query, request.patience, &mut warnings).await.map(Some)
            }
            None => Ok(None),
        };
        let meaning = meaning.unwrap_or_else(|error| {
            self.pool.models.forget();
            warnings.push(Warning::EmbedderFailed(error.to_string()));
            None
        });
        let words_searched = lookup.views.iter().map(|view| view.length).sum();
        let (owned, request) = (indexes.to_vec(), request.clone());
        let is_quick = is_quick && meaning.is_none();
        let ranked = run(is_quick, move || catch_damage(|| rank(&owned, &lookup, &query, &request, meaning))).await?;
        Ok(Found { words_searched, ..read::hits(indexes, ranked, warnings).await? })
    }

    async fn meaning_of(&self, embedder: &Arc<dyn Embedder>, text: &str) -> Result<Meaning> {
        let texts = [text];
        let both = try_join(self.pool.models.of(embedder), unit_vectors(&**embedder, &texts, Purpose::Query));
        let (model, vectors) = in_time(both).await?;
        model.check(&vectors)?;
        Ok(Meaning { model, vector: vectors.concat(), addressed: None })
    }
}

/// Completes the query's meaning, and sets the indexes to embed what they lack.
async fn prepare(
    meaning: Result<Meaning>,
    indexes: &[Arc<Index>],
    lookup: &Lookup,
    query: &Query,
    patience: Duration,
    warnings: &mut Vec<Warning>,
) -> Result<Meaning> {
    let mut meaning = meaning?;
    let model = &meaning.model;
    if let Some(text) = lookup.addressed(query) {
        meaning.addressed = Some(in_time(model.embed(&[&text], Purpose::Query)).await?.concat());
    }
    let (deadline, mut passages) = (Instant::now() + patience.min(EMBEDDER_TIMEOUT), 0);
    for (index, view) in indexes.iter().zip(&lookup.views) {
        let mut missing = index.unembedded(view, model).await?.len();
        if missing > 0 && (missing <= MOST_AWAITED_PASSAGES || !index.backlog.is_at_work()) {
            let task = index.embed(model.clone());
            if missing <= MOST_AWAITED_PASSAGES && timeout_at(deadline, task).await.is_ok() {
                missing = index.unembedded(view, model).await?.len();
            }
        }
        let failure = index.backlog.failure.lock().clone().filter(|_| missing > 0);
        warnings.extend(failure.map(Warning::EmbedderFailed).filter(|failure| !warnings.contains(failure)));
        passages += missing;
    }
    warnings.extend((passages > 0).then_some(Warning::VectorsBehind { passages }));
    Ok(meaning)
}

fn rank(
    indexes: &[Arc<Index>],
    lookup: &Lookup,
    query: &Query,
    request: &Request,
    meaning: Option<Meaning>,
) -> Result<read::Ranked> {
    let vectors: Vec<_> = indexes.iter().map(|index| meaning.as_ref().map(|_| index.loaded_vectors())).collect();
    let nearness = vectors.iter().zip(&lookup.views).map(|(vectors, view)| {
        let Meaning { model, vector, addressed } = meaning.as_ref()?;
        let vector = addressed.as_ref().filter(|_| view.scope == Scope::Transcripts).unwrap_or(vector);
        Nearness::new(vectors.as_ref()?, view, model, vector)
    });
    read::Ranked::new(lookup, &rank::best(lookup, query, request, &nearness.collect::<Vec<_>>())?)
}

fn is_quick(views: &[Arc<View>], query: &Query, request: &Request) -> bool {
    let passages: usize = views.iter().flat_map(|view| &view.segments).map(|segment| segment.size()).sum();
    // A rare word is quick among any number of passages, and few words are in more than a tenth of them.
    request.limit <= QUICK_HITS && passages / 10 * query.words.len() <= QUICK_POSTINGS
}

async fn run<T: Send + 'static>(is_quick: bool, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    if is_quick { work() } else { blocking(work).await }
}

async fn in_time<T>(embedding: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::Model(format!("it gave no answer in {} seconds", EMBEDDER_TIMEOUT.as_secs()));
    timeout(EMBEDDER_TIMEOUT, embedding).await.map_err(late)?
}
