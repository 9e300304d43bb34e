//! `dream`: running jobs, and deciding on their proposals.

use std::{collections::BTreeSet, time::Duration};

use dreamstore::{
    MemoryPath, NamedStore, PERSONAL, Prefix,
    agents::DreamSettings,
    backend::Open,
    dream::{Dream, Dreams, Folders, JobStatus, Limits, Options, Schedule, Selection, Tidy},
};

use crate::{
    app::{App, Failure, Outcome, user},
    history::show_undone,
    models::{LimitFlags, ModelFlags},
    output::{self, STRONG},
    proposals,
    start::{JobFlags, Start},
    time::duration,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Dream over a store and save the result as a proposal
    ///
    /// With a model, it corrects and merges notes from the unread transcripts. With none, it merges
    /// identical notes, repairs links and completes the index.
    #[command(after_help = "Examples:
  dreamstore dream run team
  dreamstore dream run team --model anthropic:claude-sonnet-5 --instructions 'How this team ships'
  dreamstore dream run team --model openai:gpt-5 --every 24h --after-sessions 5 --auto-apply")]
    Run {
        store: String,
        #[command(flatten)]
        job: JobFlags,
        /// Read this transcript, whole, in place of the unread ones; repeatable
        #[arg(long = "session", value_name = "ID", requires = "model")]
        sessions: Vec<String>,
        /// Dream over only this folder, with the transcripts that belong to it
        #[arg(long, value_name = "FOLDER")]
        within: Option<Prefix>,
        /// Take the store as one, though sessions were confined to folders of it
        #[arg(long, conflicts_with = "within")]
        across_folders: bool,
        /// Leave sessions that ended before this unread, such as 30d or 2026-05-01
        #[arg(long, value_name = "TIME", value_parser = since)]
        since: Option<jiff::Timestamp>,
        /// Retire what had expired by this day, in place of today
        #[arg(long, value_name = "DATE")]
        as_of: Option<jiff::civil::Date>,
        /// Only if this long has passed since the last one, such as 24h
        #[arg(long, value_name = "TIME", value_parser = duration)]
        every: Option<Duration>,
        /// Only if this many transcripts have unread events
        #[arg(long, value_name = "N")]
        after_sessions: Option<usize>,
    },
    /// Dream over every store that has changed and is due, within one budget
    RunDue(crate::tenants::RunDue),
    /// Continue a killed, capped, canceled or failed dream, without paying again for finished work
    #[command(after_help = "The model is the one that the dream began with, unless --model names another.")]
    Resume {
        #[command(flatten)]
        address: JobAddress,
        #[command(flatten)]
        models: ModelFlags,
        #[command(flatten)]
        limits: LimitFlags,
    },
    /// List dreams, newest first
    List {
        store: String,
        /// Include archived dreams
        #[arg(long)]
        all: bool,
    },
    /// Show a dream's numbered changes, with their quotes and where each stands
    Show {
        #[command(flatten)]
        address: JobAddress,
        /// Show what passed as one unified diff instead
        #[arg(long, conflicts_with = "transcript")]
        diff: bool,
        /// Show its model calls instead
        #[arg(long)]
        transcript: bool,
    },
    /// Apply all that passed, or single changes, in one commit that is merged with what was written since
    #[command(after_help = "Examples:
  dreamstore dream apply team drm_0664…
  dreamstore dream apply team drm_0664… --change 1 --change 4
  dreamstore dream apply team drm_0664… --change 2 --reword '- Deploy on weekdays only.' --reason 'Never at weekends'")]
    Apply {
        #[command(flatten)]
        address: JobAddress,
        /// Only this change, even if it was held; repeatable
        #[arg(long = "change", value_name = "N", conflicts_with = "files")]
        changes: Vec<usize>,
        /// Write this in place of the lines that the one change adds
        #[arg(long, value_name = "TEXT", requires = "changes", allow_hyphen_values = true)]
        reword: Option<String>,
        /// Why it is reworded; later dreams are told
        #[arg(long, value_name = "TEXT", requires = "reword")]
        reason: Option<String>,
        /// Only the changes to this file; repeatable
        #[arg(long = "file", value_name = "PATH")]
        files: Vec<MemoryPath>,
        /// Also the Nth entry of `held` in the JSON of `dream show`; repeatable
        #[arg(long, hide = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        accept: Vec<u32>,
        /// Save the result as a new store with this name, and leave STORE as it is
        #[arg(long = "as", value_name = "NAME", conflicts_with_all = ["changes", "files", "accept"])]
        new_store: Option<String>,
    },
    /// Refuse single changes, or all that wait, so that no dream makes them again from the same evidence
    #[command(
        after_help = "Example:\n  dreamstore dream reject team drm_0664… --change 3 --reason 'That was only an idea'"
    )]
    Reject {
        #[command(flatten)]
        address: JobAddress,
        /// Only this change; repeatable
        #[arg(long = "change", value_name = "N")]
        changes: Vec<usize>,
        /// Why; later dreams are told
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        reason: String,
    },
    /// Drop a proposal, so that its transcripts are unread again
    Discard(JobAddress),
    /// Undo an applied proposal, keeping later edits
    Revert(JobAddress),
    /// Stop a dream, whichever process runs it
    Cancel(JobAddress),
    /// Leave an ended dream out of the list
    Archive(JobAddress),
    /// List what applied dreams have dropped, and why
    Losses { store: String },
}

