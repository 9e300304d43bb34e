//! `hook`. Whatever happens, it ends soon, with status 0 and nothing on standard error.

use std::{
    fmt::Display,
    process::{self, Stdio},
    time::Duration,
};

use dreamstore::{
    Error,
    agents::{BackgroundWork, Hook, HookEvent, HookKind, Setup},
    as_one_read,
    backend::Open,
};

use crate::{
    app::{App, Outcome, read_input},
    dreams, output,
};

const MOST_INPUT_BYTES: u64 = 32 << 20;
/// The longest that a person waits for a hook.
const MOST_TIME: Duration = Duration::from_secs(3);
/// A capture that takes longer is left to the background work. Agents wait little more for a session's last hook.
const MOST_CAPTURE_TIME: Duration = Duration::from_millis(800);

#[derive(clap::Args)]
#[command(
    after_help = "`dreamstore init` has the agents run this. Failures go to a log that `dreamstore status` shows.\n\n\
    Example:\n  echo '{\"hook_event_name\": \"SessionStart\", \"session_id\": \"s1\", \"cwd\": \".\"}' | dreamstore hook"
)]
pub struct Command {
    /// Inject at most this much; the default is what both agents pass on whole
    #[arg(long, value_name = "N", default_value_t = 9500)]
    bytes: usize,
    /// Do the work that follows a hook of this session
    #[arg(long, hide = true, value_name = "KEY")]
    background: Option<String>,
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        std::panic::set_hook(Box::new(|panic| give_up("hook", panic)));
        let (during, outcome) = match &self.background {
            Some(key) => ("background work".into(), work_in_background(app, key).await),
            None => {
                after(MOST_TIME, || give_up("hook", "it took over 3 seconds, so the agent went on without it"));
                match read_input(MOST_INPUT_BYTES).and_then(|input| Ok(HookEvent::parse(&input)?)) {
                    Ok(event) => (format!("{:?}", event.kind()), self.answer(app, event).await),
                    Err(failure) => give_up("hook", failure),
                }
            }
        };
        // Returning would wait for whatever the stores still do in the background.
        outcome.map_or_else(|failure| give_up(&during, failure), |()| process::exit(0))
    }

    async fn answer(&self, app: &App, event: HookEvent) -> Outcome {
        let (setup, kind) = (Setup::of_user()?, event.kind());
        let Some(hook) = Hook::begin(&setup, event)? else { return Ok(()) };
        // This comes first, so that the work is done even if this process is stopped.
        if kind != HookKind::UserPromptSubmit
            && let Some(key) = hook.background_key()?
        {
            start_background_work(app, &key)?;
        }
        if !kind.injects() {
            after(MOST_CAPTURE_TIME, || process::exit(0));
        }
        let answer = async { Outcome::Ok(hook.answer(&app.workspace(Open::Existing).await?, self.bytes).await?) };
        match as_one_read(answer).await? {
            Some(answer) => output::raw(format!("{}\n", answer.to_json()).as_bytes()),
            None => Ok(()),
        }
    }
}

/// Logs a failure, and ends the process as if all were well.
pub fn give_up(during: &str, cause: impl Display) -> ! {
    let _ = Setup::of_user().and_then(|setup| setup.log_failure(during, cause));
    process::exit(0)
}

/// Calls `end` after `time`, on a new thread, since the runtime's threads may all be blocked.
fn after(time: Duration, end: impl FnOnce() + Send + 'static) {
    std::thread::spawn(move || {
        std::thread::sleep(time);
        end();
    });
}

/// Starts a process that outlives the hook and the agent, and that neither waits for.
fn start_background_work(app: &App, key: &str) -> Outcome {
    let mut command = process::Command::new(std::env::current_exe()?);
    command.arg("--root").arg(&app.root).args(["hook", "--background", key]);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let started = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    Ok(started.map(drop).map_err(|error| Error::storage("starting the background work", error))?)
}

/// Captures what the hooks missed, updates the indexes, and dreams if that is due.
async fn work_in_background(app: &App, key: &str) -> Outcome {
    let setup = Setup::of_user()?;
    let Some(work) = BackgroundWork::begin(&setup, key).await? else { return Ok(()) };
    let workspace = app.workspace(Open::Existing).await?;
    let store = work.capture(&workspace).await?;
    for store in [&store, &workspace.personal().await?] {
        // A stale index must not stop the dream.
        if let Err(error) = async { store.search().await?.refresh().await }.await {
            setup.log_failure("indexing", error)?;
        }
    }
    if let Some(dreaming) = setup.settings()?.dreaming
        && let Some(_only_dream) = work.into_dream_lock()?
        && let Err(failure) = dreams::run_if_due(app, &store, dreaming).await
    {
        setup.log_failure("dream", failure)?;
    }
    Ok(())
}
