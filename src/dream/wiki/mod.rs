//! The dream that maps a body of sources in linked pages.
//!
//! In each round a planner gives pages to workers, one owner to a page, and the workers read,
//! search and write side by side.

mod log;
mod planner;
mod sources;
mod worker;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use async_trait::async_trait;
use futures_util::{FutureExt, TryStreamExt};

use self::{log::Log, planner::Task, sources::Sources};
use super::{
    Context, Dream, Dreams, Estimate, Tidy, desk::Outcome, index_path, is_pinned, jobs::ledger, tidy, with_lines_added,
};
use crate::{
    Actor, Change, Error, Memory, MemoryPath, Prefix, Result, Source, Store, StoreExt, history, model::Model,
    search::Search, transcript::Transcripts,
};

const LOG: &str = "wiki";
const READS: &str = "reads";
const FOOTER: &str = "Sources: ";
/// How many unread sources a planner is offered, and how many stale pages a round takes.
const OFFERED: usize = 48;
/// What one task may add to a page, however large the budget.
const MOST_GROWTH: u64 = 12_000;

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
    share: f64,
}

impl Wiki {
    /// A wiki about the notes of `source`, built in 3 rounds to a quarter of their size at most.
    pub fn new(model: Arc<dyn Model>, source: Arc<dyn Store>) -> Self {
        let sources = Sources { search: Search::new(source.clone()), notes: source, transcripts: None };
        Self { model, sources, rounds: 3, share: 0.25 }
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

    /// The wiki's size budget, as a share of the size of its sources.
    pub fn share(self, share: f64) -> Self {
        Self { share, ..self }
    }
}

#[async_trait]
impl Dream for Wiki {
    fn name(&self) -> String {
        "wiki".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        // A budget beyond what this build can spend changes nothing, so the sources are counted no further.
        let spendable = (self.rounds as u64).saturating_add(1).saturating_mul(OFFERED as u64 * MOST_GROWTH);
        let enough = (spendable.saturating_add(used(context).await?) as f64 / self.share) as u64;
        let source_bytes = context.once("size", self.sources.bytes(enough)).await?;
        let (log, budget) = (context.recall(LOG).await?.unwrap_or_default(), (source_bytes as f64 * self.share) as u64);
        let mut build = Build { context, model: &*self.model, sources: &self.sources, log, budget };
        let reads = context.recall::<Vec<(MemoryPath, u64)>>(READS).await?.into_iter().flatten().collect();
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
        let (ratio, share) = (bytes as f64 / source_bytes.max(1) as f64, self.share);
        let bound = if source_bytes < enough { "" } else { "at most " };
        context.remark(format!("The wiki is {bytes} bytes, {bound}{ratio:.2} times its sources; its budget is {share}"));
        context.keep(LOG, &build.log)
    }

    async fn estimate(&self, context: &Context) -> Result<Estimate> {
        let log: Log = context.recall(LOG).await?.unwrap_or_default();
        let unseen = self.sources.unseen(&log.seen, OFFERED * self.rounds).await?;
        let mut bytes = 0;
        for name in &unseen {
            bytes += self.sources.read(name).await?.iter().map(|passage| passage.text.len() as u64).sum::<u64>();
        }
        let calls = (unseen.len() + log.stale(&self.sources, &BTreeMap::new()).await?.len() + self.rounds) as u64;
        Ok(Estimate { calls, tokens: calls * 2000 + bytes / 2 })
    }
}

impl Dreams {
    /// Adds to the count of how often each note is read, such as a finished session's. A wiki
    /// rechecks its most read pages first.
    pub async fn note_reads(&self, reads: impl IntoIterator<Item = (MemoryPath, u64)>) -> Result<()> {
        let reads: Vec<_> = reads.into_iter().collect();
        let add = |stored: Option<&str>| {
            let stored: Vec<(MemoryPath, u64)> =
                serde_json::from_str(stored.unwrap_or("[]")).map_err(|e| Error::damaged("the read counts", e))?;
            let mut counts = BTreeMap::<_, u64>::new();
            for (path, count) in stored.iter().chain(&reads) {
                let total = counts.entry(path).or_default();
                *total = total.saturating_add(*count);
            }
            Ok(serde_json::json!(Vec::from_iter(counts)).to_string())
        };
        self.store.modify(ledger::kept(READS)?, Actor::Host, add).await.map(drop)
    }
}

fn index_page() -> MemoryPath {
    "/index.md".parse().expect("a valid path")
}

/// What the wiki takes of its budget. A page's footer and its line in the index are not the workers' to count.
async fn used(context: &Context) -> Result<u64> {
    let pages = context.whole_graph().await?.pages().len() as u64;
    Ok(sources::size(context.draft(), Prefix::root(), u64::MAX).await? + 100 * (pages + 1))
}

struct Build<'d> {
    context: &'d Context,
    model: &'d dyn Model,
    sources: &'d Sources,
    log: Log,
    budget: u64,
}

