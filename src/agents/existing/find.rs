//! Finding the agents' files, and the project of each.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use walkdir::WalkDir;

use super::{ExistingFiles, ProjectFiles};
use crate::{
    Project, Result,
    agents::{Agent, Setup, UserSettings, hook::Visits},
    project::real_path,
    text::without_bom,
    transcript::log_directory,
};

pub(super) struct FileFinder<'f> {
    setup: &'f Setup,
    settings: &'f UserSettings,
    /// The project of each log that hooks have seen, or `None` if it is excluded. A log tells only
    /// where its session began, which may be a worktree that is gone.
    seen: HashMap<PathBuf, Option<Project>>,
    found: ExistingFiles,
}

impl<'f> FileFinder<'f> {
    pub fn find(setup: &'f Setup, settings: &'f UserSettings) -> Result<ExistingFiles> {
        let mut seen = HashMap::new();
        for visits in Visits::all(setup)? {
            let project = (!visits.is_excluded(settings)).then(|| visits.project().clone());
            seen.extend(visits.logs().map(|log| (real_path(log), project.clone())));
        }
        let mut finder = Self { setup, settings, seen, found: ExistingFiles::default() };
        entries(&Agent::ClaudeCode.dir(setup).join("projects"))
            .iter()
            .for_each(|folder| finder.add_claude_folder(folder));
        for folder in ["sessions", "archived_sessions"] {
            for log in logs_under(&Agent::Codex.dir(setup).join(folder)) {
                finder.add_session(log, Vec::new());
            }
        }
        finder.add_moved_memory();
        Ok(finder.found)
    }

    fn add_claude_folder(&mut self, folder: &Path) {
        let mut dirs = BTreeSet::new();
        for log in entries(folder).into_iter().filter(|path| is_log(path)) {
            let subagents = logs_under(&log.with_extension(""));
            dirs.extend(self.add_session(log, subagents));
        }
        let memory = folder.join("memory");
        if !entries(&memory).is_empty() {
            match project_dir(folder, dirs) {
                Some(dir) => {
                    self.files_of(self.project_of(&dir)).into_iter().for_each(|f| f.memory_folders.push(memory.clone()))
                }
                None => self.found.unplaced_folders.push(memory),
            }
        }
    }

    /// Gives the directory where the session began. Its subagents go with it, wherever they worked.
    fn add_session(&mut self, log: PathBuf, subagents: Vec<PathBuf>) -> Option<PathBuf> {
        let Ok(Some(dir)) = log_directory(&log) else {
            self.found.unplaced_logs.push(log);
            return None;
        };
        let project = self.seen.get(&real_path(&log)).cloned().unwrap_or_else(|| self.project_of(&dir));
        if let Some(files) = self.files_of(project) {
            files.logs.extend([log].into_iter().chain(subagents));
        }
        Some(dir)
    }

    /// Adds the folders that `autoMemoryDirectory` names. A repository's shared settings are not
    /// read, since anyone may have written them.
    fn add_moved_memory(&mut self) {
        let moved = |settings: PathBuf| {
            let settings: Value = serde_json::from_str(without_bom(&fs::read_to_string(settings).ok()?)).ok()?;
            let named = Path::new(settings["autoMemoryDirectory"].as_str()?);
            let folder = named.strip_prefix("~").map_or_else(|_| named.to_owned(), |rest| self.setup.home().join(rest));
            (folder.is_absolute() && folder.is_dir()).then_some(folder)
        };
        for (project, files) in &mut self.found.projects {
            files.memory_folders.extend(moved(project.root().join(".claude/settings.local.json")));
        }
        // A folder that the user's own settings name mixes the notes of every project.
        self.found.unplaced_folders.extend(moved(Agent::ClaudeCode.dir(self.setup).join("settings.json")));
    }

    fn project_of(&self, dir: &Path) -> Option<Project> {
        self.settings.exclusion_of(dir).is_none().then(|| Project::of(dir))
    }

    fn files_of(&mut self, project: Option<Project>) -> Option<&mut ProjectFiles> {
        project.map(|project| self.found.projects.entry(project).or_default())
    }
}

/// The directory that one of Claude Code's project folders is named after. Several directories can
/// give the same name, so this is `None` unless exactly one is found in the folder's logs, or else on the disk.
fn project_dir(folder: &Path, log_dirs: BTreeSet<PathBuf>) -> Option<PathBuf> {
    let name = folder.file_name()?.to_string_lossy();
    let above_logs = log_dirs.iter().flat_map(|dir| dir.ancestors()).filter(|dir| slug(dir) == name);
    let mut owners = BTreeSet::from_iter(above_logs.map(Path::to_owned));
    if owners.is_empty() {
        let walk = WalkDir::new("/").follow_links(true).into_iter();
        let leads_there = |dir: &Path| dir.parent().is_none() || format!("{name}-").starts_with(&(slug(dir) + "-"));
        let dirs = walk.filter_entry(|entry| entry.file_type().is_dir() && leads_there(entry.path())).flatten();
        owners.extend(dirs.map(walkdir::DirEntry::into_path).filter(|dir| slug(dir) == name));
    }
    owners.pop_first().filter(|_| owners.is_empty())
}

/// A path as Claude Code writes it in a folder's name.
fn slug(dir: &Path) -> String {
    let unit = |unit| char::from_u32(u32::from(unit)).filter(char::is_ascii_alphanumeric).unwrap_or('-');
    dir.to_string_lossy().encode_utf16().map(unit).collect()
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    BTreeSet::from_iter(entries.map(|entry| entry.path())).into_iter().collect()
}

fn logs_under(dir: &Path) -> Vec<PathBuf> {
    let files = WalkDir::new(dir).sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path);
    files.filter(|path| is_log(path)).collect()
}

fn is_log(path: &Path) -> bool {
    let name = path.to_string_lossy();
    (name.ends_with(".jsonl") || name.ends_with(".jsonl.zst")) && path.is_file()
}
