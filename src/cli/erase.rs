//! `erase`, `forget`, `prune` and `scan`.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use dreamstore::{
    Error, MemoryPath,
    backend::Open,
    erase::{Erased, Erasure, Forgotten, Leak, Needle, Retention, prune},
    secrets::Secrets,
};
use jiff::Timestamp;

use crate::{
    app::{App, Failure, Outcome, read_input, user},
    output::{self, BAD, FAINT, GOOD, NOTICE, STRONG, clean_line},
    time::duration,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Remove a text for good from notes, history, transcripts, dreams, indexes and synced folders
    #[command(after_help = "The text comes on standard input, to keep it out of shell history. It is never kept, \
        so run the command again if it is interrupted.\n\nExamples:\n  dreamstore erase team --dry-run < leaked.txt\n  \
        dreamstore erase --secrets")]
    Erase {
        /// This store and its forks; every store if left out
        store: Option<String>,
        /// Take the input as a regular expression
        #[arg(long)]
        regex: bool,
        /// Erase what `scan` finds, and read no input
        #[arg(long, conflicts_with = "regex")]
        secrets: bool,
        /// Only count
        #[arg(long)]
        dry_run: bool,
    },
    /// Remove one memory with all its history, or one transcript, for good
    #[command(
        after_help = "Examples:\n  dreamstore forget team people/ada.md\n  dreamstore forget team --transcript s1"
    )]
    Forget {
        store: String,
        #[arg(required_unless_present = "transcript")]
        path: Option<MemoryPath>,
        /// Forget this transcript; it cannot be imported again
        #[arg(long, value_name = "ID", conflicts_with = "path")]
        transcript: Option<String>,
    },
    /// Drop old versions and free their space; current ones always stay
    #[command(after_help = "Example:\n  dreamstore prune team --older-than 90d --keep 5")]
    Prune {
        store: String,
        /// Only versions replaced longer ago than this, such as 12h, 90d or 6mo
        #[arg(long, value_name = "AGE", value_parser = duration)]
        older_than: Option<Duration>,
        /// Keep this many versions of each memory
        #[arg(long, value_name = "N")]
        keep: Option<usize>,
        /// Only count
        #[arg(long)]
        dry_run: bool,
    },
    /// List likely secrets, masked, in notes, history and transcripts
    #[command(after_help = "Example:\n  dreamstore scan team")]
    Scan { store: String },
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        match self {
            Self::Erase { store, regex, secrets, dry_run } => {
                let needle = if secrets { Needle::secrets(Secrets::default()) } else { read_needle(regex)? };
                let erasure = Erasure::of(needle).by(user()).dry_run(dry_run);
                let progress = output::progress("Erasing");
                let receipt = match store {
                    Some(store) if dry_run => app.reader(&store).await?.erase(&erasure).await?,
                    Some(store) => app.writer(&store).await?.erase(&erasure).await?,
                    None => {
                        app.workspace(if dry_run { Open::ReadOnly } else { Open::Existing })
                            .await?
                            .erase(&erasure)
                            .await?
                    }
                };
                drop(progress);
                app.show(&receipt, |out| show_receipt(out, &receipt))?;
                if dry_run || receipt.is_complete() {
                    return Ok(());
                }
                Err(Error::Invalid("the text may remain in the places that the receipt names".into()).into())
            }
            Self::Forget { store, path, transcript } => {
                let store = app.writer(&store).await?;
                let forgotten = match path {
                    Some(path) => store.forget_memory(path, user()).await?,
                    None => store.forget_transcript(&transcript.unwrap_or_default(), user()).await?,
                };
                app.show(&forgotten, |out| show_forgotten(out, &forgotten))
            }
            Self::Prune { older_than: None, keep: None, .. } => {
                Err(Failure::usage("say which versions to drop, with --older-than 90d, --keep 5 or both"))
            }
            Self::Prune { store, older_than, keep, dry_run } => {
                let progress = output::progress("Pruning");
                let since = older_than.map(|age| Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN));
                let retention = Retention { since, newest: keep, dry_run };
                let pruned = prune(&app.writer(&store).await?, retention, user()).await?;
                drop(progress);
                let verb = if dry_run { "Would drop" } else { "Dropped" };
                app.show(&pruned, |out| {
                    let versions = output::version_count(pruned.versions, pruned.records);
                    writeln!(out, "{GOOD}{verb}{GOOD:#} {versions}, {} bytes", pruned.bytes)
                })
            }
            Self::Scan { store } => {
                let progress = output::progress("Scanning");
                let leaks = app.reader(&store).await?.scan(&Secrets::default()).await?;
                drop(progress);
                app.show(&leaks, |out| show_leaks(out, &leaks))
            }
        }
    }
}

