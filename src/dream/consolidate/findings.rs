//! The findings that reading transcripts gives.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    dream::{ProposedChange, edits::Citable, gate::Ground, lines::wording},
    text::tokens,
};

/// Whose words a finding rests on.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Origin {
    /// With their name, if it is known.
    Person(Option<String>),
    Agent,
    Tool,
}

/// Something worth remembering, with quotes that are known to be there.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Finding {
    pub kind: String,
    pub topic: String,
    pub fact: String,
    pub grounds: Vec<Ground>,
    pub origin: Origin,
    /// The chunks that it came from, which stay unread if it cannot be written down.
    pub chunks: Vec<usize>,
    pub sessions: BTreeSet<String>,
}

impl Finding {
    fn said_at(&self) -> Option<Timestamp> {
        self.grounds.iter().filter_map(|ground| ground.evidence.said_at).max()
    }

    pub fn label(&self) -> String {
        let day =
            self.grounds.iter().filter_map(|ground| ground.day).max().map_or("undated".into(), |day| day.to_string());
        let from = match &self.origin {
            Origin::Person(Some(name)) => format!("user {}", crate::text::clip(name, 40).replace(':', " ")),
            Origin::Person(None) => "user".into(),
            Origin::Agent => "agent".into(),
            Origin::Tool => "tool output".into(),
        };
        let sessions =
            if self.sessions.len() > 1 { format!(" in {} sessions", self.sessions.len()) } else { String::new() };
        format!("{day} {from}{sessions}, {}: {}", self.kind, self.fact)
    }

    /// What it takes of a request, with its id.
    pub fn tokens(&self) -> usize {
        tokens(&self.label()) + 4
    }

    pub fn citable(&self) -> Citable {
        let (tool_output, by_agent_only) = (self.origin == Origin::Tool, !matches!(self.origin, Origin::Person(_)));
        Citable { tool_output, by_agent_only, ..Citable::new(&self.fact, self.grounds.clone()) }
    }
}

/// Puts findings in the order in which they were last said, with the repeats of each folded into it.
/// So of a change and its reversal, whichever came last stands last.
pub(super) fn gather(mut found: Vec<Finding>) -> Vec<Finding> {
    found.sort_by_key(|finding| (finding.said_at(), finding.chunks.first().copied()));
    let (mut findings, mut places) = (Vec::<Finding>::new(), HashMap::new());
    for finding in found.into_iter().rev() {
        let name = if let Origin::Person(name) = &finding.origin { name.clone() } else { None };
        let key = (wording(&finding.fact).to_lowercase(), finding.origin == Origin::Tool, name);
        let place = *places.entry(key).or_insert(findings.len());
        let Some(last) = findings.get_mut(place) else {
            findings.push(finding);
            continue;
        };
        if last.origin == Origin::Agent {
            last.origin = finding.origin;
        }
        last.chunks.extend(finding.chunks);
        last.sessions.extend(finding.sessions);
        last.grounds.extend(finding.grounds.into_iter().take(4_usize.saturating_sub(last.grounds.len())));
    }
    findings.reverse();
    findings
}

/// What was found in one chunk.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reading {
    pub findings: Vec<Finding>,
    pub held: Vec<ProposedChange>,
}
