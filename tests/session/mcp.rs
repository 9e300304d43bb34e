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
fn a_message_past_a_limit_is_told_so_and_the_next_is_answered() {
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let ping = |id: u8, x: String| format!(r#"{{"jsonrpc":"2.0","method":"ping","params":{{"x":{x}}},"id":{id}}}"#);
    let lines = [
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}).to_string(),
        ping(1, json!(vec![0; 250_000]).to_string()),
        ping(2, "[".repeat(200) + &"]".repeat(200)),
        format!(r#"{{"id":3,{}"#, "x".repeat(64 << 20)),
        ping(4, "0".into()),
    ];
    let output = Cli::new().feed(&["mcp", "--read-only", "team"], lines.join("\n") + "\n").ok();
    let replies: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (id, said) in [(1, "limit is 250000"), (2, "recursion limit"), (3, "over 64 MiB"), (4, "result")] {
        assert!(replies.iter().any(|reply| reply["id"] == id && reply.to_string().contains(said)), "{said}: {output}");
    }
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
