//! Taking findings to the notes.

use std::collections::BTreeSet;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};

use super::{
    findings::{Finding, Origin},
    plan::{self, Assignment},
};
use crate::{
    Error, Listing, MemoryPath, Result, Store,
    dream::{
        Context,
        context::{Prompt, spend},
        edits::{EDITING, Editor, Outcome, Permission, SCHEMA},
        index_path,
        lines::{Subject, one_line},
    },
    links::FrontMatter,
    model::Model,
};

/// A store of up to this many tokens is shown whole, which finds paraphrases that no search would.
const SMALL_STORE_TOKENS: usize = 10_000;
const SMALL_STORE_NOTES: usize = 60;

pub(super) struct Writer<'d> {
    context: &'d Context,
    pub prompt: Prompt<'d>,
}

/// The first notes of the store.
pub(super) struct Notes {
    /// About how much of them one call is shown.
    pub bytes: usize,
    /// They are all that it has, and can be shown whole.
    pub is_small: bool,
    paths: Vec<MemoryPath>,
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

/// The result of a call whose answer could be read, as it is saved for a resumed job.
#[derive(Serialize, Deserialize)]
enum Answered {
    With(Box<Outcome>),
    TooLong,
}

#[derive(Clone, Copy, PartialEq)]
enum AssignmentResult {
    Written,
    TooLong,
    Unusable,
}

impl<'d> Writer<'d> {
    pub async fn new(context: &'d Context, model: &'d dyn Model) -> Result<Self> {
        let instructions = format!("{}{}{EDITING}", include_str!("write.md"), conventions(context).await?);
        Ok(Self { context, prompt: context.prompt(model, &instructions, SCHEMA).await? })
    }

    /// The tokens of findings for one call. Its answer files most of them by their ids.
    pub fn capacity(&self) -> usize {
        (self.prompt.room / 2).min(self.prompt.answer * 2)
    }

    /// Returns the findings that could not be written down.
    pub async fn write(&self, findings: &[Finding]) -> Result<Vec<usize>> {
        let context = self.context;
        let changed = plan::changed_notes(context).await?;
        if findings.is_empty() && changed.is_empty() {
            return Ok(Vec::new());
        }
        let capacity = self.capacity();
        let all: Vec<_> = (0..findings.len()).collect();
        let few = findings.iter().map(Finding::tokens).sum::<usize>() <= capacity;
        if let Notes { is_small: true, paths: notes, .. } = self.size_of_notes().await?
            && few
        {
            let batch = [Assignment { findings: all.clone(), notes }];
            match self.run("all", Task::Everything, findings, &batch).await?[..] {
                [AssignmentResult::Written] => return Ok(Vec::new()),
                [AssignmentResult::Unusable] if findings.is_empty() => {
                    return Err(Error::Model("its answers could not be used".into()));
                }
                [AssignmentResult::Unusable] => return Ok(all),
                _ => {}
            }
        }
        let failed = self.in_waves(findings, all, capacity).await?;
        let most = 1 + findings.len() / 100;
        let batches = context.once("duplicates", plan::duplicates(context, &changed, most)).await?;
        self.run("merge", Task::Duplicates, findings, &batches).await?;
        self.index(findings, capacity).await.map(|()| failed)
    }

    pub async fn size_of_notes(&self) -> Result<Notes> {
        let heads = self.context.draft().list(&Listing { limit: SMALL_STORE_NOTES + 1, ..Listing::default() }).await?;
        let bytes: usize = heads.iter().map(|head| head.content_size_bytes.unwrap_or(0) as usize * 9 / 8 + 40).sum();
        let most = 2 * SMALL_STORE_TOKENS.min(self.prompt.room / 2);
        let is_small = heads.len() <= SMALL_STORE_NOTES && bytes <= most;
        Ok(Notes { bytes: bytes.min(most), is_small, paths: heads.into_iter().filter_map(|head| head.path).collect() })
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
            capacity /= if results.contains(&AssignmentResult::TooLong) { 2 } else { 1 };
            let mut settled = BTreeSet::<usize>::new();
            for (batch, result) in batches.iter().zip(results) {
                if result != AssignmentResult::TooLong || batch.findings.len() == 1 {
                    settled.extend(&batch.findings);
                    failed.extend(batch.findings.iter().filter(|_| result != AssignmentResult::Written));
                }
            }
            pending.retain(|at| !settled.contains(at));
        }
        Ok(failed)
    }

