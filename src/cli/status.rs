//! `status`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use dreamstore::{
    Error, PERSONAL, Project, Workspace,
    agents::{Agent, DreamSettings, LoggedFailure, Setup, StoreStatus},
    backend::Open,
};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::{
    app::{App, HERE, Outcome},
    output::{BAD, FAINT, NOTICE, STRONG, clean_line, is_shell_word},
};

const MOST_PROPOSALS: usize = 3;
const MOST_FAILURES: usize = 4;
const MOST_STORES: usize = 3;
/// Older failures stay in the log, and are not shown.
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  dreamstore status\n  dreamstore status team")]
pub struct Command {
    /// By default the current project's and the personal store, or else every store
    store: Option<String>,
}

#[derive(Serialize)]
struct Overview {
    workspace: PathBuf,
    /// The workspace that the agents use, if it is another.
    agents_workspace: Option<PathBuf>,
    agents: Vec<AgentStatus>,
    /// The root of the project that the command ran in.
    project: PathBuf,
    excluded_by: Option<PathBuf>,
    dreaming: Option<DreamSettings>,
    stores: Vec<StoreStatus>,
    /// Newest first.
    failures: Vec<LoggedFailure>,
    failure_log: PathBuf,
}

#[derive(Serialize)]
struct AgentStatus {
    agent: Agent,
    is_set_up: bool,
    /// Why its settings cannot be read.
    error: Option<String>,
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let setup = Setup::of_user()?;
        let settings = setup.settings()?;
        let agents = Agent::ALL.into_iter().filter(|agent| agent.is_found(&setup)).map(|agent| {
            let undo = agent.uninstall(&setup);
            let is_set_up = undo.as_ref().is_ok_and(|plan| !plan.edits.is_empty());
            AgentStatus { agent, is_set_up, error: undo.err().map(|error| error.to_string()) }
        });
        let mut failures = setup.failures()?;
        failures.retain(|failure| Timestamp::now().duration_since(failure.time) < RECENT);
        failures.reverse();
        // The log may well say why the stores cannot be read, so it is shown all the same.
        let (stores, outcome) = match self.stores(app).await {
            Ok(stores) => (stores, Ok(())),
            Err(failure) => (Vec::new(), Err(failure)),
        };
        let status = Overview {
            workspace: app.root.clone(),
            agents_workspace: settings.workspace.clone().filter(|_| !app.is_set_up()),
            agents: agents.collect(),
            project: Project::of(HERE).root().into(),
            excluded_by: settings.exclusion_of(HERE.as_ref()).map(Path::to_owned),
            dreaming: settings.dreaming,
            stores,
            failures,
            failure_log: setup.failure_log(),
        };
        app.show(&status, |out| status.show(out)).and(outcome)
    }

    async fn stores(&self, app: &App) -> Outcome<Vec<StoreStatus>> {
        if let Some(store) = &self.store {
            return Ok(vec![StoreStatus::of(&app.reader(store).await?).await?]);
        }
        // Before `init` there is no workspace, and that is no failure.
        let workspace = match Workspace::open_as(&app.root, Open::ReadOnly).await {
            Err(Error::NotFound(_)) if !app.is_set_up() => return Ok(Vec::new()),
            opened => opened?,
        };
        let (own, mut infos) = (workspace.project_info(&Project::of(HERE)).await?, workspace.stores().await?);
        infos.retain(|info| info.archived_at.is_none());
        if let Some(own) = own {
            infos.retain(|info| info.name == PERSONAL);
            infos.insert(0, own);
        }
        let mut stores = Vec::new();
        for info in infos {
            stores.push(StoreStatus::of(&workspace.store(&info.id).await?).await?);
        }
        stores.sort_by_key(|store| std::cmp::Reverse(store.last_capture));
        Ok(stores)
    }
}

