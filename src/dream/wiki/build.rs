//! One build of a wiki: its rounds, and the lists of sources and pages that end it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures_util::{FutureExt, TryStreamExt};

use super::{
    LEAST_GROWTH, MOST_GROWTH, OFFERED,
    log::{self, Log},
    planner::{MOST_TASKS, Task},
    sources::{self, Sources},
};
use crate::{
    Change, Error, Memory, MemoryPath, Prefix, Result, Source, Store, StoreExt,
    dream::{
        Context, Dream, Tidy,
        edits::Outcome,
        gate::Established,
        index, index_path, is_pinned,
        lines::{one_line, with_lines_added},
    },
    error::if_found,
    history,
    model::Model,
};

const FOOTER: &str = "Sources: ";
/// What is set aside for a page's footer and its line in the index, which are not the workers' to count.
const PAGE_OVERHEAD: u64 = 100;

pub(super) fn index_page() -> MemoryPath {
    "/index.md".parse().expect("a valid path")
}

/// What the wiki takes of its budget.
pub(super) async fn used(context: &Context) -> Result<u64> {
    let pages = context.whole_graph().await?.pages().len() as u64;
    Ok(sources::size(context.draft(), Prefix::root(), u64::MAX).await? + PAGE_OVERHEAD * (pages + 1))
}

pub(super) struct Build<'d> {
    pub context: &'d Context,
    pub model: &'d dyn Model,
    pub sources: &'d Sources,
    pub log: Log,
    pub budget: u64,
    /// The budget has kept a source from being read.
    pub cramped: bool,
}

