//! The text to inject at the start of a conversation.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::{INDEX, Session, place::Attached, seen::Pin};
use crate::{
    Memory, Result, StoreExt, VersionId,
    error::{if_found, if_kept},
};

const PURPOSE: &str = include_str!("text/context.md");
const STRICT: &str = include_str!("text/strict.md");

/// The context as it was given out.
pub(super) struct Injected {
    pub text: String,
    /// The version of each mount's index that it shows.
    indexes: Vec<Option<VersionId>>,
    pub recorded: bool,
}

impl Session {
    /// The text for the system prompt: what memory is for, a note on each mount, and each index
    /// within its [`Budget`](super::Budget).
    ///
    /// It is the same at every call, so that prompts stay cached, unless an index that it shows has
    /// been redacted.
    pub async fn context(&self) -> Result<String> {
        let mut injected = self.context.lock().await;
        Ok(self.refresh(&mut injected).await?.text.clone())
    }

    /// The context for a client that may cut or drop it, so that no index counts as seen.
    #[cfg(feature = "mcp")]
    pub(crate) async fn offer_context(&self) -> Result<String> {
        Ok(self.compose(false).await?.text)
    }

    pub(super) async fn refresh<'i>(&self, slot: &'i mut Option<Injected>) -> Result<&'i mut Injected> {
        let stands = match slot {
            Some(injected) => !self.shows_redacted(injected).await?,
            None => false,
        };
        let injected = match slot.take() {
            Some(injected) if stands => injected,
            _ => self.compose(true).await?,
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

    async fn compose(&self, is_seen: bool) -> Result<Injected> {
        let mut text = format!("<memory>\n{PURPOSE}{}", if self.strict { STRICT } else { "" });
        let mut indexes = Vec::new();
        for attached in &self.mounts {
            let index = attached.open(self).await?.index_to_inject().await?;
            text += &attached.note(index.as_ref(), is_seen).await?;
            indexes.push(index.map(|index| index.record.id));
            attached.save().await;
        }
        Ok(Injected { text: text + "</memory>\n", indexes, recorded: false })
    }
}

impl Attached {
    /// The index as the session first injected it, in this process or another, if that is still there.
    async fn index_to_inject(&self) -> Result<Option<Memory>> {
        match self.ledger.marks().injected {
            Some(Pin { index: None }) => return Ok(None),
            Some(Pin { index: Some(version) }) => match if_kept(self.store().read_version(version).await)? {
                Some(index) if index.path == self.index()? => return Ok(Some(index)),
                _ => {}
            },
            None => {}
        }
        let index = self.store().get(self.index()?).await?;
        self.ledger.mark(|marks| marks.injected = Some(Pin { index: index.as_ref().map(|index| index.record.id) }));
        Ok(index)
    }

    async fn note(&self, index: Option<&Memory>, is_seen: bool) -> Result<String> {
        let Self { mount, at, .. } = self;
        let access = if self.is_writable() { "read-write" } else { "read-only" };
        let mut note = format!("\n<memory_store name=\"{}\" path=\"{at}\" access=\"{access}\">\n", mount.name);
        for (tag, text) in [("memory_description", &mount.description), ("memory_instructions", &mount.instructions)] {
            if !text.trim().is_empty() {
                note += &format!("<{tag}>{}</{tag}>\n", defuse(text.trim()));
            }
        }
        match index {
            None => note += &format!("There is no {at}/{INDEX} yet. List {at} to see what is there.\n"),
            Some(index) => {
                let fit = mount.budget.fit(&index.text);
                note += &format!("<memory_index path=\"{at}/{INDEX}\">\n{}</memory_index>\n", defuse(&fit.text));
                if let Some(first) = fit.first_left_out {
                    note += &format!(
                        "Left out: the last {} of its {} lines, past the budget of {} lines and {} bytes. \
                         Read {at}/{INDEX} from line {first} for them.\n",
                        fit.left_out, fit.lines, mount.budget.lines, mount.budget.bytes
                    );
                }
                // Whatever the model has read of the index through a tool is newer than this.
                if is_seen && self.ledger.latest(index.record.memory_id).is_none_or(|seen| seen.spans.is_none()) {
                    self.saw(index, fit.kept).await?;
                }
                self.shown.note(index);
            }
        }
        Ok(note + "</memory_store>\n")
    }
}

/// Spells out the `<` of anything like our own tags or a harness's, so that stored text cannot close
/// its frame or open another. Other markup, such as `Vec<T>`, stays as it is.
fn defuse(text: &str) -> Cow<'_, str> {
    static FRAMING: LazyLock<Regex> = LazyLock::new(|| {
        let names = "memory|system|human|user|assistant|developer|instruction|function|tool|antml";
        Regex::new(&format!(r"<((?:[\s/]|[^\x00-\x7f])*(?i-u:{names})|\|)")).expect("a valid pattern")
    });
    if text.contains('<') { FRAMING.replace_all(text, "&lt;$1") } else { text.into() }
}
