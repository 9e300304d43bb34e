//! Offline passes that improve a store, as proposals to review.
//!
//! A [`Dream`] edits a draft. [`Dreams`] runs it as a job, checks the draft in code and saves a
//! [`Proposal`]; the store changes only when that is applied.
//!
//! ```
//! # use dreamstore::{StoreExt, Workspace, dream::{Options, Selection, Tidy}};
//! # #[tokio::main] async fn main() -> dreamstore::Result<()> {
//! # let store = Workspace::open("memory://").await?.create("team").await?;
//! store.write("deploy.md", "# Deploying\nRun make ship.\n").await?;
//! let dreams = store.dreams().await?;
//! let job = dreams.run(&Tidy, Options::default()).await?;
//! println!("{}", dreams.proposal(&job.id).await?.diff());
//! dreams.apply(&job.id, &Selection::all()).await?;
//! assert_eq!(store.read("MEMORY.md").await?.text, "- [Deploying](deploy.md)\n");
//! # Ok(()) }
//! ```

// Without search there is no built-in pass that calls a model, and so no use for what those share.
#![cfg_attr(not(feature = "search"), allow(dead_code, unused_imports))]

mod checks;
#[cfg(feature = "search")]
mod consolidate;
mod context;
#[cfg(feature = "search")]
mod desk;
mod draft;
pub(crate) mod erasure;
mod jobs;
mod options;
mod proposal;
mod refine;
mod tidy;
#[cfg(feature = "search")]
mod wiki;
mod words;

use async_trait::async_trait;

#[cfg(feature = "eval")]
pub(crate) use self::context::first_object;
#[cfg(feature = "search")]
pub use self::{consolidate::Consolidate, wiki::Wiki};
pub use self::{
    context::{Context, Exchange},
    draft::Draft,
    jobs::{Dreams, Failure, FailureKind, Job, JobStatus, Progress, Review, Schedule, Span},
    options::{Estimate, Limits, Options},
    proposal::{Check, FileChange, Held, Loss, Proposal, Selection, Summary},
    refine::{Refinement, RequiredFacts, Round, Score, Scorer},
    tidy::Tidy,
};
use crate::{MemoryPath, Result};

/// Ends a line that rests only on a tool's output. Only a person removes it, or better evidence.
pub const TOOL_OUTPUT_MARK: &str = "[from tool output]";

/// One pass over a store. It reads and edits [`Context::draft`] as it would any store.
#[async_trait]
pub trait Dream: Send + Sync {
    /// A short name, kept with the job. Of the jobs with one name, one runs at a time.
    fn name(&self) -> String;

    /// Does the work. An error fails the job, which then proposes nothing.
    async fn dream(&self, context: &Context) -> Result<()>;

    /// Roughly what [`dream`](Self::dream) would cost, found without calling a model.
    async fn estimate(&self, _context: &Context) -> Result<Estimate> {
        Ok(Estimate::default())
    }

    /// This pass and then `next`, on one draft.
    fn then<D: Dream>(self, next: D) -> Chain<Self, D>
    where
        Self: Sized,
    {
        Chain(self, next)
    }
}

/// Two passes in turn; see [`Dream::then`].
pub struct Chain<A, B>(A, B);

#[async_trait]
impl<A: Dream, B: Dream> Dream for Chain<A, B> {
    fn name(&self) -> String {
        format!("{}+{}", self.0.name(), self.1.name())
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        self.0.dream(context).await?;
        context.next_pass();
        self.1.dream(context).await
    }

    async fn estimate(&self, context: &Context) -> Result<Estimate> {
        Ok(self.0.estimate(context).await? + self.1.estimate(context).await?)
    }
}

/// The note that sessions are given at their start.
fn index_path() -> MemoryPath {
    crate::session::INDEX.parse().expect("a valid path")
}

/// Whether a note's front matter forbids dreams to touch it.
fn is_pinned(text: &str) -> bool {
    let pinned = crate::links::FrontMatter::of(text).get("pinned").and_then(|value| value.split_whitespace().next());
    pinned.is_some_and(|value| ["true", "yes", "on", "1"].iter().any(|yes| yes.eq_ignore_ascii_case(value)))
}

/// `text` with `lines` after it, in its own line endings.
fn with_lines_added<'l>(text: &str, lines: impl IntoIterator<Item = &'l str>) -> String {
    let (mut longer, ending) = (text.to_owned(), crate::text::line_ending(text));
    for line in lines {
        if !longer.is_empty() && !longer.ends_with('\n') {
            longer.push_str(ending);
        }
        longer.extend([line, ending]);
    }
    longer
}
