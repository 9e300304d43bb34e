//! `transcripts import`, `list` and `show`.

mod import;
mod list;
mod show;

use jiff::{Timestamp, tz::Offset};

use crate::{
    app::{App, Outcome},
    output,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add what is new in logs of Claude Code, Codex, Gemini CLI, pi, OpenClaw, Managed Agents or plain messages
    #[command(after_help = "Examples:\n  dreamstore transcripts import team logs/\n  \
                            dreamstore transcripts import shop ~/.claude/projects ~/.codex/sessions --project ~/shop")]
    Import(import::Import),
    /// List transcripts with their times, titles, agents, directories and branches, or list sessions by day
    #[command(after_help = "Examples:\n  dreamstore transcripts list team\n  \
                            dreamstore transcripts list team --day yesterday\n  \
                            dreamstore transcripts list team --since 2026-05-04 --until 2026-05-08")]
    List(list::List),
    /// Print a transcript's events, or the one at a search hit's address
    #[command(after_help = "Examples:\n  dreamstore transcripts show team s1 --role user\n  \
                            dreamstore transcripts show team s1 --from 40 -n 10\n  \
                            dreamstore transcripts show team 's1#e7' -C 3")]
    Show(show::Show),
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        match self {
            Self::Import(command) => command.run(app).await,
            Self::List(command) => command.run(app).await,
            Self::Show(command) => command.run(app).await,
        }
    }
}

/// A time on the person's clock, with its offset; in UTC if there is none.
fn clock(time: Timestamp, offset: Option<Offset>) -> String {
    match offset.filter(|offset| !offset.is_zero()) {
        Some(offset) => time.to_zoned_datetime(offset.to_time_zone()).strftime("%Y-%m-%d %H:%M %:z").to_string(),
        None => output::minute(time).to_string(),
    }
}