fn read_needle(regex: bool) -> Outcome<Needle> {
    if io::stdin().is_terminal() {
        output::tell("Type the text to erase, then Enter and Ctrl-D:");
    }
    // More than the limit is read, since white space around the text does not count.
    let input = read_input(1 << 20).map_err(|failure| match failure {
        Failure::Library(_) => Error::Invalid("the text to erase is over 64 KiB; shorten or split it".into()).into(),
        other => other,
    })?;
    let text = String::from_utf8(input).map_err(|e| Error::NotUtf8 { offset: e.utf8_error().valid_up_to() })?;
    Ok(if regex {
        Needle::pattern(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']))
    } else {
        Needle::text(&text)
    }?)
}

/// Writes the counts that are not zero, and says whether there were any.
fn counts(out: &mut dyn Write, heading: &str, counts: &[(&str, u64)]) -> io::Result<bool> {
    let counts: Vec<_> = counts.iter().filter(|(_, count)| *count > 0).collect();
    if !counts.is_empty() {
        writeln!(out, "{GOOD}{heading}{GOOD:#}")?;
    }
    counts.iter().try_for_each(|(place, count)| writeln!(out, "  {place:<22}{count:>7}"))?;
    Ok(!counts.is_empty())
}

fn show_receipt(out: &mut dyn Write, receipt: &Erased) -> io::Result<()> {
    let places = [
        ("current notes", receipt.notes),
        ("past versions", receipt.versions),
        ("paths", receipt.paths),
        ("messages", receipt.messages),
        ("evidence", receipt.evidence),
        ("transcript events", receipt.events),
        ("dream records", receipt.records),
        ("store details", receipt.details),
        ("synced files", receipt.files),
    ];
    if !counts(out, if receipt.dry_run { "Would erase from" } else { "Erased from" }, &places)? {
        writeln!(
            out,
            "Found nothing to erase. The whole input is one text, and case matters; --regex takes a|b and (?i)."
        )?;
    }
    receipt.note_paths.iter().try_for_each(|path| writeln!(out, "{FAINT}{}{FAINT:#}", clean_line(path)))?;
    receipt.unreached.iter().try_for_each(|place| writeln!(out, "{BAD}Not reached:{BAD:#} {}", clean_line(place)))
}

fn show_forgotten(out: &mut dyn Write, forgotten: &Forgotten) -> io::Result<()> {
    let Forgotten { versions, events, evidence, records, unsupported, .. } = forgotten;
    let places = [("versions", *versions), ("events", *events), ("evidence", *evidence), ("dream records", *records)];
    if !counts(out, "Forgot", &places)? {
        writeln!(out, "It was already forgotten.")?;
    }
    unsupported.iter().try_for_each(|note| {
        writeln!(out, "{NOTICE}It was the only evidence for{NOTICE:#} {STRONG}{}{STRONG:#}", note.path)?;
        note.lines.iter().try_for_each(|line| writeln!(out, "  {}", clean_line(line)))
    })
}

fn show_leaks(out: &mut dyn Write, leaks: &[Leak]) -> io::Result<()> {
    for leak in leaks {
        let address = match (&leak.session, leak.event) {
            (Some(session), Some(event)) => format!("transcript {session}, event {event}"),
            _ if leak.place == "content" => format!("{}:{}", leak.path.as_deref().unwrap_or("-"), leak.line),
            _ => format!("{} ({})", leak.path.as_deref().unwrap_or("-"), leak.place),
        };
        let past = if leak.current { String::new() } else { format!(" in past version {}", leak.version) };
        writeln!(
            out,
            "{STRONG}{}{STRONG:#}{FAINT}{past}{FAINT:#}: {}",
            clean_line(address),
            clean_line(&leak.excerpt)
        )?;
    }
    writeln!(
        out,
        "{}",
        if leaks.is_empty() {
            "Found no secrets."
        } else {
            "Revoke them, then run `dreamstore erase STORE --secrets`."
        }
    )
}
