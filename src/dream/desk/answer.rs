//! Checking a model's edits one by one.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{
    Desk, Outcome, Support,
    outcome::Edit,
    support::{Added, Grounds, removal_fault},
};
use crate::{
    MemoryPath, Result,
    dream::{
        Check, Context, Held, TOOL_OUTPUT_MARK, index_path,
        words::{self, Words},
    },
    links::{Focus, FrontMatter, Graph},
};

const MOST_EDITS: usize = 400;

#[derive(Deserialize)]
pub(in crate::dream) struct Answer {
    pub edits: Vec<Asked>,
}

/// One edit, as the model wrote it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::dream) struct Asked {
    path: Option<String>,
    text: Option<String>,
    after: Option<String>,
    remove: Option<Vec<String>>,
    cite: Option<Vec<String>>,
    why: Option<String>,
}

type Refusal = (Check, String);

impl Desk {
    /// The edits that pass, and for the model what is wrong with the others.
    pub async fn check(&self, context: &Context, answer: Answer) -> Result<(Outcome, Vec<String>)> {
        if answer.edits.len() > MOST_EDITS {
            context
                .remark(format!("An answer had {} edits; only the first {MOST_EDITS} were used", answer.edits.len()));
        }
        let doubted: Vec<_> = self.supports.values().filter(|s| s.tool_output).map(|s| words::claim(&s.text)).collect();
        let (mut standing, mut refused) = (BTreeMap::new(), BTreeMap::new());
        for (at, asked) in answer.edits.iter().enumerate().take(MOST_EDITS) {
            match self.understand(asked) {
                Ok(edit) => drop(standing.insert(at, edit)),
                Err((check, reason)) => {
                    drop(refused.insert(at, Held { adds: lines_of(asked), ..Held::new(check, None, reason) }))
                }
            }
        }
        let graph = &context.links().graph(&new_links(standing.values())).await?;
        // An edit can lean on another, for a link or to keep what it removes, and falls with it.
        let passed = loop {
            let adding = || standing.values().filter(|edit| !edit.adds.is_empty());
            let added = Added::new(adding().flat_map(|edit| &edit.adds));
            let pages: Vec<_> = adding().filter_map(|edit| edit.path.as_ref()).collect();
            let mut passed = Vec::new();
            for (&at, edit) in &standing {
                let mut edit = edit.clone();
                match dead_link(graph, &edit, &pages).and_then(|()| self.vet(context, &mut edit, &doubted, &added)) {
                    Ok(()) => passed.push(edit),
                    Err(refusal) => drop(refused.insert(at, self.held(edit, refusal))),
                }
            }
            if passed.len() == standing.len() {
                break passed;
            }
            standing.retain(|at, _| !refused.contains_key(at));
        };
        let mut faults: Vec<_> = refused.iter().map(|(at, held)| format!("Edit {}: {}", at + 1, held.reason)).collect();
        let mut held: Vec<_> = refused.into_values().collect();
        let (passed, growth) = self.ration(passed, &mut held);
        let outcome = Outcome::of(self, &passed, held, growth);
        if outcome.overran() {
            faults.push(format!(
                "The edits add more than the {} bytes allowed; say the same in fewer words",
                self.allowance
            ));
        }
        faults.extend(outcome.overflow(self, context));
        Ok((outcome, faults))
    }

    /// Keeps the edits, and of a plain addition the first lines, that fit the allowance.
    fn ration(&self, edits: Vec<Edit>, held: &mut Vec<Held>) -> (Vec<Edit>, isize) {
        let (mut kept, mut growth) = (Vec::new(), 0);
        for mut edit in edits {
            let mut after =
                growth - edit.removes.iter().map(|id| self.supports[id].text.len() as isize + 1).sum::<isize>();
            let fits = |line: &&String| {
                let fits = after + (line.len() as isize) < self.allowance;
                after += if fits { line.len() as isize + 1 } else { 0 };
                fits
            };
            let fitting = edit.adds.iter().take_while(fits).count();
            if fitting < edit.adds.len() {
                let refusal = (Check::Budget, "there is no room for it in the size budget".to_owned());
                if !edit.removes.is_empty() || fitting == 0 {
                    held.push(self.held(edit, refusal));
                    continue;
                }
                let adds = edit.adds.split_off(fitting);
                held.push(Held { adds, ..Held::new(refusal.0, edit.path.clone(), refusal.1) });
            }
            growth = after;
            kept.push(edit);
        }
        (kept, growth)
    }

    fn held(&self, edit: Edit, (check, reason): Refusal) -> Held {
        let removes = edit.removes.iter().map(|id| self.supports[id].text.clone()).collect();
        let path = edit.path.or_else(|| edit.removes.first().map(|id| self.sheets[self.lines[id].0].note.path.clone()));
        Held { adds: edit.adds, removes, evidence: edit.evidence, ..Held::new(check, path, reason) }
    }

