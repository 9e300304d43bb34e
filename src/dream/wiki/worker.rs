//! Writing one page: read, write, ask for more, and again.

use std::collections::{BTreeSet, VecDeque};

use serde::Deserialize;

use super::{build::Build, sources::Passage, task::Task};
use crate::{
    Error, Evidence, MemoryPath, Result, Source, StoreExt,
    dream::{
        answer::list,
        context::Prompt,
        edits::{Citable, EDITING, Editor, Outcome, Permission},
        gate::Established,
        lines::{Subject, one_line, quote},
    },
    history,
    links::Graph,
    text::{clip, tokens},
};

const WORK: &str = include_str!("work.md");
/// Starts the name of a page of the wiki, which a source's path may also be.
const WIKI_PAGE: &str = "wiki:";
const MOST_TURNS: usize = 12;
/// How often a worker may ask for more than it was given.
const MOST_ASKS: usize = 3;
const HITS: usize = 5;
/// What is shown of a source that a search found.
const HIT_TOKENS: usize = 500;

/// What an answer may have beside its edits.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Wants {
    #[serde(deserialize_with = "list")]
    search: Vec<String>,
    #[serde(deserialize_with = "list")]
    read: Vec<String>,
    #[serde(deserialize_with = "list")]
    leads: Vec<String>,
}

/// What a task came to.
#[derive(Default)]
pub(super) struct Report {
    /// The sources that were shown in full.
    pub read: Vec<String>,
    pub leads: Vec<String>,
    /// Edits that delete a page. They mend links in others' pages, so they wait for the round's end.
    pub last: Outcome,
    pub finished: bool,
    /// It stopped because nothing that it had to say would fit.
    pub crowded_out: bool,
}

enum Material {
    /// Some of a source that was asked for by name, and the name if this is the end of it.
    Part(Passage, Option<String>),
    Hit(Passage, Subject),
    Page(MemoryPath),
}

