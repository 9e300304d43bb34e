//! Separates what a person typed from what a harness put in the same message.

use std::sync::LazyLock;

use regex::Regex;

use super::{Event, Role, private::Private};
use crate::text::clip;

/// Elements that come before or after a person's words.
const BESIDE_A_PROMPT: &str = "system-reminder|system_instruction|ide_[a-z_]+|ide-context|[a-z-]+-hook|\
    environment_context|environment_details|user_instructions|local-command-caveat|heartbeat|codex_delegation|\
    realtime_delegation|codex_internal_context|in-app-browser-context|recommended_plugins|session_context|hook_context";

/// Elements in which memory is injected, by this crate or another.
const MEMORY: &str = "memory[a-z_-]*|dreamstore[a-z_-]*|relevant-memories";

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
    | \#\ AGENTS\.md\ instructions(?-u:\b)
    | \[ERROR\]\ You\ did\ not\ use\ a\ tool | \[TASK\ RESUMPTION\]
)";

/// How many tags may be left unclosed before the rest of a text is taken as typed.
const MOST_UNCLOSED: usize = 16;
const PASTE: &str = "pasted_content";

/// The events in one text of a user message.
pub(super) fn split(text: &str) -> Vec<Event> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        let names = format!(r"^[ \t]*<({BESIDE_A_PROMPT})|^<({MEMORY})|<({PASTE})");
        Regex::new(&format!(r"(?m)(?:{names})(?: [^<>\n]*)?>")).expect("a valid pattern")
    });
    let text = &*Private::default().hide(text);
    if let Some(event) = machine_message(text) {
        return vec![event];
    }
    let (mut events, mut done, mut next, mut unclosed) = (Vec::new(), 0, 0, 0);
    while let Some(opening) = OPENING.captures_at(text, next).filter(|_| unclosed < MOST_UNCLOSED) {
        let (start, (_, [tag])) = (opening.get_match().start(), opening.extract());
        next = opening.get_match().end();
        if tag == PASTE {
            // Tags inside it are part of the material.
            next = paste(text, start).map_or(next, |(_, end)| end);
        } else if let Some(length) = element_length(&text[start..], tag) {
            events.extend(typed(text[done..start].trim()));
            events.push(Event::undated(Role::Context, text[start..start + length].trim()).named(tag));
            (done, next) = (start + length, start + length);
        } else {
            // A person may mention a tag, but does not close it.
            unclosed += 1;
        }
    }
    events.extend(typed(if done == 0 { text } else { text[done..].trim() }));
    events
}

/// The events in text that no element of a harness encloses.
fn typed(text: &str) -> Vec<Event> {
    let whole = machine_message(text).or_else(|| command(text)).unwrap_or_else(|| Event::undated(Role::User, text));
    let mut events = if whole.role == Role::User { around_pastes(&whole.text) } else { vec![whole] };
    events.retain(|event| !event.text.trim().is_empty());
    events
}

fn around_pastes(text: &str) -> Vec<Event> {
    let (mut events, mut done) = (Vec::new(), 0);
    for (start, _) in text.match_indices(&format!("<{PASTE}")) {
        let Some((material, end)) = (start >= done).then(|| paste(text, start)).flatten() else { continue };
        events.push(Event::undated(Role::User, text[done..start].trim()));
        events.push(Event::undated(Role::Supplied, material.trim_matches(['\r', '\n'])).named("pasted"));
        done = end;
    }
    events.push(Event::undated(Role::User, if done == 0 { text } else { text[done..].trim() }));
    events
}

/// The material of the paste whose tag is at `start`, and where the paste ends. Its closing tag
/// repeats its id, so that the material cannot close it.
fn paste(text: &str, start: usize) -> Option<(&str, usize)> {
    let after_name = &text[start + 1 + PASTE.len()..];
    let (id, _) = clip(after_name, 100).split_once('>').filter(|(id, _)| id.starts_with(" id="))?;
    let rest = &after_name[id.len() + 1..];
    let (exact, plain) = (format!("</{PASTE}{id}>"), format!("</{PASTE}>"));
    let before_next = || rest.split(&format!("<{PASTE} id=")).next()?.rsplit_once(&plain);
    let closed = rest.split_once(&exact).map(|(material, _)| (material, exact.len()));
    let (material, closing) = closed.or_else(|| Some((before_next()?.0, plain.len()))).unwrap_or((rest, 0));
    Some((material, text.len() - rest.len() + material.len() + closing))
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
    if let Some(tag) = ["user-memory-input", "task"].into_iter().find(|tag| is_element(text, tag)) {
        return Some(Event::undated(Role::User, inside(tag)?));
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

fn is_element(text: &str, tag: &str) -> bool {
    text.starts_with(&format!("<{tag}>")) && text.trim_end().ends_with(&format!("</{tag}>"))
}
