//! Choosing the tool traffic that teaches something.
//!
//! Tools' input and output is ten times as long as the dialogue, and mostly the contents of files. So it
//! gets a share of the dialogue's size, which goes to what teaches most.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::{
    entry::{Entry, ends},
    replies,
};
use crate::{
    dream::gate::Weight,
    text::{abridge, clip},
    transcript::Role,
};

/// Tool traffic may take this share of the bytes of dialogue, beyond a start for each session.
const SHARE: f32 = 0.09;
const START_BYTES: isize = 300;
/// Failures, and what a person stopped, may run this far ahead of that.
const OVERDRAFT_BYTES: isize = 1200;
const CALL_BYTES: usize = 240;
const FAILURE_BYTES: usize = 450;
const RESULT_BYTES: usize = 300;
const SUPPLIED_BYTES: usize = 1000;
/// What a line takes beside its text.
const LINE_BYTES: usize = 30;
/// In an exchange of up to this many events, what a tool answered is likely to matter.
const SHORT_EXCHANGE: usize = 12;

static FAULT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bFAIL|(?i:\b(error|fatal|panic(ked)?|exception|denied|conflict|not found|cannot|failed)\b)|[✗✘]|^\S+:[0-9]+:")
        .expect("a valid pattern")
});
/// Output that reports a failure, though its command did not exit with one.
static REPORTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(--- FAIL|FAILED? |error(\[E[0-9]+\])?:|fatal:|panic:|Traceback |npm ERR!)|: command not found")
        .expect("a valid pattern")
});

/// From what teaches most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lesson {
    /// A person stopped it, or spoke up before it ended.
    Stopped,
    Failed,
    /// The next call of a tool that had failed.
    Worked,
    /// The first command after a person's short reply.
    Approved,
    /// A command that worked, and is not one that every session runs.
    Unusual,
    None,
}

/// What one session's traffic may still take.
pub(super) struct Allowance {
    bytes: isize,
    shown: HashSet<String>,
    /// The kinds of unusual command that have been shown.
    kinds: HashSet<String>,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { bytes: START_BYTES, shown: HashSet::new(), kinds: HashSet::new() }
    }
}

impl Allowance {
    /// Fills in what is shown of each event of one exchange.
    pub fn choose(&mut self, entries: &mut [Entry]) {
        for at in 0..entries.len() {
            let Entry { event, weight, .. } = &entries[at];
            if matches!(event.role, Role::User | Role::Assistant) {
                self.bytes += (event.text.len() as f32 * SHARE) as isize;
            }
            entries[at].shown = match event.role {
                _ if *weight == Weight::None => None,
                Role::User => Some(event.text.clone()),
                Role::Assistant => replies::shown(entries, at),
                Role::Supplied => Some(ends(&event.text, SUPPLIED_BYTES)),
                _ => None,
            };
        }
        let mut uses = uses(entries);
        uses.sort_by_key(|(lesson, ..)| *lesson);
        for (lesson, call, result) in uses {
            let kind = call.and_then(|call| unusual_kind(&command(&entries[call].event.text)?));
            let is_new_kind = lesson == Lesson::None && kind.is_some_and(|kind| self.kinds.insert(kind));
            let lesson = if is_new_kind { Lesson::Unusual } else { lesson };
            let input = call.map(|call| (call, input(&entries[call].event.text)));
            let output =
                result.map(|result| (result, &entries[result].event.text)).and_then(|(result, text)| match lesson {
                    Lesson::Stopped => Some((result, ends(text, RESULT_BYTES))),
                    Lesson::Failed => Some((result, failure(text))),
                    Lesson::Unusual if entries.len() > SHORT_EXCHANGE => None,
                    _ => (text.len() <= RESULT_BYTES).then(|| (result, text.clone())),
                });
            let texts: Vec<_> = input.into_iter().chain(output).collect();
            let cost = texts.iter().map(|(_, text)| text.len() + LINE_BYTES).sum::<usize>() as isize;
            // Without a lesson, a use is shown only if that is all of it, and takes only from a surplus.
            let is_whole = texts.len() == usize::from(call.is_some()) + usize::from(result.is_some());
            let fits = match lesson {
                Lesson::None => is_whole && self.bytes >= cost && entries.len() <= SHORT_EXCHANGE,
                Lesson::Approved | Lesson::Unusual => self.bytes >= cost,
                _ => self.bytes + OVERDRAFT_BYTES >= cost,
            };
            if fits && self.shown.insert(texts.iter().map(|(_, text)| text.as_str()).collect()) {
                self.bytes -= cost;
                texts.into_iter().for_each(|(at, text)| entries[at].shown = Some(text));
            }
        }
    }
}

