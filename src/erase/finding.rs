//! Where one version holds a needle, and what takes its place.

use super::{Erased, Needle, json};
use crate::{
    Change, Evidence, MemoryPath, Record, Source, Space,
    store::{Action, Redact},
    transcript::{ERASED, chunk},
};

const MOST_LISTED: usize = 100;

pub(super) struct Finding {
    pub record: Record,
    /// The content without the needle, if it held it.
    text: Option<String>,
    /// For a chunk of a transcript, how many of its events held it.
    events: Option<u64>,
    in_path: bool,
    in_message: bool,
    in_evidence: bool,
    in_id: bool,
    in_actor: bool,
}

impl Finding {
    pub fn of(record: Record, text: &str, needle: &Needle) -> Option<Self> {
        let (text, events, in_path, in_id) = match record.space {
            Space::Notes => {
                let in_path = record.path.as_ref().is_some_and(|path| needle.is_in(path.as_str()));
                (needle.erase_from(text), None, in_path, false)
            }
            Space::System => {
                let json::Rewritten { text, lines, in_id } = json::erase(text, needle);
                let transcript = record.path.as_ref().and_then(chunk::locate).map(|(id, _)| id);
                (text, transcript.as_ref().map(|_| lines), transcript.is_some_and(|id| needle.is_in(&id)), in_id)
            }
        };
        let in_message = record.message.as_ref().is_some_and(|message| needle.is_in(message));
        let in_evidence =
            record.evidence.iter().any(|evidence| erase_evidence(evidence, needle).as_ref() != Some(evidence));
        let in_actor = record.created_by.to_string().split_once(':').is_some_and(|(_, id)| needle.is_in(id));
        let found = text.is_some() || in_path || in_message || in_evidence || in_id || in_actor;
        found.then_some(Self { record, text, events, in_path, in_message, in_evidence, in_id, in_actor })
    }

    /// A transcript's id is in its chunks' paths, which can go only once their content has.
    fn path_can_go(&self) -> bool {
        self.in_path && (self.record.space == Space::Notes || self.record.content_sha256.is_none())
    }

    pub fn locates_folder(&self) -> bool {
        self.text.is_some()
            && self.record.path.as_ref().is_some_and(|path| path.as_str().starts_with("system:/folders/"))
    }

    /// Whether it has to stop being current before it can be redacted.
    pub fn needs_replacing(&self) -> bool {
        self.record.is_live()
            && !self.locates_folder()
            && (self.text.is_some() || self.in_path && self.record.space == Space::Notes)
    }

    pub fn redaction(&self) -> Option<Change> {
        let depth = if self.path_can_go() {
            Redact::Everything
        } else if self.text.is_some() {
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
        let path = record.path.as_ref().filter(|_| self.in_path && record.space == Space::Notes).and_then(|path| {
            let erased = needle.erase_from(path.as_str())?.parse::<MemoryPath>().ok().filter(|_| !taken);
            erased.or_else(|| format!("{ERASED}-{}.md", record.id.sequence()).parse().ok())
        });
        let evidence: Vec<_> = record.evidence.iter().filter_map(|evidence| erase_evidence(evidence, needle)).collect();
        let update = Change::update(record.memory_id, path, self.text.as_ref().map(Into::into));
        update.when(record.id).because(ERASED).citing(evidence)
    }

    pub fn count(&self, is_current: bool, needle: &Needle, receipt: &mut Erased) {
        let holds = self.text.is_some() || self.path_can_go();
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
        if self.in_id || self.in_path && !self.path_can_go() {
            let reason = "ids keep an import from adding events again; forget that transcript, then erase again";
            receipt.cannot_reach("the id of a transcript or an event", reason);
        }
    }
}

/// The evidence without the needle; `None` if the ids of its source hold it.
fn erase_evidence(evidence: &Evidence, needle: &Needle) -> Option<Evidence> {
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
