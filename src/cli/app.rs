//! What every command shares: the workspace, the output format and the author.

use std::{
    io::{self, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use dreamstore::{
    Actor, Commit, Error, NamedStore, Project, Workspace,
    agents::{self, Setup},
    backend::Open,
};
use serde::Serialize;

pub use crate::failure::{Failure, Outcome};

/// The workspace in the current directory.
const LOCAL_ROOT: &str = ".dreamstore";
/// The STORE argument that means the current project's store.
pub const HERE: &str = ".";

pub struct App {
    pub root: PathBuf,
    pub json: bool,
}

impl App {
    /// The workspace is the one named, else one in the current directory, else the one that `init` set up.
    pub fn new(named: Option<PathBuf>, json: bool) -> Outcome<Self> {
        let root = match named {
            Some(root) => root,
            None => found_root()?.unwrap_or_else(|| LOCAL_ROOT.into()),
        };
        Ok(Self { root, json })
    }

    pub async fn workspace(&self, mode: Open) -> Outcome<Workspace> {
        Ok(Workspace::open_as(&self.root, mode).await.map_err(suggest_creating)?)
    }

    /// Opens a store for a command that changes nothing, so read-only credentials are enough.
    pub async fn reader(&self, store: &str) -> Outcome<NamedStore> {
        self.store(store, Open::ReadOnly).await
    }

    pub async fn writer(&self, store: &str) -> Outcome<NamedStore> {
        self.store(store, Open::Existing).await
    }

    async fn store(&self, name: &str, mode: Open) -> Outcome<NamedStore> {
        let workspace = self.workspace(mode).await?;
        Ok(workspace.store(&self.resolve(&workspace, name).await?).await.map_err(suggest_creating)?)
    }

    /// Turns `.` into the id of the current project's store. In the workspace that `init` set up, a project
    /// gets its store on first use.
    pub async fn resolve(&self, workspace: &Workspace, name: &str) -> Outcome<String> {
        if name != HERE || workspace.info(HERE).await.is_ok() {
            return Ok(name.into());
        }
        let project = Project::of(HERE);
        if let Some(info) = workspace.project_info(&project).await? {
            return Ok(info.id);
        }
        let refuse = |why: String| Err(Error::Invalid(format!("this project has no store: {why}")).into());
        if !self.is_set_up() {
            return refuse("run `dreamstore init`, or name a store".into());
        }
        if let Some(dir) = Setup::of_user()?.settings()?.exclusion_of(HERE.as_ref()) {
            return refuse(format!(
                "it is left out; to change that, run `dreamstore project include {}`",
                dir.display()
            ));
        }
        Ok(self.workspace(Open::Existing).await?.project(&project).await?.id().into())
    }

    /// Whether the workspace is the one that `init` set up.
    pub fn is_set_up(&self) -> bool {
        let theirs = Setup::of_user().and_then(|setup| setup.settings()).ok().and_then(|settings| settings.workspace);
        theirs.is_some_and(|theirs| theirs == self.root || is_same_dir(&theirs, &self.root))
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

/// The workspace that `init` set up, unless the current directory has its own.
fn found_root() -> Outcome<Option<PathBuf>> {
    let (local, Ok(setup)) = (Path::new(LOCAL_ROOT), Setup::of_user()) else { return Ok(None) };
    // In the home folder, `.dreamstore` belongs to `init`, and may hold only its settings.
    if local.exists() && !is_same_dir(local, &setup.default_workspace()) {
        return Ok(None);
    }
    Ok(setup.settings()?.workspace)
}

fn is_same_dir(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

fn suggest_creating(error: Error) -> Error {
    match error {
        Error::NotFound(what) => Error::Invalid(format!(
            "{what} does not exist; check --root and `dreamstore store list`, or run `dreamstore store create NAME` or `dreamstore init`"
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
    agents::user_name().map_or(Actor::Host, |name| Actor::user(&name))
}