impl Overview {
    fn show(&self, out: &mut dyn Write) -> io::Result<()> {
        row(out, "Workspace", clean_line(self.workspace.display()))?;
        if let Some(theirs) = &self.agents_workspace {
            row(out, "", format!("{NOTICE}the agents use {}{NOTICE:#}", clean_line(theirs.display())))?;
        }
        let state =
            match (&self.excluded_by, self.stores.iter().find(|store| store.project.as_ref() == Some(&self.project))) {
                (Some(dir), _) => format!(", {NOTICE}left out as part of {}{NOTICE:#}", clean_line(dir.display())),
                (None, Some(store)) => format!(", in the store {}", clean_line(&store.name)),
                (None, None) => String::new(),
            };
        row(out, "This project", clean_line(self.project.display()) + &state)?;
        self.agents.iter().try_for_each(|agent| row(out, &agent.agent.to_string(), self.state_of(agent)))?;
        let dreaming = self.dreaming.as_ref().map(|DreamSettings { model, every, auto_apply, .. }| {
            let review = if *auto_apply { "applied if every check passes" } else { "for you to review" };
            clean_line(format!("with {model}, at most every {every}, {review}"))
        });
        row(out, "Dreams", dreaming.unwrap_or("only by hand; `dreamstore init --model MODEL` schedules them".into()))?;
        self.show_failures(out)?;
        self.stores.iter().take(MOST_STORES).try_for_each(|store| show_store(out, store))?;
        match self.stores.len().saturating_sub(MOST_STORES) {
            0 => Ok(()),
            more => writeln!(out, "\n{more} more stores; name one, or use --json"),
        }
    }

    fn state_of(&self, status: &AgentStatus) -> String {
        let is_captured = self.stores.iter().any(|store| store.sessions_by_agent.contains_key(status.agent.id()));
        match status {
            AgentStatus { error: Some(error), .. } => format!("{BAD}{}{BAD:#}", clean_line(error)),
            AgentStatus { is_set_up: false, .. } => format!("{NOTICE}not set up; run `dreamstore init`{NOTICE:#}"),
            _ if is_captured => "set up".into(),
            AgentStatus { agent: Agent::Codex, .. } => {
                "set up; no session yet (are the hooks trusted, in /hooks?)".into()
            }
            _ => "set up; no session yet".into(),
        }
    }

    fn show_failures(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.failures.is_empty() {
            return row(out, "Failures", "none in the last 7 days");
        }
        let (count, log) = (self.failures.len(), clean_line(self.failure_log.display()));
        row(out, "Failures", format!("{BAD}{count} in the last 7 days{BAD:#}, in {log}"))?;
        let mut seen = std::collections::HashSet::new();
        for failure in self.failures.iter().filter(|failure| seen.insert(&failure.message)).take(MOST_FAILURES) {
            let LoggedFailure { time, during, message, .. } = failure;
            writeln!(out, "  {FAINT}{}{FAINT:#} {}", ago(*time), clean_line(format!("{during}: {message:.300}")))?;
        }
        Ok(())
    }
}

fn show_store(out: &mut dyn Write, store: &StoreStatus) -> io::Result<()> {
    let name = clean_line(&store.name);
    let root = store.project.as_ref().map(|root| clean_line(root.display())).unwrap_or_default();
    writeln!(out, "\n{STRONG}{name}{STRONG:#} {FAINT}{root}{FAINT:#}")?;
    row(out, "  Last capture", store.last_capture.map_or("never".into(), ago))?;
    row(out, "  Sessions", format!("{} unread of {}", store.unread_sessions, store.sessions))?;
    row(out, "  Proposals", format!("{} waiting for review", store.proposals_waiting.len()))?;
    let argument = if is_shell_word(&name) { &name } else { &store.id };
    for id in store.proposals_waiting.iter().take(MOST_PROPOSALS) {
        row(out, "", format!("dreamstore dream show {argument} {id}"))?;
    }
    if let Some(job) = &store.last_dream {
        let cause = job.error.as_ref().map(|error| format!(": {BAD}{}{BAD:#}", clean_line(&error.message)));
        let time = ago(job.ended_at.unwrap_or(job.created_at));
        row(out, "  Last dream", format!("{}, {time}{}", job.status, cause.unwrap_or_default()))?;
    }
    row(out, "  Tokens spent", store.tokens_spent)
}

fn row(out: &mut dyn Write, label: &str, value: impl std::fmt::Display) -> io::Result<()> {
    writeln!(out, "{FAINT}{label:<15}{FAINT:#} {value}")
}

fn ago(time: Timestamp) -> String {
    match Timestamp::now().duration_since(time).as_mins() {
        ..1 => "just now".into(),
        1 => "a minute ago".into(),
        minutes @ ..120 => format!("{minutes} minutes ago"),
        minutes @ ..2880 => format!("{} hours ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
