//! Narrowing a search.

use std::str::FromStr;

use jiff::Timestamp;

use crate::{
    Error, Prefix, Result,
    transcript::{Event, Role},
};

/// One of the two things that can be searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The current version of each note.
    Notes,
    /// The events of transcripts.
    Transcripts,
}

impl FromStr for Scope {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "notes" => Ok(Self::Notes),
            "transcripts" => Ok(Self::Transcripts),
            _ => Err(Error::Invalid(format!("`{text:.40}` cannot be searched: use notes or transcripts"))),
        }
    }
}

/// What a hit must be. Every field that is set narrows the search, before its limit is applied.
///
/// The default allows every note and event but context, which only repeats
/// what is stored elsewhere. Ask for those by `role` and by `session`. The calls and results of memory
/// tools count as [`Role::Context`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Only notes, or only events.
    pub scope: Option<Scope>,
    /// Only notes in this folder, at any depth. Any folder but the root also leaves only the events of the
    /// transcripts that [belong to it](crate::transcript::Transcripts::within).
    pub prefix: Prefix,
    /// Only events of this transcript.
    pub session: Option<String>,
    /// Only events with this role.
    pub role: Option<Role>,
    /// Only notes last changed, and events that happened, at or after this time.
    pub since: Option<Timestamp>,
    /// Only those at or before this time.
    pub until: Option<Timestamp>,
}

impl Filter {
    /// The notes in `prefix`.
    pub fn notes(prefix: Prefix) -> Self {
        Self { scope: Some(Scope::Notes), prefix, ..Self::default() }
    }

    /// Events, and no notes.
    pub fn transcripts() -> Self {
        Self { scope: Some(Scope::Transcripts), ..Self::default() }
    }

    pub(super) fn allows_time(&self, time: Option<Timestamp>) -> bool {
        self.since.is_none_or(|since| time.is_some_and(|time| time >= since))
            && self.until.is_none_or(|until| time.is_some_and(|time| time <= until))
    }
}

/// The role under which filters know an event.
pub(super) fn filed_role(event: &Event) -> Role {
    if event.is_of_memory_tool() { Role::Context } else { event.role }
}
