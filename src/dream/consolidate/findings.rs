//! What reading transcripts comes to.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Evidence,
    dream::{Held, context::tokens, desk::Support, words::Haystack},
};

/// Something worth remembering, with quotes that are known to be there.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Finding {
    pub kind: String,
    pub topic: String,
    pub fact: String,
    pub evidence: Vec<Evidence>,
    pub by_person: bool,
    pub tool_output: bool,
    /// The chunks that it came from, which stay unread if it cannot be written down.
    pub chunks: Vec<usize>,
    pub sessions: BTreeSet<String>,
}

impl Finding {
    fn said_at(&self) -> Option<Timestamp> {
        self.evidence.iter().filter_map(|each| each.said_at).max()
    }

    pub fn label(&self) -> String {
        let date = self.said_at().map_or("undated".into(), |time| time.strftime("%Y-%m-%d %H:%M").to_string());
        let from = if self.tool_output {
            "tool output"
        } else if self.by_person {
            "user"
        } else {
            "agent"
        };
        let sessions = match (self.sessions.len(), self.sessions.first()) {
            (1, Some(only)) => format!("session {only:.12}"),
            (count, _) => format!("{count} sessions"),
        };
        format!("{date}, {sessions}, {from}, {}: {}", self.kind, self.fact)
    }

    /// What it takes of a desk, with its id.
    pub fn tokens(&self) -> usize {
        tokens(&self.label()) + 4
    }

    pub fn support(&self) -> Support {
        let (text, evidence) = (self.fact.clone(), self.evidence.clone());
        Support {
            text,
            evidence,
            said_at: self.said_at(),
            tool_output: self.tool_output,
            by_agent_only: !self.by_person,
        }
    }
}

/// Folds repeats of one fact together, and puts all in the order in which they were last said.
pub(super) fn gather(found: Vec<Finding>) -> Vec<Finding> {
    let (mut findings, mut places) = (Vec::<Finding>::new(), HashMap::new());
    for finding in found {
        let place = *places.entry((Haystack::of(&finding.fact), finding.tool_output)).or_insert(findings.len());
        let Some(first) = findings.get_mut(place) else {
            findings.push(finding);
            continue;
        };
        first.by_person |= finding.by_person;
        first.chunks.extend(finding.chunks);
        first.sessions.extend(finding.sessions);
        first.evidence.extend(finding.evidence);
        first.evidence.sort_by_key(|each| std::cmp::Reverse(each.said_at));
        first.evidence.truncate(3);
    }
    findings.sort_by_key(Finding::said_at);
    findings
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reading {
    pub findings: Vec<Finding>,
    pub held: Vec<Held>,
}
