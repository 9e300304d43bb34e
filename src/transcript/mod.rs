//! What was said and done in each session: the ground truth that dreams check notes against.

pub(crate) mod chunk;
mod days;
mod details;
pub(crate) mod erasure;
mod event;
mod feed;
mod folders;
mod forks;
mod import;
mod injected;
mod known;
mod load;
mod message;
mod private;
mod read;
mod tail;
mod time;

use std::{collections::HashMap, ops::Range, sync::Arc};

use parking_lot::Mutex;

#[cfg(feature = "agents")]
pub(crate) use self::import::log_directory;
#[cfg(feature = "search")]
pub(crate) use self::private::MARK as PRIVATE;
use self::tail::{Prepared, Tail};
#[cfg(feature = "server")]
pub(crate) use self::time::Moment;
pub use self::{
    days::SessionDay,
    details::Details,
    event::{Event, Role},
    feed::{Update, Updates},
    import::{ImportOptions, Imported, Problem},
    read::TranscriptInfo,
};
pub(crate) use self::{
    forks::{close_unless_continued, write_tombstone},
    message::messages,
};
use crate::{
    Error, Prefix, Result, Store,
    secrets::{Repeats, Secrets},
};

/// What stands where text was erased.
pub(crate) const ERASED: &str = "[erased]";

/// How many transcripts' ends a handle remembers.
const MOST_TAILS: usize = 1024;

/// The transcripts kept in a store. Cheap to clone; any number of handles and processes may append
/// to one transcript at once.
///
/// ```
/// # use std::sync::Arc;
/// # use dreamstore::{backend::MemoryStore, transcript::{Event, Transcripts}};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// let transcripts = Transcripts::new(Arc::new(MemoryStore::default()));
/// transcripts.append("s1", [Event::user("Ship it."), Event::tool_call("c1", "bash", "make ship")]).await?;
/// transcripts.append("s1", [Event::tool_result("c1", "Shipped.")]).await?;
/// assert_eq!(transcripts.read("s1", 2..).await?[0].name.as_deref(), Some("bash"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Transcripts {
    store: Arc<dyn Store>,
    secrets: Secrets,
    /// The folder of the notes that it is confined to.
    folder: Option<Prefix>,
    tails: Arc<Mutex<HashMap<String, Arc<tokio::sync::Mutex<Tail>>>>>,
}

impl Transcripts {
    /// Keeps transcripts in `store`, out of sight of its notes, masking the default [`Secrets`].
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, secrets: Secrets::default(), folder: None, tails: Arc::default() }
    }

    /// Masks these secrets, in place of the default, in what this handle records and imports.
    pub fn with_secrets(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    /// The same transcripts, reached through a wrapper of their store.
    pub(crate) fn through(&self, store: Arc<dyn Store>) -> Self {
        Self { store, ..self.clone() }
    }

    /// The store that holds them.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// Starts or continues transcript `id`, durably and in one commit, and gives the numbers of the
    /// new events. Secrets are masked and text between `<private>` tags is left out. So is an event
    /// whose id is already there.
    pub async fn append(&self, id: &str, events: impl IntoIterator<Item = Event>) -> Result<Range<u64>> {
        let mut events: Vec<_> = events.into_iter().collect();
        self.name_results(id, &mut events).await?;
        let mut repeats = Repeats::default();
        let events = events
            .into_iter()
            .map(|event| Prepared::new(event, &self.secrets, &mut repeats))
            .collect::<Result<Vec<_>>>()?;
        let added = self.tail(id).lock().await.append(self, id, &events, &mut None).await?;
        added.ok_or_else(|| Error::Invalid(format!("transcript {id:?} was forgotten; record under a new id")))
    }

    /// Gives each tool result that has no name its call's.
    async fn name_results(&self, id: &str, events: &mut [Event]) -> Result<()> {
        let mut tools = HashMap::new();
        for event in events {
            let Some(call) = event.call.clone() else { continue };
            if event.role == Role::ToolCall {
                tools.insert(call, event.name.clone());
            } else if event.name.is_none() {
                event.name = match tools.get(&call) {
                    Some(tool) => tool.clone(),
                    None => {
                        self.last_before(id, u64::MAX, |other| event.answers(other)).await?.and_then(|call| call.name)
                    }
                };
            }
        }
        Ok(())
    }

    fn tail(&self, id: &str) -> Arc<tokio::sync::Mutex<Tail>> {
        let mut tails = self.tails.lock();
        if tails.len() >= MOST_TAILS && !tails.contains_key(id) {
            tails.retain(|_, tail| Arc::strong_count(tail) > 1);
        }
        tails.entry(id.into()).or_default().clone()
    }
}

impl std::fmt::Debug for Transcripts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Transcripts").finish_non_exhaustive()
    }
}