impl Build<'_> {
    pub(super) async fn work(
        &self,
        key: String,
        graph: &Graph,
        task: &Task,
        round: &[Task],
        mut allowance: usize,
    ) -> Result<Report> {
        let (context, mut report) = (self.context, Report::default());
        let prompt = context.prompt(self.model, &format!("{WORK}{EDITING}"), include_str!("work.json")).await?;
        let room = prompt.room;
        let (mut waiting, mut asks) = (self.fetch(graph, &task.read, &task.search, room).await?, 0);
        for turn in 0..MOST_TURNS {
            let mut editor = self.editor(&prompt, graph, task, allowance).await?;
            let beside = round
                .iter()
                .filter(|other| other.page != task.page)
                .map(|other| format!("{} ({})", other.page, clip(&other.brief, 80)));
            editor.say(&format!("PLANNED BESIDE YOURS {}", clip(&beside.collect::<Vec<_>>().join("; "), room / 6)));
            let read = self.fill(&mut editor, &mut waiting).await?;
            let answer = context.once_some(&format!("{key}/{turn}"), editor.ask(&format!("Write {}", task.page))).await;
            if let Err(Error::ContextWindow(cause)) = &answer {
                context.remark(format!("{} was left unfinished: {cause}", task.page));
                return Ok(report);
            }
            let Some(mut outcome) = answer? else { return Ok(report) };
            outcome.explain(&task.brief);
            let wants: Wants = serde_json::from_value(std::mem::take(&mut outcome.rest).into()).unwrap_or_default();
            let crowded_out = outcome.overran && !outcome.says_anything;
            if crowded_out {
                context.hold(outcome.held);
                return Ok(Report { finished: turn > 0, crowded_out, ..report });
            }
            report.read.extend(read);
            report.leads.extend(wants.leads.iter().take(3).filter(|lead| lead.len() <= 400).map(|lead| one_line(lead)));
            if outcome.deletes() {
                return Ok(Report { last: outcome, finished: true, ..report });
            }
            allowance = allowance.saturating_add_signed(-outcome.growth);
            let full = outcome.overran;
            Outcome::land(context, &[outcome]).await?;
            if asks < MOST_ASKS && !(wants.read.is_empty() && wants.search.is_empty()) {
                asks += 1;
                waiting.extend(self.fetch(graph, &wants.read, &wants.search, room).await?);
            }
            if full || waiting.is_empty() {
                break;
            }
        }
        Ok(Report { finished: true, ..report })
    }

    /// An editor that shows the brief and the task's own pages.
    async fn editor<'c>(
        &self,
        prompt: &Prompt<'c>,
        graph: &Graph,
        task: &Task,
        allowance: usize,
    ) -> Result<Editor<'c>> {
        let room = prompt.room;
        let owned: Vec<_> = [task.page.clone()].into_iter().chain(task.absorbs.iter().cloned()).collect();
        let mut editor = Editor::with(prompt).owning(owned.clone(), allowance);
        editor.say(&format!("YOUR PAGE is {}, and may grow by {allowance} bytes.\nBRIEF {}", task.page, task.brief));
        let focus = Subject::of(&task.brief);
        let mut others: Vec<_> = graph.pages().filter(|page| !owned.contains(page)).map(MemoryPath::as_str).collect();
        others.sort_by_cached_key(|page| std::cmp::Reverse(Subject::of(page).shared(&focus)));
        editor.say(&format!("OTHER PAGES {}", clip(&others.join(" "), (room / 8).min(1500))));
        for path in &owned {
            let Some(page) = self.context.draft().get(path).await? else { continue };
            for (source, quote, line) in self.withdrawn(&page).await? {
                // The source no longer says this, and no quote can show an absence, so the line may go without one.
                self.context.establish(&Established { withdrawn: vec![line], ..Established::default() });
                let label = format!("{source} no longer says: {quote}");
                editor.show_finding(&label, Citable::new(&quote, Vec::new()));
            }
            editor.show_path(path, &focus, room / 3 / owned.len(), Permission::Edit).await?;
        }
        Ok(editor)
    }

    /// The quotes behind a page that their sources no longer hold, each with its source and its line.
    async fn withdrawn(&self, page: &crate::Memory) -> Result<BTreeSet<(String, String, String)>> {
        let mut withdrawn = BTreeSet::new();
        for Evidence { quote, source, line, .. } in
            history::blame_version(self.context.draft(), page).await?.into_iter().flat_map(|l| l.evidence)
        {
            if let (Source::Memory { path, .. }, Some(now)) = (&source, self.source_now(&source).await?)
                && now.is_none_or(|now| quote::find(&now.text, &quote).is_none())
            {
                withdrawn.insert((path.clone(), quote, line));
            }
        }
        Ok(withdrawn.into_iter().take(20).collect())
    }

    async fn fetch(
        &self,
        graph: &Graph,
        read: &[String],
        search: &[String],
        room: usize,
    ) -> Result<VecDeque<Material>> {
        let mut material = VecDeque::new();
        for name in read.iter().take(40) {
            let passages = if name.starts_with(WIKI_PAGE) { Vec::new() } else { self.sources.read(name).await? };
            let page = graph
                .pages()
                .find(|page| page.as_str() == name.strip_prefix(WIKI_PAGE).unwrap_or(name))
                .filter(|_| passages.is_empty());
            material.extend(page.cloned().map(Material::Page));
            // Ids add to every line. A part of a third of the room, counted in bytes, fits even so.
            let parts: Vec<_> = passages.iter().flat_map(|passage| split(passage, room / 3)).collect();
            let last = parts.len();
            material.extend(
                parts.into_iter().zip(1..).map(|(part, n)| Material::Part(part, (n == last).then(|| name.clone()))),
            );
        }
        for query in search.iter().take(4) {
            let hits = self.sources.find(query, HITS).await?.into_iter().filter(|hit| !read.contains(&hit.name));
            material.extend(hits.map(|hit| Material::Hit(hit, Subject::of(query))));
        }
        Ok(material)
    }

    /// Moves as much as fits into the editor, and names the sources that are now fully shown.
    async fn fill(&self, editor: &mut Editor<'_>, waiting: &mut VecDeque<Material>) -> Result<Vec<String>> {
        let (mut read, mut first) = (Vec::new(), true);
        while let Some(next) = waiting.pop_front() {
            let needed = match &next {
                Material::Part(part, _) => tokens(&part.text) + 8 * quote::sentences(&part.text).count() + 100,
                Material::Hit(..) | Material::Page(_) => HIT_TOKENS,
            };
            if needed > editor.room() && !first {
                waiting.push_front(next);
                break;
            }
            first = false;
            let mut show = |Passage { name, text, origin }: &Passage, focus: &Subject, allowance| {
                editor.show_source(name, text, focus, allowance, |quote| {
                    Evidence { quote: quote.into(), ..origin.clone() }.into()
                })
            };
            match next {
                Material::Part(part, name) => {
                    show(&part, &Subject::default(), usize::MAX);
                    read.extend(name);
                }
                Material::Hit(hit, focus) => drop(show(&hit, &focus, HIT_TOKENS)),
                Material::Page(path) => {
                    editor.show_path(&path, &Subject::default(), editor.room(), Permission::Cite).await?
                }
            }
        }
        Ok(read)
    }
}

/// `passage` in parts of at most `bytes`, cut between lines where it can be.
fn split(passage: &Passage, bytes: usize) -> Vec<Passage> {
    let mut parts = Vec::<Passage>::new();
    for line in quote::sentences(&passage.text).map(|range| &passage.text[range]) {
        match parts.last_mut().filter(|part| part.text.len() + line.len() <= bytes) {
            Some(part) => part.text.push_str(line),
            None => {
                parts.push(Passage { name: passage.name.clone(), text: line.into(), origin: passage.origin.clone() })
            }
        }
    }
    parts
}
