//! `dreamstore serve`, and the real SDK against it.

use std::io::{BufRead, BufReader};

use serde_json::Value;

use crate::{
    api::{Client, text},
    common::cli::Cli,
};

const SERVE: [&str; 4] = ["--json", "serve", "--listen", "127.0.0.1:0"];

#[cfg(unix)]
#[tokio::test]
async fn serve_shows_only_a_key_that_it_made_and_stops_on_a_signal() {
    let cli = Cli::new();
    let store = cli.json(&["store", "show", "team"]);
    for (given, signal) in [("", "-INT"), ("my-own-key\r\n", "-TERM")] {
        let mut child = cli.command(&SERVE).env("DREAMSTORE_API_KEY", given).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let shown: Value = serde_json::from_str(&line).unwrap();
        let (url, key) = (text(&shown["url"]), shown["api_key"].as_str());
        let made = Client::new(url, key.unwrap_or("my-own-key"), text(&store["id"])).get("memories").await;
        let keyless = Client::new(url, "", text(&store["id"])).get("memories").await;
        let second = cli.run(&["serve", "--listen", url.trim_start_matches("http://")]);
        std::process::Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();

        assert!(child.wait().unwrap().success());
        assert_eq!((key.is_some(), made.status, keyless.status), (given.is_empty(), 200, 401));
        second.fails(1, "cannot listen");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn clients_wait_their_turn_where_they_would_use_up_the_files() {
    let cli = Cli::new();
    let stores = Vec::from_iter((0..20).map(|n| cli.json(&["store", "create", &n.to_string()])));
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"ulimit -n 128 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_dreamstore")]).args(SERVE);
    shell.env("DREAMSTORE_ROOT", cli.root()).env("DREAMSTORE_API_KEY", "key").stdout(std::process::Stdio::piped());
    let mut child = shell.spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let shown: Value = serde_json::from_str(&line).unwrap();
    let list = async |store: &Value| {
        let client = Client::new(text(&shown["url"]), "key", text(&store["id"]));
        [client.get("memories").await.status, client.get("memories").await.status]
    };
    let statuses = futures_util::future::join_all(stores.iter().cycle().take(150).map(list)).await;
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(statuses, [[200; 2]; 150]);
}

#[test]
#[ignore = "needs DREAMSTORE_TEST_PYTHON, an interpreter with tests/clients/requirements-anthropic.txt"]
fn the_anthropic_sdk_works_unchanged() {
    let python = std::env::var_os("DREAMSTORE_TEST_PYTHON").expect("DREAMSTORE_TEST_PYTHON names the interpreter");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/anthropic_sdk.py");
    let status = std::process::Command::new(python).args([script, env!("CARGO_BIN_EXE_dreamstore")]).status();
    assert!(status.unwrap().success());
}
