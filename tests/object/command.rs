//! The real command's cache under default settings, on MinIO behind a counting proxy.

use std::time::Duration;

use serde_json::json;

use crate::common::{
    cli::{Cli, Ran, finish},
    files_holding,
    minio::Minio,
    proxy::Proxy,
};

/// It is long, so that requests that are sent together count as one round trip on a busy machine too.
const LATENCY: Duration = Duration::from_millis(150);

/// The command on a machine of its own.
struct Machine<'m> {
    cli: Cli,
    minio: &'m Minio,
    proxy: Proxy,
}

impl<'m> Machine<'m> {
    fn new(minio: &'m Minio, latency: Duration) -> Self {
        Self { cli: Cli { dir: tempfile::tempdir().unwrap() }, minio, proxy: Proxy::to(&Minio::endpoint(), latency) }
    }

    fn run_with(&self, args: &[&str], input: &str, variables: &[(&str, &str)]) -> Ran {
        let mut command = self.cli.command(args);
        self.minio.configure(&mut command, self.cli.dir.path()).env("AWS_ENDPOINT_URL", &self.proxy.url);
        finish(command.envs(variables.iter().copied()), input)
    }

    fn run(&self, args: &[&str], input: &str) -> String {
        self.run_with(args, input, &[]).ok()
    }

    /// The requests and round trips of a command that prints `wanted`.
    fn cost(&self, args: &[&str], input: &str, wanted: &str) -> (usize, usize) {
        self.proxy.take_traffic();
        let printed = self.run(args, input);
        assert!(printed.contains(wanted), "{args:?} printed {printed:?}");
        let traffic = self.proxy.take_traffic();
        (traffic.requests, traffic.round_trips)
    }
}

#[test]
#[ignore = "needs MinIO; see .ci/minio"]
fn on_minio_a_repeated_command_takes_at_most_five_round_trips() {
    let minio = Minio::new();
    let (here, there) = (Machine::new(&minio, LATENCY), Machine::new(&minio, Duration::ZERO));
    there.run(&["store", "create", "team"], "");
    there.run(&["write", "team", "MEMORY.md"], "We deploy with make ship.");
    here.run(&["search", "team", "deploy"], "");
    let commands = [
        &["search", "team", "deploy"][..],
        &["context", "team"],
        &["cat", "team", "MEMORY.md"],
        &["recall", "team", "How do we deploy?"],
    ];
    for (n, args) in commands.into_iter().enumerate() {
        assert_eq!(here.cost(args, "", "We deploy"), (5, 2), "{args:?}");
        there.run(&["write", "team", "MEMORY.md"], &format!("We deploy with make ship{n}."));
        assert_eq!(here.cost(args, "", &format!("ship{n}")), (7, 4), "{args:?}");
    }

    there.run(&["store", "create", "personal"], "");
    there.run(&["write", "personal", "tea.md"], "Ada drinks jasmine tea.");
    let cwd = here.cli.dir.path();
    let prompt = |session: &str| json!({ "hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": cwd, "prompt": "Which tea does Ada drink?" });
    // The first prompts make the project's store and the index, and may run out of time for that.
    (0..3).for_each(|_| drop(here.run(&["hook"], &prompt("first").to_string())));
    assert_eq!(here.cost(&["hook"], &prompt("second").to_string(), "jasmine"), (9, 2));
}

#[test]
#[ignore = "needs MinIO; see .ci/minio"]
fn on_minio_the_cache_yields_nothing_without_credentials_and_is_erased_under_any_address() {
    let minio = Minio::new();
    let here = Machine::new(&minio, Duration::ZERO);
    here.run(&["store", "create", "team"], "");
    here.run(&["write", "team", "db.md"], "The password is zqxjvk.");
    here.run(&["search", "team", "password"], "");
    assert!(!files_holding(&here.cli.dir.path().join(".cache/dreamstore"), "zqxjvk").is_empty());
    here.run_with(&["cat", "team", "db.md"], "", &[("AWS_SECRET_ACCESS_KEY", "revoked")]).fails(1, "access to s3://");

    let direct = Minio::endpoint();
    let receipt = here.run_with(&["erase", "team"], "zqxjvk", &[("AWS_ENDPOINT_URL", &direct)]).ok();
    assert!(receipt.contains("other machines"), "{receipt}");
    assert!(files_holding(here.cli.dir.path(), "zqxjvk").is_empty());
}

#[test]
#[ignore = "needs MinIO; see .ci/minio"]
fn on_minio_processes_that_share_a_cache_see_every_write_and_leave_no_erased_text() {
    let minio = Minio::new();
    let here = &Machine::new(&minio, Duration::ZERO);
    here.run(&["store", "create", "team"], "");
    here.run(&["write", "team", "db.md"], "The password is zqxjvk.");
    // Enough notes for the search index to be saved.
    let notes = tempfile::tempdir().unwrap();
    (0..400).for_each(|n| std::fs::write(notes.path().join(format!("{n}.md")), "A password hint.").unwrap());
    here.run(&["import", "team", notes.path().to_str().unwrap()], "");
    assert!(here.run(&["search", "team", "zqxjvk"], "").contains("db.md"));
    std::thread::scope(|scope| {
        for worker in 0..4 {
            scope.spawn(move || {
                for round in 0..6 {
                    let (path, word) = (format!("worker{worker}.md"), format!("marker{worker}x{round}"));
                    here.run(&["write", "team", &path], &word);
                    assert_eq!(here.run(&["cat", "team", &path], ""), word);
                    assert!(here.run(&["search", "team", &word], "").contains(&word));
                    here.run(&["cat", "team", "db.md"], "");
                }
            });
        }
        here.run(&["erase", "team"], "zqxjvk");
    });
    assert_eq!(files_holding(here.cli.dir.path(), "zqxjvk"), [] as [std::path::PathBuf; 0]);
}
