//! Times of day.

use super::{Parsed, Value, number, token::Tokens};

const HALF_DAY: i16 = 12 * 60;

/// The time that starts at `start`. One that does not say which half of the day gives both.
pub(super) fn parse(tokens: &Tokens, start: usize) -> Option<Parsed> {
    let half = |at| {
        let morning = tokens.word(at, "morning").map(|(end, _)| (end, 0));
        morning.or_else(|| tokens.word(at, "afternoon").map(|(end, _)| (end, HALF_DAY)))
    };
    // Chinese, Japanese and Korean name the half of the day first.
    let said_first = half(start).filter(|_| !tokens.text(start).is_ascii());
    let at = said_first.map_or(start, |(end, _)| end);
    let lead = tokens.numbered::<i16>(at, "before-hour");
    let at = lead.map_or(at, |(end, _)| end);
    let Some((mut end, hour)) = number::small(tokens, at).filter(|(_, hour)| (0..=24).contains(hour)) else {
        let (end, hour) = tokens.numbered::<i16>(start, "hour")?;
        return Some(Parsed::new(end, [Value::Time(hour * 60)]).in_words());
    };
    let (mut minutes, mut is_time) = (lead.map_or(0, |(_, minutes)| minutes), lead.is_some());
    let two_digits = |digits: Option<&str>| digits.filter(|d| d.len() == 2)?.parse::<i16>().ok().filter(|m| *m < 60);
    if let Some(written) = two_digits(tokens.digits_after(end, ":.")) {
        is_time |= tokens.text(end) == ":";
        (minutes, end) = (written, end + 2);
        end += if two_digits(tokens.digits_after(end, ":")).is_some() { 2 } else { 0 };
    } else if tokens.text(end) == "h" {
        let written = two_digits(tokens.digits(end + 1)).filter(|_| tokens.is_glued(end + 1));
        (minutes, end, is_time) = (written.unwrap_or(0), end + 1 + usize::from(written.is_some()), true);
    }
    if let Some((after, _)) = tokens.word(end, "o'clock").filter(|_| tokens.word(end, "unit").is_none()) {
        (end, is_time) = (after, true);
        let counted = number::small(tokens, end).filter(|(after, count)| {
            *count < 60
                && (tokens.is_glued(end) || tokens.text(end - 1) == "uhr")
                && tokens.word(*after, "o'clock").is_none()
        });
        if let Some((after, count)) = counted.filter(|_| tokens.word(end, "past").is_none()) {
            (minutes, end) = (count, after + usize::from(tokens.text(after) == "分"));
        }
    }
    is_time |= tokens.word_before(start, "at-hour").is_some();
    if let Some((after, past)) = tokens.numbered::<i16>(end, "past").filter(|_| is_time) {
        (minutes, end) = (past, after);
    }
    // In German, "am" starts the next phrase.
    let said_last = half(end).filter(|_| tokens.text(end) != "am" || tokens.language != Some("de"));
    if !is_time && said_last.is_none() {
        return None;
    }
    let halves = match said_first.or(said_last) {
        _ if hour > 12 || hour == 0 || tokens.text(at).starts_with('0') => vec![hour * 60],
        Some((_, half)) => vec![hour % 12 * 60 + half],
        None => vec![hour * 60, hour * 60 + HALF_DAY],
    };
    let times = halves.into_iter().map(|hour| Value::Time((hour + minutes).rem_euclid(2 * HALF_DAY)));
    Some(Parsed::new(said_last.map_or(end, |(end, _)| end), times))
}
