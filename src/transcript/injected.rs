//! Separates what a person typed from what a harness put in the same message.

use std::sync::LazyLock;

use regex::Regex;

use super::{Event, Role};

/// Elements that come before or after a person's words.
const BESIDE_A_PROMPT: &str = "system-reminder|system_instruction|ide_[a-z_]+|ide-context|[a-z-]+-hook|\
    environment_context|environment_details|user_instructions|local-command-caveat";

/// How messages start that hold none of a person's words.
const MACHINE_MESSAGE: &str = r"(?x)^(?:
    <(?<tag> task-notification | local-command-std(?:out|err) | bash-(?:stdout|stderr|notification) | teammate-message
        | cross-session-message | agent-message | subagent_notification | turn_aborted | user_action
        | user_shell_command | hook_prompt | skill | tick )[\ >]
    | \[Request\ interrupted\ by\ user
    | Caveat:\ The\ messages\ below\ were\ generated
    | This\ session\ is\ being\ continued\ from\ a\ previous\ conversation
    | Operation\ (?:stopped|blocked)\ by\ hook:
    | (?:Stop|SubagentStop|UserPromptSubmit|P(?:re|ost)ToolUse\S*)\ (?:hook\ feedback|operation\ blocked\ by\ hook):
    | Base\ directory\ for\ this\ skill:
    | Another\ Claude\ session\ sent\ a\ message:
    | Unknown\ (?:skill|slash\ command):\ \S+$
    | \#\ AGENTS\.md\ instructions\ for
)";

/// The events in one text of a user message.
pub(super) fn split(text: &str) -> Vec<Event> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?m)^[ \t]*<({BESIDE_A_PROMPT})(?: [^<>\n]*)?>")).expect("a valid pattern")
    });
    if let Some(event) = machine_message(text) {
        return vec![event];
    }
    let (mut events, mut rest) = (Vec::new(), text);
    let typed = |part: &str| {
        let part = if part.len() == text.len() { part } else { part.trim() };
        (!part.trim().is_empty()).then(|| {
            machine_message(part).or_else(|| command(part)).unwrap_or_else(|| Event::undated(Role::User, part))
        })
    };
    while let Some(opening) = OPENING.captures(rest) {
        let (start, tag) = (opening.get_match().start(), &opening[1]);
        // A person may mention a tag, but does not close it.
        let Some(length) = element_length(&rest[start..], tag) else { break };
        events.extend(typed(&rest[..start]));
        events.push(Event::undated(Role::Context, rest[start..start + length].trim()).named(tag));
        rest = &rest[start + length..];
    }
    events.extend(typed(rest));
    events
}

fn machine_message(text: &str) -> Option<Event> {
    static START: LazyLock<Regex> = LazyLock::new(|| Regex::new(MACHINE_MESSAGE).expect("a valid pattern"));
    let name = START.captures(text.trim_start())?.name("tag").map(|tag| tag.as_str().into());
    Some(Event { name, ..Event::undated(Role::Context, text) })
}

/// Where the element that starts `text` ends. A file quoted inside it may hold its closing tag, so
/// it runs to the last one before the element is opened again.
fn element_length(text: &str, tag: &str) -> Option<usize> {
    let (opening, closing) = (format!("<{tag}"), format!("</{tag}>"));
    let first = text.find(&closing)?;
    let reopened = text[first..].find(&opening).map_or(text.len(), |next| first + next);
    Some(text[..reopened].rfind(&closing)? + closing.len())
}

/// A slash or shell command, as the person typed it.
fn command(text: &str) -> Option<Event> {
    let text = text.trim_start();
    let inside = |tag: &str| Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0.trim());
    if text.starts_with("<bash-input>") {
        return Some(Event::undated(Role::User, format!("!{}", inside("bash-input")?)));
    }
    if text.starts_with("<user-memory-input>") {
        return Some(Event::undated(Role::User, inside("user-memory-input")?));
    }
    if !text.starts_with("<command-") {
        return None;
    }
    Some(match (inside("command-name"), inside("command-args").unwrap_or_default()) {
        (None, _) => Event::undated(Role::Context, text).named("command"),
        // The name comes first in commands such as /exit, which only work the client.
        (Some(name), "") if text.starts_with("<command-name>") => Event::undated(Role::Context, name).named("command"),
        (Some(name), arguments) => Event::undated(Role::User, format!("{name} {arguments}").trim_end()),
    })
}
