//! What every command shares: the workspace, the output format, and how it can fail.

use std::{
    io::{self, BufWriter, Read, Write},
    path::PathBuf,
};

use dreamstore::{Actor, Commit, Error, NamedStore, Workspace, backend::Open};
use serde::Serialize;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Library(#[from] Error),
    #[error("standard input or output failed: {0}")]
    Stream(#[from] io::Error),
    /// The command cannot work as it was typed, whatever the store holds.
    #[error("{0}")]
    Usage(String),
}

impl Failure {
    pub fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Library(error) if error.is_conflict() => 3,
            Self::Usage(_) => 2,
            _ => 1,
        }
    }
}

pub struct App {
    pub root: PathBuf,
    pub json: bool,
}

impl App {
    pub async fn workspace(&self, mode: Open) -> Outcome<Workspace> {
        Ok(Workspace::open_as(&self.root, mode).await.map_err(suggest_creating)?)
    }

    /// Opens a store for a command that changes nothing, so read-only credentials are enough.
    pub async fn reader(&self, store: &str) -> Outcome<NamedStore> {
        Ok(self.workspace(Open::ReadOnly).await?.store(store).await.map_err(suggest_creating)?)
    }

    pub async fn writer(&self, store: &str) -> Outcome<NamedStore> {
        Ok(self.workspace(Open::Existing).await?.store(store).await.map_err(suggest_creating)?)
    }

    /// Prints a result: `value` under `--json`, else whatever `for_people` writes. Styles reach
    /// terminals only. Stored text must go through [`clean`](crate::output::clean).
    pub fn show<T: Serialize + ?Sized>(
        &self,
        value: &T,
        for_people: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Outcome {
        if self.json {
            let mut line = serde_json::to_vec(value).map_err(io::Error::from)?;
            line.push(b'\n');
            return crate::output::raw(&line);
        }
        let mut out = BufWriter::new(anstream::stdout().lock());
        for_people(&mut out)?;
        Ok(out.flush()?)
    }
}

fn suggest_creating(error: Error) -> Error {
    match error {
        Error::NotFound(what) => Error::Invalid(format!(
            "{what} does not exist; check --root and `dreamstore store list`, or run `dreamstore store create NAME`"
        )),
        other => other,
    }
}

/// All of standard input, refusing more than `limit` bytes without reading on.
pub fn read_input(limit: u64) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().lock().take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(
            Error::Invalid(format!("the input is too large: the limit is {limit} bytes; shorten or split it")).into()
        );
    }
    Ok(bytes)
}

/// Who is making a change, and why.
#[derive(clap::Args)]
pub struct Author {
    /// Why; kept with each new version
    #[arg(short, long, value_name = "TEXT")]
    pub message: Option<String>,
    /// Attribute the change to this session, in place of your user name
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

impl Author {
    pub fn commit(&self) -> Commit {
        let actor = self.session.as_deref().map_or_else(user, Actor::session);
        Commit::by(actor).message(self.message.as_deref().unwrap_or_default())
    }
}

/// The person running the command.
pub fn user() -> Actor {
    ["USER", "USERNAME"].iter().find_map(|name| std::env::var(name).ok()).map_or(Actor::Host, |name| Actor::user(&name))
}
