//! URLs, commands and names: values that are compared as they are written.

use super::{
    Parsed, Value, calendar, clock, number,
    token::{Kind, Tokens},
};

/// Bounds the search for the end of one literal.
const MOST_TOKENS: usize = 400;

/// The literal that starts at `at`.
pub(super) fn parse(tokens: &Tokens, at: usize) -> Option<Parsed> {
    in_backticks(tokens, at).or_else(|| url(tokens, at)).or_else(|| name(tokens, at))
}

/// Takes nothing as a literal but the single digits inside one, so that the numbers in the rest are found.
pub(super) fn opened(tokens: &Tokens, at: usize) -> Option<Parsed> {
    let is_lone_digit = tokens.digits(at + 1).is_some_and(|digits| digits.len() == 1) && !tokens.has_sign(at + 2, ".");
    let is_inside = tokens.is(at, Kind::Word) && tokens.is_glued(at + 1) && tokens.text(at) != "v";
    (is_lone_digit && is_inside).then(|| Parsed::new(at + 2, []))
}

fn in_backticks(tokens: &Tokens, at: usize) -> Option<Parsed> {
    let close = (tokens.text(at) == "`").then(|| (at + 1..at + MOST_TOKENS).find(|&end| tokens.text(end) == "`"))??;
    if (at + 1..close).all(|inside| tokens.is(inside, Kind::Sign)) {
        return Some(Parsed::new(close + 1, []));
    }
    let whole = [url, calendar::written, clock::parse, number::parse].map(|parse| parse(tokens, at + 1));
    let has_spaces = (at + 2..close).any(|inside| !tokens.is_glued(inside));
    let value = whole.into_iter().flatten().find(|parsed| parsed.end == close && !parsed.in_words);
    let literal = if has_spaces { Value::Command } else { Value::Name };
    Some(Parsed::new(close + 1, value.map_or(vec![literal], |parsed| parsed.readings)))
}

pub(super) fn url(tokens: &Tokens, at: usize) -> Option<Parsed> {
    let has_scheme =
        tokens.is(at, Kind::Word) && [":", "/", "/"].iter().zip(at + 1..).all(|(sign, at)| tokens.has_sign(at, sign));
    let continues = |at: &usize| {
        tokens.is_glued(*at) && tokens.raw(*at..at + 1).is_ascii() && !"<>()[]\"'`*|".contains(tokens.text(*at))
    };
    let mut end = has_scheme.then(|| (at + 4..at + MOST_TOKENS).take_while(continues).last())?? + 1;
    while tokens.has_sign(end - 1, ".,:;!?") {
        end -= 1;
    }
    Some(Parsed::new(end, [Value::Url]))
}

/// Words and digits that signs join into a path, flag, address or code. Prose such as
/// `successes/atomicity`, `well-kept` and `e.g.` is none.
fn name(tokens: &Tokens, start: usize) -> Option<Parsed> {
    if tokens.is_glued(start) && tokens.is_alphanumeric(start - 1) {
        return None;
    }
    let is_lead =
        |at: &usize| tokens.is(*at, Kind::Sign) && "-/~.".contains(tokens.text(*at)) && tokens.is_glued(at + 1);
    let first = start + (start..start + 3).take_while(is_lead).count();
    let lead = tokens.raw(start..first);
    let is_marked = lead == "--" || lead.ends_with('/');
    if !tokens.is_alphanumeric(first) || !is_marked && !lead.is_empty() {
        return None;
    }
    let run = |signs: &str| {
        let mut end = first + 1;
        while end - start < MOST_TOKENS {
            let next = end + (end..end + 2).take_while(|&at| tokens.has_sign(at, signs)).count();
            if !(tokens.is_glued(next) && tokens.is_alphanumeric(next)) {
                break;
            }
            end = next + 1;
        }
        end
    };
    let is_long_word = |at: usize| tokens.is(at, Kind::Word) && tokens.text(at).len() > 1;
    let has_extension =
        |end: usize| (first + 1..end).any(|at| tokens.text(at) == "." && is_long_word(at - 1) && is_long_word(at + 1));
    let with_slashes = run("._-/@");
    if is_marked && tokens.is(first, Kind::Word) && tokens.word(start, "every").is_none() || has_extension(with_slashes)
    {
        return Some(Parsed::new(with_slashes, [Value::Name]));
    }
    let end = run("._-@");
    let has = |kind| (first..end).any(|at| tokens.is(at, kind));
    let is_joined = (first..end).any(|at| matches!(tokens.text(at), "_" | "@"));
    // `16GB`, `3pm`, `v2.1` and `30-day` are numbers, and `3-bedroom` starts with one.
    let number_end = [calendar::written, clock::parse, number::parse]
        .iter()
        .filter_map(|parse| parse(tokens, start))
        .map(|parsed| parsed.end)
        .max();
    let is_number =
        number_end.is_some_and(|after| after >= end || tokens.text(after) == "-" || tokens.text(after - 1) == "t");
    let is_code = has(Kind::Word) && (has(Kind::Digits) && !is_number || is_joined);
    (lead.is_empty() && is_code).then(|| Parsed::new(end, [Value::Name]))
}

