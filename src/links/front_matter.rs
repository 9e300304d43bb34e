//! The fields at the top of a note.
//!
//! Read line by line, because notes in the wild are often not valid YAML: an unquoted colon in a
//! description is enough.

use crate::text::BOM;

/// A page split into its front matter, which may be empty, and its body.
#[derive(Clone, Copy)]
pub(crate) struct FrontMatter<'p> {
    fields: &'p str,
    pub body: &'p str,
}

impl<'p> FrontMatter<'p> {
    pub fn of(page: &'p str) -> Self {
        let page = page.trim_start_matches(BOM);
        let split = || {
            let (fence, rest) = page.trim_start().split_once('\n')?;
            (fence.trim_end() == "---").then_some(())?;
            let mut end = 0;
            let close = rest.split_inclusive('\n').inspect(|line| end += line.len()).find(|l| l.trim_end() == "---")?;
            Some(Self { fields: &rest[..end - close.len()], body: &rest[end..] }).filter(|it| are_fields(it.fields))
        };
        split().unwrap_or(Self { fields: "", body: page })
    }

    /// The value of `key`, in any letter case and at any depth.
    pub fn get(&self, key: &str) -> Option<&'p str> {
        let (value, mut below) = self.find(key)?;
        let value = if value.starts_with(['>', '|']) { below.next()?.trim() } else { value };
        Some(unquote(value)).filter(|value| !value.is_empty())
    }

    /// The items of `key`, written as `[a, b]`, as one value, or as a list below it.
    pub fn list(&self, key: &str) -> Vec<&'p str> {
        match self.find(key) {
            None => Vec::new(),
            Some(("", below)) => below.map_while(|line| line.trim().strip_prefix('-')).map(unquote).collect(),
            Some((value, _)) => value.trim_matches(['[', ']']).split(',').map(unquote).collect(),
        }
    }

    fn find(&self, key: &str) -> Option<(&'p str, std::str::Lines<'p>)> {
        let mut lines = self.fields.lines();
        let (_, value) =
            lines.find_map(|l| l.split_once(':').filter(|(name, _)| name.trim().eq_ignore_ascii_case(key)))?;
        Some((value.trim(), lines))
    }
}

/// Tells front matter from a section that stands between two horizontal rules.
fn are_fields(block: &str) -> bool {
    const USUAL: [&str; 7] = ["aliases", "description", "name", "pinned", "tags", "title", "type"];
    let is_usual = |name: &str| USUAL.iter().any(|usual| name.eq_ignore_ascii_case(usual));
    let mut lines = block.lines().filter(|line| !line.trim().is_empty());
    let is_yaml = lines.next().is_none_or(|first| field_name(first).is_some())
        && lines.all(|line| field_name(line).is_some() || line.starts_with([' ', '\t', '-', '#']));
    is_yaml || block.lines().filter_map(field_name).any(is_usual)
}

/// The one or two words before the colon of `name: value`.
fn field_name(line: &str) -> Option<&str> {
    let name = unquote(line.split_once(':').filter(|(_, value)| !value.starts_with("//"))?.0);
    let is_plain = |word: &str| word.trim_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c)).is_empty();
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.splitn(2, ' ').all(is_plain);
    is_name.then_some(name)
}

fn unquote(value: &str) -> &str {
    let value = value.trim();
    ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value)
}
