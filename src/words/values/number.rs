//! Numbers, with their sign, scale and unit.

use super::{
    Parsed, Value, calendar,
    token::{Kind, Tokens},
};

/// Amounts are counted in billionths, so that they compare exactly.
pub(super) const ONE: i128 = 1_000_000_000;
/// A longer run of digits is compared as it is written.
const MOST_DIGITS: usize = 18;
const SECONDS_IN: [(&str, i128); 5] =
    [("second", 1), ("minute", 60), ("hour", 3600), ("day", 86_400), ("week", 604_800)];

/// An amount of something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub(super) amount: i128,
    pub(super) unit: Option<&'static str>,
    /// Its fraction ends in a zero, which tells version 3.10 from 3.1.
    padded: bool,
}

impl Number {
    fn of(amount: i128) -> Self {
        Self { amount, unit: None, padded: false }
    }

    /// Whether the two can be one value. A unit that only one of them names is no difference.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        match (self.unit, other.unit) {
            (None, None) => (self.amount, self.padded) == (other.amount, other.padded),
            (Some(ours), Some(theirs)) if ours != theirs => self.seconds().is_some_and(|s| Some(s) == other.seconds()),
            _ => self.amount == other.amount,
        }
    }

    /// Whether one could stand in the other's place.
    pub fn measures_the_same_as(&self, other: &Self) -> bool {
        self.unit == other.unit || self.seconds().is_some() && other.seconds().is_some()
    }

    /// "One", which prose uses for more than counting.
    pub fn is_a_bare_one(&self) -> bool {
        *self == Self::of(ONE)
    }

    pub(super) fn whole(&self) -> Option<i64> {
        (self.amount % ONE == 0).then_some(self.amount / ONE)?.try_into().ok()
    }

    fn seconds(&self) -> Option<i128> {
        SECONDS_IN.iter().find(|(unit, _)| Some(*unit) == self.unit).map(|(_, each)| self.amount.saturating_mul(*each))
    }

    fn times(self, factor: i128) -> Self {
        Self { amount: self.amount.saturating_mul(factor), ..self }
    }
}

/// The number that starts at `at`, or its currency or sign does.
pub(super) fn parse(tokens: &Tokens, start: usize) -> Option<Parsed> {
    let (at, negative) = sign(tokens, start);
    let (at, currencies) = tokens.meanings(at, &["currency"]);
    let is_marked = at > start;
    let (at, also_negative) = if currencies.is_empty() { (at, false) } else { sign(tokens, at) };
    let is_version = tokens.text(at) == "v" && tokens.is_glued(at + 1);
    let at = at + usize::from(is_version);
    // "Euro 5" and "minus one test" have no sign or currency in them.
    if is_marked && tokens.is(at, Kind::Word) && !negative {
        return None;
    }
    let Parsed { end, readings, in_words } = amount(tokens, at)?;
    let (numbers, mut others): (Vec<_>, Vec<_>) = readings.into_iter().partition(|v| matches!(v, Value::Number(_)));
    let mut numbers: Vec<_> =
        numbers.into_iter().filter_map(|value| if let Value::Number(n) = value { Some(n) } else { None }).collect();
    let (mut end, mut units) = (end, currencies);
    let is_scaled = tokens.word(end, "scale").is_some();
    if let Some((after, scale)) = tokens.numbered(end, "scale") {
        // The `m` of `5m` is minutes and metres too, but not that of `$5m`.
        let (_, also_units) = tokens.meanings(end, &["unit"]);
        let unscaled = with_units(&numbers, &also_units).filter(|_| units.is_empty() && !also_units.is_empty());
        others.extend(unscaled.map(Value::Number));
        (end, numbers) = (after, numbers.into_iter().map(|number| Number::of(number.amount).times(scale)).collect());
    }
    if let Some((after, _)) = tokens.word(end, "and-a-half") {
        numbers.iter_mut().for_each(|number| number.amount += ONE / 2);
        end = after;
    }
    let unit_at = end + usize::from(tokens.has_sign(end, "-") && tokens.is_glued(end + 1));
    let (after, named) = tokens.meanings(tokens.skip(unit_at, "date-filler"), &["unit", "currency"]);
    if !named.is_empty() && tokens.word(unit_at, "plain").is_none() && !tokens.has_sign(after, "'") {
        (end, units) = (after, named);
        if let Some((after, _)) = tokens.word(end, "and-a-half") {
            numbers.iter_mut().for_each(|number| number.amount += ONE / 2);
            end = after;
        }
    } else if tokens.word(at, "one").is_some() && end == at + 1 && tokens.get(at)?.spelled.is_none() {
        return None;
    }
    let below_zero = tokens.word(end, "below-zero").filter(|(after, _)| !tokens.is(*after, Kind::Word));
    let factor = if negative || also_negative || below_zero.is_some() { -1 } else { 1 };
    let numbers: Vec<_> = with_units(&numbers, &units).map(|number| number.times(factor)).collect();
    // The same digits are the same value, whichever language each text is taken for, if all else is the same.
    let is_as_written =
        |value: &Value| !matches!(value, Value::Dotted(_)) || numbers.is_empty() || factor == 1 && !is_scaled;
    others.retain(is_as_written);
    for other in &mut others {
        if let (Value::Dotted(digits), [unit, ..]) = (other, &units[..]) {
            digits.extend([" ", unit].into_iter().filter(|_| !numbers.is_empty()));
        }
    }
    let (end, days) = calendar::counted(tokens, at..end, &numbers);
    let readings = numbers.into_iter().map(Value::Number).chain(others).chain(days).collect();
    Some(Parsed { end, readings, in_words })
}

