//! What an erasure did, and what it could not do.

use std::fmt;

use serde::Serialize;

use super::Needle;
use crate::{Damage, transcript::chunk};

/// The receipt of an erasure. In a dry run, it counts what would be erased.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// Whether nothing was changed.
    pub dry_run: bool,
    /// The ids of the workspace's stores that were gone through, with their search indexes.
    pub stores: Vec<String>,
    /// Current notes that got a new version.
    pub notes: u64,
    /// The paths of the first 100 of them, without the text.
    pub note_paths: Vec<String>,
    /// Past versions of notes that were redacted.
    pub versions: u64,
    /// Versions, current or past, whose path held the text.
    pub paths: u64,
    /// Versions whose message held it.
    pub messages: u64,
    /// Versions whose evidence held it.
    pub evidence: u64,
    /// Events of transcripts.
    pub events: u64,
    /// Versions of the library's own records, such as dreams' proposals and findings.
    pub records: u64,
    /// Versions of stores' names, descriptions and metadata.
    pub details: u64,
    /// Files in synced folders.
    pub files: u64,
    /// Places that may still hold the text.
    pub unreached: Vec<Unreached>,
    /// Copies that only other machines or the backend's operator can clear, each with the way to do so.
    /// They do not make the receipt incomplete.
    pub elsewhere: Vec<String>,
}

/// A place that could not be cleared or searched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unreached {
    /// The place.
    pub place: String,
    /// Why, and what to do.
    pub reason: String,
}

impl Erased {
    /// Whether every place that the library knows of was reached.
    pub fn is_complete(&self) -> bool {
        self.unreached.is_empty()
    }

    pub(crate) fn cannot_reach(&mut self, place: impl ToString, reason: impl ToString) {
        let unreached = Unreached::new(place, reason);
        if !self.unreached.contains(&unreached) {
            self.unreached.push(unreached);
        }
    }
}

impl Unreached {
    pub(crate) fn new(place: impl ToString, reason: impl ToString) -> Self {
        Self { place: place.to_string(), reason: reason.to_string() }
    }

    pub(super) fn damaged(Damage { version, path, .. }: &Damage) -> Self {
        let place = match path.as_ref().map(|path| (path, chunk::locate(path))) {
            Some((_, Some((transcript, _)))) => format!("transcript {transcript}"),
            Some((path, None)) => format!("version {version} of {path}"),
            None => format!("version {version}"),
        };
        Self::new(place, "it is damaged, and so cannot be searched; forget it or restore it, then try again")
    }

    /// Takes the needle out of the names of places.
    pub(crate) fn scrub(all: &mut [Self], needle: &Needle) {
        for Self { place, reason } in all {
            (*place, *reason) = (needle.scrub(place), needle.scrub(reason));
        }
    }
}

impl fmt::Display for Unreached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.reason)
    }
}
