//! Credentials that follow their name: in settings, code, headers, URLs, flags and sentences.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::{
    Secret,
    name::{CLUES, Holds, is_in, words},
    rule::compile,
    separator::Separator,
    value::{Needs, is_credential, is_expression, is_variable},
};
use crate::text::clip;

/// A value is judged by this much of it, so that no text is read more than a few times.
const JUDGED_BYTES: usize = 256;
const MOST_NAME_BYTES: usize = 80;
const QUOTES: [char; 3] = ['"', '\'', '`'];
/// Names in settings files that put only a space before a value.
const DIRECTIVES: &str = "auth_pass bindpw masterauth requirepass rootpw";

/// A name, with what comes before it.
struct Named<'t> {
    holds: Holds,
    name: &'t str,
    before: &'t str,
    separator: Separator,
}

pub(super) fn find(text: &str) -> Vec<Secret<'static>> {
    static CLUE: LazyLock<Regex> = LazyLock::new(|| compile(CLUES));
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some(clue) = CLUE.find_at(text.as_bytes(), next) {
        let name = name_around(text, clue.range());
        next = name.end;
        let Some((named, start)) = Named::at(text, name) else { continue };
        let kind = named.holds.kind();
        if named.holds == Holds::Cookies {
            next = cookies(text, start, |range| found.push(Secret { kind, range }));
        } else if let Some(value) = named.credential(&text[start..]) {
            next = start + value.end;
            found.push(Secret { kind, range: start + value.start..next });
        }
    }
    found
}

fn name_around(text: &str, clue: Range<usize>) -> Range<usize> {
    let is_part = |character: char| character.is_ascii_alphanumeric() || "_-.ñ".contains(character);
    let (before, after) = (&text[..clue.start], &text[clue.end..]);
    let earlier = before.chars().rev().take(MOST_NAME_BYTES).take_while(|&each| is_part(each));
    let later = &after[..after.len() - after.trim_start_matches(is_part).len()];
    clue.start - earlier.map(char::len_utf8).sum::<usize>()..clue.end + later.len()
}

impl<'t> Named<'t> {
    /// The name at `range`, if it is a credential's and has a value, and where that value starts.
    fn at(text: &'t str, range: Range<usize>) -> Option<(Self, usize)> {
        let (before, name) = (&text[..range.start], &text[range.clone()]);
        let is_own_mask = name == "secret" && before.ends_with('[');
        if name.len() > MOST_NAME_BYTES || name.ends_with('.') || is_own_mask {
            return None;
        }
        // In a sentence, a name can be two words: "the API key".
        let holds = match before.strip_suffix(' ').filter(|_| name.eq_ignore_ascii_case("key")) {
            Some(earlier) => Holds::of(&text[name_around(earlier, earlier.len()..earlier.len()).start..range.end])?,
            None => Holds::of(name)?,
        };
        let (separator, length) = Separator::between(before, clip(&text[range.end..], JUDGED_BYTES))?;
        Some((Self { holds, name, before, separator }, range.end + length))
    }

    /// The credential that the text after the separator starts with.
    fn credential(&self, rest: &str) -> Option<Range<usize>> {
        let judge = |value: Range<usize>, needs| is_credential(&rest[value.clone()], needs).then_some(value);
        if let Some(value) = after_scheme(rest).filter(|_| self.holds != Holds::Password) {
            let is_word = value.len() < 16 && rest[value.clone()].chars().skip(1).all(char::is_lowercase);
            judge(value, if is_word { Needs::Never } else { Needs::Anything })
        } else if let Some(value) = quoted(rest) {
            judge(value.clone(), self.needs_in_quotes(&rest[value]))
        } else {
            self.bare(rest)
        }
    }

    fn is_flag(&self) -> bool {
        // The exception is `-ppassword123`, which is a flag with its value.
        self.name.starts_with('-') && !self.name.ends_with(char::is_numeric)
    }

    fn is_in_url(&self) -> bool {
        self.separator == Separator::Equals
            && (self.before.ends_with(['?', '&', '#']) || self.before.ends_with("&amp;"))
    }

    fn is_in_capitals(&self) -> bool {
        self.name.rsplit('.').next().is_some_and(|last| last.is_ascii() && !last.contains(char::is_lowercase))
    }

