//! Changes to files of settings, worked out before any is made.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    Error, Result,
    agents::files::{read_if_found, replace},
    text::{BOM, line_ending, without_bom},
};

/// What setting up or undoing would do for one agent. Making it changes nothing.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct InstallPlan {
    /// The files to change; none if all is in place.
    pub edits: Vec<FileEdit>,
    /// What is left for the user to do.
    pub by_hand: Vec<String>,
}

/// The changes to one file of settings.
#[derive(Clone, Debug, Serialize)]
pub struct FileEdit {
    /// The file.
    pub path: PathBuf,
    /// Each change, in words.
    pub changes: Vec<String>,
    /// The new text, or `None` to remove a file that would be left empty.
    #[serde(skip)]
    text: Option<String>,
}

/// What an editor of one file's text has done.
#[derive(Default)]
pub(super) struct EditReport {
    pub changes: Vec<String>,
    pub by_hand: Vec<String>,
}

impl InstallPlan {
    /// Writes each file, in one step for each.
    pub fn apply(&self) -> Result<()> {
        self.edits.iter().try_for_each(|FileEdit { path, text, .. }| match text {
            Some(text) => replace(path, text),
            None => fs::remove_file(path).map_err(|e| Error::io(path, e)),
        })
    }

    /// Adds the file at `path` if `editor` changes it. The editor sees no byte order mark and plain
    /// line endings, and gives the new text or why it cannot read the old.
    pub(super) fn edit(
        &mut self,
        path: &Path,
        editor: impl FnOnce(&str, &mut EditReport) -> Result<String, String>,
    ) -> Result<()> {
        let (old, mut report) = (read_if_found(path)?.unwrap_or_default(), EditReport::default());
        let new = editor(&without_bom(&old).replace("\r\n", "\n"), &mut report).map_err(|fault| {
            Error::Invalid(format!("{} cannot be read ({fault}); correct it and run this again", path.display()))
        })?;
        self.by_hand.extend(report.by_hand);
        if !report.changes.is_empty() {
            let mark = if old.starts_with(BOM) { BOM } else { "" };
            let is_empty = matches!(new.split_whitespace().collect::<String>().as_str(), "" | "{}");
            let text =
                (!is_empty || path.is_symlink()).then(|| mark.to_owned() + &new.replace('\n', line_ending(&old)));
            self.edits.push(FileEdit { path: path.into(), changes: report.changes, text });
        }
        Ok(())
    }
}
