//! `diff`, `blame`, `restore` and `revert`.

use std::io::{self, Write};

use dreamstore::{
    Actor, Commit, CommitId, Error, MemoryPath, NamedStore, Position, Query, Store, StoreExt, VersionId,
    history::{self, FileDiff, Left, Line, Undone, Work},
};

use crate::{
    app::{App, Author, Failure, Outcome, user},
    output::{self, FAINT, NOTICE, clean, clean_line, minute},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what changed: by default, in the last change to the notes or to PATH
    #[command(after_help = "Examples:\n  dreamstore diff team deploy.md\n  dreamstore diff team --from 12 --to 20")]
    Diff {
        store: String,
        /// Only this note
        path: Option<MemoryPath>,
        /// From this position, which `log` shows after the @
        #[arg(long, value_name = "POSITION")]
        from: Option<Position>,
        /// Up to this position, in place of now
        #[arg(long, value_name = "POSITION")]
        to: Option<Position>,
        /// What this one version changed
        #[arg(long, value_name = "ID", conflicts_with_all = ["path", "from", "to"])]
        version: Option<VersionId>,
    },
    /// Show who wrote each line of a note, when, why and on what evidence
    #[command(
        after_help = "A ? marks a line that may be older, because the history before it was redacted or pruned.\n\nExample:\n  dreamstore blame team deploy.md"
    )]
    Blame {
        store: String,
        path: MemoryPath,
        /// As it was at this position
        #[arg(long, value_name = "POSITION")]
        at: Option<Position>,
    },
    /// Take a note, or the whole store, back to an earlier position, as a new commit
    #[command(after_help = "Examples:\n  dreamstore restore team deploy.md --at 12\n  dreamstore restore team --at 12")]
    Restore {
        store: String,
        /// Only this note
        path: Option<MemoryPath>,
        /// The position, which `log` shows after the @
        #[arg(long, visible_alias = "to", value_name = "POSITION")]
        at: Position,
        #[command(flatten)]
        author: Author,
    },
    /// Undo a commit, or all that a session or dream wrote, keeping what others wrote since
    #[command(
        after_help = "Examples:\n  dreamstore revert team --session s1\n  dreamstore revert team --commit 12 --dry-run"
    )]
    Revert {
        store: String,
        #[command(flatten)]
        work: WorkFlags,
        /// Why; kept with each new version
        #[arg(short, long, value_name = "TEXT")]
        message: Option<String>,
        /// Show the diff that it would make, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct WorkFlags {
    /// Everything that this session wrote
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// One commit, by its id or its position
    #[arg(long, value_name = "ID|POSITION")]
    commit: Option<String>,
    /// Everything that this dream wrote
    #[arg(long, value_name = "ID")]
    dream: Option<String>,
    /// Everything that this actor wrote, such as user:ada
    #[arg(long)]
    actor: Option<Actor>,
}

impl WorkFlags {
    async fn resolve(self, store: &dyn Store) -> Outcome<Work> {
        let session = self.session.as_deref().map(Actor::session);
        if let Some(actor) = session.or(self.dream.map(|id| Actor::Dream(id.into()))).or(self.actor) {
            return Ok(actor.into());
        }
        let commit = self.commit.unwrap_or_default();
        let Ok(position) = commit.trim_start_matches('@').parse() else {
            return Ok(commit.parse::<CommitId>().map_err(Failure::usage)?.into());
        };
        let found =
            store.versions(&Query { positions: position..=position, limit: 1, ..Query::default() }).await?.pop();
        let missing = || Error::NotFound(format!("a change to the notes at position {position}"));
        Ok(found.ok_or_else(missing)?.commit_id.into())
    }
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        match self {
            Self::Diff { store, path, from, to, version } => {
                let store = app.reader(&store).await?;
                let diffs = match version {
                    Some(id) => vec![history::diff_change(&store, &store.version(id).await?).await?],
                    None => diff(&store, path, from, to).await?,
                };
                app.show(&diffs, |out| diffs.iter().try_for_each(|diff| output::diff(out, &diff.to_string())))
            }
            Self::Blame { store, path, at } => {
                let store = app.reader(&store).await?;
                let lines = match at {
                    Some(position) => history::blame_version(&store, &store.read_at(path, position).await?).await?,
                    None => history::blame(&store, path).await?,
                };
                app.show(&lines, |out| blame(out, &lines))
            }
            Self::Restore { store, path, at, author } => {
                let store = app.writer(&store).await?;
                let undone = match path {
                    Some(path) => history::restore(&store, path, at, author.commit()).await?,
                    None => history::restore_store(&store, at, author.commit()).await?,
                };
                show_undone(app, &undone)
            }
            Self::Revert { store, work, dry_run: true, .. } => {
                let store = app.reader(&store).await?;
                let preview = store.preview_revert(work.resolve(&store).await?).await?;
                app.show(&preview, |out| {
                    preview.files.iter().try_for_each(|diff| output::diff(out, &diff.to_string()))?;
                    writeln!(out, "Dry run: nothing has changed. Notes that it would touch: {}", preview.files.len())
                })?;
                check_none_left(&preview.left, "would not be")
            }
            Self::Revert { store, work, message, .. } => {
                let store = app.writer(&store).await?;
                let commit = Commit::by(user()).message(message.unwrap_or_default());
                show_undone(app, &revert(&store, work.resolve(&store).await?, commit).await?)
            }
        }
    }
}

