//! From the edits that a model wrote to edits of known lines, with their quotes.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    Citable, Editor,
    citing::{cite, cite_against},
};
use crate::{
    MemoryPath,
    dream::{
        Check, Hold, ProposedChange,
        answer::list,
        gate::Ground,
        lines::{Kind, Subject, one_line, outline, prose, unmarked, wording},
    },
};

/// A longer reason is dropped, and not cut, since erasure finds only whole text.
const MOST_REASON_BYTES: usize = 1000;
/// Where what has no note of its own is offered.
pub(in crate::dream) const FALLBACK_NOTE: &str = "/notes.md";

#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub(super) struct EditsAnswer {
    pub edits: Vec<Written>,
    /// Its other fields, which a pass may have asked for.
    pub rest: Map<String, Value>,
}

impl TryFrom<Map<String, Value>> for EditsAnswer {
    type Error = String;

    fn try_from(mut rest: Map<String, Value>) -> Result<Self, String> {
        let only_asks = || {
            ["search", "read", "leads"].iter().any(|field| rest.contains_key(*field)).then(|| Value::Array(Vec::new()))
        };
        let edits = only_asks();
        let edits = rest.remove("edits").or(edits).ok_or("it has no `edits`")?;
        Ok(Self { edits: list(edits).map_err(|error| error.to_string())?, rest })
    }
}

/// One edit, as the model wrote it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Written {
    path: String,
    #[serde(deserialize_with = "list")]
    text: Vec<String>,
    after: String,
    #[serde(deserialize_with = "list")]
    remove: Vec<String>,
    #[serde(deserialize_with = "list")]
    cite: Vec<String>,
    why: String,
}

/// One edit, with its path and ids resolved.
#[derive(Clone)]
pub(super) struct Edit {
    pub path: Option<MemoryPath>,
    pub adds: Vec<String>,
    /// `adds`, with those that the gate has since refused.
    pub written: Vec<String>,
    /// The line of the note that `adds` go after; `None` for its end.
    pub after: Option<usize>,
    /// Ids of lines.
    pub removes: Vec<String>,
    pub why: String,
    pub grounds: Vec<Ground>,
    /// The note that takes over from those that it removes lines from.
    pub heir: Option<MemoryPath>,
}

