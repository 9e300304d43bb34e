//! Taking findings to the notes.

use std::collections::BTreeSet;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};

use super::{
    findings::Finding,
    plan::{self, Batch},
};
use crate::{
    Error, Listing, MemoryPath, Result, Store, StoreExt,
    dream::{
        Context,
        context::spend,
        desk::{Desk, Outcome},
        index_path,
        words::Words,
    },
    model::Model,
};

/// A store of up to this many tokens is shown whole, which finds paraphrases that no search would.
const SMALL_STORE_TOKENS: usize = 10_000;
const SMALL_STORE_NOTES: usize = 60;

pub(super) struct Writer<'d> {
    context: &'d Context,
    model: &'d dyn Model,
    system: String,
    room: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Task {
    Everything,
    Findings,
    Duplicates,
    Index,
}

impl Task {
    fn text(self) -> &'static str {
        match self {
            Self::Everything => "Work in the findings, merge whatever is said twice, and keep the index true.",
            Self::Findings => "Work in the findings. The index is seen to later.",
            Self::Duplicates => "Some of these notes may say the same things. Merge those that do, and leave the rest.",
            Self::Index => "The other notes are up to date. Now keep the index true, useful and within its budget.",
        }
    }
}

/// What a call came to, if it can be used.
#[derive(Serialize, Deserialize)]
enum Written {
    Done(Outcome),
    TooLong,
}

impl<'d> Writer<'d> {
    pub fn new(context: &'d Context, model: &'d dyn Model, prompt: &str) -> Result<Self> {
        let system = context.system(prompt);
        Ok(Self { context, model, room: context.room(&system)?, system })
    }

    /// Returns the findings that could not be written down.
    pub async fn write(&self, findings: &[Finding]) -> Result<Vec<usize>> {
        let context = self.context;
        let changed = context.once("changed", plan::changed_notes(context)).await?;
        context.reading.lock().notes = Some(context.draft().base().cursor().position);
        if findings.is_empty() && changed.is_empty() {
            return Ok(Vec::new());
        }
        // The answer has to restate the findings, so they take less than the room for it.
        let capacity = (self.room / 3).min(context.limits().window as usize / 7).min(8000);
        let all: Vec<_> = (0..findings.len()).collect();
        let few = findings.iter().map(Finding::tokens).sum::<usize>() <= capacity;
        if let Some(notes) = self.small_store().await?.filter(|_| few) {
            let batch = [Batch { findings: all.clone(), notes }];
            match self.run("all", Task::Everything, findings, &batch).await?[..] {
                [Some(true)] => return Ok(Vec::new()),
                [None] if findings.is_empty() => return Err(Error::Model("its answers could not be used".into())),
                [None] => return Ok(all),
                _ => {}
            }
        }
        let failed = self.in_waves(findings, all, capacity).await?;
        let most = 1 + findings.len() / 100;
        let batches = context.once("duplicates", plan::duplicates(context, &changed, most)).await?;
        self.run("merge", Task::Duplicates, findings, &batches).await?;
        self.index(findings, capacity).await.map(|()| failed)
    }

    async fn small_store(&self) -> Result<Option<Vec<MemoryPath>>> {
        let heads = self.context.draft().list(&Listing { limit: SMALL_STORE_NOTES + 1, ..Listing::default() }).await?;
        let bytes: usize = heads.iter().map(|head| head.content_size_bytes.unwrap_or(0) as usize + 100).sum();
        let small = heads.len() <= SMALL_STORE_NOTES && bytes / 2 <= SMALL_STORE_TOKENS.min(self.room * 2 / 3);
        Ok(small.then(|| heads.into_iter().filter_map(|head| head.path).collect()))
    }

