//! Which sessions took place on which day.

use std::{
    collections::BTreeMap,
    ops::{Bound, RangeBounds},
};

use futures_util::TryStreamExt;
use jiff::{Timestamp, civil::Date, tz::Offset};
use serde::Serialize;

use super::{Role, TranscriptInfo, Transcripts};
use crate::Result;

/// One session's part in one day.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SessionDay {
    /// The [local day](super::Event::local_day).
    pub day: Date,
    /// The whole session.
    #[serde(flatten)]
    pub info: TranscriptInfo,
    /// The number of its first event that day.
    pub first_event: u64,
    /// How many events it had that day.
    #[serde(rename = "events_that_day")]
    pub events: u64,
    /// The first thing that a person said that day, uncut.
    pub opening: Option<String>,
}

impl Transcripts {
    /// The sessions with events on any of `days`, by day and then by when they began that day. A
    /// session is given once for each of its days. Only sessions near those days are read.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use dreamstore::{backend::MemoryStore, transcript::{Event, Transcripts}};
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let transcripts = Transcripts::new(Arc::new(MemoryStore::default()));
    /// let time: jiff::Timestamp = "2026-05-08T13:56:00Z".parse()?;
    /// transcripts.append("s1", [Event::user("Fix the login.").at(time)]).await?;
    /// let friday = jiff::civil::date(2026, 5, 8);
    /// assert_eq!(transcripts.by_day(friday..=friday).await?[0].opening.as_deref(), Some("Fix the login."));
    /// # Ok(()) }
    /// ```
    pub async fn by_day(&self, days: impl RangeBounds<Date>) -> Result<Vec<SessionDay>> {
        let days = (days.start_bound().cloned(), days.end_bound().cloned());
        let mut all = Vec::new();
        for info in self.list().await?.into_iter().filter(|info| may_touch(info, days)) {
            let mut parts = BTreeMap::<Date, (Option<Timestamp>, SessionDay)>::new();
            let mut events = self.events(&info.id, ..);
            while let Some(event) = events.try_next().await? {
                let Some(day) = event.local_day().filter(|day| days.contains(day)) else { continue };
                let new =
                    || SessionDay { day, info: info.clone(), first_event: event.number, events: 0, opening: None };
                let (_, part) = parts.entry(day).or_insert_with(|| (event.time, new()));
                part.events += 1;
                if event.role == Role::User {
                    part.opening.get_or_insert(event.text);
                }
            }
            all.extend(parts.into_values());
        }
        all.sort_by_key(|(began, part)| (part.day, *began));
        Ok(all.into_iter().map(|(_, part)| part).collect())
    }
}

/// Whether a session overlaps `days` on any clock.
fn may_touch(info: &TranscriptInfo, (from, to): (Bound<Date>, Bound<Date>)) -> bool {
    let Some((first, last)) = info.first_time.zip(info.last_time) else { return info.is_damaged };
    (from, Bound::Unbounded).contains(&Offset::MAX.to_datetime(last).date())
        && (Bound::Unbounded, to).contains(&Offset::MIN.to_datetime(first).date())
}
