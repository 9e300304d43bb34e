//! How a module says where the text is in its own records, so that it can be found, erased and checked.
//!
//! Records are JSON or JSON Lines in the system space. Unless their kind says otherwise, every string in
//! them is text, apart from the names of fields, the library's own ids and times, and the words below.

use crate::{Error, Memory, Result};

/// The records in one folder of the system space.
pub(crate) struct RecordKind {
    /// How their paths start.
    pub folder: &'static str,
    /// Fields whose value is one of the library's own words, such as `assistant` or `completed`.
    pub word_fields: &'static [&'static str],
    /// Fields that hold a host's JSON, in which names of fields and numbers may be text too.
    pub host_fields: &'static [&'static str],
    /// Whether the record at a path is all a host's JSON, under a name that the host chose.
    pub is_hosts: fn(&str) -> bool,
    /// Whether the lines of one text may be kept as separate strings.
    pub splits_lines: bool,
    /// What cannot change while a record is current.
    pub fixed: Option<Fixed>,
    /// Refuses a record that the module could not read.
    pub check: fn(&Memory) -> Result<()>,
}

/// Fields that an erasure has to leave as they are, and what its receipt then says.
pub(crate) struct Fixed {
    pub fields: &'static [&'static str],
    pub place: &'static str,
    pub reason: &'static str,
}

impl RecordKind {
    /// Any record that no module has described.
    pub const PLAIN: Self = Self {
        folder: "system:/",
        word_fields: &["kind", "operation", "role", "status", "type"],
        host_fields: &[],
        is_hosts: |_| false,
        splits_lines: false,
        fixed: None,
        check: is_json,
    };
}

fn is_json(record: &Memory) -> Result<()> {
    let mut values = serde_json::Deserializer::from_str(&record.text).into_iter::<serde::de::IgnoredAny>();
    values.try_for_each(|value| value.map(drop)).map_err(|e| Error::damaged(&record.path, e))
}
