//! `transcripts show`.

use std::io::{self, Write};

use dreamstore::{
    Error,
    transcript::{Details, Event, Role, Transcripts},
};
use futures_util::{StreamExt, TryStreamExt, future::ready};

use super::clock;
use crate::{
    app::{App, Outcome},
    output::{self, BAD, FAINT, GOOD, NOTICE, STRONG, clean, clean_line},
};

#[derive(clap::Args)]
pub struct Show {
    store: String,
    /// A transcript's id, or one event's address as a search prints it
    #[arg(value_name = "ID|ADDRESS")]
    id: String,
    /// Start at this event, by its number or else its id
    #[arg(long, value_name = "EVENT")]
    from: Option<String>,
    /// With an address, also this many events on each side
    #[arg(short = 'C', long, default_value_t = 0, value_name = "EVENTS")]
    context: u64,
    /// At most this many
    #[arg(short = 'n', long)]
    limit: Option<usize>,
    /// Only user, assistant, tool_call, tool_result, context or supplied; can be repeated
    #[arg(long)]
    role: Vec<Role>,
}

impl Show {
    pub async fn run(self, app: &App) -> Outcome {
        let transcripts = app.reader(&self.store).await?.transcripts().await?;
        let (id, addressed) = transcripts.resolve(&self.id).await?;
        let numbers = match (addressed, &self.from) {
            (Some(number), _) => {
                let last = if self.limit.is_some() { u64::MAX } else { number.saturating_add(self.context) };
                number.saturating_sub(self.context)..=last
            }
            (None, Some(from)) => start(&transcripts, id, from).await?..=u64::MAX,
            (None, None) => 0..=u64::MAX,
        };
        let mut damaged = Vec::new();
        let events = transcripts.events(id, numbers).try_filter(|event| {
            damaged.extend(event.is_damaged().then_some(event.number));
            ready(self.role.is_empty() || self.role.contains(&event.role))
        });
        let events: Vec<_> = events.take(self.limit.unwrap_or(usize::MAX)).try_collect().await?;
        let details = transcripts.details(id).await?;
        app.show(&events, |out| {
            if details != Details::default() {
                writeln!(out, "{FAINT}{}{FAINT:#}", clean_line(&details))?;
            }
            events.iter().try_for_each(|event| show(out, event))
        })?;
        if let Some(first) = damaged.first() {
            let count = damaged.len();
            output::warn(format!(
                "transcript {id} has {count} damaged events, from number {first}; \
                 import its log again, restore it from a backup, or forget it"
            ));
        }
        Ok(())
    }
}

async fn start(transcripts: &Transcripts, id: &str, from: &str) -> Outcome<u64> {
    if let Ok(number) = from.parse() {
        return Ok(number);
    }
    let missing = || Error::NotFound(format!("event {from:?} of transcript {id:?}"));
    Ok(transcripts.event(id, from).await?.ok_or_else(missing)?.number)
}

fn show(out: &mut dyn Write, event: &Event) -> io::Result<()> {
    let style = if event.role == Role::User { GOOD } else { STRONG };
    write!(out, "{NOTICE}{}{NOTICE:#} {style}{}{style:#}", event.number, event.role)?;
    if let Some(name) = &event.name {
        write!(out, " {}", clean_line(name))?;
    }
    if event.is_error {
        write!(out, " {BAD}failed{BAD:#}")?;
    }
    let time = event.time.map(|time| clock(time, event.offset) + " ").unwrap_or_default();
    writeln!(out, " {FAINT}{time}{}{FAINT:#}", clean_line(&event.id))?;
    // Indented, so that no text can pass for another event's heading.
    clean(&event.text).lines().try_for_each(|line| writeln!(out, "    {line}"))
}
