//! The names of the gate's checks.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A rule that code holds every dream to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Check {
    /// The model's answer can be understood and carried out.
    Form,
    /// Each claim has a quote that is really there, and that gives its values.
    Evidence,
    /// What rests only on a tool's output reaches the index only when a person
    /// [accepts](crate::dream::Selection::changes) it.
    ToolOutput,
    /// A line goes only for newer evidence on its subject, and most of a store never does.
    Losses,
    /// Notes with `pinned: true` in their front matter are untouched.
    Pinned,
    /// No link goes dead.
    Links,
    /// The index, and a wiki, fit their budgets.
    Budget,
    /// No credential is added.
    Secrets,
    /// What an owner rejected, deleted or corrected does not come back from the same evidence.
    Refused,
}

impl Check {
    pub(super) const ALL: [Self; 9] = [
        Self::Form,
        Self::Evidence,
        Self::ToolOutput,
        Self::Losses,
        Self::Pinned,
        Self::Links,
        Self::Budget,
        Self::Secrets,
        Self::Refused,
    ];
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Form => "form",
            Self::Evidence => "evidence",
            Self::ToolOutput => "tool output",
            Self::Losses => "losses",
            Self::Pinned => "pinned",
            Self::Links => "links",
            Self::Budget => "budget",
            Self::Secrets => "secrets",
            Self::Refused => "refused",
        })
    }
}
