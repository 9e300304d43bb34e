//! Nothing vanishes silently.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures_util::TryStreamExt;

use super::{Faults, each};
use crate::{
    MemoryPath, Prefix, Result, Source, Store, StoreExt,
    dream::{
        Check, FileChange, Loss,
        words::{self, Haystack, Words},
    },
};

/// A removed line lives on if this share of its words does.
const WORDS_KEPT: f32 = 0.5;
/// Dropping more than this many lines and a third of a store's text is a fault, whatever the reason.
const FEW_LINES: usize = 3;

/// The lost lines that the dream meant to lose.
pub(super) type Listed = HashSet<String>;

pub(super) fn listed(files: &[FileChange]) -> Listed {
    files.iter().flat_map(|file| &file.losses).map(|loss| loss.line.clone()).collect()
}

/// Works out each file's `losses` and `kept_in`.
pub(super) async fn find(before: &dyn Store, files: &mut [FileChange]) -> Result<()> {
    let mut found = Vec::new();
    let result = Outcome::of(files);
    for file in files.iter() {
        found.push(result.account_for(before, file).await?);
    }
    for (file, (losses, kept_in)) in files.iter_mut().zip(found) {
        (file.losses, file.kept_in) = (losses, kept_in.into_iter().filter(|path| *path != file.path).collect());
    }
    Ok(())
}

pub(super) async fn faults(before: &dyn Store, files: &[FileChange], listed: &Listed) -> Result<Faults> {
    let sweeping = is_sweeping(before, files).await?;
    Ok(each(files, |file| {
        let stranded = file.losses.iter().find(|loss| !listed.contains(&loss.line));
        let reason = match (stranded, file.losses.first()?) {
            (Some(loss), _) => format!("it removes {:?}, and the note that was to keep that does not", loss.line),
            _ if sweeping => "the dream would drop more than a third of the store's text".into(),
            (_, loss) if file.reason.is_empty() => format!("it drops {:?} and gives no reason", loss.line),
            _ => return None,
        };
        Some((Check::Losses, reason))
    }))
}

async fn is_sweeping(before: &dyn Store, files: &[FileChange]) -> Result<bool> {
    // A line that is rewritten loses a value; one that nothing takes the place of loses its text.
    let dropped = |file: &FileChange| {
        let remaining = Words::of(file.new_text());
        let gone = |loss: &&Loss| Words::of(&words::prose(&loss.line)).covered_by(&remaining) < WORDS_KEPT;
        file.losses.iter().filter(gone).map(|loss| loss.line.len()).collect::<Vec<_>>()
    };
    let lengths: Vec<_> = files.iter().filter(|file| !file.losses.is_empty()).flat_map(dropped).collect();
    if lengths.len() <= FEW_LINES {
        return Ok(false);
    }
    let (mut notes, mut unseen) = (before.walk(Prefix::root()), 3 * lengths.iter().sum::<usize>());
    while unseen > 0
        && let Some(note) = notes.try_next().await?
    {
        unseen = unseen.saturating_sub(note.content_size_bytes.unwrap_or(0) as usize);
    }
    Ok(unseen > 0)
}

/// What the changed files hold afterwards.
struct Outcome<'f> {
    texts: HashMap<&'f MemoryPath, &'f str>,
    added_lines: HashMap<&'f str, &'f MemoryPath>,
    added_items: HashMap<Haystack, &'f MemoryPath>,
    /// The files whose new lines quote each note.
    quoted_by: HashMap<&'f str, BTreeSet<&'f MemoryPath>>,
}

impl<'f> Outcome<'f> {
    fn of(files: &'f [FileChange]) -> Self {
        let (texts, added_lines, added_items, quoted_by) = Default::default();
        let mut outcome = Self { texts, added_lines, added_items, quoted_by };
        for file in files {
            outcome.texts.entry(file.old_path()).or_default();
            outcome.texts.insert(&file.path, file.new_text());
            for line in file.added_lines() {
                outcome.added_lines.insert(line, &file.path);
                let prose = words::prose(line);
                // A short number turns up anywhere by chance, so only related notes can keep one.
                let telling = items(&prose).into_iter().filter(|item| item.len() > 3);
                outcome.added_items.extend(telling.map(|item| (Haystack::of(item), &file.path)));
            }
            for path in quoted(file) {
                outcome.quoted_by.entry(path).or_default().insert(&file.path);
            }
        }
        outcome
    }

    async fn account_for(&self, before: &dyn Store, file: &FileChange) -> Result<(Vec<Loss>, BTreeSet<MemoryPath>)> {
        let (mut losses, mut kept_in) = (Vec::new(), BTreeSet::new());
        let removed = file.removed_lines();
        if removed.is_empty() {
            return Ok((losses, kept_in));
        }
        let related = self.related(before, file).await?;
        for line in removed {
            if let Some(path) = self.added_lines.get(line) {
                kept_in.insert((*path).clone());
                continue;
            }
            let prose = words::prose(line);
            let mut gone = Vec::new();
            let heading = line.starts_with('#') && words::is_structure(line);
            for item in if heading { words::exact_items(&prose).collect() } else { items(&prose) } {
                let near = related.iter().find(|(_, haystack, _)| haystack.holds(item)).map(|(path, ..)| path);
                match near.or_else(|| self.added_items.get(&Haystack::of(item)).copied()) {
                    Some(path) => drop(kept_in.insert(path.clone())),
                    None => gone.push(item.to_owned()),
                }
            }
            let said = Words::of(&prose);
            let says_it = related.iter().find(|(.., words)| said.covered_by(words) >= WORDS_KEPT);
            kept_in.extend(says_it.map(|(path, ..)| path.clone()));
            if !gone.is_empty() || says_it.is_none() && !words::is_structure(line) {
                losses.push(Loss { line: line.into(), items: gone });
            }
        }
        Ok((losses, kept_in))
    }

    /// The file itself, the notes that it quotes and those that quote it, as they end up.
    async fn related(&self, before: &dyn Store, file: &FileChange) -> Result<Vec<(MemoryPath, Haystack, Words)>> {
        let quoting = self.quoted_by.get(file.old_path().as_str()).into_iter().flatten().map(|&path| path.clone());
        let others: BTreeSet<_> =
            quoted(file).filter_map(|path| path.parse().ok()).chain(quoting).chain(file.kept_in.clone()).collect();
        let mut related = Vec::new();
        for path in [file.path.clone()].into_iter().chain(others) {
            let text = match self.texts.get(&path) {
                Some(text) => (*text).to_owned(),
                None => before.get(&path).await?.map(|note| note.text).unwrap_or_default(),
            };
            related.push((path, Haystack::of(&text), Words::of(&text)));
        }
        Ok(related)
    }
}

fn items(prose: &str) -> Vec<&str> {
    let mut items: Vec<_> = words::exact_items(prose).collect();
    for name in words::names(prose) {
        if !items.iter().any(|item| item.contains(name)) {
            items.push(name);
        }
    }
    items
}

fn quoted(file: &FileChange) -> impl Iterator<Item = &str> {
    file.evidence.iter().filter_map(|evidence| match &evidence.source {
        Source::Memory { path, .. } => Some(path.as_str()),
        Source::Event { .. } => None,
    })
}