    /// Resolves an edit's path and ids.
    fn understand(&self, asked: &Asked) -> Result<Edit, Refusal> {
        let malformed = |reason: String| (Check::Form, reason);
        let mut removes = Vec::new();
        for id in asked.remove.iter().flatten() {
            let whole = self.sheets.iter().any(|sheet| sheet.id == *id && sheet.whole);
            if !whole && !self.lines.contains_key(id) {
                return Err(malformed(format!("{id:.20} is not a line that can be removed, or a note shown whole")));
            }
            removes.extend(self.expand(id));
        }
        let mut cites = Vec::new();
        for id in asked.cite.iter().flatten() {
            if !self.supports.contains_key(id) {
                return Err((Check::Evidence, format!("it cites {id:.20}, which was not shown")));
            }
            cites.extend(self.expand(id).into_iter().filter(|id| !removes.contains(id)));
        }
        let adds = lines_of(asked);
        let path = asked.path.as_deref().filter(|path| !path.is_empty());
        let path = path.map(|path| path.strip_prefix("/memories/").unwrap_or(path).parse::<MemoryPath>());
        let path = path.transpose().map_err(|error| malformed(error.to_string()))?;
        let sheet = self.sheets.iter().position(|sheet| Some(&sheet.note.path) == path.as_ref());
        match &path {
            _ if adds.is_empty() => {}
            None => return Err(malformed("it has text and no path".into())),
            Some(path) if sheet.is_none() && !self.may_add_to(path) => {
                return Err(malformed(format!("{path} is not yours to change in this task")));
            }
            Some(_) => {}
        }
        let on_sheet = |id: &String| self.lines.get(id).filter(|(of, _)| Some(*of) == sheet).map(|(_, line)| *line);
        let after = asked.after.as_ref().and_then(on_sheet).or(removes.iter().filter_map(on_sheet).min());
        let why = asked.why.as_deref().map(|why| super::one_line(words::clip(why.trim(), 300))).unwrap_or_default();
        Ok(Edit { path, adds, after, removes, cites, why, evidence: Vec::new() })
    }

    fn may_add_to(&self, path: &MemoryPath) -> bool {
        !self.closed.contains(path) && self.owned.as_ref().is_none_or(|owned| owned.contains(path))
    }

    /// A line's id, or the ids of a whole note's or source's lines.
    fn expand(&self, id: &str) -> Vec<String> {
        if id.starts_with('f') || id.contains('.') {
            return vec![id.into()];
        }
        let inside = self.supports.keys().filter_map(|key| key.strip_prefix(id)?.strip_prefix('.')?.parse().ok());
        inside.collect::<BTreeSet<usize>>().into_iter().map(|line| format!("{id}.{line}")).collect()
    }

    /// Gives each added line its evidence and, if due, its mark; or refuses the edit.
    fn vet(&self, context: &Context, edit: &mut Edit, doubted: &[Words], added: &Added) -> Result<(), Refusal> {
        let supports = |ids: &[String]| ids.iter().map(|id| &self.supports[id]).collect::<Vec<&Support>>();
        let (cited, removed) = (supports(&edit.cites), supports(&edit.removes));
        let grounds = Grounds::new([&cited[..], &removed].concat(), doubted);
        if !edit.adds.is_empty()
            && cited.is_empty()
            && removed.is_empty()
            && !edit.adds.iter().all(|l| words::is_structure(l))
        {
            return Err((Check::Evidence, "it cites nothing".into()));
        }
        let path = edit.path.as_ref().map_or("the note", MemoryPath::as_str);
        let secret = context.dreams.checker.secrets.check_added(path, "", &edit.adds.join("\n"));
        secret.map_err(|error| (Check::Secrets, error.to_string()))?;
        let mut marked = false;
        for line in &mut edit.adds {
            *line = line.replace(&format!(" {TOOL_OUTPUT_MARK}"), "").replace(TOOL_OUTPUT_MARK, "");
            grounds.fault(line).map_or(Ok(()), |fault| Err((Check::Evidence, fault)))?;
            let from_tool = grounds.rests_on_tool_output(line);
            marked |= from_tool;
            if from_tool && !words::is_structure(line) {
                *line = format!("{} {TOOL_OUTPUT_MARK}", line.trim_end());
            }
            edit.evidence.extend(grounds.evidence_for(line, from_tool));
        }
        if !removed.is_empty() && edit.why.is_empty() {
            return Err((Check::Losses, "it removes lines and does not say why".into()));
        }
        let mut unindexes = false;
        for (id, line) in edit.removes.iter().zip(&removed) {
            let (sheet, at) = self.lines[id];
            let note = &self.sheets[sheet].note;
            let fields = note.text.lines().count() - FrontMatter::of(&note.text).body.lines().count();
            // Front matter and the index's pointers only describe what is said elsewhere.
            let pointer = note.path == index_path() && words::is_pointer(&line.text);
            if at >= fields && !pointer {
                removal_fault(line, &cited, added).map_or(Ok(()), |fault| Err((Check::Losses, fault)))?;
            }
            unindexes |= note.path == index_path();
            if edit.adds.is_empty() {
                edit.evidence.extend(Grounds::new(cited.clone(), doubted).evidence_for(&line.text, false));
            }
        }
        let on_tool_word = !cited.is_empty() && cited.iter().all(|support| support.tool_output);
        if edit.path == Some(index_path()) && marked || unindexes && on_tool_word {
            let advice = "it changes the index on the word of a tool's output, which needs a person's review. If the \
                          index is wrong, keep this edit and it will be offered to them; else write to another note";
            return Err((Check::ToolOutput, advice.into()));
        }
        Ok(())
    }
}

fn lines_of(asked: &Asked) -> Vec<String> {
    asked.text.as_deref().unwrap_or_default().trim_end().lines().map(super::one_line).collect()
}

fn new_links<'e>(edits: impl Iterator<Item = &'e Edit>) -> Focus {
    let mut focus = Focus::default();
    for Edit { path, adds, .. } in edits {
        path.iter().for_each(|path| focus.links_in(path, &adds.join("\n")));
    }
    focus
}

/// Refuses a link that leads to no page of the draft, and to none of `new`.
fn dead_link(graph: &Graph, edit: &Edit, new: &[&MemoryPath]) -> Result<(), Refusal> {
    let Some(path) = &edit.path else { return Ok(()) };
    match graph.first_dead_link(path, &edit.adds.join("\n"), new) {
        Some(target) => {
            Err((Check::Links, format!("the link to {target:?} leads nowhere; links are relative to {path}")))
        }
        None => Ok(()),
    }
}
