//! Whether what someone said gives a value.

use jiff::civil::Date;

use super::{
    Day, Found, Number, Period, Relative, Value,
    literal::{self, Strictness},
    scan,
    token::{Kind, Tokens},
};

/// How a statement bears on a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Absent,
    /// It has a longer command that starts with this one.
    Shortened,
    /// It was said on that day, and names none.
    WhenSaid,
    /// It has the value, or the date can be worked out from it.
    Given,
}

/// Some words, with the day on which they were said.
pub struct Statement<'t> {
    text: &'t str,
    tokens: Tokens<'t>,
    day: Option<Date>,
    values: Vec<Found>,
    /// The numbers inside its URLs, commands and names too.
    inner: Vec<Found>,
}

impl<'t> Statement<'t> {
    pub fn new(text: &'t str, day: Option<Date>) -> Self {
        let tokens = Tokens::of(text).with_number_words();
        Self { values: scan(&tokens, literal::parse), inner: scan(&tokens, literal::opened), text, tokens, day }
    }

    pub fn text(&self) -> &'t str {
        self.text
    }

    pub fn day(&self) -> Option<Date> {
        self.day
    }

    pub fn is_given(&self, other: &Statement, value: &Found) -> bool {
        self.gives(other, value) == Verdict::Given
    }

    pub fn values(&self) -> &[Found] {
        &self.values
    }

    pub fn spelling(&self, value: &Found) -> &'t str {
        &self.text[value.range.clone()]
    }

    /// Whether this gives `value`, which `other` holds.
    pub fn gives(&self, other: &Statement, value: &Found) -> Verdict {
        let spelling = other.spelling(value).trim_matches('`');
        value.readings.iter().map(|reading| self.gives_reading(reading, spelling)).max().unwrap_or(Verdict::Absent)
    }

    /// Whether `own`, one of its values, is where `value` comes from.
    pub fn is_source(&self, own: &Found, other: &Statement, value: &Found) -> bool {
        let alone = Statement::new(self.spelling(own), self.day);
        let follows = |wanted| own.readings.iter().any(|said| self.follows(said, wanted));
        value.readings.iter().any(follows) || alone.gives(other, value) == Verdict::Given
    }

    fn gives_reading(&self, wanted: &Value, spelling: &str) -> Verdict {
        let is_given = match wanted {
            Value::Url => self.has_url(spelling),
            Value::Command => return self.has_command(spelling),
            Value::Name => {
                self.has_name(spelling)
                    || self.values.iter().any(|own| self.spelling(own).trim_matches('`') == spelling)
            }
            _ => self
                .values
                .iter()
                .chain(&self.inner)
                .flat_map(|own| &own.readings)
                .any(|said| self.follows(said, wanted)),
        };
        let is_when_said = self.day.is_some_and(|today| match wanted {
            Value::Day(day) => day.month.or(day.year.map(|_| 0)).is_some() && day.covers(today),
            Value::Number(number) => as_year(number) == Some(today.year()),
            _ => false,
        });
        match (is_given, is_when_said) {
            (true, _) => Verdict::Given,
            (_, true) => Verdict::WhenSaid,
            _ => Verdict::Absent,
        }
    }

    fn follows(&self, said: &Value, wanted: &Value) -> bool {
        let any_day = |test: &dyn Fn(Date) -> bool| self.days(said).any(test);
        match (said, wanted) {
            (Value::Url | Value::Command | Value::Name, _) => false,
            (Value::Number(said), Value::Number(wanted)) if said.agrees_with(wanted) => true,
            // "At 3" may be any 3 o'clock.
            (Value::Number(said), Value::Time(time)) => {
                let hour = said.whole().filter(|hour| said.unit.is_none() && (0..=24).contains(hour));
                hour.is_some_and(|hour| [hour, hour + 12].map(|hour| hour % 24 * 60).contains(&i64::from(*time)))
            }
            (Value::Time(time), Value::Number(wanted)) => {
                wanted.unit.is_none()
                    && wanted.whole().is_some_and(|hour| hour <= 24 && i64::from(*time) % 720 == hour % 12 * 60)
            }
            (Value::Number(said), Value::Day(Day { year, month: None, day: None })) => as_year(said) == *year,
            (Value::Relative(Relative::Weekday(said, _)), Value::Weekday(wanted)) => said == wanted,
            (Value::Day(said), Value::Day(wanted)) if is_part_of(wanted, said) => true,
            // With no day to count from, the year can only be taken on trust.
            (Value::Day(said @ Day { year: None, month: Some(_), .. }), Value::Day(wanted)) if self.day.is_none() => {
                is_part_of(&Day { year: None, ..*wanted }, said)
            }
            (Value::Number(_), Value::Number(_) | Value::Weekday(_)) => false,
            (_, Value::Day(wanted)) => any_day(&|date| wanted.covers(date)),
            (_, Value::Number(wanted)) => as_year(wanted).is_some_and(|year| any_day(&|date| date.year() == year)),
            (Value::Day(_) | Value::Relative(_), Value::Weekday(wanted)) => {
                any_day(&|date| date.weekday().to_monday_one_offset() == *wanted)
            }
            _ => said == wanted,
        }
    }

    /// The dates that `said` can stand for. For a month or a year, those are its first and last days.
    fn days(&self, said: &Value) -> impl Iterator<Item = Date> {
        let around = |from: i64, to: i64| (from..=to).filter_map(|days| Period::Day.after(self.day?, days));
        let on = |weekday: i8, from, to| {
            around(from, to).filter(move |d| d.weekday().to_monday_one_offset() == weekday).collect()
        };
        let is_end = |date: &Date| date.day() == 1 || *date == date.last_of_month();
        let counted = |period: Period, count| Vec::from_iter(self.day.and_then(|today| period.after(today, count)));
        let since_monday = self.day.map_or(0, |today| i64::from(today.weekday().to_monday_zero_offset()));
        let days: Vec<Date> = match *said {
            Value::Day(Day { year: Some(year), month, day: None }) => {
                let (first, last) = (Date::new(year, month.unwrap_or(1), 1), Date::new(year, month.unwrap_or(12), 1));
                first.into_iter().chain(last.map(Date::last_of_month)).collect()
            }
            Value::Day(day @ Day { year: Some(_), .. }) => day.exact().into_iter().collect(),
            Value::Day(day @ Day { month: None, .. }) => around(-62, 62).filter(|date| day.covers(*date)).collect(),
            Value::Day(day) => {
                around(-366, 366).filter(|date| day.covers(*date) && (day.day.is_some() || is_end(date))).collect()
            }
            Value::Weekday(weekday) | Value::Relative(Relative::Weekday(weekday, 0)) => on(weekday, -7, 7),
            Value::Relative(Relative::Weekday(weekday, ..0)) => on(weekday, -13, -1),
            Value::Relative(Relative::Weekday(weekday, weeks)) => {
                on(weekday, 7 * i64::from(weeks) - 6, 7 * i64::from(weeks) + 6)
            }
            Value::Relative(Relative::Ago(period, count)) => counted(period, -count),
            Value::Relative(Relative::Ahead(period, count)) => counted(period, count),
            Value::Relative(Relative::During(Period::Week, weeks)) => {
                around(7 * weeks - since_monday - 1, 7 * weeks - since_monday + 6).collect()
            }
            Value::Relative(Relative::During(period, count)) => {
                let ends = |day: Date| match period {
                    Period::Month => [day.first_of_month(), day.last_of_month()],
                    Period::Year => [day.first_of_year(), day.last_of_year()],
                    _ => [day; 2],
                };
                counted(period, count).into_iter().flat_map(ends).collect()
            }
            Value::Relative(Relative::EndOf(Period::Week)) => around(-since_monday - 2, 6 - since_monday)
                .filter(|d| d.weekday().to_monday_one_offset() >= 5)
                .collect(),
            Value::Relative(Relative::EndOf(Period::Month)) => self.day.map(Date::last_of_month).into_iter().collect(),
            Value::Relative(Relative::EndOf(_)) => self.day.map(Date::last_of_year).into_iter().collect(),
            Value::Number(length) if !self.is_counted_from_today(said) => self.spanned_by(length),
            _ => Vec::new(),
        };
        days.into_iter()
    }

    fn is_counted_from_today(&self, length: &Value) -> bool {
        let is_relative = |value: &Value| matches!(value, Value::Relative(_));
        self.values.iter().any(|own| own.readings.contains(length) && own.readings.iter().any(is_relative))
    }

    /// The far ends of a length of time that starts or ends today, or on a day that is named.
    fn spanned_by(&self, length: Number) -> Vec<Date> {
        let Some((period, count)) = length.unit.and_then(Period::named).zip(length.whole()) else { return Vec::new() };
        let named =
            self.values.iter().flat_map(|own| own.readings.first()).filter(|said| !matches!(said, Value::Number(_)));
        let starts = self.day.into_iter().chain(named.take(8).flat_map(|said| self.days(said)));
        // Ten days from the 1st end on the 10th or the 11th.
        let ends = |start| {
            [
                period.after(start, count),
                period.after(start, count).and_then(|end| end.yesterday().ok()),
                period.after(start, -count),
            ]
        };
        starts.filter(|_| period != Period::Hour).flat_map(ends).flatten().collect()
    }

    fn has_url(&self, url: &str) -> bool {
        let parts = |url: &str| {
            let (scheme, rest) = url.trim_matches('`').split_once("://").unwrap_or_default();
            let (host, path) = rest.trim_end_matches('/').split_once('/').unwrap_or((rest.trim_end_matches('/'), ""));
            (scheme.to_lowercase(), host.to_lowercase(), path.replace('\\', ""))
        };
        let bare = Tokens::of(url.split_once("://").map_or(url, |(_, rest)| rest));
        // It may have been said inside a command, or with no scheme.
        let urls = (0..self.tokens.len()).filter_map(|at| Some(at..literal::url(&self.tokens, at)?.end));
        urls.into_iter().any(|own| parts(self.tokens.raw(own)) == parts(url))
            || literal::places(&self.tokens, &bare, Strictness::Command)
                .any(|at| at.start == 0 || self.tokens.text(at.start - 1) != "/")
    }

    fn has_command(&self, command: &str) -> Verdict {
        let is_cut = |place: &std::ops::Range<usize>| {
            let bytes = self.tokens.range(place.clone());
            let is_quoted_longer = |own: &Found| {
                own.readings == [Value::Command] && own.range.start + 1 == bytes.start && own.range.end > bytes.end + 2
            };
            let goes_on = self.tokens.text(place.end) == "-"
                && self.tokens.is_glued(place.end + 1)
                && self.tokens.text(place.end + 1) != ">";
            goes_on || self.values.iter().any(is_quoted_longer) && !"&|;".contains(self.tokens.text(place.end))
        };
        let wanted = Tokens::of(command);
        let places = literal::places(&self.tokens, &wanted, Strictness::Command);
        places
            .map(|place| if is_cut(&place) { Verdict::Shortened } else { Verdict::Given })
            .max()
            .unwrap_or(Verdict::Absent)
    }

    fn has_name(&self, name: &str) -> bool {
        let strictness = if name.starts_with('-') { Strictness::Command } else { Strictness::Name };
        let has = |name| literal::places(&self.tokens, &Tokens::of(name), strictness).next().is_some();
        let is_code = |part: &&str| {
            let part = Tokens::of(part);
            part.len() > 1 && (0..part.len()).any(|at| part.is(at, Kind::Word))
        };
        // Prose hangs its own words on a name: `S3-backed`.
        let mut codes = name.split('-').filter(is_code).peekable();
        let has_numbers = name.split('-').any(|part| part.starts_with(|first: char| first.is_ascii_digit()));
        has(name) || strictness == Strictness::Name && !has_numbers && codes.peek().is_some() && codes.all(has)
    }
}

fn as_year(number: &Number) -> Option<i16> {
    number.whole()?.try_into().ok().filter(|year| number.unit.is_none() && (1800..2200).contains(year))
}

/// Whether `whole` has each part that `part` gives.
fn is_part_of(part: &Day, whole: &Day) -> bool {
    part.year.is_none_or(|_| part.year == whole.year)
        && part.month.is_none_or(|_| part.month == whole.month)
        && part.day.is_none_or(|_| part.day == whole.day)
}