/// A dream is reverted through its job, so that the job records it. A store that was saved from a dream
/// has the dream's commits but not its job.
async fn revert(store: &NamedStore, work: Work, commit: Commit) -> dreamstore::Result<Undone> {
    if let Work::Actor(Actor::Dream(id)) = &work {
        let dreams = store.dreams().await?;
        match dreams.job(id).await {
            Ok(job) if job.review.is_some() => return dreams.revert(id, commit).await,
            Ok(_) | Err(Error::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
    }
    history::revert(store, work, commit).await
}

async fn diff(
    store: &dyn Store,
    path: Option<MemoryPath>,
    from: Option<Position>,
    to: Option<Position>,
) -> Outcome<Vec<FileDiff>> {
    let to = to.unwrap_or(store.status().await?.position());
    let memory = match &path {
        Some(path) => Some(store.memory_at(path).await?),
        None => None,
    };
    let last = store.versions(&Query { memory, positions: 0..=to, limit: 1, ..Query::default() }).await?.pop();
    let from = from.or(last.map(|last| last.position() - 1)).unwrap_or(to);
    Ok(match memory {
        Some(memory) => Vec::from_iter(history::diff_memory(store, memory, from, to).await?),
        None => history::diff_store(store, from, to).await?,
    })
}

/// Each run of lines under the change that added it, and each quote under its line.
fn blame(out: &mut dyn Write, lines: &[Line]) -> io::Result<()> {
    for run in lines.chunk_by(|a, b| a.version == b.version) {
        let Line { version, actor, time, reason, after_gap, .. } = &run[0];
        let doubt = if *after_gap { "?" } else { "" };
        let reason = reason.as_ref().map(|reason| format!(": {}", clean_line(reason))).unwrap_or_default();
        let (actor, position, time) = (clean_line(actor), version.position(), minute(*time));
        writeln!(out, "{NOTICE}{actor}{doubt}{NOTICE:#} {FAINT}@{position} {time}{FAINT:#}{reason}")?;
        for line in run {
            writeln!(out, "{FAINT}{:>5} │{FAINT:#} {}", line.number, clean(&line.text))?;
            for evidence in &line.evidence {
                let origin = if evidence.tool_output { ", from a tool's output" } else { "" };
                let (quote, source) = (clean_line(&evidence.quote), clean_line(&evidence.source));
                writeln!(out, "{FAINT}      └ “{quote}” ({source}{origin}){FAINT:#}")?;
            }
        }
    }
    Ok(())
}

/// Prints the new versions, and fails as a conflict if any note could not be put back.
pub fn show_undone(app: &App, undone: &Undone) -> Outcome {
    app.show(undone, |out| match &undone.versions[..] {
        [] => writeln!(out, "Nothing changed"),
        versions => versions.iter().try_for_each(|record| output::version(out, record)),
    })?;
    check_none_left(&undone.left, "were not")
}

fn check_none_left(left: &[Left], verb: &str) -> Outcome {
    let left = left.iter().map(|left| match &left.path {
        Some(path) => format!("\n  {path}: {}", left.reason),
        None => format!("\n  {}: {}", left.memory_id, left.reason),
    });
    match left.collect::<String>() {
        left if left.is_empty() => Ok(()),
        left => Err(Error::Conflict(format!("these notes {verb} wholly put back:{left}")).into()),
    }
}
