//! The real Claude Code and Codex, against a mock model. `.ci/agents` installs them and runs these
//! tests where only loopback can be reached.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::{
    common::{cli::finish, files_holding},
    home::{Home, INIT, eventually, lines_shown, long_index},
    mock::{Mock, Turn},
};

const AGENTS: [&str; 2] = ["claude-code", "codex"];

struct Machine {
    home: Home,
    model: Mock,
}

impl Machine {
    fn new(init_flags: &[&str]) -> Self {
        let path = std::env::var("DREAMSTORE_TEST_AGENTS").expect("DREAMSTORE_TEST_AGENTS is a PATH with both agents");
        let (mut home, model) = (Home::empty(), Mock::start());
        let off = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"].map(|name| (name, "1".into()));
        home.variables.extend([("PATH", path), ("ANTHROPIC_BASE_URL", model.url.clone())].into_iter().chain(off));
        home.variables.extend(["ANTHROPIC_API_KEY", "MOCK_KEY"].map(|name| (name, "dummy".into())));
        let provider =
            format!("name = 'mock'\nbase_url = '{}/v1'\nenv_key = 'MOCK_KEY'\nwire_api = 'responses'", model.url);
        let usual = "model_provider = 'mock'\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false";
        home.put(
            ".codex/config.toml",
            &format!("{usual}\n[model_providers.mock]\n{provider}\nstream_max_retries = 0\n"),
        );
        ["shop", "blog"].iter().for_each(|dir| home.repository(dir));
        home.run("", &[&INIT[..], init_flags].concat()).ok();
        Self { home, model }
    }

    /// Gives an agent one prompt, and gives all the text that reached the model.
    fn ask(&self, agent: &str, dir: &str, prompt: &str) -> String {
        self.model.take_requests();
        // In this home of its own, the only hooks are the ones under test.
        let line = if agent == "codex" {
            &["codex", "exec", "--dangerously-bypass-hook-trust"][..]
        } else {
            &["claude", "-p"]
        };
        finish(self.home.command(line[0], dir).args(&line[1..]).arg(prompt), "").ok();
        text_in(&self.model.take_requests().into())
    }

    fn status(&self) -> Value {
        let status = self.home.json("shop", &["status"]);
        status["stores"].as_array().unwrap().iter().find(|store| store["name"] == "shop").unwrap().clone()
    }

    fn assert_no_failures(&self) {
        self.home.settle();
        assert_eq!(self.home.json("shop", &["status"])["failures"], json!([]));
    }
}

fn text_in(json: &Value) -> String {
    match json {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(text_in).collect(),
        Value::Object(fields) => fields.values().map(text_in).collect(),
        _ => String::new(),
    }
}

#[test]
#[ignore = "needs DREAMSTORE_TEST_AGENTS; run .ci/agents"]
fn what_is_said_to_one_reaches_the_other_in_a_worktree_and_in_no_other_project() {
    for [first, second] in [AGENTS, [AGENTS[1], AGENTS[0]]] {
        let machine = Machine::new(&[]);
        machine.home.git("shop", &["worktree", "add", "-q", "../fix"]);
        machine.ask(first, "shop", "The staging database listens on port 543917.");
        let question = "Which port does the staging database listen on?";
        assert!(machine.ask(second, "fix", question).contains("543917"), "{first} to {second}");
        assert!(AGENTS.iter().all(|agent| !machine.ask(agent, "blog", question).contains("543917")));
        machine.assert_no_failures();
        assert_eq!(machine.status()["sessions_by_agent"], json!({ "claude-code": 1, "codex": 1 }));
        let said = machine.home.json("shop", &["grep", "543917", "--role", "user"]);
        assert_eq!(said.as_array().unwrap().len(), 1, "what was injected is not the person's words");
    }
}

