//! `transcripts import`, `list` and `show`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use dreamstore::{
    Error,
    transcript::{Event, Imported, Role},
};
use futures_util::{StreamExt, TryStreamExt, future::ready};

use crate::{
    app::{App, Outcome},
    output::{self, BAD, FAINT, GOOD, NOTICE, STRONG, clean, clean_line},
};

/// How many skipped lines or files are named for people; `--json` has more.
const MOST_NAMED: usize = 10;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add what is new in Claude Code, Codex, Managed Agents or plain JSON Lines logs
    #[command(after_help = "Example:\n  dreamstore transcripts import team ~/.claude/projects ~/.codex/sessions")]
    Import {
        store: String,
        #[arg(required = true, value_name = "FILE_OR_DIR")]
        paths: Vec<PathBuf>,
    },
    /// List transcripts, with their counts of events and their times
    #[command(after_help = "Example:\n  dreamstore transcripts list team")]
    List { store: String },
    /// Print a transcript's events
    #[command(
        after_help = "Examples:\n  dreamstore transcripts show team s1 --role user\n  dreamstore transcripts show team s1 --from 40 -n 10"
    )]
    Show {
        store: String,
        id: String,
        /// Start at this event number
        #[arg(long, default_value_t = 0, value_name = "NUMBER")]
        from: u64,
        /// At most this many
        #[arg(short = 'n', long)]
        limit: Option<usize>,
        /// Only user, assistant, tool_call, tool_result or context; can be repeated
        #[arg(long)]
        role: Vec<Role>,
    },
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        match self {
            Self::Import { store, paths } => {
                let transcripts = app.writer(&store).await?.transcripts().await?;
                let progress = output::progress("Importing");
                let report = transcripts.import(&paths).await?;
                drop(progress);
                app.show(&report, |out| summary(out, &report))?;
                // A folder may well hold other files; one that was asked for by name has to be a log.
                let was_named = |path: &str| paths.iter().any(|named| named.display().to_string() == path);
                let failed = report.skipped_files.iter().find(|file| report.files == 0 || was_named(&file.path));
                failed.map_or(Ok(()), |file| Err(Error::Invalid(file.to_string()).into()))
            }
            Self::List { store } => {
                let list = app.reader(&store).await?.transcripts().await?.list().await?;
                app.show(&list, |out| {
                    list.iter().try_for_each(|info| {
                        write!(out, "{STRONG}{}{STRONG:#}  {} events", clean_line(&info.id), info.events)?;
                        match info.first_time.zip(info.last_time) {
                            Some((first, last)) => {
                                writeln!(out, "  {FAINT}{} to {}{FAINT:#}", output::minute(first), output::minute(last))
                            }
                            None => writeln!(out),
                        }
                    })
                })
            }
            Self::Show { store, id, from, limit, role } => {
                let transcripts = app.reader(&store).await?.transcripts().await?;
                let events = transcripts
                    .events(&id, from..)
                    .try_filter(|event| ready(role.is_empty() || role.contains(&event.role)));
                let events: Vec<_> = events.take(limit.unwrap_or(usize::MAX)).try_collect().await?;
                app.show(&events, |out| events.iter().try_for_each(|event| show(out, event)))
            }
        }
    }
}

fn summary(out: &mut dyn Write, report: &Imported) -> io::Result<()> {
    let Imported {
        files, transcripts, added, repeated, forgotten, unreadable_lines, huge_lines, unknown_lines, ..
    } = report;
    writeln!(
        out,
        "{GOOD}Added {added} events{GOOD:#} from {files} files of {transcripts} transcripts; {repeated} were already there."
    )?;
    if *forgotten > 0 {
        writeln!(out, "Left out {forgotten} events of forgotten transcripts.")?;
    }
    if !report.skipped_lines.is_empty() {
        writeln!(
            out,
            "{NOTICE}Skipped lines:{NOTICE:#} {unreadable_lines} unreadable, {huge_lines} too large, {unknown_lines} of unknown types"
        )?;
        report.skipped_lines.iter().take(MOST_NAMED).try_for_each(|line| writeln!(out, "  {}", clean_line(line)))?;
    }
    if !report.skipped_files.is_empty() {
        writeln!(out, "{NOTICE}Skipped files:{NOTICE:#} {}", report.skipped_files.len())?;
        report.skipped_files.iter().take(MOST_NAMED).try_for_each(|file| writeln!(out, "  {}", clean_line(file)))?;
    }
    Ok(())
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
    let time = event.time.map(|time| format!("{} ", output::minute(time))).unwrap_or_default();
    writeln!(out, " {FAINT}{time}{}{FAINT:#}", clean_line(&event.id))?;
    // Indented, so that no text can pass for another event's heading.
    clean(&event.text).lines().try_for_each(|line| writeln!(out, "    {line}"))
}
