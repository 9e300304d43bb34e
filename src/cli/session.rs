//! `tool`, `context` and `mcp`.

use std::io::{self, IsTerminal};

use dreamstore::{
    Error, Prefix, Project, Workspace,
    agents::{self, Setup},
    as_one_read,
    backend::Open,
    json::{Line, Lines},
    mcp::{self, Server},
    session::{Access, Call, Mount, Reply, Session},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    app::{App, Failure, HERE, Outcome},
    output,
};

const MOST_LINE_BYTES: u64 = 64 << 20;
const MOST_CALLS: usize = 1000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run memory tool calls: one JSON input a line, each answered by one line
    #[command(after_help = r#"Examples:
  echo '{"command": "view", "path": "/memories"}' | dreamstore tool team --session s1
  echo '{"name": "memory_search", "input": {"query": "deploy"}}' | dreamstore tool team"#)]
    Tool {
        #[command(flatten)]
        args: SessionArgs,
    },
    /// Print the text to inject at the start of a conversation
    #[command(after_help = "Example:\n  dreamstore context team --session s1")]
    Context {
        #[command(flatten)]
        args: SessionArgs,
        /// Also tell the model to read first and verify, which helps older models
        #[arg(long)]
        strict: bool,
    },
    /// Serve the memory tools to an MCP client, over standard input and output
    #[command(
        after_help = "Examples:\n  dreamstore mcp --read-write team\n  \
                      dreamstore mcp --read-write team:people/ada --read-only handbook",
        group = clap::ArgGroup::new("mounts").required(true).multiple(true),
    )]
    Mcp {
        /// Mount this store, or one folder of it, for reading and writing
        #[arg(long, group = "mounts", value_name = "STORE[:FOLDER]")]
        read_write: Vec<String>,
        /// Mount this store, or one folder of it, for reading
        #[arg(long, group = "mounts", value_name = "STORE[:FOLDER]")]
        read_only: Vec<String>,
        /// Mount the current project's store and the personal store, as `init` has agents do
        #[arg(long, group = "mounts", conflicts_with_all = ["read_write", "read_only", "instructions"])]
        project: bool,
        /// Tell the model how to use one mount
        #[arg(long, value_name = "STORE[:FOLDER]=TEXT")]
        instructions: Vec<String>,
        /// Attribute writes to this session, in place of the client's own or a new one
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// Also tell the model to read first and verify, which helps older models
        #[arg(long)]
        strict: bool,
    },
}

/// A session on one store.
#[derive(clap::Args)]
pub struct SessionArgs {
    store: String,
    /// Start or continue this session, which remembers what it has seen from one run to the next
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Refuse every write
    #[arg(long)]
    read_only: bool,
    /// Show only this folder's notes and transcripts
    #[arg(long, value_name = "FOLDER")]
    within: Option<Prefix>,
}

impl SessionArgs {
    pub async fn open(&self, app: &App, writes: bool) -> Outcome<Session> {
        let access = if self.read_only { Access::ReadOnly } else { Access::ReadWrite };
        let store = if writes { app.writer(&self.store).await? } else { app.reader(&self.store).await? };
        let mount = self.within.iter().cloned().fold(store.mount(access), Mount::within);
        Ok(self.session.iter().fold(Session::new([mount])?, |session, id| session.resume(id)))
    }
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        match self {
            Self::Tool { args } => answer_lines(&args.open(app, !args.read_only).await?).await,
            Self::Context { args, strict } => {
                let text = as_one_read(async {
                    let session = args.open(app, false).await?;
                    Ok::<_, Failure>(if strict { session.strict() } else { session }.context().await?)
                })
                .await?;
                if !app.json && !io::stdout().is_terminal() {
                    return output::raw(text.as_bytes());
                }
                app.show(&json!({ "text": text }), |out| write!(out, "{}", output::clean(&text)))
            }
            Self::Mcp { read_write, read_only, project, instructions, session: id, strict } => {
                let session = if project {
                    let Some(session) = project_session(app).await? else { return Ok(mcp::serve_no_memory().await?) };
                    session
                } else {
                    Session::new(mounts(app, &read_write, &read_only, &instructions).await?)?
                };
                let session = id.iter().fold(if strict { session.strict() } else { session }, |s, id| s.with_id(id));
                // A project's indexes reach the model through the hooks.
                let server =
                    if project { Server::without_indexes(session).await? } else { Server::new(session).await? };
                Ok(if id.is_some() { server } else { server.following_conversations() }.serve_stdio().await?)
            }
        }
    }
}

