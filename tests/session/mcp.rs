//! `mcp`, by hand and through the official Python client.

use std::io::{BufRead, BufReader, Write};

use super::{common::cli::Cli, *};

fn two_stores() -> Cli {
    let cli = Cli::new();
    cli.run(&["store", "create", "rules"]).ok();
    cli.feed(&["write", "team", "MEMORY.md"], "- Deploy with make ship.\n").ok();
    cli.feed(&["write", "rules", "ops/a.md"], "a rule\n").ok();
    cli
}

#[test]
fn mounts_come_from_the_flags_and_read_only_holds_on_every_tool() {
    let cli = two_stores();
    let flags = ["mcp", "--read-write", "team", "--read-only", "rules:ops", "--instructions", "rules:ops=Obey a=b."];
    let mut server = cli.command(&flags).spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let mut ask = |method: &str, params: Value| {
        let (request, mut line) =
            (json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), String::new());
        writeln!(input, "{request}").and_then(|()| output.read_line(&mut line)).unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    };
    let client = json!({"name": "test", "version": "1"});
    let hello = ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    assert!(["make ship", "Obey a=b."].iter().all(|text| hello["instructions"].as_str().unwrap().contains(text)));

    let mut refusal = |call: Call| {
        let result = ask("tools/call", json!({"name": call.name, "arguments": call.input}));
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].to_string()
    };
    for call in every_write("/memories/rules-ops/a.md") {
        assert!(refusal(call).contains("read-only"));
    }
    let unread = Call::new("memory_write", json!({"path": "team/MEMORY.md", "content": ""}));
    assert!(refusal(unread).contains("Read it before"), "the client may have dropped the instructions");
    drop(input);
    assert!(server.wait().unwrap().success());
}

#[test]
fn bad_flags_are_named() {
    let cli = Cli::new();
    cli.run(&["mcp"]).fails(2, "--read-write");
    cli.run(&["mcp", "--read-only", "nobody"]).fails(1, "does not exist");
    cli.run(&["mcp", "--read-only", "team", "--instructions", "other=x"]).fails(2, "--instructions");
    assert_eq!(cli.run(&["mcp", "--read-only", "team"]).ok(), "");
}

#[test]
#[ignore = "needs DREAMSTORE_TEST_PYTHON, with tests/clients/requirements-mcp.txt installed"]
fn the_official_python_client_works() {
    let cli = two_stores();
    let python = std::env::var_os("DREAMSTORE_TEST_PYTHON").expect("DREAMSTORE_TEST_PYTHON names an interpreter");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/mcp_client.py");
    let mut command = std::process::Command::new(python);
    let ran = command.args([script, env!("CARGO_BIN_EXE_dreamstore")]).arg(cli.root()).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    assert_eq!(cli.json(&["log", "team"])[0]["created_by"], "session:python");
    assert_eq!(cli.json(&["log", "rules"]).as_array().unwrap().len(), 1);
}
