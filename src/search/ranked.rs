//! Ranked search: catch the indexes up, rank, then read the hits' text from the store.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    Filter, Found, Hit, Request, Scope, Search,
    hit::line_breaks,
    index::{Index, guard},
    rank::{self, Ranking},
    request::Selection,
    snippet::Snippets,
};
use crate::{Memory, Result, StoreExt, VersionId, error::if_found, store::batches, task::blocking, transcript::chunk};

/// Work within these bounds takes about a millisecond at most, and a hop to another thread and back
/// would be a good part of that.
const QUICK_HITS: usize = 100;
const QUICK_POSTINGS: usize = 200_000;
const QUICK_BYTES: usize = 128 << 10;

impl Search {
    /// The `limit` notes and events that best match `query`, best first. Any text is a valid query,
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
        let (query, filter, limit) = (&request.query, &request.selection, request.limit);
        let indexes: Vec<_> = self.indexes().iter().filter(|index| filter.covers(index.scope)).collect();
        let ranking = match rank(&indexes, query, filter, limit).await? {
            Ok(ranking) => ranking,
            Err(error) => {
                tracing::warn!(%error, "rebuilding a search index that could not be read");
                for index in &indexes {
                    index.discard().await?;
                }
                rank(&indexes, query, filter, limit).await??
            }
        };
        let ranking = Arc::new(ranking);
        let mut hits = Vec::new();
        for index in indexes {
            hits.extend(read_hits(index, &ranking).await?);
        }
        hits.sort_by_key(|&(place, _)| place);
        let mut hits: Vec<_> = hits.into_iter().map(|(_, hit)| hit).collect();
        self.add_details(&mut hits).await?;
        Ok(Found { hits, warnings: Vec::new() })
    }

    /// Builds the index or brings it up to date now, so that the next search does not have to.
    pub async fn refresh(&self) -> Result<()> {
        for index in self.indexes() {
            index.current().await?;
        }
        Ok(())
    }

    /// Removes every trace of redacted and pruned versions from the index, if there is one.
    /// Repeatable. A [`NamedStore`](crate::NamedStore) does this as part of its own purge.
    pub async fn purge(&self) -> Result<()> {
        for index in self.indexes() {
            index.purge().await?;
        }
        Ok(())
    }

    /// Finishes a purge that a crash cut short.
    pub(crate) async fn resume_purge(&self) -> Result<()> {
        for index in self.indexes() {
            if index.owes_purge().await? {
                index.purge().await?;
            }
        }
        Ok(())
    }

    /// The entries in the index's term dictionaries that hold `text` or are one of its words.
    ///
    /// It reads the index as it lies, deleted documents included, so it can audit an erasure where
    /// looking at the compressed files cannot.
    pub async fn indexed_terms(&self, text: &str) -> Result<Vec<String>> {
        let mut terms = BTreeSet::new();
        for index in self.indexes() {
            terms.extend(index.terms_of(text).await?);
        }
        Ok(terms.into_iter().collect())
    }

    pub(super) fn indexes(&self) -> &[Index] {
        self.indexes.get_or_init(|| {
            let folder = |name| self.cache.as_ref().map(|cache| cache.join(name));
            let notes = Index::new(Scope::Notes, self.notes.clone(), folder("notes"));
            let transcripts = self.transcripts.iter();
            let events =
                transcripts.map(|of| Index::new(Scope::Transcripts, of.store().clone(), folder("transcripts")));
            [notes].into_iter().chain(events).collect()
        })
    }
}

/// The inner error is the index's own, which building it again cures.
async fn rank(indexes: &[&Index], query: &str, filter: &Selection, limit: usize) -> Result<Result<Ranking>> {
    let mut views = Vec::new();
    for index in indexes {
        views.push(index.current().await?);
    }
    let (query, filter) = (rank::Query::parse(query), filter.clone());
    let is_quick = limit <= QUICK_HITS && guard(|| rank::postings(&views, &query)).is_ok_and(|n| n <= QUICK_POSTINGS);
    Ok(run(is_quick, move || guard(|| rank::best(&views, &query, &filter, limit))).await)
}

async fn run<T: Send + 'static>(is_quick: bool, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    if is_quick { work() } else { blocking(work).await }
}

/// The hits that `index` gave, each with its place in the ranking. The index holds no text, so a
/// version that was redacted a moment ago yields nothing.
async fn read_hits(index: &Index, ranking: &Arc<Ranking>) -> Result<Vec<(usize, Hit)>> {
    let mut places = BTreeMap::<VersionId, Vec<usize>>::new();
    for (place, found) in ranking.found.iter().enumerate().filter(|(_, found)| found.scope == index.scope) {
        places.entry(found.version).or_default().push(place);
    }
    let mut records = Vec::new();
    for &version in places.keys() {
        records.extend(if_found(index.store.version(version).await)?);
    }
    let mut hits = Vec::new();
    for batch in batches(records) {
        let placed = |memory: Memory| (places.remove(&memory.record.id).unwrap_or_default(), memory);
        let memories: Vec<_> = index.store.load(batch).await?.into_iter().map(placed).collect();
        let ranking = ranking.clone();
        let is_quick = memories.iter().map(|(_, memory)| memory.text.len()).sum::<usize>() <= QUICK_BYTES;
        hits.extend(run(is_quick, move || excerpts(&ranking, &memories)).await?);
    }
    Ok(hits)
}

fn excerpts(ranking: &Ranking, memories: &[(Vec<usize>, Memory)]) -> Result<Vec<(usize, Hit)>> {
    let (snippets, mut hits) = (Snippets::new(&ranking.terms), Vec::new());
    for (places, memory) in memories {
        let mut add = |place: usize, hit: Hit| hits.push((place, ranking.scored(place, hit)));
        if let Some((session, _)) = chunk::locate(&memory.path) {
            let places: BTreeMap<_, _> = places.iter().map(|&place| (ranking.found[place].number, place)).collect();
            for event in chunk::events_where(memory, |number| places.contains_key(&number))? {
                add(places[&event.number], Hit::in_event(&session, &event, snippets.choose(&event.text)));
            }
        } else if let Some(&place) = places.first() {
            let shown = snippets.choose(&memory.text);
            add(place, Hit::in_note(memory, 1 + line_breaks(&memory.text[..shown.start]), shown));
        }
    }
    Ok(hits)
}
