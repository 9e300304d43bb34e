//! Fitting a proposal onto a store that has moved on since the dream began.

use std::sync::Arc;

use super::{Check, FileChange, Held, Proposal};
use crate::{
    Absent, Change, Error, Memory, MemoryPath, Prefix, Result, Snapshot, Store, StoreExt,
    dream::{checks::Checker, tidy, with_lines_added},
    error::if_found,
    links::{Focus, Links},
    merge,
    search::Search,
    text::line_ending,
};

/// Which parts of a proposal to apply.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    files: Option<Vec<MemoryPath>>,
    accepted: Vec<usize>,
}

impl Selection {
    /// Every file that passed the checks and has not been applied yet.
    pub fn all() -> Self {
        Self::default()
    }

    /// Only these files.
    pub fn files(paths: impl IntoIterator<Item = MemoryPath>) -> Self {
        Self { files: Some(paths.into_iter().collect()), accepted: Vec::new() }
    }

    /// Also these of [`Proposal::held`], by index: lines that rest on a tool's output, which a
    /// person has read and wants in the index.
    pub fn accepting(self, held: impl IntoIterator<Item = usize>) -> Self {
        Self { accepted: held.into_iter().collect(), ..self }
    }
}

/// The chosen changes, merged with the store as it is now.
pub(in crate::dream) struct Landing {
    now: Snapshot<Arc<dyn Store>>,
    files: Vec<FileChange>,
    /// The proposal's paths that this covers.
    pub paths: Vec<MemoryPath>,
}

impl Landing {
    /// `search` is an index of `store`, if it has one.
    pub async fn prepare(
        proposal: &Proposal,
        selection: &Selection,
        applied: &[MemoryPath],
        store: Arc<dyn Store>,
        search: Option<&Search>,
        checker: &Checker,
    ) -> Result<Self> {
        let proposed = |path: &&MemoryPath| proposal.files.iter().any(|file| file.path == **path);
        if let Some(stray) = selection.files.iter().flatten().find(|path| !proposed(path)) {
            return Err(Error::NotFound(format!("a proposed change to {stray}")));
        }
        let mut landing = Self { now: Snapshot::now(store).await?, files: Vec::new(), paths: Vec::new() };
        let applied: std::collections::HashSet<_> = applied.iter().collect();
        let chosen = |path| !applied.contains(path) && selection.files.as_ref().is_none_or(|only| only.contains(path));
        for file in proposal.files.iter().filter(|file| chosen(&file.path)) {
            landing.paths.push(file.path.clone());
            let merged = landing.merge(file).await?;
            landing.files.extend(merged);
        }
        let now = landing.now.clone();
        let links = search.into_iter().fold(Links::new(&now, Prefix::root()), |links, index| links.using(index));
        if let Some(held) = checker.recheck(&landing.now, &links, &mut landing.files).await?.first() {
            let path = held.path.as_ref().map_or("", MemoryPath::as_str);
            let advice = "choose other files, or discard the proposal and dream again";
            return Err(Error::Conflict(format!("{path} cannot be applied: {}; {advice}", held.reason)));
        }
        for &index in &selection.accepted {
            landing.accept(proposal.held.get(index), &links, checker).await?;
        }
        Ok(landing)
    }

    /// `file` as a change to the current version; `None` if the store already agrees.
    async fn merge(&self, file: &FileChange) -> Result<Option<FileChange>> {
        let conflict = |what: &str| {
            Error::Conflict(format!(
                "{} {what}; apply the other files, or discard the proposal and dream again",
                file.path
            ))
        };
        let (base, current) = match file.base {
            None => (String::new(), self.now.get(&file.path).await?),
            Some(id) => {
                let gone =
                    "was redacted, erased from or pruned since the dream, and its change could bring that text back";
                let base = file.read_base(&self.now, id).await?.ok_or_else(|| conflict(gone))?;
                (base.text, if_found(self.now.read_memory(base.record.memory_id).await)?)
            }
        };
        let Some(current) = current else {
            return match (file.base, &file.text) {
                (None, _) => Ok(Some(file.clone())),
                (Some(_), None) => Ok(None),
                (Some(_), Some(_)) => Err(conflict("was deleted since the dream")),
            };
        };
        let text = match file.text.clone() {
            None if current.text == base => None,
            None => return Err(conflict("was edited since the dream, which would delete it")),
            Some(dreamed) => {
                let merged = merge::text_off_thread(base, dreamed, current.text.clone()).await?;
                Some(merged.ok_or_else(|| conflict("was edited since the dream, in the same lines"))?)
            }
        };
        let path = if file.renamed_from.is_some() { file.path.clone() } else { current.path.clone() };
        Ok(Some(on(Some(current), FileChange { path, text, ..file.clone() })))
    }