/// Each use of a tool: what it teaches, its call and its result.
fn uses(entries: &[Entry]) -> Vec<(Lesson, Option<usize>, Option<usize>)> {
    let is = |at: usize, role| entries[at].event.role == role && entries[at].weight != Weight::None;
    let (mut uses, mut answered, mut failing) = (Vec::new(), HashSet::new(), HashSet::new());
    let mut approves =
        entries.first().is_some_and(|first| first.event.role == Role::User && first.event.text.len() <= 80);
    for call in (0..entries.len()).filter(|&at| is(at, Role::ToolCall)) {
        let event = &entries[call].event;
        let result = (call + 1..entries.len())
            .chain(0..call)
            .find(|&at| entries[at].event.answers(event) && answered.insert(at));
        let (is_command, output) = (command(&event.text).is_some(), result.map(|result| &entries[result].event));
        let lesson = match output {
            // The harness's own complaints, such as about a file that was not read first, teach nothing.
            Some(output) if output.text.starts_with("<tool_use_error>") => continue,
            Some(output) if output.is_error && output.text.starts_with("The user ") => Lesson::Stopped,
            Some(output) if output.is_error || is_command && REPORTED.is_match(&output.text) => {
                failing.insert(&event.name);
                Lesson::Failed
            }
            _ if entries.get(call + 1).is_some_and(|next| next.event.role == Role::User) => Lesson::Stopped,
            _ if failing.remove(&event.name) => Lesson::Worked,
            _ if is_command && std::mem::take(&mut approves) => Lesson::Approved,
            _ => Lesson::None,
        };
        uses.push((lesson, Some(call), result.filter(|&result| is(result, Role::ToolResult))));
    }
    let alone = (0..entries.len()).filter(|&at| is(at, Role::ToolResult) && !answered.contains(&at));
    uses.extend(
        alone.map(|at| (if entries[at].event.is_error { Lesson::Failed } else { Lesson::None }, None, Some(at))),
    );
    uses
}

fn command(input: &str) -> Option<String> {
    let fields: Value = serde_json::from_str(clip(input, 20_000)).ok()?;
    match fields.get("command").or(fields.get("cmd"))? {
        Value::Array(words) => Some(Vec::from_iter(words.iter().filter_map(Value::as_str)).join(" ")),
        other => other.as_str().map(String::from),
    }
}

/// The program and subcommand of the first step of `command` that is not an everyday one.
fn unusual_kind(command: &str) -> Option<String> {
    let is_everyday = |kind: &str| {
        include_str!("everyday-commands.txt")
            .lines()
            .any(|everyday| kind.strip_prefix(everyday).is_some_and(|rest| rest.starts_with(' ')))
    };
    let kind_of = |step: &str| Vec::from_iter(step.split_whitespace().take(2)).join(" ") + " ";
    command.lines().next()?.split("&&").map(kind_of).find(|kind| !is_everyday(kind))
}

fn input(text: &str) -> String {
    ends(command(text).as_deref().unwrap_or(text), CALL_BYTES)
}

/// The lines of `output` that say what went wrong, or else its ends.
fn failure(output: &str) -> String {
    let (mut told, mut seen) = (String::new(), HashSet::new());
    let lines: Vec<_> = output.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    // The line after a fault often explains it.
    let is_fault = |at: usize| {
        FAULT.is_match(lines[at]) && !lines[at].starts_with(['?', '=']) && !lines[at].starts_with("--- PASS")
    };
    for at in (0..lines.len()).filter(|&at| is_fault(at) || at > 0 && is_fault(at - 1) && lines[at - 1].ends_with(':'))
    {
        let line = abridge(lines[at], 200);
        if told.len() + line.len() <= FAILURE_BYTES && seen.insert(lines[at]) {
            told.extend([&line, "\n"]);
        }
    }
    if output.len() <= FAILURE_BYTES || told.is_empty() {
        ends(output, FAILURE_BYTES)
    } else {
        format!("{told}[… rest cut]")
    }
}