#[derive(clap::Args)]
pub struct JobAddress {
    store: String,
    /// The dream's id, from `dream run` or `dream list`
    id: String,
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let reading = async |store: &str| Outcome::Ok(app.reader(store).await?.dreams().await?);
        let writing = async |store: &str| Outcome::Ok(app.writer(store).await?.dreams().await?);
        let job = match self {
            Self::Run { store, job, sessions, within, across_folders, since, as_of, every, after_sessions } => {
                let (dream, sessions) = (job.models.dream()?, Some(sessions).filter(|ids| !ids.is_empty()));
                let folders =
                    within.map_or(if across_folders { Folders::Together } else { Folders::Apart }, Folders::Only);
                let options = Options { sessions, folders, since, as_of, ..job.options()? };
                if !options.instructions.is_empty() && dream.name() == Tidy.name() {
                    output::tell("note: with no --model this only tidies, and the instructions are not used");
                }
                let schedule = (every.is_some() || after_sessions.is_some())
                    .then(|| Schedule { every: every.unwrap_or_default(), new_sessions: after_sessions.unwrap_or(0) });
                let dreams = writing(&store).await?;
                if dream.name() == Tidy.name() {
                    tell_of_unread(&dreams).await?;
                }
                if schedule.is_none() && !job.estimate {
                    tell_of_wait(&dreams, &*dream).await?;
                }
                job.start(options, schedule).run(app, &store, dreams, &*dream).await?;
                return if job.estimate { Ok(()) } else { propose_preferences(app, &store).await };
            }
            Self::RunDue(command) => return command.run(app).await,
            Self::Resume { address: JobAddress { store, id }, models, limits } => {
                let dreams = writing(&store).await?;
                let job = dreams.job(&id).await?;
                let models = models.or_saved(&job);
                let dream = match job.dream.as_str() {
                    "wiki" => Box::new(crate::wiki::as_saved(app, &job, &models).await?),
                    _ => models.dream()?,
                };
                // The caps on calls, tokens and time may be what stopped it, so they do not carry over.
                let Limits { window, reply, parallel, .. } = job.options.limits;
                let limits = limits.over(Limits { window, reply, parallel, ..Limits::default() })?;
                return Start::Resume(id, limits).run(app, &store, dreams, &*dream).await;
            }
            Self::List { store, all } => {
                let mut jobs = reading(&store).await?.jobs().await?;
                jobs.retain(|job| all || job.archived_at.is_none());
                return app.show(&jobs, |out| jobs.iter().try_for_each(|job| proposals::headline(out, job)));
            }
            Self::Show { address: JobAddress { store, id }, transcript: true, .. } => {
                return proposals::exchanges(app, &reading(&store).await?.exchanges(&id).await?);
            }
            Self::Show { address: JobAddress { store, id }, diff: true, .. } => {
                let diff = reading(&store).await?.proposal(&id).await?.diff();
                return app.show(&diff, |out| output::diff(out, &diff));
            }
            Self::Show { address: JobAddress { store, id }, .. } => {
                let dreams = reading(&store).await?;
                return proposals::show(app, &store, &dreams, &dreams.job(&id).await?).await;
            }
            Self::Losses { store } => return proposals::losses(app, &reading(&store).await?.losses().await?),
            Self::Apply { address: JobAddress { store, id }, new_store: Some(name), .. } => {
                let info = app.writer(&store).await?.save_dream_as(&id, name.as_str()).await?.info().clone();
                let name = output::clean_line(&info.name);
                return app.show(&info, |out| writeln!(out, "Saved as {STRONG}{name}{STRONG:#} ({})", info.id));
            }
            Self::Revert(JobAddress { store, id }) => {
                return show_undone(app, &writing(&store).await?.revert(&id, user()).await?);
            }
            Self::Apply { address: JobAddress { store, id }, changes, reword, reason, files, accept, .. } => {
                let selection = match (&changes[..], reword) {
                    ([only], Some(text)) => {
                        Selection::changes([]).rewording(*only, text).because(reason.unwrap_or_default())
                    }
                    (_, Some(_)) => return Err(Failure::usage("--reword takes one --change at a time")),
                    ([], None) if !files.is_empty() => Selection::files(files),
                    (_, None) => numbered(changes),
                };
                let dreams = writing(&store).await?;
                let job = dreams.apply(&id, &selection.accepting(accept.iter().map(|n| *n as usize - 1))).await?;
                return proposals::show_counts(app, &dreams, &job).await;
            }
            Self::Reject { address: JobAddress { store, id }, changes, reason } => {
                let dreams = writing(&store).await?;
                let job = dreams.reject(&id, &numbered(changes).because(reason)).await?;
                return proposals::show_counts(app, &dreams, &job).await;
            }
            Self::Discard(JobAddress { store, id }) => writing(&store).await?.discard(&id).await?,
            Self::Cancel(JobAddress { store, id }) => writing(&store).await?.cancel(&id).await?,
            Self::Archive(JobAddress { store, id }) => writing(&store).await?.archive(&id).await?,
        };
        app.show(&job, |out| proposals::headline(out, &job))
    }
}

