//! Finding the logs in a folder.

use std::{
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use walkdir::{DirEntry, WalkDir};

use crate::{Error, Result};

const IN_STORE: &str = "it is part of a store, and no log";

/// Refuses a path that cannot be one log.
pub(super) fn check_file(path: &Path) -> Result<()> {
    let cause = match path.metadata().map_err(|e| Error::io(path, e))? {
        _ if leads_into_store(path) => IN_STORE,
        found if found.is_dir() => "it is a folder; give one log",
        _ => return Ok(()),
    };
    Err(Error::Invalid(format!("{}: {cause}", path.display())))
}

/// The files in or at `root`, each with why it cannot be read, if it cannot.
pub(super) fn files(root: &Path) -> Box<dyn Iterator<Item = (PathBuf, io::Result<()>)> + '_> {
    if leads_into_store(root) {
        return Box::new(std::iter::once((root.into(), Err(io::Error::other(IN_STORE)))));
    }
    let walk = WalkDir::new(root).follow_links(true).sort_by_key(|entry| (began(entry), entry.file_name().to_owned()));
    let entries = walk.into_iter().filter_entry(|entry| entry.depth() == 0 || is_wanted(entry));
    Box::new(entries.filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_dir() || entry.depth() > 0 && !entry.file_type().is_file() => None,
        Ok(entry) => Some((entry.into_path(), Ok(()))),
        Err(error) => {
            let path = error.path().unwrap_or(root).into();
            Some((path, Err(error.into_io_error().unwrap_or_else(|| io::Error::other("it is a loop of links")))))
        }
    }))
}

/// Claude Code names logs at random. They are read oldest first, so that a session comes before its forks.
fn began(entry: &DirEntry) -> Option<SystemTime> {
    let id = entry.file_name().to_str()?.strip_suffix(".jsonl")?;
    super::formats::is_uuid(id).then(|| entry.metadata().ok()?.created().ok())?
}

/// Agents keep notes, large outputs, records of requests, indexes and descriptions of subagents beside their logs.
fn is_wanted(entry: &DirEntry) -> bool {
    let (name, is_folder) = (entry.file_name().to_string_lossy(), entry.file_type().is_dir());
    let mut folders = entry.path().ancestors().skip(1).take(entry.depth());
    let may_be_log = is_folder || [".jsonl", ".json", ".zst"].iter().any(|end| name.ends_with(end));
    let is_note = !may_be_log && folders.any(|folder| folder.ends_with("memory"));
    let is_aside =
        ["tool-results", "model-calls", "sessions-index.json", ".git", ".project_root", ".DS_Store"].contains(&&*name);
    let is_stored = (entry.path_is_symlink() || is_folder) && leads_into_store(entry.path());
    !(is_note || is_aside || name.ends_with(".meta.json") || is_stored)
}

fn leads_into_store(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.ancestors().any(crate::private::is_store))
}
