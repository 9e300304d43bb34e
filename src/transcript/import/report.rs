//! What an import did, and what it left out.

use std::{fmt, path::Path};

use serde::Serialize;

use super::formats::Fault;

const MOST_NAMED_LINES: usize = 100;

/// What an import did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// Files that held events.
    pub files: u64,
    /// Transcripts that those files hold events of.
    pub transcripts: u64,
    /// Events that were new.
    pub added: u64,
    /// Events that were there already.
    pub repeated: u64,
    /// Events that were left out because their transcript was forgotten.
    pub forgotten: u64,
    /// Sessions that were left out because their directory was not [selected](super::ImportOptions::only).
    pub unselected: u64,
    /// Lines that were torn or malformed.
    pub unreadable_lines: u64,
    /// Lines that were past a size limit.
    pub huge_lines: u64,
    /// Lines of a type that this release does not know.
    pub unknown_lines: u64,
    /// The first 100 lines of those three kinds.
    pub skipped_lines: Vec<Problem>,
    /// Files that gave no events, and those that could not be read to the end.
    pub skipped_files: Vec<Problem>,
}

/// A file or line that was left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The file.
    pub path: String,
    /// The line, from 1; in a file that is one JSON document, the event.
    pub line: Option<u64>,
    /// Why. It quotes nothing of the file but the name of a type.
    pub reason: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path, self.reason),
            None => write!(f, "{}: {}", self.path, self.reason),
        }
    }
}

impl Imported {
    pub(super) fn skip_line(&mut self, path: &Path, line: u64, fault: Fault) {
        let (count, reason) = match fault {
            Fault::Malformed(reason) => (&mut self.unreadable_lines, reason),
            Fault::Unknown(reason) => (&mut self.unknown_lines, reason),
            Fault::Huge => {
                (&mut self.huge_lines, "it is over 32 MiB or 250,000 values, or holds an event of over 8 MB".into())
            }
        };
        *count += 1;
        if self.skipped_lines.len() < MOST_NAMED_LINES {
            self.skipped_lines.push(Problem { path: path.display().to_string(), line: Some(line), reason });
        }
    }

    pub(super) fn skip_file(&mut self, path: &Path, reason: impl ToString) {
        self.skipped_files.push(Problem { path: path.display().to_string(), line: None, reason: reason.to_string() });
    }
}