/// Dreams over a project's store if that is due, as the user chose in `init`.
pub async fn run_if_due(app: &App, store: &NamedStore, settings: DreamSettings) -> Outcome {
    let DreamSettings { model, base_url, every, after_sessions, max_tokens, auto_apply } = settings;
    let models = ModelFlags::new(model, base_url);
    let limits = Limits { tokens: max_tokens, ..Limits::default() };
    let options = Options { auto_apply, limits, labels: models.labels(), ..Options::default() };
    let schedule = Schedule { every: duration(&every).map_err(Failure::usage)?, new_sessions: after_sessions };
    Start::New(options, Some(schedule)).run(app, store.id(), store.dreams().await?, &*models.dream()?).await?;
    propose_preferences(app, store.id()).await
}

async fn tell_of_unread(dreams: &Dreams) -> Outcome {
    let unread = BTreeSet::from_iter(dreams.unread().await?.into_iter().map(|span| span.session)).len();
    if unread > 0 {
        output::tell(format!(
            "note: with no --model this only tidies, and will not read the {unread} unread transcripts; \
             add --model claude-code, codex, anthropic:NAME or openai:NAME"
        ));
    }
    Ok(())
}

/// After a project's dream, proposes for the personal store the rules that several projects now share.
async fn propose_preferences(app: &App, store: &str) -> Outcome {
    if app.reader(store).await?.info().project().is_some()
        && let Some(job) = app.workspace(Open::Existing).await?.propose_preferences().await?
    {
        let count = job.waiting;
        output::tell(format!(
            "note: several projects share {count} preferences; see `dreamstore dream show {PERSONAL} {}`",
            job.id
        ));
    }
    Ok(())
}

fn since(text: &str) -> Result<jiff::Timestamp, &'static str> {
    crate::time::moment(text, jiff::civil::Time::MIN)
}

fn numbered(changes: Vec<usize>) -> Selection {
    if changes.is_empty() { Selection::all() } else { Selection::changes(changes) }
}

/// A run waits for the lease of a crashed one to end. Without this note it would seem to hang.
async fn tell_of_wait(dreams: &Dreams, dream: &dyn Dream) -> Outcome {
    let jobs = dreams.jobs().await?;
    if let Some(job) = jobs.iter().find(|job| job.status == JobStatus::Running && job.dream == dream.name()) {
        let (id, seconds) = (&job.id, job.options.limits.lease.as_secs());
        output::tell(format!(
            "note: dream {id} has not ended; waiting up to {seconds} seconds to see if it still runs"
        ));
    }
    Ok(())
}
