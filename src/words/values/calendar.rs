//! Days: those that are written out, and those that depend on when they were said.

use std::ops::Range;

use jiff::{Span, civil::Date};

use super::{
    Found, Number, Parsed, Value, number,
    token::{Kind, Tokens},
};

/// A date, of which any part may be left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Day {
    pub year: Option<i16>,
    pub month: Option<i8>,
    pub day: Option<i8>,
}

impl Day {
    fn new(year: Option<i16>, month: Option<i16>, day: Option<i16>) -> Option<Self> {
        let part =
            |part: Option<i16>, most| part.map_or(Some(None), |n| (1..=most).contains(&n).then_some(Some(n as i8)));
        Some(Self { year, month: part(month, 12)?, day: part(day, 31)? })
    }

    /// The date, if no part is left out.
    pub fn exact(self) -> Option<Date> {
        Date::new(self.year?, self.month?, self.day?).ok()
    }

    /// Whether `date` has each part that is given.
    pub(super) fn covers(self, date: Date) -> bool {
        self.year.is_none_or(|year| year == date.year())
            && self.month.is_none_or(|month| month == date.month())
            && self.day.is_none_or(|day| day == date.day())
    }
}

/// A length of time that days are counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Hour,
    Day,
    Week,
    Month,
    Year,
}

impl Period {
    pub(super) fn named(name: &str) -> Option<Self> {
        let all = [
            ("hour", Self::Hour),
            ("day", Self::Day),
            ("week", Self::Week),
            ("month", Self::Month),
            ("year", Self::Year),
        ];
        all.into_iter().find(|(known, _)| *known == name).map(|(_, period)| period)
    }

    /// The day `count` of these after `from`.
    pub fn after(self, from: Date, count: i64) -> Option<Date> {
        let span = match self {
            Self::Hour => Span::new().try_days(count / 24),
            Self::Day => Span::new().try_days(count),
            Self::Week => Span::new().try_weeks(count),
            Self::Month => Span::new().try_months(count),
            Self::Year => Span::new().try_years(count),
        };
        from.checked_add(span.ok()?).ok()
    }
}

/// A day that is counted from the day on which it was said.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relative {
    /// Some time in a day, week, month or year before or after this one: "tomorrow", "last month".
    During(Period, i64),
    /// "Three days ago".
    Ago(Period, i64),
    /// "In two weeks", which may also be how long something always takes.
    Ahead(Period, i64),
    /// A weekday, with 0 for "this", 1 for "next" and -1 for "last".
    Weekday(i8, i8),
    /// "The end of the month", which may also be that of every month.
    EndOf(Period),
}

/// The date that is written out from `at`.
pub(super) fn written(tokens: &Tokens, at: usize) -> Option<Parsed> {
    in_digits(tokens, at).or_else(|| with_marks(tokens, at)).or_else(|| with_month_name(tokens, at))
}

fn days(end: usize, days: impl IntoIterator<Item = Option<Day>>) -> Option<Parsed> {
    let mut parsed = Parsed::new(end, days.into_iter().flatten().map(Value::Day));
    parsed.readings.dedup();
    Some(parsed).filter(|parsed| !parsed.readings.is_empty())
}

fn year(digits: &str) -> Option<i16> {
    digits.parse().ok().filter(|year| digits.len() == 4 && (1800..2200).contains(year))
}

fn in_digits(tokens: &Tokens, at: usize) -> Option<Parsed> {
    let (first, mark, second) = (tokens.digits(at)?, tokens.text(at + 1), tokens.digits_after(at + 1, "-/.")?);
    let third = tokens.digits_after(at + 3, mark);
    if third.is_some() && tokens.digits_after(at + 5, ".").is_some() {
        return None;
    }
    let part = |digits: &str| digits.parse().ok().filter(|_| digits.len() <= 2);
    let either = |end, year| {
        let (first, second) = (Some(part(first)?), Some(part(second)?));
        days(end, [Day::new(year, second, first), Day::new(year, first, second).filter(|_| mark != ".")])
    };
    match (year(first), third) {
        (Some(year), Some(third)) => {
            // The `T` of a timestamp belongs to neither the date nor the time.
            let end = at + 5 + usize::from(tokens.text(at + 5) == "t" && tokens.is_glued(at + 6));
            days(end, [Day::new(Some(year), Some(part(second)?), Some(part(third)?))])
        }
        (Some(year), None) if mark != "." && second.len() == 2 => {
            days(at + 3, [Day::new(Some(year), part(second), None)])
        }
        (None, Some(third)) if third.len() == 4 => either(at + 5, Some(year(third)?)),
        (None, Some(third)) if third.len() == 2 && mark != "-" => either(at + 5, Some(2000 + part(third)?)),
        (None, None) if mark == "/" && second.len() == 4 => {
            days(at + 3, [Day::new(Some(year(second)?), Some(part(first)?), None)])
        }
        (None, None) if mark == "/" => {
            let mut parsed = either(at + 3, None)?;
            parsed.readings.push(Value::Dotted(format!("{first}/{second}")));
            Some(parsed)
        }
        // German writes `8.5.`, which is also a number at the end of a sentence.
        (None, None) if mark == "." && tokens.has_sign(at + 3, ".") && tokens.language == Some("de") => {
            either(at + 3, None)
        }
        _ => None,
    }
}