    async fn accept(&mut self, held: Option<&Held>, links: &Links<'_>, checker: &Checker) -> Result<()> {
        let Some(Held { check: Check::ToolOutput, path: Some(path), adds, removes, evidence, .. }) = held else {
            return Err(Error::Invalid("only what the tool output check held out can be accepted".into()));
        };
        let mut removes = removes.clone();
        removes.extend(self.automatic_entries(path, adds, links).await?);
        let mut file = match self.files.iter().position(|file| file.path == *path) {
            Some(at) => self.files.remove(at),
            None => {
                let current = self.now.get(path).await?;
                let text = current.as_ref().map(|memory| memory.text.clone());
                on(current, FileChange { reason: "Accepted on review".into(), ..FileChange::new(path.clone(), text) })
            }
        };
        let old = file.new_text();
        let mut adds = adds.iter().map(String::as_str).filter(|line| !old.lines().any(|had| had == *line));
        let mut text = String::new();
        for line in old.split_inclusive('\n') {
            if removes.iter().any(|removed| removed.trim() == line.trim()) {
                adds.by_ref().for_each(|added| text.extend([added, line_ending(old)]));
            } else {
                text.push_str(line);
            }
        }
        file.text = Some(with_lines_added(&text, adds));
        file.evidence.extend(evidence.iter().cloned());
        if let Some(fault) = checker.overflow(&file) {
            return Err(Error::Conflict(format!("{path} cannot take the accepted lines: {fault}")));
        }
        self.files.push(file);
        Ok(())
    }

    /// The lines with which a dream would list the notes that `lines` link to, and which those replace.
    async fn automatic_entries(&self, index: &MemoryPath, lines: &[String], links: &Links<'_>) -> Result<Vec<String>> {
        let (text, mut focus) = (lines.join("\n"), Focus::default());
        focus.links_in(index, &text);
        let mut graph = links.graph(&focus).await?;
        self.files.iter().for_each(|file| graph.set(&file.path, file.text.as_deref()));
        graph.set(index, Some(&text));
        let mut entries = Vec::new();
        for page in graph.edges_from(index).map(|edge| edge.to).collect::<Vec<_>>() {
            let note = match self.files.iter().find(|file| file.path == *page) {
                Some(file) => file.new_text().to_owned(),
                None => self.now.read(page).await?.text,
            };
            entries.push(tidy::entry(index, page, &note));
        }
        entries.retain(|entry| !lines.contains(entry));
        Ok(entries)
    }

    /// Each change is conditional on the version that it was merged with, and on the notes that
    /// keep what it removes.
    pub async fn changes(&self) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for keeper in self.files.iter().flat_map(|file| &file.kept_in).collect::<std::collections::BTreeSet<_>>() {
            changes.push(Change::require(keeper, self.now.head(keeper, None).await?.map(|head| head.id)));
        }
        // Deletions and moves free the paths that new notes may need.
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|file| (file.text.is_some(), file.base.is_none()));
        changes.extend(files.into_iter().map(|file| {
            let change = match (file.base, &file.text) {
                (None, _) => Change::write(file.path.clone(), file.new_text()).when(Absent),
                (Some(base), None) => Change::delete(file.old_path()).when(base),
                (Some(base), Some(text)) => {
                    Change::update(file.old_path(), Some(file.path.clone()), Some(text.into())).when(base)
                }
            };
            change.because(&file.reason).citing(file.evidence.clone())
        }));
        Ok(changes)
    }
}

/// `file`, based on `current`.
fn on(current: Option<Memory>, file: FileChange) -> FileChange {
    let Some(Memory { path, text, record, .. }) = current else { return file };
    FileChange {
        renamed_from: Some(path).filter(|old| *old != file.path),
        base: Some(record.id),
        before: Some(text),
        ..file
    }
}
