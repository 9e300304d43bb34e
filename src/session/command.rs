//! Reads the input of either family of tools as one set of commands.

use std::{fmt::Display, str::FromStr};

use jiff::civil::Date;
use serde_json::{Map, Value};

use super::{Tool, call::MEMORY, edit::Edit, place::ROOT, refuse};
use crate::{
    Error, Result, VersionId,
    search::{Filter, Pattern},
    store::MOST_CONTENT_BYTES,
    text::{abridge, clip},
};

pub(super) const MOST_VERSIONS: usize = 100;
pub(super) const MOST_HITS: usize = 50;

pub(super) enum Command {
    View { path: String, range: Option<Lines> },
    ViewVersion { path: String, range: Option<Lines>, version: VersionId },
    History { path: String, limit: usize },
    Backlinks { path: String },
    Search { path: String, query: Sought, filter: Filter, limit: usize },
    Transcript { path: String, session: String, event: Option<String>, radius: usize },
    Sessions { path: String, since: Option<Date>, until: Option<Date> },
    Write { path: String, write: Write, reason: String },
}

pub(super) enum Sought {
    #[cfg(feature = "search")]
    Words(String),
    Pattern(Pattern),
}

pub(super) enum Write {
    Edit(Edit),
    Delete,
    Rename { to: String, relink: bool },
}

/// Lines of a file or entries of a listing, counted from 1, with both ends included.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    pub first: usize,
    pub last: usize,
}

impl Lines {
    pub const ALL: Self = Self { first: 1, last: usize::MAX };
}

impl Command {
    pub fn parse(tool: &str, input: &Value) -> Result<Self> {
        let decoded;
        let input = match input {
            Value::String(json) => {
                let json = if json.trim().is_empty() { "{}" } else { json };
                crate::json::check(json.as_bytes())?;
                decoded = serde_json::from_str(json)
                    .map_err(|e| Error::Invalid(format!("Error: The input is not valid JSON: {e}")))?;
                &decoded
            }
            other => other,
        };
        let fields = match input {
            Value::Object(fields) => fields,
            Value::Null => &Map::new(),
            _ => return refuse("Error: The input must be a JSON object"),
        };
        if tool == MEMORY { Arguments(fields).standard() } else { Arguments(fields).named(tool) }
    }
}

struct Arguments<'a>(&'a Map<String, Value>);