impl Build<'_> {
    /// Returns whether there was anything to do.
    async fn round(&mut self, round: usize, reads: &BTreeMap<MemoryPath, u64>, rechecked: &mut bool) -> Result<bool> {
        let left = self.budget.saturating_sub(used(self.context).await?);
        let (context, graph) = (self.context, self.context.whole_graph().await?);
        let unseen = self.sources.unseen(&self.log.seen, OFFERED).await?;
        let mut tasks = context.once(&format!("{round}/stale"), self.rechecks(reads)).await?;
        *rechecked |= !tasks.is_empty();
        if tasks.is_empty() {
            if unseen.is_empty() && (self.log.settled || *rechecked) {
                return Ok(false);
            }
            let plan = context.once_some(&format!("{round}/plan"), self.plan(&graph, &unseen, left)).await?;
            tasks = plan.ok_or_else(|| Error::Model("its plan could not be used; try a more capable model".into()))?;
            (self.log.settled, self.log.leads) = (tasks.is_empty(), Vec::new());
            if !tasks.iter().flat_map(|task| &task.read).any(|name| unseen.contains(name)) {
                self.log.seen.extend(unseen.iter().cloned());
            }
        }
        // Later rounds need room too, the more so while sources are unread.
        let claimants = tasks.len().max(unseen.len().min(OFFERED)).max(1) as u64;
        let allowance = (left * 3 / 4 / claimants).saturating_sub(100).min(MOST_GROWTH);
        let work = tasks.iter().enumerate().map(|(number, task)| {
            let unread = task.read.iter().filter(|name| unseen.contains(name)).count().max(1) as u64;
            let allowance = (allowance * unread).min(left / tasks.len() as u64).min(MOST_GROWTH);
            self.work(format!("{round}/{number}"), &graph, task, allowance as usize).boxed()
        });
        let reports = context.in_parallel(&format!("Round {}", round + 1), work.collect()).await?;
        for (task, report) in tasks.iter().zip(reports) {
            Outcome::land(context, &[report.last]).await?;
            self.log.seen.extend(report.read);
            self.log.leads.extend(report.leads);
            if report.finished {
                self.log.record(format!("{}: {}", task.page, task.brief));
                for page in task.absorbs.iter().chain([&task.page]) {
                    self.cite(page).await?;
                }
            }
        }
        Ok(!tasks.is_empty() || !unseen.is_empty())
    }

    async fn rechecks(&self, reads: &BTreeMap<MemoryPath, u64>) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for log::Stale { page, sources } in self.log.stale(self.sources, reads).await? {
            if tasks.len() < OFFERED
                && self.context.draft().get(&page).await?.is_some_and(|page| !is_pinned(&page.text))
            {
                let read = sources.into_iter().flatten().map(|path| path.to_string()).collect();
                let brief = "Sources of this page have changed or are gone. Make it agree with them.".into();
                tasks.push(Task { page, brief, read, search: Vec::new(), absorbs: Vec::new() });
            }
        }
        Ok(tasks)
    }

    /// What a cited source note is now: `None` if `source` is no such note, `Some(None)` if it is gone.
    async fn source_now(&self, source: &Source) -> Result<Option<Option<Memory>>> {
        let Source::Memory { version, .. } = source else { return Ok(None) };
        let now = match self.sources.notes.version(*version).await {
            Ok(cited) => self.sources.notes.read_memory(cited.memory_id).await,
            Err(Error::NotFound(_)) => return Ok(None),
            Err(error) => return Err(error),
        };
        match now {
            Err(Error::NotFound(_)) => Ok(Some(None)),
            now => Ok(Some(Some(now?))),
        }
    }

    /// Lists at the foot of a page, and in the log, the sources that its lines quote.
    async fn cite(&mut self, path: &MemoryPath) -> Result<()> {
        let (draft, mut names, mut versions) = (self.context.draft(), BTreeSet::new(), BTreeSet::new());
        if let Some(page) = draft.get(path).await?.filter(|page| !is_pinned(&page.text)) {
            let lines = history::blame_version(draft, &page).await?;
            for source in lines
                .iter()
                .flat_map(|line| &line.evidence)
                .map(|each| &each.source)
                .collect::<std::collections::HashSet<_>>()
            {
                match (source, self.source_now(source).await?) {
                    (Source::Event { session, .. }, _) => drop(names.insert(format!("session {session}"))),
                    (_, Some(Some(now))) => drop((names.insert(now.path.to_string()), versions.insert(now.record.id))),
                    _ => {}
                }
            }
            let body: String = page.text.split_inclusive('\n').filter(|line| !line.starts_with(FOOTER)).collect();
            let more = names.len().checked_sub(9).map_or(String::new(), |more| format!(" and {} more", more + 1));
            let listed: Vec<_> =
                names.iter().take(8).map(|name| super::desk::one_line(name).replace('[', "(")).collect();
            let footer = format!("{FOOTER}{}{more}", listed.join(", "));
            let text = if listed.is_empty() { body } else { with_lines_added(body.trim_end(), ["", &footer]) };
            draft.change(Change::write(path.clone(), text).because("List the sources")).await?;
        }
        self.log.cite(path, versions);
        Ok(())
    }

    /// Cites what a capped round left, lists every page in the index page, and tidies.
    async fn finish(&mut self) -> Result<()> {
        let (draft, index) = (self.context.draft(), index_page());
        for file in draft.file_changes().await?.iter().filter(|file| !file.new_text().contains(FOOTER)) {
            self.cite(&file.path).await?;
        }
        let old = draft.get(&index).await?.map(|page| page.text).unwrap_or_default();
        let (mut text, mut pages) = (String::new(), draft.memories(Prefix::root()));
        let limit = draft.status().await?.settings.max_memory_bytes as usize;
        while let Some(page) = pages.try_next().await? {
            let entry = tidy::entry(&index, &page);
            if ![&index, &index_path()].contains(&&page.path) && text.len() + entry.len() + 20 < limit {
                text.extend([&entry, "\n"]);
            }
        }
        if !text.is_empty() && !is_pinned(&old) {
            draft.change(Change::write(index, format!("# Index\n\n{text}")).because("List every page")).await?;
        }
        Tidy.dream(self.context).await
    }
}
