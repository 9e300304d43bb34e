//! Dates as terms, so that every spelling of a day is one term.

use std::ops::Range;

use jiff::civil::Date;

use crate::words::values::{self, Day};

/// What the words of a text show of a date. Parsing is slow, and most texts show too little.
#[derive(Clone, Copy, Default)]
pub struct Signs {
    number: bool,
    month: bool,
    year: bool,
}

impl Signs {
    pub fn of_word(word: &str) -> Self {
        let number = word.starts_with(char::is_numeric);
        let digits = word.split(|sign: char| !sign.is_numeric()).filter(|_| number);
        let is_year =
            |digits: &str| digits.chars().count() == 4 && !digits.starts_with(['0', '3', '4', '5', '6', '7', '8', '9']);
        let year = digits.clone().any(is_year) || digits.count() == 3;
        Self { number, year, month: !number && word.chars().count() <= 10 && values::is_month(word) }
    }

    pub fn add(&mut self, other: Self) {
        *self =
            Self { number: self.number | other.number, month: self.month | other.month, year: self.year | other.year };
    }

    /// The dates with a number in them that `text` holds, given the signs of its words.
    pub fn days_in(self, text: &str) -> Vec<(Range<usize>, Day)> {
        let has_slashes = || {
            text.as_bytes().windows(4).any(|four| matches!(four, [b'0'..=b'9', b'/', b'0'..=b'9', b'0'..=b'9' | b'/']))
        };
        if self.year || self.number && (self.month || has_slashes()) { values::days(text) } else { Vec::new() }
    }

    pub fn has_month(self) -> bool {
        self.month
    }
}

/// The term that a query for `day` looks for, such as `2026-05-08`, `2026-05-` or `-05-08`.
pub fn term(day: Day) -> String {
    let two_digits = |part: Option<i8>| part.map(|part| format!("{part:02}")).unwrap_or_default();
    format!(
        "{}-{}-{}",
        day.year.map(|year| year.to_string()).unwrap_or_default(),
        two_digits(day.month),
        two_digits(day.day)
    )
}

/// The term of a day whose year a text leaves unsaid, and which so may be of any year.
pub fn of_any_year(day: Day) -> String {
    format!("?{}", term(Day { year: None, ..day }))
}

/// The terms by which a mention of `day` is found: its own, and those that say less.
pub fn terms(day: Day) -> Vec<String> {
    let mut terms = Vec::from(
        [None, day.day].map(|kept| [None, day.year].map(|year| term(Day { year, day: kept, ..day }))).as_flattened(),
    );
    terms.extend(day.year.is_none().then(|| of_any_year(day)));
    terms.sort_unstable();
    terms.dedup();
    terms
}

pub fn of_date(date: Date) -> Day {
    Day { year: Some(date.year()), month: Some(date.month()), day: Some(date.day()) }
}
