//! An agent's use of memory: what it may reach, its tools, and the text to inject.
//!
//! ```
//! # use dreamstore::{Workspace, session::{Access, Session}};
//! # use serde_json::json;
//! # #[tokio::main] async fn main() -> dreamstore::Result<()> {
//! let store = Workspace::open("memory://").await?.open_or_create("team").await?;
//! let session = Session::new([store.mount(Access::ReadWrite)])?;
//! let system_prompt = session.context().await?;
//! let reply = session.memory(json!({"command": "create", "path": "/memories/a.md", "file_text": "Hi."})).await;
//! assert_eq!(reply.text, "File created successfully at: /memories/a.md");
//! # Ok(()) }
//! ```

mod budget;
mod call;
mod command;
mod context;
mod edit;
mod erased;
mod frame;
mod journal;
mod mount;
mod place;
mod reads;
#[cfg(feature = "search")]
mod recall;
mod record;
mod seen;
mod seen_text;
mod shown;
mod tools;

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

#[cfg(feature = "search")]
pub use self::recall::Recall;
pub use self::{
    budget::{Budget, Fit, INDEX},
    call::{Call, Reply, Tool},
    mount::{Access, Mount},
};
use self::{context::Injected, place::Attached, tools::Turn};
pub(crate) use self::{mount::Companions, reads::Reads};
use crate::{Error, MemoryPath, Result, secrets::Secrets, store::unique_id, transcript::Transcripts};

/// One conversation's access to memory. Share it between tasks in an [`Arc`].
///
/// It remembers what its model has been shown of each file, and merges each edit with whatever
/// others have written since. So give each model, and each subagent, a session of its own.
pub struct Session {
    id: Arc<str>,
    mounts: Vec<Attached>,
    secrets: Secrets,
    strict: bool,
    /// Whether what the model has seen outlives this process.
    resumable: bool,
    transcripts: Option<Transcripts>,
    context: tokio::sync::Mutex<Option<Injected>>,
    /// The blocks that were recalled and are not yet recorded.
    recalled: tokio::sync::Mutex<Vec<String>>,
    repeats: parking_lot::Mutex<crate::secrets::Repeats>,
    /// Held through each write, which reads and then updates what the model has seen.
    writing: tokio::sync::Mutex<()>,
}

impl Session {
    /// A session with a new id. A lone mount sits at `/memories`; several sit under it by name.
    pub fn new(mounts: impl IntoIterator<Item = Mount>) -> Result<Self> {
        Ok(Self {
            id: unique_id("sesn").into(),
            mounts: Attached::all(mounts.into_iter().collect())?,
            secrets: Secrets::default(),
            strict: false,
            resumable: false,
            transcripts: None,
            context: Default::default(),
            recalled: Default::default(),
            repeats: Default::default(),
            writing: Default::default(),
        })
    }

    /// Sets the id that its writes and its transcript carry.
    pub fn with_id(self, id: &str) -> Self {
        Self { id: id.into(), ..self }
    }

    /// Like [`with_id`](Self::with_id), for a session that spans processes: what its model has seen
    /// is kept, as version ids and line numbers, in each mount's [state folder](Mount::state_in).
    pub fn resume(self, id: &str) -> Self {
        Self { resumable: true, ..self.with_id(id) }
    }

    /// Sets the secrets that tools refuse to save and that [`record`](Self::record) masks.
    pub fn with_secrets(self, secrets: Secrets) -> Self {
        Self { secrets, ..self }
    }

    /// Makes the [context](Self::context) tell the model to read first and verify, which helps
    /// older and smaller models.
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    /// Says where [`record`](Self::record) writes. Needed unless the session has just one mount,
    /// and may write to it: a transcript shows its readers whatever the model read in any mount.
    pub fn record_to(self, transcripts: Transcripts) -> Self {
        Self { transcripts: Some(transcripts), ..self }
    }

    /// The session's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The named tools, for any model, less those that no mount allows. [`Tool::memory`] is the
    /// alternative that Claude models know.
    pub fn tools(&self) -> Vec<Tool> {
        let writable = self.mounts.iter().any(Attached::is_writable);
        let transcripts = self.mounts.iter().any(Attached::shows_transcripts);
        let offered = |tool: &&Tool| (writable || tool.read_only) && (transcripts || tool.name != "memory_transcript");
        Tool::named().iter().filter(offered).cloned().collect()
    }

    /// Whether a tool of this name is the session's to run.
    pub fn handles(&self, tool: &str) -> bool {
        tool == call::MEMORY || Tool::named().iter().any(|named| named.name == tool)
    }

    /// Runs one input of the `memory_20250818` tool.
    pub async fn memory(&self, input: Value) -> Reply {
        self.call(&Call::new(call::MEMORY, input)).await
    }

    /// Runs one call. A failure is a reply for the model, with `is_error` set.
    ///
    /// Calls that overlap count as one turn, as in [`call_all`](Self::call_all).
    pub fn call(&self, call: &Call) -> impl Future<Output = Reply> + Send {
        Turn::begin(self, None).run_alone(call)
    }

    /// Like [`call`](Self::call), with the name of the program that sent it, which writes keep.
    #[cfg(feature = "mcp")]
    pub(crate) async fn call_from(&self, client: Option<&str>, call: &Call) -> Reply {
        Turn::begin(self, client).run_alone(call).await
    }

    /// A session with the same mounts and beginning, for another model, which has seen nothing.
    #[cfg(feature = "mcp")]
    pub(crate) fn sibling(&self, id: &str) -> Result<Self> {
        let sibling = Self::new(self.mounts.iter().map(|attached| attached.mount.clone()))?;
        for (own, other) in self.mounts.iter().zip(&sibling.mounts) {
            other.seen.mark(|marks| marks.began = own.seen.marks().began);
        }
        Ok(sibling.with_id(id).with_secrets(self.secrets.clone()))
    }

    /// Runs the calls of one assistant turn, in order. The model made them all before it saw any
    /// reply, so their line numbers and whole-file texts refer to what it had seen before the turn.
    pub async fn call_all(&self, calls: &[Call]) -> Vec<Reply> {
        let turn = Turn::begin(self, None);
        let mut replies = Vec::with_capacity(calls.len());
        for call in calls {
            replies.push(turn.run(call).await);
        }
        turn.end().await;
        replies
    }

    /// How often the model has read each file, or had it recalled: by mount name, then by path in the mount's store.
    /// Counted in RAM only.
    pub fn reads(&self) -> BTreeMap<String, BTreeMap<MemoryPath, u64>> {
        self.mounts.iter().map(|attached| (attached.mount.name.clone(), attached.reads.lock().clone())).collect()
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mounts: Vec<_> = self.mounts.iter().map(|attached| &attached.mount).collect();
        f.debug_struct("Session").field("id", &self.id).field("mounts", &mounts).finish_non_exhaustive()
    }
}

/// A refusal whose text goes to the model as it is.
fn refuse<T>(text: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(text.into()))
}
