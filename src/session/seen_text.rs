//! A file as the model believes it to be, with its text in hand.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use super::seen::LineRun;
use crate::{
    Memory, Result, Store, StoreExt, VersionId,
    error::if_kept,
    merge::origins,
    text::{lines, without_bom},
};

#[derive(Clone, Debug)]
pub(super) struct SeenText {
    /// Every line, shown or not, so that line numbers are the model's.
    pub text: String,
    sources: Vec<StoredLine>,
}

/// Where one line is stored.
#[derive(Clone, Copy, Debug)]
struct StoredLine {
    version: VersionId,
    line: usize,
    shown: bool,
}

impl SeenText {
    /// `None` if a version that it needs was redacted or pruned.
    pub async fn load(store: &dyn Store, spans: &[LineRun], current: &Memory) -> Result<Option<Self>> {
        let mut past = HashMap::new();
        for version in spans.iter().map(|span| span.version).filter(|&version| version != current.record.id) {
            if let Entry::Vacant(unread) = past.entry(version) {
                let Some(memory) = if_kept(store.read_version(version).await)? else { return Ok(None) };
                unread.insert(memory.text);
            }
        }
        let mut split = HashMap::<_, Vec<_>>::new();
        let mut believed = Self { text: String::new(), sources: Vec::new() };
        for &LineRun { version, ref lines, shown } in spans {
            let stored = past.get(&version).unwrap_or(&current.text);
            let stored = split.entry(version).or_insert_with(|| stored.split_inclusive('\n').collect());
            let Some(run) = stored.get(lines.clone()) else { return Ok(None) };
            if !believed.text.is_empty() && !believed.text.ends_with('\n') {
                believed.text.push('\n');
            }
            for line in run {
                believed.text.push_str(if believed.text.is_empty() { line } else { without_bom(line) });
            }
            believed.sources.extend(lines.clone().map(|line| StoredLine { version, line, shown }));
        }
        Ok(Some(believed))
    }

    /// After the model was shown these lines of `memory`, on top of what it knew.
    pub fn after_view(earlier: Option<&Self>, memory: &Memory, shown: &[usize]) -> Arc<[LineRun]> {
        let mut known: Vec<_> = match earlier {
            Some(earlier) => origins(&earlier.text, &memory.text).into_iter().map(|at| earlier.was_shown(at)).collect(),
            None => vec![false; lines(&memory.text).count()],
        };
        for &line in shown {
            known.get_mut(line).into_iter().for_each(|known| *known = true);
        }
        spans(known.into_iter().enumerate().map(|(line, shown)| StoredLine { version: memory.record.id, line, shown }))
    }

    /// After a write that stored `saved`, and left the model believing the file to be `believed`.
    /// `is_own` says whether a line of that, if new to this believed, is the model's own.
    pub fn after_write(
        &self,
        believed: &str,
        is_own: impl Fn(usize) -> bool,
        saved: (VersionId, &str),
    ) -> Arc<[LineRun]> {
        let places = origins(&self.text, believed).into_iter().zip(origins(saved.1, believed)).enumerate();
        spans(places.filter_map(|(at, (earlier, stored))| {
            let earlier = earlier.and_then(|line| self.sources.get(line)).copied();
            let shown = earlier.map_or_else(|| is_own(at), |source| source.shown);
            stored.map(|line| StoredLine { version: saved.0, line, shown }).or(earlier)
        }))
    }

    /// Just the lines that the model was shown.
    pub fn shown(&self) -> Self {
        let kept = self.text.split_inclusive('\n').zip(&self.sources).filter(|(_, source)| source.shown);
        let (text, sources) = kept.map(|(line, source)| (line, *source)).unzip();
        Self { text, sources }
    }

    /// Whether the model has been shown exactly `text`.
    pub fn is(&self, text: &str) -> bool {
        self.text == text && self.sources.iter().all(|source| source.shown)
    }

    /// Whether the model has been shown every line of `text`.
    pub fn covers(&self, text: &str) -> bool {
        origins(&self.text, text).into_iter().all(|at| self.was_shown(at))
    }

    fn was_shown(&self, line: Option<usize>) -> bool {
        line.and_then(|line| self.sources.get(line)).is_some_and(|source| source.shown)
    }
}

fn spans(sources: impl Iterator<Item = StoredLine>) -> Arc<[LineRun]> {
    let mut spans = Vec::<LineRun>::new();
    for StoredLine { version, line, shown } in sources {
        match spans.last_mut() {
            Some(last) if (last.version, last.lines.end, last.shown) == (version, line, shown) => last.lines.end += 1,
            _ => spans.push(LineRun { version, lines: line..line + 1, shown }),
        }
    }
    spans.into()
}
