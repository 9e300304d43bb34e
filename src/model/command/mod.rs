//! Models reached through a coding agent's own command and login, so that no key is needed.
//!
//! A request holds transcripts, which anyone may have written into. So each run has no tools, hooks
//! or memory, works in an empty folder, and leaves no log to be captured.

mod claude_code;
mod codex;
mod process;

pub use self::{claude_code::ClaudeCode, codex::Codex};
use super::{Capacity, Message, Request};
use crate::{Error, secrets::Secrets, store::unique_id, text::abridge};

/// Set for these runs, so that `dreamstore hook` ignores them even if an administrator's settings
/// keep hooks on.
pub(crate) const DREAMING: &str = "DREAMSTORE_DREAMING";

/// Neither command says what its model takes, so this is the least of their usual models' windows.
const CAPACITY: Capacity = Capacity { window: Some(128_000), reply: None };

/// How the commands say that nobody is logged in.
const LOGGED_OUT: [&str; 7] =
    ["not logged in", "/login", "log in", "sign in", "unauthorized", "authenticat", "invalid api key"];
/// How they say that the quota is spent.
const SPENT: [&str; 7] =
    ["usage limit", "hit your", "limit reached", "quota", "credit", "rate limit", "too many requests"];
/// How they say that a request has too many tokens.
const OVERLONG: [&str; 2] = ["prompt is too long", "context window"];

/// An agent's command, as errors name it.
struct Program {
    name: &'static str,
    login: &'static str,
}

impl Program {
    /// The error for what the command `said` when it failed.
    fn failure(&self, said: &str) -> Error {
        let Self { name, login } = self;
        let clues = said.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| clues.contains(phrase));
        let said = abridge(Secrets::default().mask(said.trim()).as_ref(), 400).into_owned();
        if says(&OVERLONG) {
            Error::ContextWindow(said)
        } else if says(&SPENT) {
            let message = format!("the quota of `{name}` is spent; dream again once it has reset ({said})");
            Error::RateLimited { message, retry_after: None }
        } else if says(&LOGGED_OUT) {
            Error::ModelDenied(format!("`{name}` is not logged in; run `{login}` and dream again ({said})"))
        } else {
            Error::Model(format!("`{name}` failed; check that it is up to date and works by itself ({said})"))
        }
    }
}

/// The turns as the one prompt that a command takes. It starts with our own words, since a command
/// runs a prompt that starts with `/` or `!`.
fn prompt(request: &Request) -> String {
    if let [Message::User(text)] = &request.messages[..] {
        return format!("The request follows.\n\n{text}");
    }
    // No text in a turn can know this mark, so none can pass for another turn.
    let mark = unique_id("turn");
    let mut prompt = format!("Each turn of our conversation so far starts with {mark}. Answer the last one.\n");
    for message in &request.messages {
        let speaker = if matches!(message, Message::User(_)) { "I" } else { "You" };
        prompt += &format!("\n{mark} {speaker} wrote:\n{}\n", message.text());
    }
    prompt
}
