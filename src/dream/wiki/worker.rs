//! Writing one page: read, write, ask for more, and again.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::atomic::{AtomicBool, Ordering},
};

use serde::{Deserialize, Serialize};

use super::{build::Build, planner::Task, sources::Passage};
use crate::{
    Error, Evidence, MemoryPath, Result, Source, StoreExt,
    dream::{
        context::{Question, tokens},
        desk::{self, Desk, EDITING, Outcome, Support, one_line},
        words::{self, Words, clip},
    },
    history,
    links::Graph,
};

const WORK: &str = include_str!("work.md");
const MOST_TURNS: usize = 12;
/// How often a worker may ask for more than it was given.
const MOST_ASKS: usize = 3;
const HITS: usize = 5;
/// What is shown of a source that a search found.
const HIT_TOKENS: usize = 500;

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    edits: Vec<desk::Asked>,
    #[serde(flatten)]
    wants: Wants,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Wants {
    search: Vec<String>,
    read: Vec<String>,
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
    Hit(Passage, Words),
    Page(MemoryPath),
}

impl Build<'_> {
    pub(super) async fn work(&self, key: String, graph: &Graph, task: &Task, mut allowance: usize) -> Result<Report> {
        let (context, mut report) = (self.context, Report::default());
        let system = context.system(&format!("{WORK}{EDITING}"));
        let room = context.room(&system)?;
        let (mut waiting, mut asks) = (self.fetch(graph, &task.read, &task.search, room).await?, 0);
        for turn in 0..MOST_TURNS {
            let mut desk = self.desk(graph, task, room, allowance).await?;
            let read = self.fill(&mut desk, &mut waiting).await?;
            let about = format!("Write {}: {}", task.page, task.brief);
            let question = Question { model: self.model, about, system: &system, material: desk.material(context) };
            // A model that is told to be shorter may give up, so every attempt counts.
            let (desk, overran) = (&desk, &AtomicBool::new(false));
            let check = move |Answer { edits, wants }| async move {
                let (mut outcome, faults) = desk.check(context, desk::Answer { edits }).await?;
                outcome.explain(&task.brief);
                overran.fetch_or(outcome.overran(), Ordering::Relaxed);
                let crowded_out = overran.load(Ordering::Relaxed) && !outcome.says_anything();
                Ok(((outcome, wants, crowded_out), faults))
            };
            let answer = context.once_some(&format!("{key}/{turn}"), context.ask_checked(question, check)).await;
            if let Err(Error::ContextWindow(cause)) = &answer {
                context.remark(format!("{} was left unfinished: {cause}", task.page));
                return Ok(report);
            }
            let Some((outcome, wants, crowded_out)) = answer? else { return Ok(report) };
            if crowded_out {
                context.hold(outcome.held);
                return Ok(Report { finished: turn > 0, crowded_out, ..report });
            }
            report.read.extend(read);
            report.leads.extend(wants.leads.iter().take(3).map(|lead| one_line(clip(lead, 200))));
            if outcome.deletes() {
                return Ok(Report { last: outcome, finished: true, ..report });
            }
            allowance = allowance.saturating_add_signed(-outcome.growth);
            let full = outcome.overran();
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

    /// A desk with the brief and the task's own pages on it.
    async fn desk(&self, graph: &Graph, task: &Task, room: usize, allowance: usize) -> Result<Desk> {
        let owned: Vec<_> = [task.page.clone()].into_iter().chain(task.absorbs.iter().cloned()).collect();
        let mut desk = Desk::new(self.context, room).owning(owned.clone(), allowance);
        desk.say(&format!("YOUR PAGE is {}, and may grow by {allowance} bytes.\nBRIEF {}", task.page, task.brief));
        let focus = Words::of(&task.brief);
        let mut others: Vec<_> = graph.pages().filter(|page| !owned.contains(page)).map(MemoryPath::as_str).collect();
        others.sort_by_cached_key(|page| std::cmp::Reverse(Words::of(page).shared(&focus)));
        desk.say(&format!("OTHER PAGES {}", clip(&others.join(" "), (room / 8).min(1500))));
        for path in &owned {
            let Some(page) = self.context.draft().get(path).await? else { continue };
            for (source, quote) in self.withdrawn(&page).await? {
                let label = format!("{source} no longer says: {quote}");
                desk.show_finding(&label, Support { text: quote, ..Support::default() });
            }
            desk.show_note(self.context, page, &focus, room / 3 / owned.len(), true).await?;
        }
        Ok(desk)
    }

    /// The quotes behind a page that their sources no longer hold.
    async fn withdrawn(&self, page: &crate::Memory) -> Result<BTreeSet<(String, String)>> {
        let mut withdrawn = BTreeSet::new();
        for Evidence { quote, source, .. } in
            history::blame_version(self.context.draft(), page).await?.into_iter().flat_map(|l| l.evidence)
        {
            if let (Source::Memory { path, .. }, Some(now)) = (&source, self.source_now(&source).await?)
                && now.is_none_or(|now| !words::quotes(&now.text, &quote))
            {
                withdrawn.insert((path.clone(), quote));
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
            let passages = self.sources.read(name).await?;
            let page = graph.pages().find(|page| page.as_str() == name).filter(|_| passages.is_empty());
            material.extend(page.cloned().map(Material::Page));
            // With an id on every line, a third of the room in bytes always fits beside the page.
            let parts: Vec<_> = passages.iter().flat_map(|passage| split(passage, room / 3)).collect();
            let last = parts.len();
            material.extend(
                parts.into_iter().zip(1..).map(|(part, n)| Material::Part(part, (n == last).then(|| name.clone()))),
            );
        }
        for query in search.iter().take(4) {
            let hits = self.sources.find(query, HITS).await?.into_iter().filter(|hit| !read.contains(&hit.name));
            material.extend(hits.map(|hit| Material::Hit(hit, Words::of(query))));
        }
        Ok(material)
    }

    /// Moves as much as fits onto the desk, and names the sources that are now fully shown.
    async fn fill(&self, desk: &mut Desk, waiting: &mut VecDeque<Material>) -> Result<Vec<String>> {
        let (mut read, mut first) = (Vec::new(), true);
        while let Some(next) = waiting.pop_front() {
            let needed = match &next {
                Material::Part(part, _) => tokens(&part.text) + 8 * part.text.lines().count() + 100,
                Material::Hit(..) | Material::Page(_) => HIT_TOKENS,
            };
            if needed > desk.room() && !first {
                waiting.push_front(next);
                break;
            }
            first = false;
            let mut show = |Passage { name, text, origin }: &Passage, focus: &Words, allowance| {
                desk.show_source(name, text, focus, allowance, |quote| Evidence {
                    quote: quote.into(),
                    ..origin.clone()
                })
            };
            match next {
                Material::Part(part, name) => {
                    show(&part, &Words::default(), usize::MAX);
                    read.extend(name);
                }
                Material::Hit(hit, focus) => drop(show(&hit, &focus, HIT_TOKENS)),
                Material::Page(path) => {
                    let Some(page) = self.context.draft().get(path).await? else { continue };
                    desk.show_note(self.context, page, &Words::default(), desk.room(), false).await?;
                }
            }
        }
        Ok(read)
    }
}

/// `passage` in parts of at most `bytes`, cut between lines where it can be.
fn split(passage: &Passage, bytes: usize) -> Vec<Passage> {
    let mut parts = Vec::<Passage>::new();
    for line in desk::passages(&passage.text, bytes).map(|range| &passage.text[range]) {
        match parts.last_mut().filter(|part| part.text.len() + line.len() <= bytes) {
            Some(part) => part.text.push_str(line),
            None => {
                parts.push(Passage { name: passage.name.clone(), text: line.into(), origin: passage.origin.clone() })
            }
        }
    }
    parts
}
