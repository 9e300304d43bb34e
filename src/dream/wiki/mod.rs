//! The dream that maps a body of sources in linked pages.
//!
//! In each round a planner gives pages to workers, one owner to a page, and the workers read,
//! search and write side by side.

mod budget;
mod build;
mod log;
mod planner;
mod sources;
mod task;
mod worker;

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;

use self::{
    build::{Build, used},
    log::Log,
    sources::Sources,
};
use super::{Context, Dream, Estimate};
use crate::{Error, Prefix, Result, Store, model::Model, search::Search, transcript::Transcripts};

const LOG: &str = "wiki";
/// How many unread sources a planner is offered, and how many stale pages a round takes.
const OFFERED: usize = 48;
/// What one task may add to a page, however large the budget.
const MOST_GROWTH: u64 = 12_000;
/// With less room than this, a task is not worth a call.
const LEAST_GROWTH: u64 = 200;
const USUAL_SHARE: f64 = 0.25;
/// The smallest default budget, since a quarter of a few short notes would hold almost nothing.
const LEAST_USUAL_BUDGET: u64 = 8000;

/// Builds and maintains a wiki, in the dream's own store, about the sources in another. The
/// [instructions](super::Options::instructions) state its purpose.
///
/// Each line cites a passage of a source. A later build goes on from the applied one, and starts
/// with the pages whose sources have changed. A build that reaches its cap on calls or tokens
/// proposes what it has.
#[derive(Clone)]
pub struct Wiki {
    model: Arc<dyn Model>,
    sources: Sources,
    rounds: usize,
    share: Option<f64>,
}

impl Wiki {
    /// A wiki about the notes of `source`, built in 3 rounds to a quarter of their size, or to 8,000
    /// bytes if that is more.
    pub fn new(model: Arc<dyn Model>, source: Arc<dyn Store>) -> Self {
        let sources = Sources { search: Search::new(source.clone()), notes: source, transcripts: None };
        Self { model, sources, rounds: 3, share: None }
    }

    /// Draws on these transcripts too.
    pub fn with_transcripts(mut self, transcripts: Transcripts) -> Self {
        self.sources.search = self.sources.search.with_transcripts(transcripts.clone());
        self.sources.transcripts = Some(transcripts);
        self
    }

    /// Searches the sources with this index, in place of one built in RAM.
    pub fn with_search(mut self, search: Search) -> Self {
        self.sources.search = search;
        self
    }

    /// The most rounds of one build.
    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    /// The wiki's size budget, as a share of the size of its sources however small they are. `None`
    /// is the default.
    pub fn share(self, share: impl Into<Option<f64>>) -> Self {
        Self { share: share.into(), ..self }
    }
}

#[async_trait]
impl Dream for Wiki {
    fn name(&self) -> String {
        "wiki".into()
    }

    fn runs_in_each_folder(&self) -> bool {
        false
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let (share, least) = self.share.map_or((USUAL_SHARE, LEAST_USUAL_BUDGET), |share| (share, 0));
        // A budget beyond what this build can spend changes nothing, so the sources are counted no further.
        let spendable = (self.rounds as u64).saturating_add(1).saturating_mul(OFFERED as u64 * MOST_GROWTH);
        let enough = (spendable.saturating_add(used(context).await?) as f64 / share) as u64;
        let source_bytes = context.once("size", self.sources.bytes(enough)).await?;
        let (log, budget) =
            (context.recall(LOG).await?.unwrap_or_default(), least.max((source_bytes as f64 * share) as u64));
        let mut build =
            Build { context, model: &*self.model, sources: &self.sources, log, budget, source_bytes, cramped: false };
        build.log.forget_reverted_builds(context).await?;
        let seen_before = build.log.seen.clone();
        let reads = context.read_counts().await?;
        let mut rechecked = false;
        for round in 0..self.rounds {
            match build.round(round, &reads, &mut rechecked).await {
                Ok(true) => {}
                Ok(false) => break,
                Err(Error::Capped(limit))
                    if context.draft().status().await?.cursor != context.draft().base().cursor() =>
                {
                    context.remark(format!(
                        "The build stopped at its limit of {limit}; apply it and build again to go on"
                    ));
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        build.finish().await?;
        let bytes = sources::size(context.draft(), Prefix::root(), u64::MAX).await?;
        let ratio = bytes as f64 / source_bytes.max(1) as f64;
        let allowed = if budget == least { format!("{least} bytes") } else { share.to_string() };
        let bound = if source_bytes < enough { "" } else { "at most " };
        context
            .remark(format!("The wiki is {bytes} bytes, {bound}{ratio:.2} times its sources; its budget is {allowed}"));
        if build.cramped && !self.sources.unseen(&build.log.seen, 1).await?.is_empty() {
            context.remark("Some sources stay unread for lack of room; build again with a larger share");
        }
        let seen_now = &build.log.seen - &seen_before;
        build.log.builds.extend((!seen_now.is_empty()).then(|| (context.id().to_owned(), seen_now)));
        context.keep(LOG, &build.log)
    }

    async fn estimate(&self, context: &Context) -> Result<Estimate> {
        let log: Log = context.recall(LOG).await?.unwrap_or_default();
        let unseen = self.sources.unseen(&log.seen, OFFERED * self.rounds).await?;
        let mut bytes = 0;
        for name in &unseen {
            bytes += self.sources.size_of(name).await?;
        }
        let calls = (unseen.len() + log.stale(&self.sources, &BTreeMap::new()).await?.len() + self.rounds) as u64;
        Ok(Estimate { calls, tokens: calls * 2000 + bytes / 2 })
    }
}
