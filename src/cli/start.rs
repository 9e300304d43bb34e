//! Setting a dream going, for `dream` and `wiki` alike.

use dreamstore::{
    Error,
    dream::{Dream, Dreams, Job, JobStatus, Limits, Options, Schedule},
};

use crate::{
    app::{App, Failure, Outcome},
    models::{LimitFlags, ModelFlags},
    output, proposals,
};

/// The flags of a new job.
#[derive(clap::Args)]
pub struct JobFlags {
    #[command(flatten)]
    pub models: ModelFlags,
    /// What the memory or wiki is for, in at most 4,096 characters
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    instructions: String,
    #[command(flatten)]
    limits: LimitFlags,
    /// Apply what passes the checks at once, and leave the rest for review
    #[arg(long)]
    auto_apply: bool,
    /// Only print what it would cost
    #[arg(long)]
    pub estimate: bool,
}

impl JobFlags {
    pub fn options(&self) -> Outcome<Options> {
        let options = Options {
            instructions: self.instructions.clone(),
            auto_apply: self.auto_apply,
            limits: self.limits.over(Limits::default())?,
            labels: self.models.labels(),
            ..Options::default()
        };
        options.check().map(|()| options).map_err(Failure::usage)
    }

    pub fn start(&self, options: Options, schedule: Option<Schedule>) -> Start {
        if self.estimate { Start::Estimate(options) } else { Start::New(options, schedule) }
    }
}

/// The ways to set a dream going.
pub enum Start {
    New(Options, Option<Schedule>),
    Resume(String, Limits),
    Estimate(Options),
}

impl Start {
    /// Runs with a progress bar, and shows the result. A job that does not complete is a failure.
    pub async fn run(self, app: &App, store: &str, dreams: Dreams, dream: &dyn Dream) -> Outcome {
        let bar = output::progress("Dreaming");
        let dreams = dreams.on_progress(proposals::progress(bar.clone()));
        let ended = match self {
            Self::New(options, None) => dreams.run(dream, options).await.map(Some),
            Self::New(options, Some(schedule)) => dreams.run_if_due(dream, options, schedule).await,
            Self::Resume(id, limits) => dreams.resume(&id, dream, limits).await.map(Some),
            Self::Estimate(options) => {
                let cost = dreams.estimate(dream, options).await?;
                bar.finish_and_clear();
                return app
                    .show(&cost, |out| writeln!(out, "About {} model calls and {} tokens", cost.calls, cost.tokens));
            }
        };
        bar.finish_and_clear();
        let Some(job) = ended? else {
            let idle = serde_json::json!({ "id": null, "status": "not_due" });
            return app.show(&idle, |out| writeln!(out, "No dream is due"));
        };
        proposals::show(app, store, &dreams, &job).await?;
        match job {
            Job { status: JobStatus::Completed, .. } => Ok(()),
            Job { id, status, error, .. } => {
                let cause = error.map_or(String::new(), |failure| format!(": {}", failure.message));
                Err(Error::Invalid(format!("dream {id} is {status}{cause}")).into())
            }
        }
    }
}