fn with_units<'n>(numbers: &'n [Number], units: &'n [&'static str]) -> impl Iterator<Item = Number> + 'n {
    let units = move || units.iter().copied().map(Some).chain(units.is_empty().then_some(None));
    numbers.iter().flat_map(move |number| units().map(|unit| Number { unit, ..*number }))
}

/// A hyphen after a word or number joins or gives a range, and one before a space starts a list item.
fn sign(tokens: &Tokens, at: usize) -> (usize, bool) {
    let follows_word =
        tokens.is_glued(at) && (tokens.is_alphanumeric(at - 1) || "-.%日号点時月年".contains(tokens.text(at - 1)));
    match tokens.word(at, "minus") {
        Some((end, _)) => (end, true),
        None if tokens.text(at) == "-" && tokens.is_glued(at + 1) && !follows_word => (at + 1, true),
        None => (at, false),
    }
}

/// A small whole number in any spelling, such as a day or an hour, and the token after it.
pub(super) fn small(tokens: &Tokens, at: usize) -> Option<(usize, i16)> {
    match (tokens.digits(at), tokens.get(at)?.spelled) {
        (Some(digits), _) => Some((at + 1, digits.parse().ok()?)),
        (None, Some((end, value))) => Some((end, value as i16)),
        (None, None) => han(tokens, at, None).and_then(|(end, amount)| Some((end, (amount / ONE).try_into().ok()?))),
    }
}

fn amount(tokens: &Tokens, at: usize) -> Option<Parsed> {
    let in_words = |end, amount| Parsed::new(end, [Value::Number(Number::of(amount))]).in_words();
    if tokens.digits(at).is_some() {
        let written = in_digits(tokens, at);
        let first = written.readings.iter().find_map(|v| if let Value::Number(n) = v { Some(n.amount) } else { None });
        let mixed = first.and_then(|first| han(tokens, written.end, Some(first)));
        return Some(mixed.map_or(written, |(end, amount)| Parsed { in_words: false, ..in_words(end, amount) }));
    }
    let billionths = |(end, value): (usize, f64)| (end, (value * ONE as f64).round() as i128);
    let spelled = [tokens.numbered(at, "number"), tokens.get(at)?.spelled].into_iter().flatten().max_by_key(|s| s.0);
    let article = tokens.word(at, "one").map(|(end, _)| (end, ONE));
    spelled.map(billionths).or_else(|| han(tokens, at, None)).or(article).map(|(end, amount)| in_words(end, amount))
}