/// `2026年5月8日`, or its start or end.
fn with_marks(tokens: &Tokens, start: usize) -> Option<Parsed> {
    let mut at = start;
    let [year, month, day] = ["year-mark", "month-mark", "day-mark"].map(|mark| {
        let (end, number) = number::small(tokens, at)?;
        at = tokens.word(end, mark)?.0;
        Some(number)
    });
    let is_date = year.map_or(month.or(day).is_some(), |year| year > 1800);
    days(at, [Day::new(year, month, day).filter(|_| is_date)])
}

/// `8 May 2026`, `May 8th, 2026`, `8. Mai`, `8 de mayo de 2026`, `May 2026` or only the month.
fn with_month_name(tokens: &Tokens, start: usize) -> Option<Parsed> {
    let skip_signs = |at: usize| at + usize::from(tokens.is(at, Kind::Sign) && ".,-/".contains(tokens.text(at)));
    let day_at = |at| {
        let (end, day) = number::small(tokens, at).filter(|(_, day)| (1..=31).contains(day))?;
        let is_time = tokens.digits_after(end, ":").is_some();
        (!is_time).then(|| (if tokens.is_glued(end) { tokens.skip(end, "ordinal") } else { end }, day))
    };
    let leading = day_at(start);
    let month_at = |end| tokens.skip(if tokens.text(end) == "," { end } else { skip_signs(end) }, "date-filler");
    let at = leading.map_or(start, |(end, _)| month_at(end));
    let in_full = tokens.numbered::<i16>(at, "month");
    let (mut end, month) = in_full.or_else(|| tokens.numbered(at, "short-month"))?;
    let is_capital = tokens.raw(at..end).starts_with(char::is_uppercase);
    let past_dot = end + usize::from(in_full.is_none() && tokens.has_sign(end, ".-"));
    let trailing = day_at(tokens.skip(past_dot, "date-filler")).filter(|_| leading.is_none());
    end = trailing.map_or(end, |(end, _)| end);
    let year_at = tokens.skip(skip_signs(end), "date-filler");
    let is_year = tokens.text(end) != "." || in_full.is_none();
    let year = tokens.digits(year_at).and_then(year).filter(|_| is_year);
    let day = leading.or(trailing).map(|(_, day)| day);
    let is_alone = day.is_none() && year.is_none();
    // "May" is also a verb, and short names are other words.
    if tokens.text(at) == "may" && !is_capital && year.is_none() && trailing.is_none()
        || is_alone && in_full.is_none() && tokens.text(at) != "may"
    {
        return None;
    }
    let parsed = days(year.map_or(end, |_| year_at + 1), [Day::new(year, Some(month), day)])?;
    Some(Parsed { in_words: is_alone, ..parsed })
}

