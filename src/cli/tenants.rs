//! `changes` and `dream run-due`: work across all the stores of a workspace.

use std::time::Duration;

use dreamstore::{
    ChangedStore, DreamRound, Error, FeedCursor, Workspace,
    backend::Open,
    dream::{FailureKind, Schedule},
};

use crate::{
    app::{App, Failure, Outcome},
    output::{self, BAD, FAINT, STRONG, clean_line},
    proposals,
    start::JobFlags,
    time::duration,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  dreamstore changes
  dreamstore changes --since 12.commit_0665…")]
pub struct Changes {
    /// The cursor that an earlier call printed [default: the start]
    #[arg(long, value_name = "CURSOR")]
    since: Option<FeedCursor>,
}

impl Changes {
    pub async fn run(self, app: &App) -> Outcome {
        let workspace = app.workspace(Open::Existing).await?;
        let changes = workspace.changes(self.since.unwrap_or_default()).await?;
        let names = names(app, &workspace, changes.stores.iter().map(|store| &store.id)).await;
        app.show(&changes, |out| {
            for (store, name) in changes.stores.iter().zip(names) {
                writeln!(out, "{name}: {}", what(store))?;
            }
            writeln!(out, "Continue with --since {}", changes.cursor)
        })
    }
}

/// How a line names each store. A deleted one has only its id.
async fn names(app: &App, workspace: &Workspace, ids: impl Iterator<Item = &String>) -> Vec<String> {
    let mut names = Vec::new();
    for id in ids.filter(|_| !app.json) {
        let name = workspace.info(id).await.map(|info| format!(" {STRONG}{}{STRONG:#}", clean_line(info.name)));
        names.push(format!("{FAINT}{id}{FAINT:#}{}", name.unwrap_or_default()));
    }
    names
}

fn what(store: &ChangedStore) -> String {
    let aspects = [
        (store.created, "created"),
        (store.details && !store.created, "details"),
        (store.notes, "notes"),
        (store.transcripts, "transcripts"),
        (store.records, "dreams or settings"),
        (store.deleted, "deleted"),
    ];
    Vec::from_iter(aspects.into_iter().filter_map(|(changed, name)| changed.then_some(name))).join(", ")
}

#[derive(clap::Args)]
#[command(after_help = "The caps on calls, tokens and time are for all the stores together. What they leave stays due.

Example:
  dreamstore dream run-due --model anthropic:claude-sonnet-5 --after-sessions 1 --max-tokens 5000000 --auto-apply")]
#[command(mut_arg("estimate", |estimate| estimate.hide(true)))]
pub struct RunDue {
    #[command(flatten)]
    job: JobFlags,
    /// Only where this long has passed since the last dream, such as 20h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    every: Option<Duration>,
    /// Only where this many transcripts have unread events
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    after_sessions: usize,
}

impl RunDue {
    pub async fn run(self, app: &App) -> Outcome {
        if self.job.estimate {
            return Err(Failure::usage("an estimate is for one store; use `dream run STORE --estimate`"));
        }
        let (dream, options) = (self.job.models.dream()?, self.job.options()?);
        let schedule = Schedule { every: self.every.unwrap_or_default(), new_sessions: self.after_sessions };
        let (workspace, bar) = (app.workspace(Open::Existing).await?, output::progress("Dreaming"));
        let round = workspace.dream_due(&*dream, options, schedule).await;
        bar.finish_and_clear();
        show(app, &workspace, &round?).await
    }
}

/// A store that failed fails the command. Running out of budget does not.
async fn show(app: &App, workspace: &Workspace, round: &DreamRound) -> Outcome {
    let DreamRound { dreamt, failed, left, calls, tokens, .. } = round;
    let dreamt_names = names(app, workspace, dreamt.iter().map(|each| &each.store)).await;
    let failed_names = names(app, workspace, failed.iter().map(|each| &each.store)).await;
    app.show(round, |out| {
        for (each, name) in dreamt.iter().zip(dreamt_names) {
            write!(out, "{name}: ")?;
            proposals::headline(out, &each.job)?;
        }
        for (each, name) in failed.iter().zip(failed_names) {
            writeln!(out, "{name}: {BAD}failed{BAD:#}: {}", clean_line(&each.error.message))?;
        }
        writeln!(out, "Dreams: {}. Model calls: {calls}. Tokens: {tokens}. Stores not reached: {left}.", dreamt.len())
    })?;
    let errors = dreamt.iter().filter_map(|each| each.job.error.as_ref());
    match failed.len() + errors.filter(|error| error.kind != FailureKind::Capped).count() {
        0 => Ok(()),
        count => Err(Error::Invalid(format!("{count} of the stores failed, and will be tried again next time")).into()),
    }
}
