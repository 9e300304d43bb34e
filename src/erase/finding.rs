//! Where one version holds a needle, and what takes its place.

use percent_encoding::percent_decode_str;

use super::{Erased, Needle, json, kinds::kind_of, needle::Pieces};
use crate::{
    Change, Evidence, MemoryPath, Record, Source, Space,
    folder::Tombstone,
    records::Fixed,
    store::{Action, Redact},
    transcript::{self, ERASED, chunk},
};

const MOST_LISTED: usize = 100;

pub(super) struct Finding {
    pub record: Record,
    /// The content without the needle, if it held it.
    text: Option<String>,
    /// For a chunk of a transcript, how many of its events held it.
    events: Option<u64>,
    /// What is left of a note's version once its content is gone.
    pub tombstone: Option<Tombstone>,
    /// The field that holds the needle, if that cannot change while this version is current.
    pub fixed: Option<&'static Fixed>,
    in_path: bool,
    in_message: bool,
    in_evidence: bool,
    in_actor: bool,
}

impl Finding {
    pub fn of(record: Record, text: &str, needle: &Needle) -> Option<Self> {
        let is_in = |text: &str| needle.is_in(text);
        let (text, events, tombstone, fixed, in_path) = match (&record.path, record.space) {
            (Some(path), Space::System) => {
                let (kind, transcript) = (kind_of(path), chunk::locate(path).map(|(id, _)| id));
                let is_hosts = (kind.is_hosts)(path.as_str());
                let mut texts = json::texts(text, kind, is_hosts);
                texts.retain(|text| !(needle.is_loose() && text.is_name));
                let pieces = if kind.splits_lines { Pieces::Lines } else { Pieces::Cut };
                let json::Rewritten { text, lines, in_fixed } = json::erase(text, texts, &needle.with_pieces(pieces));
                let own_name = || percent_decode_str(path.file_name().trim_end_matches(".json")).decode_utf8_lossy();
                let is_named = transcript.as_deref().map_or_else(|| is_hosts && is_in(&own_name()), is_in);
                let in_path = is_named && !needle.is_loose();
                (text, transcript.map(|_| lines), None, kind.fixed.as_ref().filter(|_| in_fixed), in_path)
            }
            (path, _) => {
                let (erased, in_path) = (needle.erase_from(text), path.as_ref().is_some_and(|it| is_in(it.as_str())));
                let loses_text = record.content_sha256.is_some() && (erased.is_some() || in_path);
                let left = || Tombstone::erased(record.memory_id, path.as_ref().filter(|_| !in_path), text);
                (erased, None, loses_text.then(left), None, in_path)
            }
        };
        let in_message = record.message.as_ref().is_some_and(|text| needle.with_pieces(Pieces::Cut).is_in(text));
        let in_evidence =
            record.evidence.iter().any(|evidence| erase_evidence(evidence, needle).as_ref() != Some(evidence));
        let in_actor = record.created_by.to_string().split_once(':').is_some_and(|(_, id)| is_in(id));
        let found = text.is_some() || fixed.is_some() || in_path || in_message || in_evidence || in_actor;
        found.then_some(Self { record, text, events, tombstone, fixed, in_path, in_message, in_evidence, in_actor })
    }

    /// A transcript's id is in its chunks' paths, which can go only once their content has.
    fn path_can_go(&self) -> bool {
        self.in_path && (self.events.is_none() || self.record.content_sha256.is_none())
    }

    /// Whether its content has to go.
    pub fn holds(&self) -> bool {
        self.text.is_some() || self.fixed.is_some() || self.path_can_go()
    }

    /// Whether it has to stop being current before it can be redacted.
    pub fn needs_replacing(&self) -> bool {
        self.record.is_live() && (self.text.is_some() || self.path_can_go())
    }

    pub fn redaction(&self) -> Option<Change> {
        let depth = if self.path_can_go() {
            Redact::Everything
        } else if self.holds() {
            Redact::Content
        } else if self.in_message || self.in_evidence {
            Redact::Annotations
        } else {
            return None;
        };
        Some(Action::Redact(self.record.id, depth).into())
    }

    /// The version that replaces this current one. If its path is `taken`, it goes to one of its own.
    pub fn replacement(&self, needle: &Needle, taken: bool) -> Change {
        let record = &self.record;
        if record.space == Space::System && self.path_can_go() {
            // Its host would look for it under the old name.
            return Change::delete(record.memory_id).when(record.id);
        }
        let path = record.path.as_ref().filter(|_| self.in_path && record.space == Space::Notes).and_then(|path| {
            let erased = needle.erase_from(path.as_str())?.parse::<MemoryPath>().ok().filter(|_| !taken);
            erased.or_else(|| format!("{ERASED}-{}.md", record.id.sequence()).parse().ok())
        });
        let evidence: Vec<_> = record.evidence.iter().filter_map(|evidence| erase_evidence(evidence, needle)).collect();
        let update = Change::update(record.memory_id, path, self.text.as_ref().map(Into::into));
        update.when(record.id).because(ERASED).citing(evidence)
    }

    pub fn count(&self, is_current: bool, needle: &Needle, receipt: &mut Erased) {
        let holds = self.holds();
        match (self.record.space, self.events) {
            (Space::Notes, _) if holds && is_current => {
                receipt.notes += 1;
                let path = self
                    .record
                    .path
                    .as_ref()
                    .filter(|_| receipt.note_paths.len() < MOST_LISTED)
                    .map(MemoryPath::as_str);
                let path = path.map(|path| needle.scrub(path));
                // A fork has its notes at the same paths.
                let new = path.filter(|path| !receipt.note_paths.contains(path));
                receipt.note_paths.extend(new);
            }
            (Space::Notes, _) => receipt.versions += u64::from(holds),
            (Space::System, Some(events)) => receipt.events += events,
            (Space::System, None) => receipt.records += u64::from(holds),
        }
        receipt.paths += u64::from(self.path_can_go());
        receipt.messages += u64::from(self.in_message);
        receipt.evidence += u64::from(self.in_evidence);
    }

    /// Names the places that hold the needle and cannot be changed.
    pub fn name_unreached(&self, receipt: &mut Erased) {
        if self.in_actor {
            receipt.cannot_reach("the id of a session or user in the log", "who made each change is never erased");
        }
        if self.in_path && !self.path_can_go() {
            receipt.cannot_reach(transcript::erasure::IDS.place, transcript::erasure::IDS.reason);
        }
    }
}

/// The evidence without the needle; `None` if the ids of its source hold it.
fn erase_evidence(evidence: &Evidence, needle: &Needle) -> Option<Evidence> {
    let needle = &needle.with_pieces(Pieces::Lines);
    let source = match &evidence.source {
        Source::Event { session, event } if needle.is_in(session) || needle.is_in(event) => return None,
        Source::Memory { path, version } => Source::Memory { path: needle.scrub(path), version: *version },
        event => event.clone(),
    };
    Some(Evidence {
        line: needle.scrub(&evidence.line),
        quote: needle.scrub(&evidence.quote),
        source,
        ..evidence.clone()
    })
}
