//! Runs the calls of one turn.

mod file;
mod history;
mod list;
mod remarks;
mod search;
mod sessions;
mod tree;
mod view;
mod write;

use std::sync::Arc;

use tracing::Instrument;

use super::{
    Call, Reply, Session, Tool,
    call::MEMORY,
    command::Command,
    frame,
    place::Attached,
    seen::{Before, Seen},
};
use crate::{Actor, Error, MemoryId, Record, Result, spans, text::abridge};

/// About the most characters in a reply, which is what models expect of the memory tool.
const MOST_CHARACTERS: usize = 16_000;
/// The most of a stored text that goes on one line of a reply.
const MOST_LINE_BYTES: usize = 300;

/// The calls that a model made before seeing the reply to any of them.
pub(super) struct Turn<'s> {
    session: &'s Session,
    /// The program that sent the calls, if it gave its name.
    client: Option<&'s str>,
    /// One for each mount.
    before: Vec<Arc<Before>>,
}

impl<'s> Turn<'s> {
    pub fn begin(session: &'s Session, client: Option<&'s str>) -> Self {
        Self { session, client, before: session.mounts.iter().map(|attached| attached.seen.begin_turn()).collect() }
    }

    pub async fn end(self) {
        for attached in &self.session.mounts {
            attached.save().await;
        }
    }

    /// Runs the turn's only call, and ends it.
    pub async fn run_alone(self, call: &Call) -> Reply {
        let reply = self.run(call).await;
        self.end().await;
        reply
    }

    pub async fn run(&self, call: &Call) -> Reply {
        let span = spans::tool_call(self.session.id(), call.id.as_deref(), || Tool::known_name(&call.name));
        let outcome = self.execute(call).instrument(span.clone()).await;
        match &outcome {
            Ok(reply) if reply.is_error => spans::fail(&span, "tool_error"),
            Ok(_) => spans::succeed(&span),
            Err(error) => spans::fail(&span, error.kind()),
        }
        let mut reply = outcome.unwrap_or_else(|error| {
            let text = match error {
                Error::Invalid(text) => text,
                other => format!("Error: {other}"),
            };
            // Refusals quote the input, which may hold a secret.
            Reply::error(self.session.secrets.mask(&text).into())
        });
        // The standard tool's replies are documented, so they get no remarks.
        if call.name != MEMORY {
            reply.text += &Box::pin(self.changed_indexes()).await.unwrap_or_default();
        }
        spans::record_bytes(&span, reply.text.len());
        reply
    }

    async fn execute(&self, call: &Call) -> Result<Reply> {
        // The rarer and larger futures are boxed, to keep a view's small.
        match Command::parse(&call.name, &call.input)? {
            Command::View { path, range } => self.view(&path, range).await.map(Reply::ok),
            Command::ViewVersion { path, range, version } => {
                Box::pin(self.view_version(&path, range, version)).await.map(Reply::ok)
            }
            Command::History { path, limit } => Box::pin(self.history(&path, limit)).await.map(Reply::ok),
            Command::Backlinks { path } => Box::pin(self.backlinks(&path)).await.map(Reply::ok),
            Command::Search { path, query, filter, limit } => {
                Box::pin(self.search(&path, &query, &filter, limit)).await.map(Reply::ok)
            }
            Command::Transcript { path, session, event, radius } => {
                Box::pin(self.transcript(&path, &session, event.as_deref(), radius)).await.map(Reply::ok)
            }
            Command::Sessions { path, since, until } => {
                Box::pin(self.sessions(&path, since, until)).await.map(Reply::ok)
            }
            Command::Write { path, write, reason } => Box::pin(self.write(call, &path, &write, &reason)).await,
        }
    }

    /// What the model knew of a file when it made this turn's calls.
    fn seen(&self, attached: &Attached, memory: MemoryId) -> Option<Seen> {
        attached.seen.as_of(&self.before[attached.number], memory)
    }

    fn is_own(&self, version: &Record) -> bool {
        matches!(&version.created_by, Actor::Session(id) if *id == self.session.id)
    }
}

/// Stored text as part of one line of a reply.
fn one_line(text: &str) -> String {
    abridge(text, MOST_LINE_BYTES).replace(|c: char| c.is_control() || frame::breaks_line(c), " ")
}

fn no_such_path(path: &str) -> String {
    format!("The path {path} does not exist. Please provide a valid path.")
}
