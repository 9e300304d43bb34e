//! What `init` does besides changing the agents' settings.

use dreamstore::{
    Workspace,
    agents::{Agent, Copied, DreamSettings, ExistingFiles, UserSettings},
};

use super::console::Console;
use crate::{
    app::{Outcome, user},
    embeddings,
    output::{self, NOTICE, clean_line},
};

const MOST_SKIPPED: usize = 10;

/// What the person has agreed to.
pub struct Choices {
    pub settings: UserSettings,
    pub existing: Option<ExistingFiles>,
    pub embeddings: bool,
}

impl Choices {
    pub async fn carry_out(
        self,
        console: &Console,
        workspace: &Workspace,
        by_hand: &mut Vec<String>,
    ) -> Outcome<Option<Copied>> {
        let mut copied = None;
        if let Some(existing) = self.existing {
            let progress = output::progress("Copying in logs and notes");
            // Before embeddings are enabled: vectors take far longer, and follow when a project is next used.
            let done = existing.copy_to(workspace, &user()).await;
            drop(progress);
            console.say(format_args!("Copied in {} events and {} notes.", done.events, done.notes))?;
            for file in done.skipped.iter().take(MOST_SKIPPED) {
                console.say(format_args!("  {NOTICE}skipped{NOTICE:#} {}", clean_line(file)))?;
            }
            if done.skipped.len() > MOST_SKIPPED {
                console.say(format_args!("  and {} more, which --json lists", done.skipped.len() - MOST_SKIPPED))?;
            }
            copied = Some(done);
        }
        if self.embeddings {
            match embeddings::enable_default(workspace).await {
                Ok(()) => console.say("Search goes by words and by meaning.")?,
                Err(cause) => by_hand.push(format!(
                    "Search goes by words alone for now; run `dreamstore embeddings enable` later ({cause})."
                )),
            }
        }
        match &self.settings.dreaming {
            Some(DreamSettings { model, every, .. }) => {
                match Agent::ALL.into_iter().find(|agent| model.to_lowercase().starts_with(agent.id())) {
                    Some(agent) if agent.has_command() => {}
                    Some(agent) => by_hand.push(format!("Dreams need the command of {agent}: put it on the PATH.")),
                    None => {
                        by_hand.push("Dreams take the model's key from the environment that the agent runs in.".into())
                    }
                }
                console.say(clean_line(format!(
                    "Each project that you work in dreams with {model}, at most every {every}."
                )))?;
            }
            None => by_hand.push(
                "Nothing dreams, so nothing is spent. To have sessions turned into notes, run \
                 `dreamstore init --model claude-code`, or name another model."
                    .into(),
            ),
        }
        Ok(copied)
    }
}
