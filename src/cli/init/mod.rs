//! `init`: it shows and asks everything first, and only then changes anything.

mod choices;
mod console;

use std::path::{Path, PathBuf};

use dreamstore::{
    Error, Workspace,
    agents::{Agent, Copied, DreamSettings, ExistingFiles, InstallPlan, Launch, Setup, UserSettings},
    backend::Open,
    model,
};
use serde_json::json;

use self::{choices::Choices, console::Console};
use crate::{
    app::{App, Failure, Outcome},
    output::{self, GOOD, STRONG, clean_line},
    time::duration,
};

#[derive(clap::Args)]
#[command(
    after_help = "The memory is kept in ~/.dreamstore, unless --root names another workspace. It is safe to repeat.\n\n\
    Examples:\n  dreamstore init\n  dreamstore init --yes --model claude-code\n  dreamstore init --undo"
)]
pub struct Command {
    /// Ask nothing: set up each agent, copy in what exists and enable embeddings
    #[arg(short, long)]
    yes: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// Take the hooks and the MCP server out again; it asks nothing, and the memory stays
    #[arg(long, conflicts_with_all = ["model", "exclude", "no_import"])]
    undo: bool,
    /// Do not copy in existing logs and memory folders
    #[arg(long)]
    no_import: bool,
    /// Do not fetch the model for search by meaning
    #[arg(long)]
    no_embeddings: bool,
    /// Leave this directory out; repeatable
    #[arg(long, value_name = "DIR")]
    exclude: Vec<PathBuf>,
    /// Dream with claude-code, codex, anthropic:NAME or openai:NAME, which spends quota or money; `none` stops
    #[arg(long, value_name = "MODEL")]
    model: Option<String>,
    /// Another endpoint that speaks the model's protocol
    #[arg(long, value_name = "URL", requires = "model")]
    base_url: Option<String>,
    /// The time between one project's dreams
    #[arg(long, value_name = "TIME", default_value = "24h", requires = "model")]
    #[arg(value_parser = |text: &str| duration(text).map(|_| text.to_owned()))]
    every: String,
    /// Dream only once this many sessions are unread
    #[arg(long, value_name = "N", default_value_t = 1, requires = "model")]
    after_sessions: usize,
    /// The most tokens that one run of a dream spends
    #[arg(long, value_name = "N", default_value_t = 2_000_000, requires = "model")]
    max_tokens: u64,
    /// Apply a dream's proposal without review if every check passes
    #[arg(long, requires = "model")]
    auto_apply: bool,
}

impl Command {
    pub async fn run(self, named_root: Option<PathBuf>, json: bool) -> Outcome {
        let (setup, console) = (Setup::of_user()?, Console { asks_nothing: self.yes || self.undo, json });
        let mut settings = setup.settings()?;
        let root = absolute(named_root.or(settings.workspace.clone()).unwrap_or_else(|| setup.default_workspace()))?;
        let app = App { root: root.clone(), json };
        let launch = Launch { program: text_of(&program()?)?, workspace: text_of(&root)? };
        let plan = |agent: Agent| if self.undo { agent.uninstall(&setup) } else { agent.install(&setup, &launch) };
        let agents = Vec::from_iter(Agent::ALL.into_iter().filter(|agent| agent.is_found(&setup)));
        let plan_all = || agents.iter().map(|&agent| Ok((agent, plan(agent)?))).collect::<Outcome<Vec<_>>>();
        self.exclude.iter().try_for_each(|dir| settings.exclude(dir))?;
        if let Some(model) = &self.model {
            settings.dreaming = self.dreaming(model)?;
        }

        let mut plans = plan_all()?;
        if !self.undo {
            console.say(format_args!("{STRONG}Memory{STRONG:#} is kept in {}", clean_line(root.display())))?;
        }
        console.show(&plans)?;
        let is_unchanged = plans.iter().all(|(_, plan)| plan.edits.is_empty());
        if self.dry_run || !is_unchanged && !console.agrees("Make these changes?")? {
            return app.show(&report(&root, &plans, None), |out| writeln!(out, "Nothing was changed."));
        }
        if self.undo {
            plan_all()?.iter().try_for_each(|(_, plan)| plan.apply())?;
            if settings.dreaming.take().is_some() {
                setup.save(&settings)?;
            }
            return app.show(&report(&root, &plans, None), |out| {
                writeln!(out, "{GOOD}Undone.{GOOD:#} What was remembered stays in {}.", clean_line(root.display()))
            });
        }

        settings.workspace = Some(root.clone());
        let choices = self.choose(&console, &setup, settings, &root).await?;
        let workspace = Workspace::open(&root).await?;
        workspace.personal().await?;
        setup.save(&choices.settings)?;
        // A running agent may have rewritten its files while the person was being asked.
        plans = plan_all()?;
        plans.iter().try_for_each(|(_, plan)| plan.apply())?;
        let mut by_hand = Vec::from_iter(plans.iter().flat_map(|(_, plan)| plan.by_hand.clone()));
        let copied = choices.carry_out(&console, &workspace, &mut by_hand).await?;
        by_hand.push(match agents.is_empty() {
            true => "Neither Claude Code nor Codex was found. Install one, then run `dreamstore init` again.".into(),
            false => "Restart any agent that is running. `dreamstore status` then says whether it is working.".into(),
        });
        let mut done = report(&root, &plans, copied.as_ref());
        done["by_hand"] = json!(by_hand);
        app.show(&done, |out| {
            writeln!(out, "\n{GOOD}Done.{GOOD:#} What remains for you:")?;
            by_hand.iter().try_for_each(|step| writeln!(out, "- {}", clean_line(step)))
        })
    }