/// How much of what stands around a literal makes it another one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strictness {
    /// `gpt4o` is `GPT-4o`, and `main.rs` is in `src/main.rs`.
    Name,
    /// Every hyphen and slash counts: `--force` is not `--force-with-lease`.
    Command,
}

/// The token after each place in `text` where `wanted` stands whole. `<name>` in it stands for any word.
pub(super) fn places<'t>(
    text: &'t Tokens,
    wanted: &Tokens,
    strictness: Strictness,
) -> impl Iterator<Item = std::ops::Range<usize>> + 't {
    let is_strict = strictness == Strictness::Command;
    let counts =
        move |tokens: &Tokens, at: usize| !"`\"'".contains(tokens.text(at)) && (is_strict || tokens.text(at) != "-");
    let mut pattern = Vec::new();
    let mut rest = (0..wanted.len()).filter(|&at| counts(wanted, at)).peekable();
    while let Some(at) = rest.next() {
        let close = (at + 2..at + 8).find(|&end| wanted.text(at) == "<" && wanted.text(end) == ">");
        while rest.next_if(|inside| close.is_some_and(|close| *inside <= close)).is_some() {}
        // `-r` and `-R` are different flags.
        let is_flag = is_strict && at > 0 && wanted.text(at - 1) == "-" && wanted.text(at).len() == 1;
        pattern.push(
            close.is_none().then(|| (wanted.text(at).to_owned(), is_flag.then(|| wanted.raw(at..at + 1).to_owned()))),
        );
    }
    // A method is the same whatever it is called on.
    let is_call = !is_strict && wanted.text(wanted.len().saturating_sub(1)) == ")";
    while pattern.len() > 1
        && pattern.last().is_some_and(|last| last.as_ref().is_some_and(|(text, _)| "/()".contains(text)))
    {
        pattern.pop();
    }
    let joins = move |sign: usize, beyond: usize| {
        let is_part = is_strict || text.is(beyond, Kind::Digits) || text.text(beyond).len() < 3;
        let signs = if is_strict {
            "._-/?#="
        } else if is_part {
            "._-"
        } else {
            "._"
        };
        text.has_sign(sign, signs) && text.is_glued(sign + 1) && text.is_alphanumeric(beyond)
    };
    (0..text.len()).filter(move |&start| counts(text, start)).filter_map(move |start| {
        let mut end = start;
        for part in &pattern {
            end = (end..text.len()).find(|&at| counts(text, at))?;
            match part {
                Some((word, raw))
                    if word == text.text(end) && raw.as_ref().is_none_or(|raw| raw == text.raw(end..end + 1)) =>
                {
                    end += 1
                }
                Some(_) => return None,
                None => {
                    end += 1 + (end + 1..).take_while(|&at| text.is_glued(at) && !"`\"".contains(text.text(at))).count()
                }
            }
        }
        let is_longer_before = text.is_glued(start)
            && text.is_alphanumeric(start)
            && (text.is_alphanumeric(start - 1) || start > 1 && !is_call && joins(start - 1, start - 2));
        let is_longer_after =
            text.is_glued(end) && text.is_alphanumeric(end) && text.is_alphanumeric(end - 1) || joins(end, end + 1);
        (end > start && !is_longer_before && !is_longer_after).then_some(start..end)
    })
}
