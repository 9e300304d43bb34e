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

/// The results of `requests`, sent after a handshake in the name of `client`.
fn results(mut server: std::process::Command, client: &str, requests: &[(&str, Value)]) -> Vec<Value> {
    let client = json!({"name": client, "version": "1"});
    let hello = ("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    let mut server = server.spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let ask = |(method, params): &(&str, Value)| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    let results = [&hello].into_iter().chain(requests).map(ask).collect();
    drop(input);
    assert!(server.wait().unwrap().success());
    results
}

#[test]
fn the_instructions_and_the_tools_fit_what_clients_pass_on() {
    let cli = two_stores();
    cli.feed(&["write", "team", "MEMORY.md"], "- <user> A line of the index, of a usual length.\n".repeat(200)).ok();
    let server = cli.command(&["mcp", "--read-write", "team", "--read-only", "rules"]);
    let results = results(server, "test", &[("tools/list", json!({}))]);
    let (instructions, tools) = (results[0]["instructions"].as_str().unwrap(), &results[1]["tools"]);
    let first = instructions.lines().next().unwrap();
    assert!(first.len() <= 250 && first.ends_with('.') && instructions.replace('<', "&lt;").len() <= 4096);
    assert!(instructions.find("/memories/rules").unwrap() < instructions.find("A line of the index").unwrap());
    assert!(instructions.contains("of its 200 lines"), "{instructions}");

    assert!(tools.to_string().len() / 4 < 1000);
    let hinted = |hint: &str, value: bool| {
        let tools = tools.as_array().unwrap().iter().filter(|tool| tool["annotations"][hint] == value);
        Vec::from_iter(tools.map(|tool| &tool["name"].as_str().unwrap()["memory_".len()..]))
    };
    assert_eq!(hinted("destructiveHint", true), ["write", "str_replace", "delete", "rename"]);
    assert_eq!(hinted("destructiveHint", false), ["append"]);
}

#[test]
fn writes_carry_the_clients_name_and_its_id_for_the_conversation() {
    let cli = two_stores();
    let call = |tool: &str, meta: Value| {
        ("tools/call", json!({"name": tool, "arguments": {"path": "a.md", "content": "x"}, "_meta": meta}))
    };
    let cases = [
        ("claude-code", json!({}), &[][..], "session:inherited", "[claude-code]"),
        ("codex-mcp-client", json!({"sessionId": "given"}), &[], "session:given", "[codex]"),
        ("codex-mcp-client", json!({"sessionId": "given"}), &["--session", "chosen"], "session:chosen", "[codex]"),
        ("another", json!({}), &[], "session:sesn_", "[another]"),
    ];
    for (client, meta, flags, author, message) in cases {
        let mut server = cli.command(&[&["mcp", "--read-write", "team"], flags].concat());
        server.env("CLAUDE_CODE_SESSION_ID", "inherited");
        results(server, client, &[call("memory_append", meta)]);
        let version = cli.json(&["log", "team"])[0].take();
        assert!(
            version["created_by"].as_str().unwrap().starts_with(author) && version["message"] == message,
            "{version}"
        );
    }

    let in_thread = |tool, thread| call(tool, json!({"sessionId": "s", "threadId": thread}));
    let calls = [in_thread("memory_read", "a"), in_thread("memory_write", "b"), in_thread("memory_write", "a")];
    let results = results(cli.command(&["mcp", "--read-write", "team"]), "codex-mcp-client", &calls);
    assert_eq!([&results[2]["isError"], &results[3]["isError"]], [true, false], "only one thread has read it");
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
