//! What memory has to say about one turn.

mod passage;
mod relevance;

use std::time::Duration;

use self::passage::Passage;
use super::{Session, frame, place::Attached};
use crate::{
    Result, as_one_read,
    search::{Filter, Found, Hit, Request, Scope, Warning},
    spans,
    text::tokens,
    transcript::{Event, PRIVATE},
};

const ELEMENT: &str = "memory_recall";
/// How many hits of each mount are looked at.
const CANDIDATES: usize = 30;
const MOST_PASSAGES: usize = 12;
/// A person is waiting, so passages that are not embedded by then are found by their words.
const PATIENCE: Duration = Duration::from_millis(200);

/// What [`Session::recall`] found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Recall {
    /// The block to inject. It is empty when nothing bears on the turn.
    pub text: String,
    /// The passages in it, each with the name of its mount. A hit's snippet is what the block shows.
    pub passages: Vec<(String, Hit)>,
    /// What the search had to do without, such as its embedder.
    pub warnings: Vec<Warning>,
}

impl Session {
    /// The passages of notes and transcripts, in any mount, that bear on `message`, as one block of at
    /// most `budget` tokens. Put it in the user's turn, before their words: the system prompt then
    /// stays cached. The next [`record`](Self::record) stores it as context.
    ///
    /// It leaves out the session's own transcript, lines that have expired, and whatever the model
    /// has been shown already. For small talk or an unrelated question the block is empty.
    ///
    /// ```
    /// # use dreamstore::{StoreExt, Workspace, session::{Access, Session}};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// # let store = Workspace::open("memory://").await?.open_or_create("team").await?;
    /// store.write("ops.md", "We deploy with make ship.").await?;
    /// let session = Session::new([store.mount(Access::ReadWrite)])?;
    /// assert!(session.recall("How do we deploy?", 1000).await?.text.contains("make ship"));
    /// assert_eq!(session.recall("Thanks!", 1000).await?.text, "");
    /// # Ok(()) }
    /// ```
    pub async fn recall(&self, message: &str, budget: usize) -> Result<Recall> {
        let record = |span: &tracing::Span, recall: &Recall| {
            spans::record_hits(span, recall.passages.len(), recall.warnings.len());
            spans::record_recalled(span, recall.text.len(), tokens(&recall.text));
        };
        spans::run(spans::recall(self.id(), budget), as_one_read(self.choose_passages(message, budget)), record).await
    }

    async fn choose_passages(&self, message: &str, budget: usize) -> Result<Recall> {
        // The query may go to an embedder's server, so it holds nothing that would not be stored.
        let mut said = Event::user(message);
        said.mask(&self.secrets, &mut self.repeats.lock());
        let (message, mut recall) = (&said.text.replace(PRIVATE, " "), Recall::default());
        if relevance::is_small_talk(message) {
            return Ok(recall);
        }
        let searches = self.mounts.iter().map(|attached| self.search(attached, message));
        let mut ranked = Vec::new();
        for (attached, found) in self.mounts.iter().zip(futures_util::future::try_join_all(searches).await?) {
            let relevant = relevance::keep(found.hits, message, found.words_searched);
            ranked.extend(relevant.into_iter().enumerate().map(|(rank, hit)| (rank, attached, hit)));
            let new: Vec<_> = found.warnings.into_iter().filter(|warning| !recall.warnings.contains(warning)).collect();
            recall.warnings.extend(new);
        }
        // The mounts take turns, because their scores do not compare.
        ranked.sort_by_key(|&(rank, ..)| rank);
        ranked.truncate(MOST_PASSAGES);

        // Held to the end, so that two calls at once do not both show one passage.
        let mut unrecorded = self.recalled.lock().await;
        let mut room = budget.saturating_sub(tokens(&frame::entries(ELEMENT, "\n")) + 1);
        let mut chosen = Vec::<Passage>::new();
        for (_, attached, hit) in ranked {
            let Some(mut passage) = Passage::if_new(attached, hit, message).await? else { continue };
            if chosen.is_empty() {
                passage.shorten_to(room, message);
            }
            if passage.tokens() <= room && !chosen.iter().any(|other| other.holds(&passage)) {
                room -= passage.tokens();
                chosen.push(passage);
            }
        }
        if !chosen.is_empty() {
            recall.text = frame::entries(ELEMENT, &chosen.iter().map(Passage::entry).collect::<String>());
            unrecorded.push(recall.text.clone());
            recall.passages = chosen.into_iter().map(Passage::mark_shown).collect();
        }
        for attached in &self.mounts {
            attached.save().await;
        }
        Ok(recall)
    }

    /// Says that the conversation was compacted or cleared, so that the model no longer has what it
    /// was shown, and [`recall`](Self::recall) may show it again.
    pub async fn compacted(&self) -> Result<()> {
        // The context is injected again, and then counts as seen again.
        *self.context.lock().await = None;
        for attached in &self.mounts {
            attached.open(self).await?.seen.compacted();
            attached.save().await;
        }
        Ok(())
    }

    async fn search(&self, attached: &Attached, message: &str) -> Result<Found> {
        let mount = &attached.open(self).await?.mount;
        let scope = (!attached.shows_transcripts()).then_some(Scope::Notes);
        let filter = Filter { scope, prefix: mount.root.clone(), ..Filter::default() };
        let request = Request::new(message).filter(filter).without_session(self.id()).limit(CANDIDATES);
        mount.companions.search().await?.find_with(&request.patience(PATIENCE)).await
    }
}