    /// Whether the value is text even with no quotes, as in a shell, a URL or markup.
    fn is_literal(&self) -> bool {
        match self.separator {
            Separator::Field | Separator::Element => true,
            Separator::Equals => {
                self.is_in_capitals() || self.is_flag() || self.is_in_url() || self.before.ends_with(';')
            }
            Separator::Space => self.is_flag() || self.before.ends_with("ENV ") || is_in(DIRECTIVES, self.name),
            _ => false,
        }
    }

    /// Whether the name is being declared or is an object's own, so that its value is code.
    fn is_declared(&self) -> bool {
        ["let ", "mut ", "const ", "var ", "val "].iter().any(|word| self.before.ends_with(word))
            || ["self.", "this."].iter().any(|owner| self.name.starts_with(owner))
            || self.separator == Separator::Operator && self.before.ends_with(", ")
    }

    fn needs_in_quotes(&self, value: &str) -> Needs {
        match (self.holds, self.separator) {
            (Holds::Doubtful, _) => self.needs_of_doubtful(),
            (_, Separator::Space) if value.contains(' ') && !self.is_flag() => Needs::Never,
            (_, Separator::Comma) if !self.is_in_capitals() && !self.is_being_set() => Needs::Mixed,
            (Holds::Password, _) => Needs::Anything,
            (_, Separator::Argument | Separator::Sentence | Separator::Space)
                if !self.is_in_capitals() && !self.is_flag() =>
            {
                Needs::Mixed
            }
            (Holds::Secret | Holds::Key, _) => Needs::Anything,
            _ if self.is_literal() && self.is_in_capitals() => Needs::Anything,
            _ => Needs::Mixed,
        }
    }

    /// Whether the name is the first argument of a function such as `put` or `setProperty`.
    fn is_being_set(&self) -> bool {
        let call = self.before.trim_end_matches(['(', '"', '\'']);
        let function = &call[name_around(call, call.len()..call.len())];
        words(function).iter().any(|word| is_in("add append get option put set", word))
    }

    fn needs_of_doubtful(&self) -> Needs {
        let is_setting = self.is_in_capitals()
            && matches!(self.separator, Separator::Equals | Separator::Operator | Separator::Colon);
        let is_header = self.name.to_lowercase().starts_with("x-");
        if is_setting || is_header || self.is_in_url() { Needs::Random } else { Needs::Never }
    }

    /// A value with no quotes, which may be code or the next word of a sentence.
    fn bare(&self, rest: &str) -> Option<Range<usize>> {
        let ends: &[char] = match self.separator {
            Separator::Comma | Separator::Argument => return None,
            Separator::Field | Separator::Element => &['<', ']'],
            _ if self.is_in_url() => &['&', '#', ')', '<', '>'],
            Separator::Equals if !self.is_in_capitals() || self.before.ends_with(';') => &[';', '&', ','],
            _ => &[],
        };
        // A quote that is not closed nearby may open a long value.
        let start = usize::from(rest.starts_with(QUOTES) && rest.len() > JUDGED_BYTES);
        let judged = clip(&rest[start..], JUDGED_BYTES);
        let word = judged[..bare_length(judged, ends)].split("</").next()?;
        let value = word.trim_end_matches([',', ';', '.', ':', ')', '}', ']', '\\', '?']);
        if is_expression(value) || word.ends_with("...") || start > 0 && word.len() < judged.len() {
            return None;
        }
        let is_closed = ["</", "]]>"].iter().any(|end| judged[word.len()..].trim_start().starts_with(end));
        let is_cut = word.len() == judged.len() && start + judged.len() < rest.len();
        if self.separator == Separator::Element && !is_closed && !is_cut {
            return None;
        }
        let after = judged[value.len()..].lines().next().unwrap_or_default().trim();
        is_credential(value, self.needs_when_bare(value, after))
            .then(|| start..start + if is_cut { bare_length(&rest[start..], ends) } else { value.len() })
    }

