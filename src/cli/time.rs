//! Times and lengths of time, as flags take them.

use std::time::Duration;

use jiff::{
    Span, Timestamp,
    civil::{DateTime, Time},
    tz::{Offset, TimeZone},
};

#[derive(clap::Args)]
pub struct Period {
    /// Only from this day or time on, such as 2026-05-08, 2026-05-08T13:56 (in UTC unless it has an offset)
    /// or 7d, which is seven days ago
    #[arg(long, value_name = "TIME", value_parser = |text: &str| moment(text, Time::MIN))]
    pub since: Option<Timestamp>,
    /// Only up to this time, or to the end of this day
    #[arg(long, value_name = "TIME", value_parser = |text: &str| moment(text, Time::MAX))]
    pub until: Option<Timestamp>,
}

/// A plain date stands for its `time_of_day`.
pub fn moment(text: &str, time_of_day: Time) -> Result<Timestamp, &'static str> {
    let in_utc = || {
        let given = text.parse::<DateTime>().ok()?;
        let is_date = !text.contains(['T', 't', ' ']);
        Offset::UTC.to_timestamp(if is_date { given.date().to_datetime(time_of_day) } else { given }).ok()
    };
    let ago = || Timestamp::now().checked_sub(duration(text.trim_end_matches(" ago")).ok()?).ok();
    let advice = "give a date such as 2026-05-08, a time such as 2026-05-08T13:56:00Z, or an age such as 7d";
    text.parse().ok().or_else(in_utc).or_else(ago).ok_or(advice)
}

/// Months and years are as long as those just past.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let now = Timestamp::now();
    let then = text.parse::<Span>().ok().and_then(|span| now.to_zoned_datetime(TimeZone::UTC).checked_sub(span).ok());
    let length = then.and_then(|then| now.duration_since(then.timestamp()).try_into().ok());
    length.ok_or("give a length of time such as 90s, 12h, 7d or 6mo")
}
