//! Erasing from the library's own records, which have to parse afterwards.

use std::borrow::Cow;

use jiff::Timestamp;

use super::Needle;

/// Fields whose value is one of the library's own words, such as `assistant` or `completed`.
const VOCABULARY: &[&str] = &["check", "dream", "kind", "operation", "review", "role", "status", "type"];
/// Fields that name a transcript or an event. Changing one would let an import add the text again.
const REFERENCES: &[&str] = &["event", "id", "session"];
const OWN_IDS: &[&str] = &["commit", "drm", "mem", "memstore", "memver"];

#[derive(Default)]
pub(super) struct Rewritten {
    /// The new record, if the old one held the needle.
    pub text: Option<String>,
    /// How many lines changed.
    pub lines: u64,
    /// Whether an id holds the needle still.
    pub in_id: bool,
}

/// Erases inside the strings of JSON or JSON Lines, leaving every other byte as it is.
pub(super) fn erase(json: &str, needle: &Needle) -> Rewritten {
    let (mut rewritten, mut erased, mut done) = (Rewritten::default(), String::new(), 0);
    let (mut next, mut key) = (0, "");
    while let Some((start, end)) = string_at(json, next) {
        let (gap, quoted) = (&json[next..start], &json[start..end]);
        let inside = &quoted[1..quoted.len() - 1];
        let is_key = json[end..].trim_ascii_start().starts_with(':');
        let field = if gap.trim_ascii() == ":" { key } else { "" };
        (next, key) = (end, inside);
        if is_word(inside) && (is_key || VOCABULARY.contains(&field)) {
            continue;
        }
        let value = if inside.contains('\\') {
            serde_json::from_str(quoted).map_or(inside.into(), Cow::Owned)
        } else {
            inside.into()
        };
        let Some(new) = needle.erase_from(&value).filter(|_| !is_generated(field, &value)) else { continue };
        if REFERENCES.contains(&field) {
            rewritten.in_id = true;
            continue;
        }
        rewritten.lines += u64::from(done == 0 || json[done..start].contains('\n'));
        erased.extend([&json[done..start], &serde_json::Value::String(new).to_string()]);
        done = end;
    }
    Rewritten { text: (done > 0).then(|| erased + &json[done..]), ..rewritten }
}

/// The first string from `from` on, with its quotes.
fn string_at(json: &str, from: usize) -> Option<(usize, usize)> {
    let bytes = json.as_bytes();
    let start = from + memchr::memchr(b'"', &bytes[from..])?;
    let mut at = start + 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some((start, at + 1));
        }
        at += 2;
    }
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