    async fn choose(
        &self,
        console: &Console,
        setup: &Setup,
        mut settings: UserSettings,
        root: &Path,
    ) -> Outcome<Choices> {
        let found = if self.no_import { ExistingFiles::default() } else { ExistingFiles::find(setup, &settings)? };
        let (logs, folders, projects) = (found.logs(), found.memory_folders(), found.projects());
        let question = format!("Copy in {logs} logs and {folders} memory folders, of {projects} projects?");
        let existing = (logs + folders > 0 && console.agrees(&question)?).then_some(found);

        let has_embeddings = match Workspace::open_as(root, Open::ReadOnly).await {
            Ok(workspace) => workspace.embeddings().await?.is_some(),
            Err(_) => false,
        };
        let question = "Search by meaning too? This fetches a 24 MB model, which runs on this machine.";
        let embeddings = !self.no_embeddings && !has_embeddings && console.agrees(question)?;

        let commands =
            Agent::ALL.into_iter().filter(|agent| agent.has_command()).map(|agent| format!("{}, ", agent.id()));
        let question = format!(
            "Dream once a day, to turn sessions into notes? That spends quota or money.\n\
             Name a model ({}anthropic:NAME, openai:NAME), or press Enter for none:",
            String::from_iter(commands)
        );
        while self.model.is_none() && settings.dreaming.is_none() {
            match self.dreaming(&console.ask(&question)?) {
                Ok(None) => break,
                Ok(dreaming) => settings.dreaming = dreaming,
                Err(failure) => output::tell(clean_line(failure)),
            }
        }
        Ok(Choices { settings, existing, embeddings })
    }

    /// Checks the model's name, and calls nothing.
    fn dreaming(&self, model: &str) -> Outcome<Option<DreamSettings>> {
        if ["", "n", "no", "none"].contains(&model.to_lowercase().as_str()) {
            return Ok(None);
        }
        model::connect(model, self.base_url.as_deref()).map_err(Failure::usage)?;
        let Self { after_sessions, max_tokens, auto_apply, .. } = *self;
        let (model, base_url, every) = (model.into(), self.base_url.clone(), self.every.clone());
        Ok(Some(DreamSettings { model, base_url, every, after_sessions, max_tokens, auto_apply }))
    }
}

fn report(root: &Path, plans: &[(Agent, InstallPlan)], copied: Option<&Copied>) -> serde_json::Value {
    let agents = plans.iter().map(|(agent, plan)| json!({ "agent": agent, "edits": plan.edits }));
    json!({ "workspace": root, "agents": Vec::from_iter(agents), "brought": copied })
}

/// This command's path. A link to it on the `PATH` is better, since that outlasts an upgrade.
fn program() -> Outcome<PathBuf> {
    let running = std::env::current_exe()?;
    let link = which::which("dreamstore").ok().filter(|link| link.is_absolute());
    Ok(link.filter(|link| link.canonicalize().ok() == running.canonicalize().ok()).unwrap_or(running))
}

/// A workspace as it can be named from any directory.
fn absolute(root: PathBuf) -> Outcome<PathBuf> {
    match root.to_string_lossy() {
        text if text.starts_with("memory://") => {
            Err(Failure::usage("memory:// keeps nothing; name a directory or a bucket"))
        }
        // The workspace says what is wrong with a `~` or a mistyped URL.
        text if text.contains(":/") || text.starts_with('~') => Ok(root.clone()),
        _ => Ok(std::path::absolute(&root)?),
    }
}

fn text_of(path: &Path) -> Outcome<String> {
    let refusal = || Error::Invalid(format!("{} is not UTF-8, so no agent's settings can name it", path.display()));
    Ok(path.to_str().ok_or_else(refusal)?.into())
}
