//! The text to inject at the start of a conversation.

use super::{Budget, Fit, INDEX, Session, frame, place::Attached, seen::InjectedIndex};
use crate::{
    Memory, Result, StoreExt, VersionId, as_one_read,
    error::{if_found, if_kept},
};

const PURPOSE: &str = include_str!("text/context.md");
const STRICT: &str = include_str!("text/strict.md");
const CLOSING: &str = "</memory>\n";

/// The context as it was given out.
pub(super) struct Injected {
    pub text: String,
    /// The version of each mount's index that it shows.
    indexes: Vec<Option<VersionId>>,
    most_bytes: usize,
    pub recorded: bool,
}

impl Session {
    /// The text for the system prompt: what memory is for, a note on each mount, and each index
    /// within its [`Budget`].
    ///
    /// It is the same at every call, so that prompts stay cached, unless an index that it shows has
    /// been redacted.
    pub async fn context(&self) -> Result<String> {
        self.context_within(usize::MAX).await
    }

    /// Like [`context`](Self::context), for a client that cuts a text of more than `bytes`.
    ///
    /// The notes on the mounts come first, and are never cut. The indexes share the room that is left,
    /// and each says how to read the lines that did not fit.
    pub async fn context_within(&self, bytes: usize) -> Result<String> {
        let mut injected = self.context.lock().await;
        if injected.as_ref().is_none_or(|injected| injected.most_bytes != bytes) {
            return Ok(injected.insert(as_one_read(self.compose(bytes, true)).await?).text.clone());
        }
        Ok(as_one_read(self.refresh(&mut injected)).await?.text.clone())
    }

    /// The context for a client that may drop it, so that no index counts as seen.
    #[cfg(feature = "mcp")]
    pub(crate) async fn offer_context(&self, bytes: usize) -> Result<String> {
        Ok(self.compose(bytes, false).await?.text)
    }

    pub(super) async fn refresh<'i>(&self, slot: &'i mut Option<Injected>) -> Result<&'i mut Injected> {
        let (stands, most_bytes) = match slot {
            Some(injected) => (!self.shows_redacted(injected).await?, injected.most_bytes),
            None => (false, usize::MAX),
        };
        let injected = match slot.take() {
            Some(injected) if stands => injected,
            _ => self.compose(most_bytes, true).await?,
        };
        Ok(slot.insert(injected))
    }

    async fn shows_redacted(&self, injected: &Injected) -> Result<bool> {
        for (attached, index) in self.mounts.iter().zip(&injected.indexes) {
            let Some(index) = index else { continue };
            if if_found(attached.store().version(*index).await)?.is_some_and(|record| record.content_sha256.is_none()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn compose(&self, most_bytes: usize, is_seen: bool) -> Result<Injected> {
        let mut text = format!("<memory>\n{PURPOSE}{}", if self.strict { STRICT } else { "" });
        let (mut versions, mut indexes) = (Vec::new(), Vec::new());
        for attached in &self.mounts {
            let index = attached.open(self).await?.index_to_inject().await?;
            text += &attached.note(index.is_some());
            versions.push(index.as_ref().map(|index| index.record.id));
            indexes.extend(index.map(|index| (attached, index)));
        }
        let mut parts: Vec<_> =
            indexes.iter().map(|(attached, index)| attached.index_within(index, usize::MAX)).collect();
        // The shortest go first, and leave what they do not need to the others.
        let mut order: Vec<_> = (0..parts.len()).collect();
        order.sort_by_key(|&at| parts[at].0.len());
        let mut room = most_bytes.saturating_sub(text.len() + CLOSING.len());
        for (done, at) in order.into_iter().enumerate() {
            let (share, (attached, index)) = (room / (parts.len() - done), &indexes[at]);
            if parts[at].0.len() > share {
                parts[at] = attached.index_within(index, share);
            }
            room = room.saturating_sub(parts[at].0.len());
        }
        for ((attached, index), (part, fit)) in indexes.iter().zip(parts) {
            text += &part;
            attached.shown.note(index);
            // Whatever the model has read of the index through a tool is newer than this.
            let seen = attached.seen.in_view(index.record.memory_id);
            if is_seen && seen.is_none_or(|seen| seen.spans.is_none()) {
                attached.saw(index, fit.kept).await?;
            }
        }
        for attached in &self.mounts {
            attached.save().await;
        }
        Ok(Injected { text: text + CLOSING, indexes: versions, most_bytes, recorded: false })
    }
}

impl Attached {
    /// The index as the session first injected it, in this process or another, if that is still there.
    async fn index_to_inject(&self) -> Result<Option<Memory>> {
        match self.seen.marks().injected {
            Some(InjectedIndex { index: None }) => return Ok(None),
            Some(InjectedIndex { index: Some(version) }) => match if_kept(self.store().read_version(version).await)? {
                Some(index) if index.path == self.index()? => return Ok(Some(index)),
                _ => {}
            },
            None => {}
        }
        let index = self.store().get(self.index()?).await?;
        self.seen
            .mark(|marks| marks.injected = Some(InjectedIndex { index: index.as_ref().map(|index| index.record.id) }));
        Ok(index)
    }

    fn note(&self, has_index: bool) -> String {
        let Self { mount, at, .. } = self;
        let access = if self.is_writable() { "read-write" } else { "read-only" };
        let mut note = format!("\n<memory_store name=\"{}\" path=\"{at}\" access=\"{access}\">\n", mount.name);
        for (tag, text) in [("memory_description", &mount.description), ("memory_instructions", &mount.instructions)] {
            if !text.trim().is_empty() {
                note += &frame::element(tag, &[], text.trim());
            }
        }
        if !has_index {
            note += &format!("There is no {at}/{INDEX} yet. List {at} to see what is there.\n");
        }
        note + "</memory_store>\n"
    }

    /// As much of the index as fits its budget and, once framed, `room` bytes. It always says what is left out.
    fn index_within(&self, index: &Memory, room: usize) -> (String, Fit) {
        let (path, mut budget) = (format!("{}/{INDEX}", self.at), self.mount.budget);
        loop {
            let fit = budget.fit(&index.text);
            let mut part = String::from("\n");
            if !fit.text.is_empty() || fit.left_out == 0 {
                part += &frame::element("memory_index", &[("path", &path)], &fit.text);
            }
            if let Some(first) = fit.first_left_out {
                let Fit { left_out, lines, .. } = fit;
                part += &format!(
                    "Left out: the last {left_out} of its {lines} lines. Read {path} from line {first} for them.\n"
                );
            }
            if part.len() <= room || fit.text.is_empty() {
                return (part, fit);
            }
            // Escaping can make a line longer, so the text is cut in proportion.
            budget = Budget { bytes: (fit.text.len() * room / part.len()).min(fit.text.len() - 1), ..budget };
        }
    }
}