/// A weekday, a relative day or a frequency that starts at `at`.
pub(super) fn spoken(tokens: &Tokens, at: usize) -> Option<Parsed> {
    let relative = |end, relative| Parsed::new(end, [Value::Relative(relative)]);
    let from_today = |kind| {
        let (end, meaning) = tokens.word(at, kind)?;
        let (count, period) = meaning.split_once(' ')?;
        Some(relative(end, Relative::During(Period::named(period)?, count.parse().ok()?)))
    };
    let of_period = |kind, value: fn(Period) -> Value| {
        let (end, period) = tokens.word(at, kind)?;
        Some(Parsed::new(end, [value(Period::named(period)?)]).in_words())
    };
    let shifted = |noun_at, shift: i8| match (tokens.numbered(noun_at, "weekday"), tokens.word(noun_at, "unit")) {
        (Some((end, weekday)), _) => Some((end, Relative::Weekday(weekday, shift))),
        (None, Some((end, unit))) if tokens.text(noun_at).len() > 2 && tokens.is(noun_at, Kind::Word) => {
            let period = Period::named(unit).filter(|period| !matches!(period, Period::Hour | Period::Day))?;
            // "Next week Friday" names one day.
            let weekday = tokens.numbered(end, "weekday").filter(|_| period == Period::Week);
            let whole = (end, Relative::During(period, shift.into()));
            Some(weekday.map_or(whole, |(end, weekday)| (end, Relative::Weekday(weekday, shift))))
        }
        _ => tokens
            .word(noun_at, "end-of")
            .filter(|(_, of)| *of == "week")
            .map(|(end, _)| (end, Relative::During(Period::Week, shift.into()))),
    };
    let shift_first = tokens.numbered(at, "shift").and_then(|(noun_at, shift)| shifted(noun_at, shift));
    // The Romance languages also say "Friday next".
    let is_romance = matches!(tokens.language, Some("es" | "fr" | "it" | "pt"));
    let shift_last = shifted(at, 0).filter(|_| is_romance).and_then(|(noun_end, _)| {
        let (end, shift) = tokens.numbered(noun_end, "shift").filter(|(_, shift)| *shift != 0)?;
        Some((end, shifted(at, shift)?.1))
    });
    let candidates = [
        // `每周一` is every Monday, and not once a week.
        tokens
            .numbered(at + usize::from(tokens.text(at) == "每"), "weekday")
            .map(|(end, weekday)| Parsed::new(end, [Value::Weekday(weekday)]).in_words()),
        of_period("every", Value::Every),
        of_period("end-of", |period| Value::Relative(Relative::EndOf(period))),
        from_today("from-today"),
        from_today("from-today-in-french").filter(|_| tokens.language == Some("fr")),
        shift_first.or(shift_last).map(|(end, day)| relative(end, day)),
    ];
    candidates.into_iter().flatten().max_by_key(|parsed| parsed.end)
}

/// The days that the number in `range` may stand for, and where that ends: "the 15th", "3 days ago".
pub(super) fn counted(tokens: &Tokens, range: Range<usize>, numbers: &[Number]) -> (usize, Vec<Value>) {
    let Range { start, end } = range;
    let Some(count) = numbers.first().and_then(Number::whole) else { return (end, Vec::new()) };
    if let Some(period) = numbers.iter().find_map(|number| Period::named(number.unit?)).filter(|p| *p != Period::Hour) {
        let marked = |after, before| {
            tokens.word(end, after).map(|(end, _)| end).or(tokens.word_before(start, before).map(|_| end))
        };
        let ago = marked("ago", "before-ago").map(|end| (end, Relative::Ago(period, count)));
        let relative = ago.or_else(|| marked("ahead", "before-ahead").map(|end| (end, Relative::Ahead(period, count))));
        return relative.map_or((end, Vec::new()), |(end, relative)| (end, vec![Value::Relative(relative)]));
    }
    let suffixed = if tokens.is_glued(end) { tokens.skip(end, "ordinal") } else { end };
    let is_day = suffixed > end || numbers[0].unit.is_none() && tokens.word_before(start, "before-day").is_some();
    let day = i16::try_from(count).ok().and_then(|day| Day::new(None, None, Some(day))).filter(|_| is_day);
    (suffixed, day.into_iter().map(Value::Day).collect())
}

/// Gives the other end of "12 to 15 May" and "May 12-15" its month.
pub(super) fn complete_ranges(found: &mut [Found]) {
    const MOST_GAP_BYTES: usize = 10;
    for at in 1..found.len() {
        let is_near = found[at].range.start.saturating_sub(found[at - 1].range.end) <= MOST_GAP_BYTES;
        for (dated, bare) in [(at - 1, at), (at, at - 1)].into_iter().filter(|_| is_near) {
            let day = match found[bare].readings.first() {
                Some(Value::Number(number)) if number.unit.is_none() => {
                    number.whole().and_then(|day| day.try_into().ok())
                }
                Some(Value::Day(Day { month: None, day, .. })) => *day,
                _ => None,
            };
            if let (Some(&Value::Day(other @ Day { month: Some(_), day: Some(_), .. })), Some(1..=31)) =
                (found[dated].readings.first(), day)
            {
                found[bare].readings.push(Value::Day(Day { day, ..other }));
            }
        }
    }
}
