//! Offline passes that improve a store, as proposals to review.
//!
//! A [`Dream`] edits a draft. [`Dreams`] runs it as a job, puts the draft through the gate and
//! saves a [`Proposal`] of numbered changes; the store changes only when those are applied. A dream
//! of your own can ask a model for checked [`edits`].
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

// Some of this serves only the built-in passes that need search.
#![cfg_attr(not(feature = "search"), allow(dead_code, unused_imports))]

pub(crate) mod answer;
#[cfg(feature = "search")]
mod consolidate;
mod context;
mod draft;
mod dreams;
pub mod edits;
pub(crate) mod erasure;
mod gate;
mod index;
mod job;
mod jobs;
mod ledger;
mod lines;
mod options;
mod pointer;
pub(crate) mod preferences;
mod proposal;
mod refine;
mod removal;
mod review;
mod runner;
mod scope;
mod setup;
mod tidy;
#[cfg(feature = "search")]
mod wiki;

use async_trait::async_trait;

use self::setup::Setup;
#[cfg(feature = "search")]
pub use self::{consolidate::Consolidate, wiki::Wiki};
pub use self::{
    context::{Context, Exchange},
    draft::Draft,
    dreams::Dreams,
    job::{Failure, FailureKind, Job, JobStatus, Progress, Review},
    ledger::marks::Span,
    options::{Estimate, Folders, Limits, Options},
    proposal::{Action, Check, FileChange, Held, Hold, Loss, Proposal, ProposedChange, State, Summary},
    refine::{Refinement, RequiredFacts, Round, Score, Scorer},
    review::Selection,
    runner::Schedule,
    tidy::Tidy,
};
use crate::{MemoryPath, Result};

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

    /// Whether a job runs it once in each of the [folders that are kept apart](Folders), as well as on
    /// the rest of the store. A pass that brings its material from elsewhere says no.
    fn runs_in_each_folder(&self) -> bool {
        true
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

    fn runs_in_each_folder(&self) -> bool {
        self.0.runs_in_each_folder() && self.1.runs_in_each_folder()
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
