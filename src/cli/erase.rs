//! `erase`, `forget`, `prune` and `scan`.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use dreamstore::{
    Actor, Error, NamedStore, Prefix,
    backend::Open,
    erase::{Erased, Erasure, Forgotten, Needle, Retention, Scanned, Unreached, prune},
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
    /// Remove a memory or a folder with all its history, or one transcript, for good
    #[command(
        after_help = "Examples:\n  dreamstore forget team people/ada.md\n  dreamstore forget team people/\n  dreamstore forget team --transcript s1"
    )]
    Forget {
        store: String,
        /// A note, or a folder with a closing slash
        #[arg(required_unless_present = "transcript")]
        path: Option<String>,
        /// Forget this transcript; it cannot be imported again
        #[arg(long, value_name = "ID", conflicts_with = "path")]
        transcript: Option<String>,
    },
    /// Drop old versions or old transcripts, and free their space; current notes always stay
    #[command(after_help = "Examples:\n  dreamstore prune team --older-than 90d --keep 5\n  \
        dreamstore prune team --transcripts --older-than 30d")]
    Prune {
        store: String,
        /// Only versions replaced, or transcripts last active, longer ago than this, such as 12h, 90d or 6mo
        #[arg(long, value_name = "AGE", value_parser = duration)]
        older_than: Option<Duration>,
        /// Keep this many versions of each memory, or this many transcripts
        #[arg(long, value_name = "N")]
        keep: Option<usize>,
        /// Drop whole transcripts in place of versions; they cannot be imported again
        #[arg(long)]
        transcripts: bool,
        /// Only count
        #[arg(long)]
        dry_run: bool,
    },
    /// List likely secrets, masked, in every place that `erase` reaches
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
                    Some(path) => forget(&store, &path, user()).await?,
                    None => store.forget_transcript(&transcript.unwrap_or_default(), user()).await?,
                };
                app.show(&forgotten, |out| show_forgotten(out, &forgotten))
            }
            Self::Prune { older_than: None, keep: None, .. } => {
                Err(Failure::usage("say what to drop, with --older-than 90d, --keep 5 or both"))
            }
            Self::Prune { store, older_than, keep, transcripts, dry_run } => {
                let since = older_than.map(|age| Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN));
                let (store, retention) = (app.writer(&store).await?, Retention { since, newest: keep, dry_run });
                match transcripts {
                    true => prune_transcripts(app, &store, retention).await,
                    false => prune_history(app, &store, retention).await,
                }
            }
            Self::Scan { store } => {
                let progress = output::progress("Scanning");
                let scanned = app.reader(&store).await?.scan_report(&Secrets::default()).await?;
                drop(progress);
                for place in &scanned.unreached {
                    output::tell(format_args!("{BAD}Not searched:{BAD:#} {}", clean_line(place)));
                }
                app.show(&scanned.leaks, |out| show_leaks(out, &scanned))
            }
        }
    }
}

async fn prune_history(app: &App, store: &NamedStore, retention: Retention) -> Outcome {
    let progress = output::progress("Pruning");
    let pruned = prune(store, retention, user()).await?;
    drop(progress);
    app.show(&pruned, |out| {
        let versions = output::version_count(pruned.versions, pruned.records);
        writeln!(out, "{GOOD}{}{GOOD:#} {versions}, {} bytes", dropped(retention), pruned.bytes)?;
        match pruned.kept_for_dreams {
            0 => Ok(()),
            kept => writeln!(out, "Kept {kept} more that a dream may still need; see `dreamstore dream list`"),
        }
    })
}

async fn prune_transcripts(app: &App, store: &NamedStore, retention: Retention) -> Outcome {
    let progress = output::progress("Pruning");
    let pruned = store.prune_transcripts(retention, user()).await?;
    drop(progress);
    let noun = if pruned.transcripts == 1 { "transcript" } else { "transcripts" };
    app.show(&pruned, |out| {
        writeln!(out, "{GOOD}{}{GOOD:#} {} {noun}, {} bytes", dropped(retention), pruned.transcripts, pruned.bytes)
    })
}