/// Digits with the marks between them, which mean different things in different languages.
fn in_digits(tokens: &Tokens, start: usize) -> Parsed {
    let (mut groups, mut marks, mut end) = (vec![tokens.text(start)], String::new(), start + 1);
    loop {
        // French and Russian part thousands with a space.
        let spaced = tokens.digits(end).filter(|next| next.len() == 3 && groups[0].len() <= 3);
        let spaced =
            spaced.filter(|_| marks.trim().is_empty() && (tokens.text(end) == "000" || parts_by_space(tokens)));
        match (tokens.digits_after(end, ".,'_"), spaced) {
            (Some(next), _) if next.len() == 3 || tokens.has_sign(end, ".,") => {
                marks.push_str(tokens.text(end));
                groups.push(next);
                end += 2;
            }
            (_, Some(next)) => {
                marks.push(' ');
                groups.push(next);
                end += 1;
            }
            _ => break,
        }
    }
    let is_grouped = |groups: &[&str]| match groups {
        [_] => true,
        // India groups by two above the thousands.
        [first, middle @ .., last] => {
            first.len() <= 3
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|g| matches!(g.len(), 2 | 3))
        }
        [] => false,
    };
    let is_uniform = |marks: &str| marks.chars().all(|mark| marks.starts_with(mark));
    let (grouping, last_mark) = marks.split_at(marks.len().saturating_sub(1));
    let (whole, fraction) = groups.split_at(groups.len() - 1);
    let mut as_whole = is_grouped(&groups) && is_uniform(&marks);
    let mut as_decimal =
        matches!(last_mark, "." | ",") && is_grouped(whole) && is_uniform(grouping) && !grouping.contains(last_mark);
    if as_whole && as_decimal {
        let has_decimal_comma = tokens.language.map(|language| language != "any");
        (as_whole, as_decimal) = match (last_mark, has_decimal_comma) {
            (".", Some(comma)) => (comma, !comma),
            (",", None | Some(false)) => (true, false),
            _ => (true, true),
        };
    }
    let numbers =
        [as_whole.then(|| decimal(&groups.concat(), "")), as_decimal.then(|| decimal(&whole.concat(), fraction[0]))];
    let mut readings: Vec<_> = numbers.into_iter().flatten().flatten().map(Value::Number).collect();
    let is_in_list = start > 1 && tokens.digits(start - 2).is_some() && tokens.digits_after(start - 1, ",").is_some();
    if (readings.is_empty() || is_in_list) && marks.starts_with(',') {
        // A list with no spaces, such as `80,443,8080`.
        return Parsed::new(start + 1, decimal(groups[0], "").map(Value::Number));
    }
    if readings.is_empty() || groups.len() > 1 {
        readings.push(Value::Dotted((start..end).map(|at| tokens.text(at)).collect()));
    }
    Parsed::new(end, readings)
}

fn parts_by_space(tokens: &Tokens) -> bool {
    tokens.language.is_some_and(|language| language != "any")
}

fn decimal(whole: &str, fraction: &str) -> Option<Number> {
    let significant = fraction.trim_end_matches('0');
    let fits = whole.len() <= MOST_DIGITS && significant.len() <= 9;
    let amount = fits.then(|| format!("{whole}{significant:0<9}"))?.parse().ok()?;
    Some(Number { amount, unit: None, padded: !significant.is_empty() && significant != fraction })
}

/// Chinese and Japanese numerals, which mix with digits: `三十五`, `3万5000`, `两万五`. `first` is the
/// amount in digits just before `at`.
fn han(tokens: &Tokens, start: usize, first: Option<i128>) -> Option<(usize, i128)> {
    let (mut total, mut section, mut digit, mut last_scale, mut at) = (0_i128, 0_i128, first, 1, start);
    let may_be_numeral = |at| tokens.is(at, Kind::Character) || tokens.is(at, Kind::Digits);
    while at - start < MOST_DIGITS
        && may_be_numeral(at)
        && tokens.word(at, "plain").is_none()
        && tokens.word(at, "unit").is_none()
    {
        let text = tokens.text(at);
        let place = |list: &str| list.chars().position(|numeral| text.starts_with(numeral)).map(|at| at as u32);
        let scale = place("十百千万").or(place("拾佰仟萬")).map(|power| 10_i128.pow(power + 1));
        let scale = scale.or(place("亿億").map(|_| 100_000_000));
        let numeral = place("零一二三四五六七八九").or(place("〇 两")).map(|value| i128::from(value) * ONE);
        match (scale, numeral, tokens.digits(at).and_then(|digits| decimal(digits, ""))) {
            (Some(scale @ 10_000..), ..) if digit.is_some() || section > 0 => {
                total = total.checked_add((section + digit.take().unwrap_or(0)).checked_mul(scale)?)?;
                (section, last_scale) = (0, scale);
            }
            (Some(scale @ ..10_000), ..) => {
                (section, last_scale) = (section + digit.take().unwrap_or(ONE) * scale, scale)
            }
            (_, Some(0), _) if last_scale > 1 => last_scale = 1,
            // Years are read out digit by digit.
            (_, Some(numeral), _) if first.is_none() || digit.is_none() => {
                digit = Some(digit.unwrap_or(0) * 10 + numeral)
            }
            (.., Some(more)) if digit.is_none() && at > start && tokens.is_glued(at) => {
                let grouped = in_digits(tokens, at);
                let whole =
                    grouped.readings.iter().find_map(|v| if let Value::Number(n) = v { Some(*n) } else { None });
                digit = Some(whole.unwrap_or(more).amount);
                at = grouped.end - 1;
            }
            _ => break,
        }
        at += 1;
    }
    // A last lone digit takes the next place down: `两万五` is 25,000.
    let rest =
        digit.map_or(0, |digit| if digit < 10 * ONE && last_scale > 10 { digit * last_scale / 10 } else { digit });
    (at > start).then_some((at, total + section + rest))
}