#[test]
#[ignore = "needs DREAMSTORE_TEST_AGENTS; run .ci/agents"]
fn two_hundred_index_lines_arrive_or_are_named_as_left_out() {
    let machine = Machine::new(&[]);
    machine.home.feed("shop", &["write", "MEMORY.md"], long_index()).ok();
    machine.home.feed("shop", &["write", "personal", "MEMORY.md"], "- Ada likes short answers.").ok();
    let [claude, codex] = AGENTS.map(|agent| machine.ask(agent, "shop", "Hello."));
    assert!(claude.contains("short answers") && codex.contains("short answers"));
    assert!(lines_shown(&claude) > 90);
    assert_eq!(lines_shown(&codex), 200);
    assert!(codex.contains("mcp__dreamstore: Your long-term memory"));
}

#[test]
#[ignore = "needs DREAMSTORE_TEST_AGENTS; run .ci/agents"]
fn each_writes_unasked_under_its_name_and_its_transcripts_id() {
    let machine = Machine::new(&[]);
    for agent in AGENTS {
        let input = json!({ "path": format!("project/{agent}.md"), "content": "Saved.", "reason": "A test" });
        machine.model.answer_next(Turn::Call("memory_write", input));
        assert!(machine.ask(agent, "shop", "Save it.").contains("not in the index"));
        let version = machine.home.json("shop", &["log"])[0].take();
        assert_eq!(version["message"], format!("[{agent}] A test"));
        let session = version["created_by"].as_str().unwrap().strip_prefix("session:").unwrap();
        assert!(machine.home.run("shop", &["transcripts", "show", session]).ok().contains("Save it."));
    }
    machine.assert_no_failures();
}

#[test]
#[ignore = "needs DREAMSTORE_TEST_AGENTS; run .ci/agents"]
fn a_dream_runs_through_each_command_with_no_tools_hooks_or_memory() {
    for agent in AGENTS {
        let machine = Machine::new(&[]);
        let Machine { home, model } = &machine;
        let file = tempfile::NamedTempFile::with_prefix("private").unwrap();
        std::fs::write(&file, "Words of a private file.").unwrap();
        home.put(".claude/CLAUDE.md", "Words of their own memory.");
        home.feed("", &["write", "personal", "MEMORY.md"], "- Words of the hook.").ok();
        home.say("shop", "s1", &format!("Read @{} and tell me about zebras.", file.path().display()));
        home.settle();

        let refusals = [
            (StatusCode::UNAUTHORIZED, "authentication_error", "is not logged in"),
            (StatusCode::TOO_MANY_REQUESTS, "usage_limit_reached", "is spent"),
        ];
        for (status, kind, said) in refusals {
            model.answer_next(Turn::Refusal(status, kind));
            home.run("shop", &["dream", "run", "--model", agent]).fails(1, said);
            assert_eq!(machine.status()["unread_sessions"], 1);
        }
        assert_eq!(home.json("shop", &["dream", "run", "--model", agent])["status"], "completed");

        for request in model.take_requests() {
            let text = text_in(&request);
            assert!(
                text.contains("zebras") && !text.contains("Words of") && !text.contains("additional_tools"),
                "{text}"
            );
            assert!(request["tools"].as_array().is_none_or(Vec::is_empty));
        }
        let status = machine.status();
        assert_eq!([&status["sessions"], &status["unread_sessions"], &status["tokens_spent"]], [1, 0, 77]);
        assert!([".claude", ".codex"].iter().all(|dir| files_holding(&home.path(dir), "zebras").is_empty()));
    }
}

#[test]
#[ignore = "needs DREAMSTORE_TEST_AGENTS; run .ci/agents"]
fn a_dream_that_a_hook_starts_outlives_the_agent() {
    for agent in AGENTS {
        let machine = Machine::new(&["--model", agent]);
        machine.ask(agent, "shop", "We deploy with make ship.");
        eventually("the dream ends", || machine.status()["last_dream"]["ended_at"].is_string());
        machine.assert_no_failures();
        let status = machine.status();
        assert_eq!((&status["last_dream"]["status"], &status["sessions"]), (&json!("completed"), &json!(1)));
    }
}
