//! The `dreamstore` command: parse, call the library, print.

mod app;
mod arguments;
mod dreams;
mod embeddings;
mod erase;
mod eval;
mod failure;
mod files;
mod folders;
mod history;
mod hook;
mod init;
mod links;
mod log;
mod models;
mod output;
mod projects;
mod proposals;
mod quota;
mod recall;
mod replicate;
mod report;
mod search;
mod serve;
mod session;
mod start;
mod status;
mod stores;
mod tenants;
mod time;
mod transcripts;
mod ui;
mod wiki;

use std::{io::ErrorKind, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use dreamstore::as_one_read;

use self::{
    app::{App, Failure, Outcome},
    output::{BAD, clean},
};

/// Read, question and correct what your agents remember.
#[derive(Parser)]
#[command(name = "dreamstore", version, after_help = include_str!("examples.txt"))]
struct Arguments {
    /// The workspace: a directory, or a URL such as s3://bucket/prefix [default: ./.dreamstore, or that of `init`]
    #[arg(long, global = true, env = "DREAMSTORE_ROOT", value_name = "DIR|URL")]
    root: Option<PathBuf>,
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Give Claude Code and Codex a memory, in every project
    Init(init::Command),
    /// Say whether capture and dreams are working
    Status(status::Command),
    /// List the projects that have a store, or leave a directory out
    #[command(subcommand)]
    Project(projects::Command),
    /// Answer one hook event of Claude Code or Codex, from standard input
    Hook(hook::Command),
    /// Make, list and manage stores
    #[command(subcommand)]
    Store(stores::Command),
    /// List the stores that were made, changed or deleted since a cursor
    Changes(tenants::Changes),
    #[command(flatten)]
    Files(files::Command),
    #[command(flatten)]
    Log(log::Command),
    #[command(flatten)]
    History(history::Command),
    #[command(flatten)]
    Folders(folders::Command),
    #[command(flatten)]
    Replicate(replicate::Command),
    #[command(flatten)]
    Links(links::Command),
    #[command(flatten)]
    Report(report::Command),
    /// Open a page on which to read, review and correct what the agents believe
    Ui(ui::Command),
    #[command(flatten)]
    Search(search::Command),
    /// Print what memory has to say about one turn, as a block to inject, or nothing
    Recall(recall::Command),
    /// Turn search by meaning on or off
    #[command(subcommand)]
    Embeddings(embeddings::Command),
    #[command(flatten)]
    Session(session::Command),
    /// Import, list and read the logs of sessions
    #[command(subcommand)]
    Transcripts(transcripts::Command),
    #[command(flatten)]
    Serve(serve::Command),
    /// Improve a store offline, as proposals to review
    #[command(subcommand)]
    Dream(dreams::Command),
    /// Build a wiki about a store
    #[command(subcommand)]
    Wiki(wiki::Command),
    /// Measure whether memory, dreams and a wiki help your model
    Eval(eval::Command),
    #[command(flatten)]
    Erase(erase::Command),
    /// Print a completion script for your shell
    #[command(after_help = "Example:\n  dreamstore completions zsh > ~/.zfunc/_dreamstore")]
    Completions { shell: clap_complete::Shell },
}

async fn run() -> Outcome {
    let Arguments { root, json, command } = arguments::parse().await;
    let app = match App::new(root.clone(), json) {
        Err(failure) if matches!(command, Command::Hook(_)) => hook::give_up("hook", failure),
        app => &app?,
    };
    match command {
        Command::Init(command) => command.run(root, json).await,
        Command::Hook(command) => command.run(app).await,
        Command::Status(command) => command.run(app).await,
        Command::Project(command) => command.run(app).await,
        Command::Store(command) => command.run(app).await,
        Command::Changes(command) => command.run(app).await,
        Command::Files(command) => as_one_read(command.run(app)).await,
        Command::Log(command) => as_one_read(command.run(app)).await,
        Command::History(command) => as_one_read(command.run(app)).await,
        Command::Folders(command) => command.run(app).await,
        Command::Replicate(command) => command.run(app).await,
        Command::Links(command) => as_one_read(command.run(app)).await,
        Command::Report(command) => command.run(app).await,
        Command::Ui(command) => command.run(app).await,
        Command::Search(command) => as_one_read(command.run(app)).await,
        Command::Recall(command) => as_one_read(command.run(app)).await,
        Command::Embeddings(command) => command.run(app).await,
        Command::Session(command) => command.run(app).await,
        Command::Transcripts(command) => command.run(app).await,
        Command::Serve(command) => command.run(app).await,
        Command::Dream(command) => command.run(app).await,
        Command::Wiki(command) => command.run(app).await,
        Command::Eval(command) => command.run(app).await,
        Command::Erase(command) => command.run(app).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "dreamstore", &mut script);
            output::raw(&script)
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(Failure::Stream(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(failure) => {
            output::tell(format_args!("{BAD}error:{BAD:#} {}", clean(&failure)));
            ExitCode::from(failure.exit_status())
        }
    }
}
