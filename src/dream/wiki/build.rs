//! One build of a wiki: its rounds, and the lists of sources and pages that end it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures_util::{FutureExt, TryStreamExt};

use super::{
    LEAST_GROWTH, OFFERED,
    budget::{self, USUAL_WEIGHT},
    log::{self, Log},
    sources::{self, Sources},
    task::{MOST_TASKS, Task},
};
use crate::{
    Change, Error, Memory, MemoryPath, Prefix, Result, Source, Store, StoreExt,
    dream::{Context, Dream, Tidy, edits::Outcome, gate::Established, index_path, is_pinned, lines::one_line, pointer},
    error::if_found,
    history,
    model::Model,
    text::with_lines_added,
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
    pub source_bytes: u64,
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
            // If the planner chose none of the sources on offer, they are marked as seen, so they are not offered forever.
            // That is not done when the budget was the reason: a later build with more room should get them.
            passed_over = !unseen.is_empty() && !chosen && !cramped;
            if passed_over {
                self.log.seen.extend(unseen.iter().cloned());
            }
        }
        let mut pages = Vec::new();
        for task in &tasks {
            let mut bytes = 0;
            for name in task.read.iter().filter(|name| !self.log.seen.contains(*name)) {
                bytes += self.sources.size_of(name).await?;
            }
            pages.push((task.weight, bytes));
        }
        self.log.read_bytes += pages.iter().map(|(_, bytes)| bytes).sum::<u64>();
        let has_more =
            unseen.len() == OFFERED || unseen.iter().any(|name| tasks.iter().all(|task| !task.read.contains(name)));
        let other_bytes = if has_more { self.source_bytes.saturating_sub(self.log.read_bytes) } else { 0 };
        let allowances =
            budget::allowances(&pages, left.saturating_sub(PAGE_OVERHEAD * tasks.len() as u64), other_bytes);
        let work = tasks.iter().zip(allowances).enumerate().map(|(number, (task, allowance))| {
            self.work(format!("{round}/{number}"), &graph, task, &tasks, allowance as usize).boxed()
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
                tasks.push(Task { page, brief, read, search: Vec::new(), absorbs: Vec::new(), weight: USUAL_WEIGHT });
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
            // A page's reasons are shown beside all its new lines. So this one is given only if nothing else changed.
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
            let entry = pointer::line(&index, &page.path, &page.text);
            if ![&index, &index_path()].contains(&&page.path) && text.len() + entry.len() + 20 < limit {
                text.extend([&entry, "\n"]);
            }
        }
        if !text.is_empty() && !is_pinned(&old) {
            let written = old.lines().chain(text.lines()).chain(["# Index"]).map(String::from).collect();
            self.context.establish(&Established { written, ..Established::default() });
            draft.change(Change::write(index, format!("# Index\n\n{text}")).because("List every page")).await?;
        }
        self.say_what_it_covers(&text).await?;
        Tidy.dream(self.context).await
    }

    /// Gives `MEMORY.md` a line that leads to the index page, and names the pages whose `entries` that lists.
    async fn say_what_it_covers(&self, entries: &str) -> Result<()> {
        const START: &str = "- [Index](index.md)";
        const MOST_TITLE_BYTES: usize = 600;
        let Some(old) =
            self.context.text_to_edit(&index_path()).await?.filter(|old| !entries.is_empty() && !is_pinned(old))
        else {
            return Ok(());
        };
        let (titles, mut room) = (
            Vec::from_iter(entries.lines().filter_map(|entry| Some(entry.strip_prefix("- [")?.split_once("](")?.0))),
            MOST_TITLE_BYTES,
        );
        let named: Vec<_> = titles
            .iter()
            .copied()
            .take_while(|title| crate::dream::context::spend(&mut room, title.len() + 2))
            .collect();
        let more = if named.len() < titles.len() {
            format!(" and {} more", titles.len() - named.len())
        } else {
            String::new()
        };
        let purpose = Some(one_line(self.context.instructions().trim()).replace(['[', ']'], ""))
            .filter(|purpose| (1..=300).contains(&purpose.len()));
        let line = format!(
            "{START} — {}Pages: {}{more}",
            purpose.map_or(String::new(), |purpose| format!("{}. ", purpose.trim_end_matches('.'))),
            named.join("; ")
        );
        let (ours, others): (Vec<_>, Vec<_>) = old.split_inclusive('\n').partition(|line| line.starts_with(START));
        let written = ours.into_iter().chain([line.as_str()]).map(String::from).collect();
        self.context.establish(&Established { written, ..Established::default() });
        let text = if old.lines().any(|had| had == line) {
            old.clone()
        } else {
            with_lines_added(&others.concat(), [line.as_str()])
        };
        self.context
            .draft()
            .change(Change::write(index_path(), text).because("Say what the wiki covers"))
            .await
            .map(drop)
    }
}
