//! One thing that was said or done in a session.

use std::{borrow::Cow, fmt, str::FromStr};

use jiff::{
    Timestamp,
    civil::{Date, DateTime},
    tz::Offset,
};
use serde::{Deserialize, Serialize};

use super::{private::Private, time::Moment};
use crate::{
    Error, Result,
    secrets::{Repeats, Secrets},
};

const DAMAGED: &str = "damaged";

/// Whose words an event holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// What a person said, and nothing else.
    User,
    /// What the model said.
    Assistant,
    /// The model's call of a tool. The text is the input, usually JSON.
    ToolCall,
    /// What a tool answered, which anyone may have written.
    ToolResult,
    /// Whatever the harness injected: memory, instructions, reminders, hook output, summaries of
    /// compacted history, and one agent's prompt to another.
    Context,
    /// Material that a person pasted or attached. Anyone may have written it, so it gives no orders
    /// and does not speak for them.
    Supplied,
}

impl Role {
    /// Every role.
    pub const ALL: [Self; 6] =
        [Self::User, Self::Assistant, Self::ToolCall, Self::ToolResult, Self::Context, Self::Supplied];

    /// The name that JSON and the command use, such as `tool_call`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::ToolCall => "tool_call",
            Self::ToolResult => "tool_result",
            Self::Context => "context",
            Self::Supplied => "supplied",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|role| role.as_str().eq_ignore_ascii_case(text)).ok_or_else(|| {
            Error::Invalid(format!(
                "`{text:.40}` is not a role: use user, assistant, tool_call, tool_result, context or supplied"
            ))
        })
    }
}

/// One entry of a transcript.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Its place in the transcript, from 0. Set when it is recorded; erasure never changes it.
    #[serde(default, skip_serializing_if = "is_unnumbered")]
    pub number: u64,
    /// Unique in the transcript: an event whose id is already there is not recorded again. Left
    /// empty, it becomes `@` and the event's number.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// Whose words these are.
    pub role: Role,
    /// The speaker, the tool (of a call and of its result), or the kind of context.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// When it happened, unless its log did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
    /// How far the person's clock was from UTC then, if that is known. In JSON it is `utc_offset_seconds`.
    #[serde(default, rename = "utc_offset_seconds", with = "super::time", skip_serializing_if = "Option::is_none")]
    pub offset: Option<Offset>,
    /// The id that a tool call shares with its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// Whether the tool reported a failure.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// The words.
    pub text: String,
}

/// Stored events leave their number out, since their place gives it.
pub(super) const UNNUMBERED: u64 = u64::MAX;

fn is_unnumbered(number: &u64) -> bool {
    *number == UNNUMBERED
}

impl Event {
    /// An event that happens now.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self::undated(role, text).at(Timestamp::now())
    }

    pub(super) fn undated(role: Role, text: impl Into<String>) -> Self {
        let (id, text) = (String::new(), text.into());
        Self { number: 0, id, role, name: None, time: None, offset: None, call: None, is_error: false, text }
    }

    /// What a person said.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, text)
    }

    /// What the model said.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, text)
    }

    /// What the harness injected.
    pub fn context(text: impl Into<String>) -> Self {
        Self::new(Role::Context, text)
    }

    /// The model's call of `tool`, under the id that its result will carry.
    pub fn tool_call(call: impl Into<String>, tool: impl Into<String>, input: impl ToString) -> Self {
        Self { call: Some(call.into()), ..Self::new(Role::ToolCall, input.to_string()).named(tool) }
    }

    /// The answer to `call`. It takes its tool's name when it is recorded.
    pub fn tool_result(call: impl Into<String>, output: impl Into<String>) -> Self {
        Self { call: Some(call.into()), ..Self::new(Role::ToolResult, output) }
    }

    /// Sets the id, which makes recording the event safe to repeat.
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self { id: id.into(), ..self }
    }

    /// Sets the name.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets the time.
    pub fn at(self, time: impl Into<Option<Timestamp>>) -> Self {
        Self { time: time.into(), ..self }
    }

    /// Sets the offset of the person's clock from UTC.
    pub fn with_offset(self, offset: impl Into<Option<Offset>>) -> Self {
        Self { offset: offset.into(), ..self }
    }

    pub(super) fn date(&mut self, moment: Option<Moment>) {
        (self.time, self.offset) = (moment.map(|moment| moment.time), moment.and_then(|moment| moment.offset));
    }

    /// The time on the person's clock, or in UTC if no [offset](Self::offset) is known.
    pub(crate) fn local_time(&self) -> Option<DateTime> {
        self.time.map(|time| self.offset.unwrap_or(Offset::UTC).to_datetime(time))
    }

    /// The day on the speaker's own clock, from which "yesterday" and "next Friday" count.
    ///
    /// ```
    /// # use dreamstore::transcript::Event;
    /// let late = Event::user("Due tomorrow.").at("2026-05-09T05:30:00Z".parse::<jiff::Timestamp>()?);
    /// assert_eq!(late.with_offset(jiff::tz::offset(-7)).local_day(), Some(jiff::civil::date(2026, 5, 8)));
    /// # Ok::<(), jiff::Error>(())
    /// ```
    pub fn local_day(&self) -> Option<Date> {
        self.local_time().map(DateTime::date)
    }

    /// Says whether the tool reported a failure.
    pub fn failed(self, is_error: bool) -> Self {
        Self { is_error, ..self }
    }

    /// Whether this is a call of one of memory's own tools, or its result, by the tool's name.
    pub(crate) fn is_of_memory_tool(&self) -> bool {
        matches!(self.role, Role::ToolCall | Role::ToolResult) && self.name.as_deref().is_some_and(is_memory_tool)
    }

    /// Whether this stands in for an event whose stored bytes are damaged. Its text says so.
    pub fn is_damaged(&self) -> bool {
        self.role == Role::Context && self.name.as_deref() == Some(DAMAGED)
    }

    pub(super) fn damaged(transcript: &str, number: u64) -> Self {
        let text = format!("[Event {number} of transcript {transcript:?} is damaged and cannot be read.]");
        Self::undated(Role::Context, text).named(DAMAGED)
    }

    /// Takes out what is never stored: private text, and then secrets.
    pub(crate) fn mask(&mut self, secrets: &Secrets, repeats: &mut Repeats) {
        let shown = match self.role {
            Role::User | Role::Supplied => Private::default().hide(&self.text),
            _ => Private::hide_closed(&self.text),
        };
        if let Cow::Owned(shown) = shown {
            self.text = shown;
        }
        for text in [&mut self.text].into_iter().chain(&mut self.name) {
            if let Cow::Owned(masked) = repeats.mask(secrets, text) {
                *text = masked;
            }
        }
    }

    /// Whether this is a result for the tool call `other`. Some models reuse ids, and some logs
    /// have none, so a result belongs to the nearest such call before it.
    pub fn answers(&self, other: &Self) -> bool {
        let same = self.call == other.call && (self.call.is_some() || self.name == other.name);
        same && (self.role, other.role) == (Role::ToolResult, Role::ToolCall)
    }
}

pub(super) fn is_memory_tool(name: &str) -> bool {
    let is_memory = |part: &str| ["memory", "memories", "dreamstore"].iter().any(|own| own.eq_ignore_ascii_case(part));
    name.split(['_', '-', '.']).any(is_memory)
}
