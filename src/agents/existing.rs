//! The logs and memory folders that the agents had before `init`, each under its own project.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use futures_util::TryStreamExt;
use serde::Serialize;
use walkdir::WalkDir;

use super::{Agent, Settings, Setup};
use crate::{
    Actor, Change, Commit, Memory, MemoryPath, NamedStore, Prefix, Project, Result, Store, StoreExt, Workspace,
    backend::MemoryStore,
    error::if_found,
    folder::{self, Overwrite},
    links::links_to,
    session::INDEX,
    text::{line_ending, lines},
};

/// What the agents have on this machine.
#[derive(Clone, Debug, Default)]
pub struct Existing {
    projects: BTreeMap<Project, Files>,
    /// Memory folders whose project cannot be told.
    unplaced: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default)]
struct Files {
    logs: Vec<PathBuf>,
    memory_folders: Vec<PathBuf>,
}

/// What was brought into a workspace.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Brought {
    /// The ids of the stores that gained anything.
    pub stores: Vec<String>,
    /// New events.
    pub events: u64,
    /// New notes.
    pub notes: usize,
    /// Each file that was left out, and why.
    pub skipped: Vec<String>,
}

impl Existing {
    /// Finds them, leaving out those of excluded directories.
    pub fn find(setup: &Setup, settings: &Settings) -> Self {
        let mut found = Self::default();
        for folder in entries(&Agent::ClaudeCode.dir(setup).join("projects")) {
            let mut dirs = BTreeSet::new();
            for log in entries(&folder).into_iter().filter(|path| is_log(path)) {
                // A subagent belongs to its session's project, wherever it worked.
                let logs = [vec![log.clone()], logs_under(&log.with_extension(""))].concat();
                dirs.extend(found.add_logs(settings, logs));
            }
            let memory = folder.join("memory");
            if !entries(&memory).is_empty() {
                match owner(&folder, dirs) {
                    Some(dir) => {
                        found.files_of(settings, &dir).into_iter().for_each(|f| f.memory_folders.push(memory.clone()))
                    }
                    None => found.unplaced.push(memory),
                }
            }
        }
        for folder in ["sessions", "archived_sessions"] {
            for log in logs_under(&Agent::Codex.dir(setup).join(folder)) {
                found.add_logs(settings, vec![log]);
            }
        }
        found
    }

    /// How many projects they are of.
    pub fn projects(&self) -> usize {
        self.projects.len()
    }

    /// How many logs there are.
    pub fn logs(&self) -> usize {
        self.projects.values().map(|files| files.logs.len()).sum()
    }

    /// How many of Claude Code's memory folders there are.
    pub fn memory_folders(&self) -> usize {
        self.unplaced.len() + self.projects.values().map(|files| files.memory_folders.len()).sum::<usize>()
    }

    /// Copies each into its project's store. Repeating this adds only what is new: a note that the
    /// store has, or once had, is left as it is.
    pub async fn bring(&self, workspace: &Workspace, actor: &Actor) -> Result<Brought> {
        let mut brought = Brought::default();
        for (project, files) in &self.projects {
            let (store, before) = (workspace.project(project).await?, (brought.events, brought.notes));
            let imported = store.transcripts().await?.import(&files.logs).await?;
            brought.events += imported.added;
            brought.skipped.extend(imported.skipped_files.iter().map(ToString::to_string));
            for folder in &files.memory_folders {
                bring_notes(&store, folder, actor, &mut brought).await?;
            }
            brought.stores.extend((before != (brought.events, brought.notes)).then(|| store.id().into()));
        }
        let advice = "its project is unknown; copy it with `dreamstore import STORE FOLDER`";
        brought.skipped.extend(self.unplaced.iter().map(|folder| format!("{}: {advice}", folder.display())));
        Ok(brought)
    }

    /// Files the logs under the directory where the first began, and gives that. A log that names
    /// none holds no conversation.
    fn add_logs(&mut self, settings: &Settings, logs: Vec<PathBuf>) -> Option<PathBuf> {
        let dir = log_directory(logs.first()?).ok()??;
        if let Some(files) = self.files_of(settings, &dir) {
            files.logs.extend(logs);
        }
        Some(dir)
    }

    fn files_of(&mut self, settings: &Settings, dir: &Path) -> Option<&mut Files> {
        settings.exclusion_of(dir).is_none().then(|| self.projects.entry(Project::of(dir)).or_default())
    }
}

async fn bring_notes(store: &NamedStore, folder: &Path, actor: &Actor, brought: &mut Brought) -> Result<()> {
    let (staged, commit) = (MemoryStore::default(), Commit::by(actor.clone()).message("From Claude Code's memory"));
    let read = folder::import(&staged, folder, commit.clone(), Overwrite::No).await?;
    let lost = read.skipped.iter().filter(|file| !file.reason.is_routine());
    brought.skipped.extend(lost.map(|file| format!("{}/{file}", folder.display())));
    let (index_path, mut new, mut index) = (Prefix::root().join(INDEX)?, Vec::new(), None);
    for note in staged.memories(Prefix::root()).try_collect::<Vec<_>>().await? {
        if if_found(store.memory_at(note.path.clone()).await)?.is_none() {
            new.push(note);
        } else if note.path == index_path {
            index = Some(note);
        }
    }
    let mut changes = Vec::from_iter(new.iter().map(|note| Change::create(note.path.clone(), note.text.as_str())));
    if let (Some(theirs), Some(ours)) = (index, store.get(&index_path).await?) {
        let text = with_pointers(&ours.text, &theirs, &new);
        changes.extend((text != ours.text).then(|| Change::write(index_path, text).when(ours.record.id)));
    }
    if !changes.is_empty() {
        store.commit(commit.with_all(changes)).await?;
    }
    brought.notes += new.len();
    Ok(())
}

/// The store's index with the lines of the folder's that point to `new` notes.
fn with_pointers(ours: &str, theirs: &Memory, new: &[Memory]) -> String {
    let points_to = |line, path: &MemoryPath, text| links_to(Prefix::root(), (&theirs.path, line), (path, text));
    let mut text = ours.to_owned();
    for line in lines(&theirs.text).filter(|line| new.iter().any(|note| points_to(line, &note.path, &note.text))) {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { line_ending(ours) };
        text.extend([gap, line, line_ending(ours)]);
    }
    text
}

/// The directory that one of Claude Code's project folders is named after. Several can have one
/// name, so this is `None` unless the logs in it, or else the disk, leave only one.
fn owner(folder: &Path, log_dirs: BTreeSet<PathBuf>) -> Option<PathBuf> {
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

fn log_directory(log: &Path) -> std::io::Result<Option<PathBuf>> {
    let lines = std::io::BufRead::lines(std::io::BufReader::new(fs::File::open(log)?)).map_while(Result::ok);
    let mut rows = lines.take(100).filter_map(|line| serde_json::from_str::<serde_json::Value>(&line).ok());
    Ok(rows.find_map(|row| row["cwd"].as_str().or(row["payload"]["cwd"].as_str()).map(PathBuf::from)))
}