fn dropped(retention: Retention) -> &'static str {
    if retention.dry_run { "Would drop" } else { "Dropped" }
}

async fn forget(store: &NamedStore, path: &str, actor: Actor) -> Outcome<Forgotten> {
    let folder: Prefix = path.parse()?;
    if folder == Prefix::root() {
        return Err(Failure::usage("name a note or a folder; `dreamstore store delete` removes a whole store"));
    } else if path.ends_with('/') {
        return Ok(store.forget_folder(&folder, actor).await?);
    }
    // It cannot be undone, so a folder has to be asked for as one.
    store.forget_memory(path, actor).await.map_err(|error| match error {
        Error::NotFound(note) => {
            Error::NotFound(format!("the note {note} (for the whole folder, give {folder})")).into()
        }
        other => other.into(),
    })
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
    if !counts(out, if receipt.dry_run { "Would erase from" } else { "Erased from" }, &places)? && receipt.is_complete()
    {
        writeln!(
            out,
            "Found nothing to erase. A text is looked for whole, and case matters; --regex takes a|b and (?i)."
        )?;
    }
    receipt.note_paths.iter().try_for_each(|path| writeln!(out, "{FAINT}{}{FAINT:#}", clean_line(path)))?;
    show_unreached(out, &receipt.unreached)?;
    show_elsewhere(out, &receipt.elsewhere)
}

fn show_unreached(out: &mut dyn Write, places: &[Unreached]) -> io::Result<()> {
    places.iter().try_for_each(|place| writeln!(out, "{BAD}Not reached:{BAD:#} {}", clean_line(place)))
}

fn show_elsewhere(out: &mut dyn Write, copies: &[String]) -> io::Result<()> {
    copies.iter().try_for_each(|copy| writeln!(out, "{NOTICE}Copies may remain in{NOTICE:#} {}", clean_line(copy)))
}

fn show_forgotten(out: &mut dyn Write, forgotten: &Forgotten) -> io::Result<()> {
    let Forgotten { versions, events, evidence, records, unsupported, files, unreached, .. } = forgotten;
    let places = [
        ("versions", *versions),
        ("events", *events),
        ("evidence", *evidence),
        ("dream records", *records),
        ("synced files", *files),
    ];
    if !counts(out, "Forgot", &places)? {
        writeln!(out, "It was already forgotten.")?;
    }
    show_unreached(out, unreached)?;
    show_elsewhere(out, &forgotten.elsewhere)?;
    unsupported.iter().try_for_each(|note| {
        writeln!(out, "{NOTICE}It was the only evidence for{NOTICE:#} {STRONG}{}{STRONG:#}", note.path)?;
        note.lines.iter().try_for_each(|line| writeln!(out, "  {}", clean_line(line)))
    })
}

fn show_leaks(out: &mut dyn Write, Scanned { leaks, unreached, .. }: &Scanned) -> io::Result<()> {
    for leak in leaks {
        let address = match (&leak.session, leak.event) {
            (Some(session), Some(event)) => format!("transcript {session}, event {event}"),
            _ if leak.place == "details" => "the store's details".into(),
            _ if matches!(leak.place, "content" | "file") => {
                format!("{}:{}", leak.path.as_deref().unwrap_or("-"), leak.line)
            }
            _ => format!("{} ({})", leak.path.as_deref().unwrap_or("-"), leak.place),
        };
        let past = if leak.current { String::new() } else { format!(" in past version {}", leak.version) };
        let fork = leak.fork.as_ref().map_or(String::new(), |id| format!(" of fork {id}"));
        writeln!(
            out,
            "{STRONG}{}{STRONG:#}{FAINT}{past}{fork}{FAINT:#}: {}",
            clean_line(address),
            clean_line(&leak.excerpt)
        )?;
    }
    writeln!(
        out,
        "{}",
        if leaks.is_empty() && unreached.is_empty() {
            "Found no secrets."
        } else if leaks.is_empty() {
            "Found no secrets in the places that could be searched."
        } else {
            "Revoke them, then run `dreamstore erase STORE --secrets`."
        }
    )
}
