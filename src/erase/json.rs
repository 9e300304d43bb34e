//! Finding the text in the library's own records, and erasing it so that they still parse.

use std::{borrow::Cow, ops::Range};

use jiff::Timestamp;

use super::Needle;
use crate::{records::RecordKind, transcript::ERASED};

const OWN_IDS: &[&str] = &["commit", "drm", "mem", "memstore", "memver"];

/// A string of a record, or a number that a host put there.
pub(super) struct Text<'j> {
    /// Its bytes in the record, with any quotes.
    pub range: Range<usize>,
    pub value: Cow<'j, str>,
    /// The name that a host gave it, which may be what shows it to be a secret.
    pub label: Option<&'j str>,
    /// Whether it is the name of a host's field, and spelled like one.
    pub is_name: bool,
    /// Whether it has to stay as it is.
    pub is_fixed: bool,
}

#[derive(Default)]
pub(super) struct Rewritten {
    /// The new record, if the old one held the needle.
    pub text: Option<String>,
    /// How many lines changed.
    pub lines: u64,
    /// Whether a fixed field holds the needle still.
    pub in_fixed: bool,
}

/// Erases inside the texts of a record, leaving every other byte as it is.
pub(super) fn erase(json: &str, texts: Vec<Text>, needle: &Needle) -> Rewritten {
    let (mut rewritten, mut erased, mut done) = (Rewritten::default(), String::new(), 0);
    for Text { range, value, label, is_fixed, .. } in texts {
        let labelled = || label.filter(|label| needle.is_under(label, &value)).map(|_| ERASED.into());
        let Some(new) = needle.erase_from(&value).or_else(labelled) else { continue };
        if is_fixed {
            rewritten.in_fixed = true;
            continue;
        }
        rewritten.lines += u64::from(done == 0 || json[done..range.start].contains('\n'));
        erased.extend([&json[done..range.start], &serde_json::Value::String(new).to_string()]);
        done = range.end;
    }
    Rewritten { text: (done > 0).then(|| erased + &json[done..]), ..rewritten }
}

/// The texts in JSON or JSON Lines of this `kind`, in order. `is_hosts` if all of it came from a host.
pub(super) fn texts<'j>(json: &'j str, kind: &RecordKind, is_hosts: bool) -> Vec<Text<'j>> {
    let (mut texts, mut key, mut depth) = (Vec::new(), "", 0);
    // Whatever lies deeper than this is a host's.
    let mut own_depth = if is_hosts { -1 } else { i32::MAX };
    for range in tokens(json) {
        let token = &json[range.clone()];
        let inside = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        match token {
            "{" | "[" => depth += 1,
            "}" | "]" => depth -= 1,
            _ => {}
        }
        let is_hosts = depth > own_depth;
        let is_number = token.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        let Some(raw) = inside.or((is_hosts && is_number).then_some(token)) else {
            own_depth = if is_hosts || matches!(token, "{" | "[") { own_depth } else { i32::MAX };
            continue;
        };
        let is_key = json[range.end..].trim_ascii_start().starts_with(':');
        if is_key {
            key = raw;
        }
        if is_key && !is_hosts {
            own_depth = if kind.host_fields.contains(&key) { depth } else { i32::MAX };
        }
        if !is_hosts && is_word(raw) && (is_key || kind.word_fields.contains(&key)) || is_generated(key, raw) {
            continue;
        }
        let value =
            if raw.contains('\\') { serde_json::from_str(token).map_or(raw.into(), Cow::Owned) } else { raw.into() };
        let is_fixed = kind.fixed.as_ref().is_some_and(|fixed| fixed.fields.contains(&key));
        texts.push(Text {
            range,
            value,
            label: (is_hosts && !is_key).then_some(key),
            is_name: is_key && is_word(raw),
            is_fixed,
        });
    }
    texts
}

/// The brackets, the strings with their quotes, and the other values.
fn tokens(json: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut end) = (json.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = end + bytes.get(end..)?.iter().position(|byte| !b",: \t\r\n".contains(byte))?;
        end = start + 1;
        match bytes[start] {
            b'{' | b'[' | b'}' | b']' => {}
            b'"' => loop {
                end += memchr::memchr2(b'"', b'\\', bytes.get(end..)?)? + 1;
                if bytes[end - 1] == b'"' {
                    break;
                }
                end += 1;
            },
            _ => end += bytes[end..].iter().take_while(|byte| !b",:{}[]\"\n".contains(byte)).count(),
        }
        Some(start..end)
    })
}

/// Whether `text` is spelled as fields and variants are.
fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

/// Whether `value` is a time or an id that the library made, which can hold a needle only by chance.
fn is_generated(field: &str, value: &str) -> bool {
    let is_id = |(prefix, digits): (&str, &str)| {
        OWN_IDS.contains(&prefix) && digits.len() >= 22 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    field != "text" && value.split_once('_').is_some_and(is_id)
        || (field.ends_with("time") || field.ends_with("_at")) && value.parse::<Timestamp>().is_ok()
}