impl Arguments<'_> {
    fn standard(&self) -> Result<Command> {
        let path = || self.text("path").map(String::from);
        match self.text("command")? {
            "view" => Ok(Command::View { path: path()?, range: self.range()? }),
            "create" => self.write(path()?, Write::Edit(Edit::Create(self.text("file_text")?.into()))),
            "str_replace" => self.write(path()?, self.replace()?),
            "insert" => {
                let Some(line) = self.number("insert_line")? else { return missing("insert_line") };
                self.write(path()?, Write::Edit(Edit::Insert { line, text: self.text("insert_text")?.into() }))
            }
            "delete" => self.write(path()?, Write::Delete),
            "rename" => {
                let rename = Write::Rename { to: self.text("new_path")?.into(), relink: false };
                self.write(self.text("old_path")?.into(), rename)
            }
            other => refuse(format!(
                "Error: Unknown command `{}`. Use view, create, str_replace, insert, delete or rename",
                abridge(other, 80)
            )),
        }
    }

    fn named(&self, tool: &str) -> Result<Command> {
        let path = || self.text("path").map(absolute);
        let scope = || Ok::<_, Error>(absolute(self.optional_text("path")?.unwrap_or_default()));
        match tool {
            "memory_list" => Ok(Command::View { path: scope()?, range: self.range()? }),
            "memory_read" => Ok(match self.parsed("version")? {
                Some(version) => Command::ViewVersion { path: path()?, range: self.range()?, version },
                None => Command::View { path: path()?, range: self.range()? },
            }),
            "memory_history" => Ok(Command::History { path: path()?, limit: self.count("limit", 20, MOST_VERSIONS)? }),
            "memory_backlinks" => Ok(Command::Backlinks { path: path()? }),
            "memory_search" => {
                let limit = self.count("limit", 10, MOST_HITS)?;
                Ok(Command::Search { path: scope()?, query: self.sought()?, filter: self.filter()?, limit })
            }
            "memory_transcript" if self.parsed::<String>("session")?.is_none() => {
                Ok(Command::Sessions { path: scope()?, since: self.day("since")?, until: self.day("until")? })
            }
            "memory_transcript" => Ok(Command::Transcript {
                path: scope()?,
                session: self.text("session")?.into(),
                event: self.parsed("event")?,
                radius: self.number("radius")?.map_or(3, |radius| radius.clamp(0, 20) as usize),
            }),
            "memory_write" => self.write(path()?, Write::Edit(Edit::Create(self.text("content")?.into()))),
            "memory_str_replace" => self.write(path()?, self.replace()?),
            "memory_append" => self.write(path()?, Write::Edit(Edit::Append(self.text("content")?.into()))),
            "memory_delete" => self.write(path()?, Write::Delete),
            "memory_rename" => {
                let rename = Write::Rename { to: absolute(self.text("new_path")?), relink: self.flag("update_links")? };
                self.write(absolute(self.text("old_path")?), rename)
            }
            other => {
                let names: Vec<_> = Tool::named().iter().map(|tool| tool.name.as_str()).collect();
                refuse(format!(
                    "Error: Unknown tool `{}`. The memory tools are {}",
                    abridge(other, 80),
                    names.join(", ")
                ))
            }
        }
    }

    fn write(&self, path: String, write: Write) -> Result<Command> {
        Ok(Command::Write { path, write, reason: self.optional_text("reason")?.unwrap_or_default().into() })
    }

    fn replace(&self) -> Result<Write> {
        let (old, new) = (self.text("old_str")?, self.optional_text("new_str")?.unwrap_or_default());
        if old.is_empty() {
            return refuse("Error: `old_str` is empty. Give the text to replace");
        }
        Ok(Write::Edit(Edit::Replace { old: old.into(), new: new.into() }))
    }

    fn sought(&self) -> Result<Sought> {
        let query = self.text("query")?;
        Ok(match self.optional_text("mode")? {
            #[cfg(feature = "search")]
            None | Some("ranked") => Sought::Words(query.into()),
            #[cfg(not(feature = "search"))]
            None | Some("ranked") => {
                let words: Vec<_> = query.split_whitespace().map(regex::escape).collect();
                Sought::Pattern(Pattern::regex(&words.join("|"))?.ignoring_case()?)
            }
            Some("exact") => Sought::Pattern(Pattern::exact(query)?),
            Some("regex") => Sought::Pattern(Pattern::regex(query)?),
            Some(_) => return refuse("Error: The `mode` parameter must be ranked, exact or regex"),
        })
    }

    fn filter(&self) -> Result<Filter> {
        // A bare date covers all of that day.
        let time = |name, of_day| match self.parsed::<String>(name)? {
            Some(text) => text.parse().or_else(|_| format!("{text}T{of_day}Z").parse()).map(Some).map_err(|_| {
                Error::Invalid(format!("Error: The `{name}` parameter must be like 2026-05-08 or 2026-05-08T13:00:00Z"))
            }),
            None => Ok(None),
        };
        Ok(Filter {
            scope: self.parsed("in")?,
            session: self.parsed("session")?,
            role: self.parsed("role")?,
            since: time("since", "00:00:00")?,
            until: time("until", "23:59:59.999999")?,
            ..Filter::default()
        })
    }

    /// A time counts as its day.
    fn day(&self, name: &str) -> Result<Option<Date>> {
        let wrong = |_| Error::Invalid(format!("Error: The `{name}` parameter must be like 2026-05-08"));
        self.parsed::<String>(name)?.map(|text| clip(&text, 10).parse().map_err(wrong)).transpose()
    }

    fn range(&self) -> Result<Option<Lines>> {
        let Some(range) = self.get("view_range") else { return Ok(None) };
        let ends = range.as_array().map(|ends| ends.iter().map(integer).collect::<Vec<_>>());
        let line = |number: i64| usize::try_from(number.max(1)).unwrap_or(usize::MAX);
        match ends.as_deref() {
            Some(&[Some(first), Some(-1)]) => Ok(Some(Lines { first: line(first), ..Lines::ALL })),
            Some(&[Some(first), Some(last)]) if first.max(1) <= last => {
                Ok(Some(Lines { first: line(first), last: line(last) }))
            }
            _ => {
                refuse("Error: Invalid `view_range` parameter. It should be [first, last], from 1, with -1 for the end")
            }
        }
    }

    /// Models that must fill in every field send null for those they mean to leave out.
    fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    fn typed<'v, T>(&'v self, name: &str, kind: &str, read: impl Fn(&'v Value) -> Option<T>) -> Result<Option<T>> {
        let wrong = || Error::Invalid(format!("Error: The `{name}` parameter must be {kind}"));
        self.get(name).map(|value| read(value).ok_or_else(wrong)).transpose()
    }

    fn text(&self, name: &str) -> Result<&str> {
        self.optional_text(name)?.map_or_else(|| missing(name), Ok)
    }

    fn optional_text(&self, name: &str) -> Result<Option<&str>> {
        let text = self.typed(name, "a string", Value::as_str)?;
        Error::check_size(name, text.map_or(0, str::len), MOST_CONTENT_BYTES as usize).map(|()| text)
    }

    fn parsed<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let text = self.optional_text(name)?.filter(|text| !text.is_empty());
        text.map(|text| text.parse().map_err(|e| Error::Invalid(format!("Error: Invalid `{name}`: {e}")))).transpose()
    }

    fn number(&self, name: &str) -> Result<Option<i64>> {
        self.typed(name, "an integer", integer)
    }

    fn count(&self, name: &str, default: usize, most: usize) -> Result<usize> {
        Ok(self.number(name)?.map_or(default, |count| count.clamp(1, most as i64) as usize))
    }

    fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.typed(name, "true or false", Value::as_bool)?.unwrap_or_default())
    }
}

fn missing<T>(name: &str) -> Result<T> {
    refuse(format!("Error: The `{name}` parameter is required"))
}

fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// The named tools also take paths relative to `/memories`, as an index's links are.
fn absolute(path: &str) -> String {
    match path.strip_prefix("./").unwrap_or(path) {
        "" | "." | "/" => ROOT.into(),
        rooted if rooted.starts_with('/') => rooted.into(),
        bare if bare.split('/').next() == Some(&ROOT[1..]) => format!("/{bare}"),
        relative => format!("{ROOT}/{relative}"),
    }
}
