//! The values in a text: numbers, versions, dates, times, URLs, commands and exact names.
//!
//! [`find`] parses them, in any script and ordinary spelling. [`Statement`] tells whether another
//! text gives the same value. Spellings are data: a new one goes in `vocabulary.txt`.

mod calendar;
mod clock;
mod literal;
mod number;
mod statement;
mod token;
mod vocabulary;

use std::ops::Range;

use jiff::civil::Date;

use self::token::Tokens;
pub use self::{
    calendar::{Day, Period, Relative},
    number::Number,
    statement::{Statement, Verdict},
};

/// One meaning of a piece of text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Number(Number),
    /// Numbers joined by signs, such as a version, an IP address or a fraction, as they are written.
    Dotted(String),
    Day(Day),
    /// A day that depends on when it was said.
    Relative(Relative),
    /// From 1 for Monday.
    Weekday(i8),
    /// How often something happens.
    Every(Period),
    /// Minutes after midnight.
    Time(i16),
    Url,
    /// Several words between backticks.
    Command,
    /// A path, flag, address, code or other identifier.
    Name,
}

/// A value, and where it stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub range: Range<usize>,
    /// What it can mean, likeliest first: `3/5` may be either of two days, or a fraction.
    pub readings: Vec<Value>,
    /// It is spelled in words, which prose also uses in passing: "one of", "on Mondays".
    pub in_words: bool,
}

impl Found {
    /// Whether it is first of all a date, written out or counted from the day on which it was said.
    pub fn is_a_day(&self) -> bool {
        matches!(self.readings.first(), Some(Value::Day(_) | Value::Relative(_)))
    }

    /// Whether it is a number, date or time, and not a piece of text such as a name.
    pub fn is_a_quantity(&self) -> bool {
        !matches!(self.readings[..], [Value::Name | Value::Command | Value::Url])
    }
}

/// A value that starts at some token, and the token after it.
struct Parsed {
    end: usize,
    readings: Vec<Value>,
    in_words: bool,
}

impl Parsed {
    fn new(end: usize, readings: impl IntoIterator<Item = Value>) -> Self {
        Self { end, readings: readings.into_iter().collect(), in_words: false }
    }

    fn in_words(self) -> Self {
        Self { in_words: true, ..self }
    }
}

/// Every value in `text`, in order.
pub fn find(text: &str) -> Vec<Found> {
    scan(&Tokens::of(text).with_number_words(), literal::parse)
}

/// The dates that are written out in `text`, whole or in part. An ambiguous one gives each reading.
pub fn days(text: &str) -> Vec<(Range<usize>, Day)> {
    let (tokens, mut days, mut at) = (Tokens::of(text), Vec::new(), 0);
    while at < tokens.len() {
        let Parsed { end, readings, .. } = calendar::written(&tokens, at).unwrap_or(Parsed::new(at + 1, []));
        let readings =
            readings.into_iter().filter_map(|value| if let Value::Day(day) = value { Some(day) } else { None });
        days.extend(readings.map(|day| (tokens.range(at..end), day)));
        at = end;
    }
    days
}

/// Those of the [`days`] that have a day, a month and a year.
pub fn dates(text: &str) -> Vec<(Range<usize>, Date)> {
    days(text).into_iter().filter_map(|(range, day)| Some((range, day.exact()?))).collect()
}

/// Whether `word` names a month, or marks one.
pub fn is_month(word: &str) -> bool {
    let is_one =
        |token: &str| vocabulary::kinds(token).any(|kind| ["month", "short-month", "month-mark"].contains(&kind));
    // Indexing asks this of every word, and most are a token as they stand.
    if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return is_one(word);
    }
    let tokens = Tokens::of(word);
    tokens.len() == 1 && is_one(tokens.text(0))
}

/// `literal` says where text is taken as it is written, and not as the numbers in it.
fn scan(tokens: &Tokens, literal: fn(&Tokens, usize) -> Option<Parsed>) -> Vec<Found> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < tokens.len() {
        let plain = tokens.word(at, "plain").map(|(end, _)| Parsed::new(end, []));
        let parsers = [literal, calendar::written, calendar::spoken, clock::parse, number::parse];
        let mut parses: Vec<_> =
            plain.into_iter().chain(parsers.iter().filter_map(|parse| parse(tokens, at))).collect();
        // The longest parse wins, and those as long are other readings of it.
        let end = parses.iter().map(|parsed| parsed.end).max().unwrap_or(at + 1);
        parses.retain(|parsed| parsed.end == end);
        if !parses.is_empty() && parses.iter().all(|parsed| !parsed.readings.is_empty()) {
            let in_words = parses.iter().any(|parsed| parsed.in_words);
            let readings = parses.into_iter().flat_map(|parsed| parsed.readings).collect();
            found.push(Found { range: tokens.range(at..end), readings, in_words });
        }
        at = end;
    }
    calendar::complete_ranges(&mut found);
    found
}
