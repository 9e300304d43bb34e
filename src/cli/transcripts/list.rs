//! `transcripts list`.

use std::{
    io::{self, Write},
    ops::Bound,
};

use dreamstore::transcript::{Details, SessionDay, TranscriptInfo};
use jiff::{ZonedDateTime, civil::Date};

use super::clock;
use crate::{
    app::{App, Outcome},
    output::{BAD, FAINT, NOTICE, STRONG, clean_line},
};

const OPENING_CHARACTERS: usize = 100;

#[derive(clap::Args)]
pub struct List {
    store: String,
    /// List the sessions of each day, on the clock of the person in them
    #[arg(long)]
    by_day: bool,
    /// By day, only this one: 2026-05-08, today or yesterday
    #[arg(long, value_parser = day, conflicts_with_all = ["since", "until"])]
    day: Option<Date>,
    /// By day, from this one on
    #[arg(long, value_name = "DAY", value_parser = day)]
    since: Option<Date>,
    /// By day, up to and with this one
    #[arg(long, value_name = "DAY", value_parser = day)]
    until: Option<Date>,
}

fn day(text: &str) -> Result<Date, &'static str> {
    let day = match text.to_ascii_lowercase().as_str() {
        "today" => Ok(ZonedDateTime::now().date()),
        "yesterday" => ZonedDateTime::now().date().yesterday(),
        _ => text.parse(),
    };
    day.map_err(|_| "give a date such as 2026-05-08, or today or yesterday")
}

impl List {
    pub async fn run(self, app: &App) -> Outcome {
        let transcripts = app.reader(&self.store).await?.transcripts().await?;
        let (first, last) = (self.day.or(self.since), self.day.or(self.until));
        if !self.by_day && first.or(last).is_none() {
            let list = transcripts.list().await?;
            return app.show(&list, |out| list.iter().try_for_each(|info| transcript(out, info)));
        }
        let bound = |day: Option<Date>| day.map_or(Bound::Unbounded, Bound::Included);
        let sessions = transcripts.by_day((bound(first), bound(last))).await?;
        app.show(&sessions, |out| sessions.chunk_by(|a, b| a.day == b.day).try_for_each(|day| one_day(out, day)))
    }
}

fn transcript(out: &mut dyn Write, info: &TranscriptInfo) -> io::Result<()> {
    write!(out, "{STRONG}{}{STRONG:#}  {} events", clean_line(&info.id), info.events)?;
    if let Some((first, last)) = info.first_time.zip(info.last_time) {
        write!(out, "  {FAINT}{} to {}{FAINT:#}", clock(first, info.offset), clock(last, info.offset))?;
    }
    end_line(out, info)
}

fn one_day(out: &mut dyn Write, sessions: &[SessionDay]) -> io::Result<()> {
    writeln!(out, "{NOTICE}{}{NOTICE:#}", sessions[0].day.strftime("%Y-%m-%d %A"))?;
    for SessionDay { info, events, first_event, opening, .. } in sessions {
        write!(out, "  {STRONG}{}{STRONG:#}  {events} events from number {first_event}", clean_line(&info.id))?;
        end_line(out, info)?;
        if let Some(opening) = opening {
            let more = if opening.chars().nth(OPENING_CHARACTERS).is_some() { "…" } else { "" };
            writeln!(out, "    {FAINT}{}{more}{FAINT:#}", clean_line(format!("{opening:.OPENING_CHARACTERS$}")))?;
        }
    }
    Ok(())
}

fn end_line(out: &mut dyn Write, info: &TranscriptInfo) -> io::Result<()> {
    if info.is_damaged {
        write!(out, "  {BAD}damaged{BAD:#}")?;
    }
    if info.details != Details::default() {
        write!(out, "  {}", clean_line(&info.details))?;
    }
    writeln!(out)
}