impl Editor<'_> {
    /// Fails with a held change for an edit that cannot be carried out.
    pub(super) fn resolve(&self, written: &Written) -> Result<Edit, Box<ProposedChange>> {
        let (mut adds, mut cites) = (Vec::new(), Vec::from_iter(written.cite.iter().map(|id| id.trim().to_owned())));
        for line in written.text.join("\n").trim_end().lines() {
            let id = wording(line);
            let copied = self.citables.get(&id).filter(|citable| !citable.text.is_empty());
            let line = copied.map_or_else(|| line.to_owned(), |citable| format!("- {}", wording(&citable.text)));
            adds.push(one_line(&unmarked(&line)));
            cites.extend(copied.map(|_| id));
        }
        let given = written.path.trim();
        let path = Some(given)
            .filter(|path| !path.is_empty())
            .map(|path| path.strip_prefix("/memories/").unwrap_or(path).parse::<MemoryPath>());
        let refuse = |check, reason: String| {
            let fallback = self.owned.iter().flatten().next().cloned().or_else(|| FALLBACK_NOTE.parse().ok());
            let path = path
                .as_ref()
                .and_then(|path| path.as_ref().ok())
                .cloned()
                .or(fallback)
                .unwrap_or_else(crate::dream::index_path);
            Box::new(ProposedChange { adds: adds.clone(), ..ProposedChange::to(path) }.held(Hold::fault(check, reason)))
        };
        let mut removes = Vec::new();
        for id in written.remove.iter().map(|id| id.trim()) {
            if !self.lines.contains_key(id) && !self.notes.iter().any(|note| note.id == id && note.is_whole) {
                return Err(refuse(
                    Check::Form,
                    format!("{id:.20} is not a line that can be removed, or a note shown whole"),
                ));
            }
            removes.extend(self.expand(id));
        }
        if let Some(unknown) = cites.iter().find(|id| !self.citables.contains_key(*id)) {
            return Err(refuse(Check::Evidence, format!("it cites {unknown:.20}, which was not shown")));
        }
        let cites: Vec<_> = cites.iter().flat_map(|id| self.expand(id)).filter(|id| !removes.contains(id)).collect();
        let on_note = |id: &str| self.lines.get(id).map(|&(note, line)| (&self.notes[note].note.path, line));
        let path = match &path {
            Some(Err(error)) => return Err(refuse(Check::Form, error.to_string())),
            Some(Ok(path)) => Some(path.clone()),
            None => on_note(written.after.trim())
                .or(removes.first().and_then(|id| on_note(id)))
                .map(|(path, _)| path.clone())
                .filter(|_| !adds.is_empty()),
        };
        match &path {
            None if !adds.is_empty() => return Err(refuse(Check::Form, "it has text and no path".into())),
            Some(path) if !adds.is_empty() && !self.may_add_to(path) => {
                return Err(refuse(Check::Form, format!("{path} is not yours to change in this task")));
            }
            _ => {}
        }
        let line_here = |id: &str| on_note(id).filter(|(of, _)| Some(*of) == path.as_ref()).map(|(_, line)| line);
        let after = line_here(written.after.trim()).or(removes.iter().filter_map(|id| line_here(id)).min());
        let why = Some(one_line(written.why.trim())).filter(|why| why.len() <= MOST_REASON_BYTES).unwrap_or_default();
        let heir = path.clone().or(cites.iter().find_map(|id| on_note(id)).map(|(path, _)| path.clone()));
        Ok(Edit {
            grounds: self.grounds(&adds, &removes, &cites),
            written: Vec::new(),
            path,
            adds,
            after,
            removes,
            why,
            heir,
        })
    }

    fn may_add_to(&self, path: &MemoryPath) -> bool {
        !self.closed.contains(path) && self.owned.as_ref().is_none_or(|owned| owned.contains(path))
    }

    /// A line's id, or the ids of a whole note's or source's lines.
    fn expand(&self, id: &str) -> Vec<String> {
        if id.starts_with('f') || id.contains('.') {
            return vec![id.into()];
        }
        let inside = self.citables.keys().filter_map(|key| key.strip_prefix(id)?.strip_prefix('.')?.parse().ok());
        inside.collect::<BTreeSet<usize>>().into_iter().map(|line| format!("{id}.{line}")).collect()
    }

    fn grounds(&self, adds: &[String], removes: &[String], cites: &[String]) -> Vec<Ground> {
        let doubted: Vec<_> = self.citables.values().filter(|citable| citable.tool_output).collect();
        let [cited, removed] =
            [cites, removes].map(|ids| Vec::from_iter(ids.iter().map(|id| doubt_echo(&self.citables[id], &doubted))));
        let (cited, removed) = (Vec::from_iter(&cited), Vec::from_iter(&removed));
        let (mut grounds, text) = (Vec::new(), adds.join("\n"));
        let is_moved = |line: &str| removed.iter().any(|old| wording(&old.text) == wording(line));
        for line in
            outline(&text).iter().filter(|line| !matches!(line.kind, Kind::Blank | Kind::Frame) && !is_moved(line.text))
        {
            let own = cite(line.text, &[&cited[..], &removed].concat());
            // If the line repeats a tool's words without citing them, they are cited for it, so that it gets marked.
            let (said, quoted) = (Subject::of(&prose(line.text)), Subject::from_iter(own.iter().map(Ground::quote)));
            let owes =
                |tool: &&&Citable| said.without(&quoted).shared(&tool.subject()) as f32 >= 0.5 * said.len().max(1.0);
            grounds.extend(
                doubted
                    .iter()
                    .find(owes)
                    .into_iter()
                    .flat_map(|tool| &tool.grounds)
                    .map(|ground| ground.for_line(line.text)),
            );
            grounds.extend(own);
        }
        let stays = |old: &str| adds.iter().any(|line| wording(line) == wording(old));
        grounds.extend(removed.iter().filter(|old| !stays(&old.text)).flat_map(|old| cite_against(&old.text, &cited)));
        grounds
    }
}

/// An agent that repeats a line which rests on a tool's output adds no weight to it.
fn doubt_echo(citable: &Citable, doubted: &[&Citable]) -> Citable {
    let repeats = |other: &&Citable| {
        let [said, theirs] = [citable, other].map(|each| Subject::of(&prose(&each.text)));
        said.covered_by(&theirs) >= 0.5 || theirs.covered_by(&said) >= 0.7
    };
    let (is_doubted, mut citable) =
        (citable.tool_output || citable.by_agent_only && doubted.iter().any(repeats), citable.clone());
    citable.grounds.iter_mut().for_each(|ground| ground.evidence.tool_output |= is_doubted);
    citable
}
