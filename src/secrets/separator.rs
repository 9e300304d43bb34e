//! What joins a name to its value.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::rule::compile;

/// Each group is a [`Separator`], in order.
const LINK: &str = r#"(?x)^(?:
    ( ["']? \s+ (?i:value|content) \s* [=:] \ * | ["'], \s* "value": \s* | </(?:key|name)> \s* <(?:string|value)>
        | :\ [|>]-? \r?\n \ + )
  | ( ["']? (?:\ [\w:-]+="[^"\n]*")* > \s* (?:<!\[CDATA\[)? )
  | ( (?: ["'`\]] | ["']\] )? (?: \ * (?:[!=]==? | [:?]= | <-) | : \ * &? (?:'static\ )? [A-Za-z]+ \ + = | \ string\ = | \ + = ) [\ \t>]*
        | (?: ["'`\]] | ["']\] ) =>? \ * | => \ * | = \ + )
  | ( = )
  | ( (?: ["'`?] | \*\* )? [\ \t]* (?: :(?:\*\*)? | (?u:：) ) [\ \t]* )
  | ( ["'] \ * , \s* )
  | ( \( | (?: ["'] \]? \)? )? \ + (?:\|\||\?\?) \ + )
  | ( (?:\ (?:for|of|on|to)(?:\ [\w.@'-]+){1,4}?)? (?: \ (?:is|ist|was)(?:\ now|\ set\ to)?:? | : ) \ + | (?u:は|是|为) )
  | ( (?:\ to | \ +\|)? [\ \t]+ )
)"#;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    /// `name="password" value="VALUE"`, or a YAML block.
    Field,
    /// `<password>VALUE`.
    Element,
    /// `password = VALUE`, `password => VALUE`.
    Operator,
    /// `PASSWORD=VALUE`.
    Equals,
    /// `password: VALUE`.
    Colon,
    /// `set("password", "VALUE")`.
    Comma,
    /// `setPassword("VALUE")`, `env.PASSWORD || "VALUE"`.
    Argument,
    /// `the password is VALUE`.
    Sentence,
    /// `--password VALUE`, or the next cell of a table.
    Space,
}

impl Separator {
    /// The separator that `after` starts with, and its length. `before` and `after` are on each side of a name.
    pub fn between(before: &str, after: &str) -> Option<(Self, usize)> {
        use Separator::*;
        static LINKS: LazyLock<Regex> = LazyLock::new(|| compile(LINK));
        let groups = LINKS.captures(after.as_bytes()).filter(|_| !after.starts_with("::"))?;
        let separators = [Field, Element, Operator, Equals, Colon, Comma, Argument, Sentence, Space];
        let (separator, _) = separators.into_iter().zip(groups.iter().skip(1)).find(|(_, group)| group.is_some())?;
        let follows = |openings: &[&str]| openings.iter().any(|opening| before.ends_with(opening));
        let fits = match separator {
            Element => {
                let tag = before
                    .strip_suffix(':')
                    .map_or(before, |prefixed| prefixed.trim_end_matches(char::is_alphanumeric));
                tag.ends_with('<') || follows(&["name=\"", "key=\""])
            }
            // In a list of strings, the next is not this one's value.
            Comma => follows(&["(\"", "('"]),
            // Nor is an arm of a `match`.
            Operator if after.starts_with(" =>") => !before.ends_with("::") && !after.starts_with(" => b\""),
            _ => true,
        };
        fits.then_some((separator, groups.get_match().end()))
    }
}