    /// Shows the index the findings most likely to matter to every session, or to prove it wrong.
    async fn index(&self, findings: &[Finding], mut capacity: usize) -> Result<()> {
        let index = self.context.text_to_edit(&index_path()).await?.unwrap_or_default();
        if findings.is_empty() && self.context.budget().holds(&index) {
            return Ok(());
        }
        let lines: Vec<_> = index.lines().map(Subject::of_claim).filter(|line| line.len() > 1.0).collect();
        let mut chosen: Vec<_> = (0..findings.len()).collect();
        let rank = |&at: &usize| {
            let (finding, said) = (&findings[at], Subject::of(&findings[at].fact));
            let bears_on_it = lines.iter().any(|line| line.covered_by(&said) >= 0.4);
            (bears_on_it, finding.origin != Origin::Tool && finding.kind != "fact", finding.sessions.len(), at)
        };
        chosen.sort_by_cached_key(|at| std::cmp::Reverse(rank(at)));
        chosen.retain(|at| rank(at) >= (false, false, 2, 0) && spend(&mut capacity, findings[*at].tokens()));
        chosen.sort_unstable();
        let written = self.context.draft().file_changes().await?.into_iter().filter(|file| file.text.is_some());
        let batch = Assignment { findings: chosen, notes: written.map(|file| file.path).take(30).collect() };
        self.run("index", Task::Index, findings, &[batch]).await.map(drop)
    }

    async fn run(
        &self,
        key: &str,
        task: Task,
        findings: &[Finding],
        batches: &[Assignment],
    ) -> Result<Vec<AssignmentResult>> {
        if batches.is_empty() {
            return Ok(Vec::new());
        }
        let tasks = batches.iter().enumerate().map(|(number, batch)| {
            async move { self.context.once_some(&format!("{key}/{number}"), self.ask(task, findings, batch)).await }
                .boxed()
        });
        let (mut results, mut outcomes) = (Vec::new(), Vec::new());
        for answered in self.context.in_parallel("Writing notes", tasks.collect()).await? {
            results.push(match answered {
                Some(Answered::With(outcome)) => {
                    outcomes.push(*outcome);
                    AssignmentResult::Written
                }
                Some(Answered::TooLong) => AssignmentResult::TooLong,
                None => AssignmentResult::Unusable,
            });
        }
        Outcome::land(self.context, &outcomes).await.map(|()| results)
    }

    async fn ask(&self, task: Task, findings: &[Finding], batch: &Assignment) -> Result<Option<Answered>> {
        let mut editor = Editor::with(&self.prompt);
        editor.say(&format!("TASK\n{} Today is {}.\n\nFINDINGS", task.text(), self.context.today()));
        for finding in batch.findings.iter().map(|&at| &findings[at]) {
            if !editor.show_finding(&finding.label(), finding.citable()) {
                return Ok(Some(Answered::TooLong));
            }
        }
        let focus: Subject = batch.findings.iter().map(|&at| &findings[at].fact).collect();
        if matches!(task, Task::Everything | Task::Index) {
            editor.show_path(&index_path(), &focus, editor.room(), Permission::Edit).await?;
            editor.say(&self.most_read().await?);
        }
        for (shown, path) in batch.notes.iter().enumerate().filter(|(_, path)| **path != index_path()) {
            let (allowance, access) = match task {
                Task::Everything => (editor.room(), Permission::Edit),
                Task::Index => (150, Permission::Cite),
                _ => (editor.room() / (batch.notes.len() - shown).min(3), Permission::Edit),
            };
            editor.show_path(path, &focus, allowance, access).await?;
        }
        match editor.ask(task.text()).await {
            Err(Error::ContextWindow(_)) => Ok(Some(Answered::TooLong)),
            outcome => Ok(outcome?.map(|outcome| Answered::With(outcome.into()))),
        }
    }

    /// Which notes to keep in an index that is nearly full; nothing for one with room.
    async fn most_read(&self) -> Result<String> {
        let (budget, index) =
            (self.context.budget(), self.context.text_to_edit(&index_path()).await?.unwrap_or_default());
        let (fit, mut counts) = (budget.fit(&index), Vec::from_iter(self.context.read_counts().await?));
        counts.retain(|(path, _)| {
            *path != index_path() && (fit.lines * 10 >= budget.lines * 9 || fit.bytes * 10 >= budget.bytes * 9)
        });
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let listed: Vec<_> =
            counts.iter().take(budget.lines.min(100)).map(|(path, count)| format!("{path} {count}")).collect();
        Ok(if listed.is_empty() {
            String::new()
        } else {
            format!(
                "\nTIMES READ; keep these in the index, and move the others first\n{}",
                one_line(&listed.join(", "))
            )
        })
    }
}

/// How to write in a store that keeps one fact to a note, as Claude Code's memory folders do; nothing for any other.
async fn conventions(context: &Context) -> Result<String> {
    let heads = context.draft().list(&Listing { limit: 9, ..Listing::default() }).await?;
    let (mut notes, mut typed, mut nested) = (0, 0, 0);
    for path in heads.into_iter().filter_map(|head| head.path).filter(|path| *path != index_path()) {
        let Some(note) = context.note(&path).await? else { continue };
        let fields = FrontMatter::of(&note.text);
        notes += 1;
        typed += usize::from(["name", "description", "type"].iter().all(|field| fields.get(field).is_some()));
        nested += usize::from(note.text.lines().any(|line| line.trim_end() == "metadata:"));
    }
    let field = if nested * 2 > typed { "metadata:\n  type: feedback" } else { "type: feedback" };
    Ok(if typed * 2 > notes { include_str!("one-fact.md").replace("{type}", field) + "\n" } else { String::new() })
}