/// `None` in a directory that is left out.
async fn project_session(app: &App) -> Outcome<Option<Session>> {
    if Setup::of_user()?.settings()?.exclusion_of(HERE.as_ref()).is_some() {
        return Ok(None);
    }
    Ok(Some(agents::session(&app.workspace(Open::Existing).await?, &Project::of(HERE)).await?))
}

/// `name` is `STORE` or `STORE:FOLDER`, and a store's name can hold colons too.
async fn mount(app: &App, workspace: &Workspace, name: &str, access: Access) -> Outcome<Mount> {
    let missing = match workspace.store(&app.resolve(workspace, name).await?).await {
        Err(missing @ Error::NotFound(_)) => missing,
        store => return Ok(store?.mount(access)),
    };
    for (colon, _) in name.match_indices(':') {
        let store = match workspace.store(&name[..colon]).await {
            Err(Error::NotFound(_)) => continue,
            store => store?,
        };
        let folder: Prefix = name[colon + 1..].parse().map_err(Failure::usage)?;
        return Ok(store.mount(access).within(folder).named(name));
    }
    Err(missing.into())
}

async fn mounts(
    app: &App,
    read_write: &[String],
    read_only: &[String],
    instructions: &[String],
) -> Outcome<Vec<Mount>> {
    let workspace = app.workspace(if read_write.is_empty() { Open::ReadOnly } else { Open::Existing }).await?;
    let mut unused: Vec<_> = instructions.iter().collect();
    let mut mounts = Vec::new();
    for (named, access) in [(read_write, Access::ReadWrite), (read_only, Access::ReadOnly)] {
        for name in named {
            let mount = mount(app, &workspace, name, access).await?;
            let key = format!("{name}=");
            let texts: Vec<_> = unused.extract_if(.., |text| text.starts_with(&key)).map(|t| &t[key.len()..]).collect();
            mounts.push(mount.instructions(texts.join("\n")));
        }
    }
    match unused.first() {
        Some(text) => Err(Failure::usage(format!("--instructions {text:.40} does not start with a mount and `=`"))),
        None => Ok(mounts),
    }
}

async fn answer_lines(session: &Session) -> Outcome {
    let mut lines = Lines::new(io::stdin().lock(), MOST_LINE_BYTES);
    while let Some(line) = lines.read()? {
        let (Line::Whole(json) | Line::Unfinished(json)) = line else {
            return Err(Error::Invalid(format!("an input line is longer than {MOST_LINE_BYTES} bytes")).into());
        };
        // A blank line is answered too, since a caller may be waiting for one reply to each.
        let refuse = |fault: &str| json!(Reply { text: format!("Error: {fault}"), is_error: true });
        let answer = match dreamstore::json::check(json).map(|()| serde_json::from_slice(json)) {
            Ok(Ok(Value::Array(turn))) if turn.len() > MOST_CALLS => {
                refuse(&format!("The turn has more than {MOST_CALLS} calls. Send them in several turns"))
            }
            Ok(Ok(Value::Array(turn))) => json!(session.call_all(&Vec::from_iter(turn.into_iter().map(call))).await),
            Ok(Ok(input)) => json!(session.call(&call(input)).await),
            Ok(Err(_)) if json.is_empty() => refuse("The line is blank. Send one JSON input on each line"),
            Ok(Err(error)) => refuse(&format!("The input is not valid JSON: {error}")),
            Err(error) => refuse(&error.to_string()),
        };
        output::raw(format!("{answer}\n").as_bytes())?;
    }
    Ok(())
}

/// A whole call, with its tool's name, or else just an input of the standard tool.
fn call(json: Value) -> Call {
    Call::deserialize(&json).unwrap_or_else(|_| Call::new("memory", json))
}