impl Build<'_> {
    /// Returns whether another round could get further.
    pub async fn round(
        &mut self,
        round: usize,
        reads: &BTreeMap<MemoryPath, u64>,
        rechecked: &mut bool,
    ) -> Result<bool> {
        let left = self.budget.saturating_sub(used(self.context).await?);
        let (context, graph) = (self.context, self.context.whole_graph().await?);
        let unseen = self.sources.unseen(&self.log.seen, OFFERED).await?;
        let mut tasks = context.once(&format!("{round}/stale"), self.rechecks(reads)).await?;
        *rechecked |= !tasks.is_empty();
        let mut passed_over = false;
        if tasks.is_empty() {
            let affordable = (left / (LEAST_GROWTH + PAGE_OVERHEAD)).min(MOST_TASKS as u64) as usize;
            let cramped = affordable < unseen.len().min(MOST_TASKS);
            self.cramped |= cramped;
            if affordable == 0 || unseen.is_empty() && (self.log.settled || *rechecked) {
                return Ok(false);
            }
            let plan =
                context.once_some(&format!("{round}/plan"), self.plan(&graph, &unseen, left, affordable)).await?;
            tasks = plan.ok_or_else(|| Error::Model("its plan could not be used; try a more capable model".into()))?;
            let chosen = tasks.iter().flat_map(|task| &task.read).any(|name| unseen.contains(name));
            tasks.truncate(affordable);
            (self.log.settled, self.log.leads) = (tasks.is_empty(), Vec::new());
            // A planner that is short of room may leave out sources that it would want.
            passed_over = !unseen.is_empty() && !chosen && !cramped;
            if passed_over {
                self.log.seen.extend(unseen.iter().cloned());
            }
        }
        // Later rounds need room too, the more so while sources are unread.
        let claimants = tasks.len().max(unseen.len()).max(1) as u64;
        let per_source = (left / 4 * 3 / claimants).saturating_sub(PAGE_OVERHEAD).clamp(LEAST_GROWTH, MOST_GROWTH);
        let most = (left / tasks.len().max(1) as u64).saturating_sub(PAGE_OVERHEAD).min(MOST_GROWTH);
        let work = tasks.iter().enumerate().map(|(number, task)| {
            let unread = task.read.iter().filter(|name| unseen.contains(name)).count().max(1) as u64;
            self.work(format!("{round}/{number}"), &graph, task, (per_source * unread).min(most) as usize).boxed()
        });
        let reports = context.in_parallel(&format!("Round {}", round + 1), work.collect()).await?;
        let advanced = reports.iter().any(|report| report.finished || !report.crowded_out);
        for (task, report) in tasks.iter().zip(reports) {
            Outcome::land(context, &[report.last]).await?;
            self.cramped |= report.crowded_out;
            self.log.seen.extend(report.read);
            self.log.leads.extend(report.leads);
            if report.finished {
                self.log.record(format!("{}: {}", task.page, task.brief));
                for page in task.absorbs.iter().chain([&task.page]) {
                    self.cite(page).await?;
                }
            }
        }
        Ok(advanced || passed_over)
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
    pub async fn source_now(&self, source: &Source) -> Result<Option<Option<Memory>>> {
        let Source::Memory { version, .. } = source else { return Ok(None) };
        let Some(cited) = if_found(self.sources.notes.version(*version).await)? else { return Ok(None) };
        if_found(self.sources.notes.read_memory(cited.memory_id).await).map(Some)
    }

    /// Lists at the foot of a page, and in the log, the sources that its lines quote.
    async fn cite(&mut self, path: &MemoryPath) -> Result<()> {
        let (draft, mut names, mut versions) = (self.context.draft(), BTreeSet::new(), BTreeSet::new());
        if let Some(page) = draft.get(path).await?.filter(|page| !is_pinned(&page.text)) {
            let lines = history::blame_version(draft, &page).await?;
            for source in lines.iter().flat_map(|line| &line.evidence).map(|each| &each.source).collect::<HashSet<_>>()
            {
                match (source, self.source_now(source).await?) {
                    (Source::Event { session, .. }, _) => drop(names.insert(format!("session {session}"))),
                    (_, Some(Some(now))) => drop((names.insert(now.path.to_string()), versions.insert(now.record.id))),
                    _ => {}
                }
            }
            let body: String = page.text.split_inclusive('\n').filter(|line| !line.starts_with(FOOTER)).collect();
            let more = names.len().checked_sub(9).map_or(String::new(), |more| format!(" and {} more", more + 1));
            let listed: Vec<_> = names.iter().take(8).map(|name| one_line(name).replace('[', "(")).collect();
            let footer = format!("{FOOTER}{}{more}", listed.join(", "));
            let text = if listed.is_empty() { body } else { with_lines_added(body.trim_end(), ["", &footer]) };
            let footers = page.text.lines().chain(text.lines()).filter(|line| line.starts_with(FOOTER));
            self.context
                .establish(&Established { written: footers.map(String::from).collect(), ..Established::default() });
            // A page's reasons are joined and stand for all its new lines, so this one is given only alone.
            let unedited = page.record.position() <= draft.base().cursor().position;
            let change = Change::write(path.clone(), text);
            draft.change(if unedited { change.because("List the sources") } else { change }).await?;
        }
        self.log.cite(path, versions);
        Ok(())
    }

    /// Cites what a capped round left, lists every page in the index page, and tidies.
    pub async fn finish(&mut self) -> Result<()> {
        let (draft, index) = (self.context.draft(), index_page());
        for file in draft.file_changes().await?.iter().filter(|file| !file.new_text().contains(FOOTER)) {
            self.cite(&file.path).await?;
        }
        let old = draft.get(&index).await?.map(|page| page.text).unwrap_or_default();
        let (mut text, mut pages) = (String::new(), draft.memories(Prefix::root()));
        let limit = draft.status().await?.settings.max_memory_bytes as usize;
        while let Some(page) = pages.try_next().await? {
            let entry = index::entry(&index, &page.path, &page.text);
            if ![&index, &index_path()].contains(&&page.path) && text.len() + entry.len() + 20 < limit {
                text.extend([&entry, "\n"]);
            }
        }
        if !text.is_empty() && !is_pinned(&old) {
            let written = old.lines().chain(text.lines()).chain(["# Index"]).map(String::from).collect();
            self.context.establish(&Established { written, ..Established::default() });
            draft.change(Change::write(index, format!("# Index\n\n{text}")).because("List every page")).await?;
        }
        Tidy.dream(self.context).await
    }
}
