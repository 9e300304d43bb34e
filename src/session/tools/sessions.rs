//! Listing past sessions by day.

use futures_util::{TryStreamExt, future::ready};
use jiff::{Timestamp, ToSpan, civil::Date, tz::Offset};

use super::{MOST_CHARACTERS, MOST_LINE_BYTES, Turn, one_line};
use crate::{
    Result,
    session::{frame, place::Attached},
    text::clip,
    transcript::{Event, Role, SessionDay, Transcripts},
};

/// How far back a listing with no `since` goes, from its last day.
const USUAL_DAYS: i64 = 6;

impl Turn<'_> {
    /// Newest first, so that a long listing loses its oldest part.
    pub(super) async fn sessions(&self, path: &str, since: Option<Date>, until: Option<Date>) -> Result<String> {
        let mut mounts = Vec::new();
        for place in self.session.locate_all(path).await?.iter().filter(|place| place.attached.shows_transcripts()) {
            mounts.push((place.attached, place.attached.transcripts().await?));
        }
        let last = match until {
            Some(day) => day,
            None => last_day(&mounts).await?,
        };
        let first = since.unwrap_or(last.saturating_sub(USUAL_DAYS.days()));
        let mut found = Vec::new();
        for (attached, transcripts) in &mounts {
            let days = transcripts.by_day(first..=until.unwrap_or(Date::MAX)).await?;
            found.extend(days.into_iter().map(|part| (*attached, transcripts, part)));
        }
        if found.is_empty() {
            return Ok(format!("No session from {first} to {}.", last.max(first)));
        }
        found.sort_by_key(|(.., part)| part.day);
        let (mut entries, mut earlier) = (String::new(), since.is_none().then_some(first));
        for (attached, transcripts, part) in found.iter().rev() {
            if entries.len() > MOST_CHARACTERS {
                earlier = Some(part.day);
                break;
            }
            entries += &attached.session_entry(transcripts, part).await?;
        }
        let more = earlier.map(|day| format!("[For {day} and before, give `until`.]"));
        Ok(frame::entries("memory_results", &entries) + &more.unwrap_or_default())
    }
}

impl Attached {
    /// Where to read on, then indented what is known of the session and how it began that day.
    async fn session_entry(&self, transcripts: &Transcripts, part: &SessionDay) -> Result<String> {
        let SessionDay { day, info, first_event, events, opening, .. } = part;
        let is_start = |event: &Event| ready(opening.is_none() || event.role == Role::User);
        let Some(start) = transcripts.events(&info.id, *first_event..).try_filter(is_start).try_next().await? else {
            return Ok(String::new());
        };
        let opening = if opening.is_some() { start.text.as_str() } else { "" };
        self.shown.event(&info.id, start.number, clip(opening, MOST_LINE_BYTES));
        let address = format!("session {}, event {}", info.id, start.id);
        let mut entry = format!("{day}: {}, {events} events, in {}\n", one_line(&address), self.at);
        for text in [&info.details.to_string(), opening] {
            entry.extend((!text.is_empty()).then(|| format!("    {}\n", one_line(text))));
        }
        Ok(entry)
    }
}

/// The day of the newest event, or today if there is none.
async fn last_day(mounts: &[(&Attached, Transcripts)]) -> Result<Date> {
    let mut newest = None;
    for (_, transcripts) in mounts {
        newest = transcripts.list().await?.iter().map(|info| info.last_time).fold(newest, Option::max);
    }
    Ok(Offset::UTC.to_datetime(newest.unwrap_or_else(Timestamp::now)).date())
}
