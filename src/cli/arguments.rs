//! Parsing the command line, in which the current project's store may be left out.

use clap::{ArgMatches, Command, CommandFactory, FromArgMatches, error::ErrorKind};
use dreamstore::{Project, backend::Open};

use crate::{
    Arguments,
    app::{App, HERE},
};

const STORE: &str = "store";

/// These cannot be undone, so they never guess which store is meant.
const ALWAYS_NAMED: [&str; 5] = ["store", "erase", "forget", "prune", "redact"];

/// Exits with the usage if the line is wrong.
pub async fn parse() -> Arguments {
    let as_typed = Arguments::command().try_get_matches();
    let may_lack_store = match &as_typed {
        // What was taken for the store looks like a path, as in `ls people/` and `log deploy.md`.
        Ok(matches) => typed_store(matches).is_some_and(|first| first != HERE && first.contains(['/', '.'])),
        Err(error) => [ErrorKind::MissingRequiredArgument, ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand]
            .contains(&error.kind()),
    };
    if may_lack_store && let Some(arguments) = for_this_project().await {
        return arguments;
    }
    as_typed.and_then(|matches| Arguments::from_arg_matches(&matches)).unwrap_or_else(|error| error.exit())
}

/// Parses the line again as if it had no STORE. `None` if it does name a store, or the project has none.
async fn for_this_project() -> Option<Arguments> {
    let arguments = Arguments::from_arg_matches(&without_store(Arguments::command()).try_get_matches().ok()?).ok()?;
    let app = App::new(arguments.root.clone(), arguments.json).ok()?;
    let workspace = app.workspace(Open::ReadOnly).await.ok()?;
    // `cat team` lacks its path, and does not ask for a note called `team`.
    let as_typed = Arguments::command().ignore_errors(true).try_get_matches().ok()?;
    if let Some(first) = typed_store(&as_typed)
        && (first == HERE || workspace.info(first).await.is_ok())
    {
        return None;
    }
    (app.is_set_up() || workspace.project_info(&Project::of(HERE)).await.ok()?.is_some()).then_some(arguments)
}

/// Turns each required STORE into a flag with a default, so that the other arguments move up.
fn without_store(command: Command) -> Command {
    if ALWAYS_NAMED.contains(&command.get_name()) {
        return command;
    }
    let is_store = |argument: &clap::Arg| argument.get_id() == STORE && argument.is_required_set();
    command.arg_required_else_help(false).mut_subcommands(without_store).mut_args(|argument| {
        match is_store(&argument) {
            true => argument.long("this-store").required(false).default_value(HERE),
            false => argument,
        }
    })
}

fn typed_store(matches: &ArgMatches) -> Option<&String> {
    match matches.subcommand() {
        Some((_, inner)) => typed_store(inner),
        None => matches.try_get_one(STORE).ok()?,
    }
}