    /// `after` is the rest of the value's line.
    fn needs_when_bare(&self, value: &str, after: &str) -> Needs {
        let is_argument = after.starts_with([',', ')', ';']);
        let ends_line = after.is_empty() || after.starts_with('#') || after.starts_with(QUOTES);
        let is_setting =
            self.separator == Separator::Equals && !is_argument || self.separator == Separator::Colon && ends_line;
        let is_number = value.len() >= 4 && value.bytes().all(|byte| byte.is_ascii_digit());
        match (self.holds, self.separator) {
            (Holds::Doubtful, _) => self.needs_of_doubtful(),
            // A test runner's verdict, and the shell's own variable.
            (_, Separator::Colon) if self.name == "PASS" => Needs::Never,
            _ if self.name.ends_with("PWD") && value.starts_with('/') => Needs::Never,
            (Holds::Password | Holds::Secret | Holds::Key, _) if self.is_literal() => Needs::Anything,
            _ if self.is_literal() && self.is_in_capitals() && !is_number => Needs::Anything,
            _ if self.is_literal() => Needs::Mixed,
            _ if self.is_declared() || is_variable(value, !is_setting) => Needs::Never,
            (Holds::Password, _) if is_number => Needs::Anything,
            (Holds::Password, Separator::Operator) if ends_line => Needs::Anything,
            (Holds::Password, Separator::Sentence) if ends_line || after.starts_with(['.', ',']) => Needs::NoQuality,
            (Holds::Password | Holds::Secret | Holds::Key, _) if is_setting => Needs::Anything,
            (Holds::Password, _) => Needs::Mixed,
            (_, Separator::Space) => Needs::Random,
            _ => Needs::Mixed,
        }
    }
}

/// The inside of the quotes that `text` starts with, if they close on the same line.
fn quoted(text: &str) -> Option<Range<usize>> {
    let text = clip(text, JUDGED_BYTES);
    // Python's prefixes, as in `b"…"`.
    let opening = usize::from(text.starts_with(['b', 'r', 'u']));
    let quote = text[opening..].chars().next().filter(|first| QUOTES.contains(first))?;
    let inside = text[opening + 1..].lines().next()?;
    // This quote closes a string that holds the name, as in `print("password: " + given)`.
    let is_code = inside.starts_with([';', ')', '.', '+', '}', ']']) && !inside[1..].starts_with(char::is_alphanumeric);
    if is_code || inside.starts_with([' ', ',']) {
        return Some(0..0);
    }
    let (length, _) =
        inside.match_indices(quote).find(|&(at, _)| at == 0 || !inside[at + 1..].starts_with(char::is_alphanumeric))?;
    Some(opening + 1..opening + 1 + length)
}

fn bare_length(text: &str, ends: &[char]) -> usize {
    let is_end =
        |each: char| each.is_whitespace() || QUOTES.contains(&each) || each >= '\u{3000}' || ends.contains(&each);
    text.find(is_end).unwrap_or(text.len())
}

/// The second word of a value such as `"Basic …"`.
fn after_scheme(text: &str) -> Option<Range<usize>> {
    static SCHEME: LazyLock<Regex> = LazyLock::new(|| {
        compile(r#"^["'`]?(?i:bearer|basic|token|api-?key|key|bot|negotiate|ntlm|ssws|oauth|splunk) +"#)
    });
    let start = SCHEME.find(text.as_bytes())?.end();
    Some(start..start + text[start..start + bare_length(&text[start..], &[',', ';', ')'])].trim_end_matches('.').len())
}

/// Gives `found` the values that are not plain settings in a list such as `theme=dark; sid=…`, which
/// starts at `next`. Returns where the list ends.
fn cookies(text: &str, mut next: usize, mut found: impl FnMut(Range<usize>)) -> usize {
    static COOKIE: LazyLock<Regex> = LazyLock::new(|| compile(r#"^(?:["'`]|; ?)?([\w.-]+)=([^\s;"'`]*)"#));
    static SESSION: LazyLock<Regex> =
        LazyLock::new(|| compile(r"(?i)sess|sid|auth|token|jwt|login|remember|pass|secret|key"));
    while let Some(groups) = COOKIE.captures(&text.as_bytes()[next..]) {
        let value = next + groups[0].len() - groups[2].len()..next + groups[0].len();
        next = value.end;
        let needs = if SESSION.is_match(&groups[1]) { Needs::Anything } else { Needs::Random };
        if is_credential(&text[value.clone()], needs) {
            found(value);
        }
    }
    next
}
