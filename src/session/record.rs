//! The session's transcript.

use std::{ops::Range, sync::Arc};

use serde_json::Value;

use super::{Session, place::Attached, refuse};
use crate::{
    Result,
    error::if_found,
    transcript::{ERASED, Event, Role, Transcripts},
};

impl Session {
    /// Adds events to the transcript with the session's id, and gives their numbers. The
    /// [context](Self::context), once it has been given out, goes first, marked as context, and so does
    /// each block that was recalled since the last call. Such a block is taken out of any event that quotes it.
    ///
    /// Secrets are masked, and so is any line that was erased after the model read it.
    pub async fn record(&self, events: impl IntoIterator<Item = Event>) -> Result<Range<u64>> {
        let mut recalled = self.recalled.lock().await;
        let mut events: Vec<_> = events.into_iter().filter_map(|event| without_blocks(event, &recalled)).collect();
        // Before lines are taken out, which could part a secret from its name or a tag from its end.
        events.iter_mut().for_each(|event| event.mask(&self.secrets, &mut self.repeats.lock()));
        let mut blocks: Vec<_> = recalled.iter().map(|block| Event::context(block).named("memory_recall")).collect();
        let transcripts = self.destination().await?.with_secrets(self.secrets.clone());
        for event in blocks.iter_mut().chain(&mut events) {
            self.scrub(event).await?;
        }
        let mut context = self.context.lock().await;
        if context.as_ref().is_some_and(|injected| !injected.recorded) {
            let injected = self.refresh(&mut context).await?;
            let event = Event::context(&injected.text).named("memory").with_id("memory-context");
            transcripts.append(&self.id, [event]).await?;
            injected.recorded = true;
        }
        drop(context);
        if !blocks.is_empty() {
            transcripts.append(&self.id, blocks).await?;
            recalled.clear();
        }
        drop(recalled);
        transcripts.append(&self.id, events).await
    }

    /// The transcripts to record in, confined to the folder that the session works in.
    async fn destination(&self) -> Result<Transcripts> {
        let chosen = match (&self.transcripts, &self.mounts[..]) {
            (Some(chosen), _) => chosen.clone(),
            (None, [lone]) if lone.is_writable() && lone.mount.has_transcripts => lone.transcripts().await?,
            _ => return refuse("say which store's transcripts this session goes in, with `Session::record_to`"),
        };
        let mut mounts = self.mounts_of(&chosen).await?;
        if let Some(folder) = chosen.folder() {
            mounts.retain(|attached| attached.mount.root == *folder);
        } else if mounts.iter().any(|attached| attached.is_writable()) {
            mounts.retain(|attached| attached.is_writable());
        }
        let Some(first) = mounts.first() else {
            let folder = chosen.folder().cloned().unwrap_or_default();
            return Ok(chosen.within(folder));
        };
        if mounts.iter().any(|other| other.mount.root != first.mount.root) {
            return refuse(
                "say which folder this session's transcript belongs to, with `record_to(transcripts.within(folder))`",
            );
        }
        first.keep_apart().await.map(|()| chosen.within(first.mount.root.clone()))
    }

    /// The mounts of the store that `transcripts` are of, if the session has any mount of a folder. A mount that
    /// knows of no transcripts may be of that store, so it counts.
    async fn mounts_of(&self, transcripts: &Transcripts) -> Result<Vec<&Attached>> {
        let mut mounts = Vec::new();
        if self.mounts.iter().all(Attached::is_whole) {
            return Ok(mounts);
        }
        for attached in &self.mounts {
            let own = if_found(attached.mount.companions.transcripts().await)?;
            mounts.extend(own.is_none_or(|own| Arc::ptr_eq(own.store(), transcripts.store())).then_some(attached));
        }
        Ok(mounts)
    }

    async fn scrub(&self, event: &mut Event) -> Result<()> {
        let input = (event.role == Role::ToolCall).then(|| serde_json::from_str(&event.text).ok()).flatten();
        let Some(Value::Object(mut input)) = input else { return self.scrub_text(&mut event.text).await.map(drop) };
        let mut changed = false;
        for argument in input.values_mut() {
            if let Value::String(text) = argument {
                changed |= self.scrub_text(text).await?;
            }
        }
        if changed {
            event.text = Value::Object(input).to_string();
        }
        Ok(())
    }

    async fn scrub_text(&self, text: &mut String) -> Result<bool> {
        let lines: Vec<_> = text.split('\n').map(without_number).collect();
        let erased = self.erased(&lines).await?;
        if erased.is_empty() {
            return Ok(false);
        }
        let kept = |line| if erased.contains(without_number(line)) { ERASED } else { line };
        *text = text.split('\n').map(kept).collect::<Vec<_>>().join("\n");
        Ok(true)
    }
}

/// A line of a view, as it is in the file.
fn without_number(line: &str) -> &str {
    line.split_once('\t').filter(|(number, _)| number.trim().parse::<u32>().is_ok()).map_or(line, |(_, text)| text)
}

/// `None` if the event held nothing else.
fn without_blocks(mut event: Event, blocks: &[String]) -> Option<Event> {
    for block in blocks.iter().map(|block| block.trim()) {
        if event.text.contains(block) {
            event.text = Some(event.text.replace(block, "").trim()).filter(|rest| !rest.is_empty())?.into();
        }
    }
    Some(event)
}