    async fn in_waves(&self, findings: &[Finding], mut pending: Vec<usize>, mut capacity: usize) -> Result<Vec<usize>> {
        let mut failed = Vec::new();
        for wave in 0.. {
            if pending.is_empty() {
                break;
            }
            let plan = plan::wave(self.context, findings, &pending, capacity);
            let batches = self.context.once(&format!("plan/{wave}"), plan).await?;
            let results = self.run(&format!("write/{wave}"), Task::Findings, findings, &batches).await?;
            capacity /= if results.contains(&Some(false)) { 2 } else { 1 };
            let mut settled = BTreeSet::<usize>::new();
            for (batch, result) in batches.iter().zip(results) {
                if result != Some(false) || batch.findings.len() == 1 {
                    settled.extend(&batch.findings);
                    failed.extend(batch.findings.iter().filter(|_| result != Some(true)));
                }
            }
            pending.retain(|at| !settled.contains(at));
        }
        Ok(failed)
    }

    /// Shows the index the findings most likely to matter to every session, or to prove it wrong.
    async fn index(&self, findings: &[Finding], mut capacity: usize) -> Result<()> {
        let index = self.context.draft().get(index_path()).await?.map(|index| index.text).unwrap_or_default();
        if findings.is_empty() && self.context.dreams.checker.budget.holds(&index) {
            return Ok(());
        }
        let lines: Vec<_> = index.lines().map(crate::dream::words::claim).filter(|line| line.len() > 1).collect();
        let mut chosen: Vec<_> = (0..findings.len()).collect();
        chosen.sort_by_cached_key(|&at| {
            let (finding, said) = (&findings[at], Words::of(&findings[at].fact));
            let bears_on_it = lines.iter().any(|line| line.covered_by(&said) >= 0.4);
            std::cmp::Reverse((bears_on_it, !finding.tool_output, finding.sessions.len(), finding.kind != "fact", at))
        });
        chosen.retain(|&at| spend(&mut capacity, findings[at].tokens()));
        chosen.sort_unstable();
        let written = self.context.draft().file_changes().await?.into_iter().filter(|file| file.text.is_some());
        let batch = Batch { findings: chosen, notes: written.map(|file| file.path).take(30).collect() };
        self.run("index", Task::Index, findings, &[batch]).await.map(drop)
    }

    /// Says of each batch whether it was written, was too long (`false`), or got no usable answer.
    async fn run(&self, key: &str, task: Task, findings: &[Finding], batches: &[Batch]) -> Result<Vec<Option<bool>>> {
        if batches.is_empty() {
            return Ok(Vec::new());
        }
        let tasks = batches.iter().enumerate().map(|(number, batch)| {
            async move { self.context.once_some(&format!("{key}/{number}"), self.ask(task, findings, batch)).await }
                .boxed()
        });
        let written = self.context.in_parallel("Writing notes", tasks.collect()).await?;
        let results = written.iter().map(|each| each.as_ref().map(|each| matches!(each, Written::Done(_)))).collect();
        let outcomes = written
            .into_iter()
            .filter_map(|each| if let Written::Done(outcome) = each? { Some(outcome) } else { None });
        Outcome::land(self.context, &outcomes.collect::<Vec<_>>()).await.map(|()| results)
    }

    async fn ask(&self, task: Task, findings: &[Finding], batch: &Batch) -> Result<Option<Written>> {
        let (context, mut desk) = (self.context, Desk::new(self.context, self.room));
        desk.say(&format!("TASK\n{}\n\nFINDINGS", task.text()));
        for finding in batch.findings.iter().map(|&at| &findings[at]) {
            if !desk.show_finding(&finding.label(), finding.support()) {
                return Ok(Some(Written::TooLong));
            }
        }
        let focus: Words = batch.findings.iter().map(|&at| &findings[at].fact).collect();
        if matches!(task, Task::Everything | Task::Index) {
            desk.show_index(context, &focus, desk.room()).await?;
        }
        for (shown, path) in batch.notes.iter().enumerate().filter(|(_, path)| **path != index_path()) {
            let Some(note) = context.draft().get(path).await? else { continue };
            let allowance = match task {
                Task::Everything => desk.room(),
                Task::Index => 150,
                _ => desk.room() / (batch.notes.len() - shown).min(3),
            };
            desk.show_note(context, note, &focus, allowance, task != Task::Index).await?;
        }
        match desk.ask(context, self.model, &self.system, task.text()).await {
            Err(Error::ContextWindow(_)) => Ok(Some(Written::TooLong)),
            outcome => Ok(outcome?.map(Written::Done)),
        }
    }
}
