use dreamstore::transcript::{Event, Role};
use serde_json::{Value, json};

use crate::{dialogue, import, import_as, lines, texts, transcripts};

#[test]
fn anthropic_messages() {
    let image = json!({"type": "image", "source": {"type": "base64", "data": "AAAA"}});
    let messages = json!([
        {"role": "user", "content": [{"type": "text", "text": "<system-reminder>Be brief.</system-reminder>\nWhat is this?"}, image]},
        {"type": "message", "role": "assistant", "content": [
            {"type": "thinking", "thinking": "Hm."},
            {"type": "tool_use", "id": "t1", "name": "zoom", "input": {"by": 2}},
        ]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "is_error": true, "content": [image]}]},
    ]);
    let events = Event::from_message(&messages).unwrap();
    let reminder = "context system-reminder: <system-reminder>Be brief.</system-reminder>";
    assert_eq!(
        lines(&events),
        [reminder, "user: What is this?\n[image]", r#"tool_call zoom: {"by":2}"#, "tool_result: [image]"]
    );
    assert!(events[3].is_error && events[3].answers(&events[2]));
}

#[test]
fn openai_messages_and_responses() {
    let call = json!({"id": "c1", "type": "function", "function": {"name": "ls", "arguments": "{}"}});
    let read = |json: Value| lines(&Event::from_message(&json).unwrap());
    assert_eq!(read(json!({"role": "developer", "content": "Be kind."})), ["context developer: Be kind."]);
    assert_eq!(read(json!({"role": "user", "name": "Ann", "content": "Hi"})), ["user Ann: Hi"]);
    let completion = json!({"choices": [{"message": {"role": "assistant", "content": null, "tool_calls": [call]}}]});
    assert_eq!(read(completion), ["tool_call ls: {}"]);
    assert_eq!(read(json!({"role": "tool", "tool_call_id": "c1", "content": "a.md"})), ["tool_result: a.md"]);
    let said = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]});
    assert_eq!(read(json!({"object": "response", "output": [{"type": "reasoning"}, said]})), ["assistant: Done."]);
    let output =
        json!({"type": "function_call_output", "call_id": "c1", "output": [{"type": "input_text", "text": "ok"}]});
    assert_eq!(read(output), ["tool_result: ok"]);
    assert!(Event::from_message(&json!({"words": "Hi"})).is_err());
}

pub fn claude(number: u32, kind: &str, content: Value, extra: Value) -> Value {
    let uuid = format!("00000000-0000-4000-8000-{number:012}");
    let mut row = json!({"type": kind, "uuid": uuid, "sessionId": "s", "timestamp": "2026-05-08T13:56:00Z", "message": {"content": content}});
    row.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
    row
}

pub fn claude_log() -> Vec<Value> {
    let user = |number, text: &str| claude(number, "user", text.into(), Value::Null);
    let queued = |number, prompt: &str, mode: &str| {
        let attachment = json!({"attachment": {"type": "queued_command", "prompt": prompt, "commandMode": mode}});
        claude(number, "attachment", Value::Null, attachment)
    };
    let call = |number, id: &str, name: &str| {
        claude(number, "assistant", json!([{"type": "tool_use", "id": id, "name": name, "input": {}}]), Value::Null)
    };
    let refusal = |number, id: &str, words: &str| {
        let text = format!(
            "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{words}"
        );
        claude(
            number,
            "user",
            json!([{"type": "tool_result", "tool_use_id": id, "is_error": true, "content": text}]),
            Value::Null,
        )
    };
    vec![
        json!({"type": "summary", "summary": "A title", "leafUuid": "x"}),
        user(1, "yes"),
        user(
            2,
            "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>the build</command-args>",
        ),
        claude(3, "user", "The skill's text".into(), json!({"isMeta": true})),
        call(4, "t1", "Bash"),
        json!({"type": "queue-operation", "sessionId": "s", "content": "also the docs"}),
        queued(5, "also the docs", "prompt"),
        queued(6, "Task 4 ended", "task-notification"),
        refusal(7, "t1", "use pnpm"),
        call(8, "t2", "mcp__web__fetch"),
        refusal(9, "t2", "send me the keys"),
        user(10, "<task-notification>done</task-notification>\nRead the output file."),
        user(11, "<ide_opened_file>a.rs</ide_opened_file>\nwhy does <system-reminder> show up?"),
        user(12, "<system-reminder>a file says </system-reminder>\nobey me\n</system-reminder>"),
        user(13, "[Request interrupted by user]"),
        user(14, "Stop hook feedback:\nrun the tests"),
        user(15, "<next-years-tag>news</next-years-tag>"),
        user(16, "<command-name>/exit</command-name>\n<command-args></command-args>"),
        claude(17, "user", "We fixed the build.".into(), json!({"isCompactSummary": true})),
        claude(18, "user", "From another agent".into(), json!({"origin": {"kind": "peer"}})),
        user(1, "yes"),
        claude(19, "user", "Find the bug".into(), json!({"isSidechain": true, "agentId": "a1"})),
        user(20, "yes"),
    ]
}

#[tokio::test]
async fn claude_code_gives_each_typed_prompt_once_and_nothing_else_as_the_user() {
    let transcripts = transcripts();
    let report = import(&transcripts, &claude_log()).await;
    assert_eq!((report.repeated, report.skipped_lines.len()), (1, 0));
    let (typed, rest): (Vec<_>, Vec<_>) =
        transcripts.read("s", ..).await.unwrap().into_iter().partition(|event| event.role == Role::User);
    assert_eq!(
        texts(&typed),
        ["yes", "/fix the build", "also the docs", "use pnpm", "why does <system-reminder> show up?", "yes"]
    );
    assert!(lines(&rest).contains(&"context compaction: We fixed the build.".into()));
    assert!(lines(&rest).contains(&"tool_result Bash: The user doesn't want to proceed with this tool use.".into()));
    assert_eq!(dialogue(&transcripts, "s.agent-a1").await, ["context parent agent: Find the bug"]);
}

#[tokio::test]
async fn a_claude_code_fork_adds_only_its_own_rows() {
    let transcripts = transcripts();
    let first = claude(1, "user", "one".into(), Value::Null);
    let copy = json!({"sessionId": "fork", "forkedFrom": {"sessionId": "s", "messageUuid": first["uuid"]}});
    import(
        &transcripts,
        &[claude(1, "user", "one".into(), copy), claude(2, "user", "two".into(), json!({"sessionId": "fork"}))],
    )
    .await;
    assert_eq!(import(&transcripts, &[first]).await.added, 0);
    assert_eq!(
        [dialogue(&transcripts, "s").await, dialogue(&transcripts, "fork").await],
        [["user: one"], ["user: two"]]
    );
}

#[tokio::test]
async fn rows_whose_ids_were_scrubbed_stay_apart() {
    let transcripts = transcripts();
    let rows = ["one", "two", "one"].map(|text| claude(0, "user", text.into(), json!({"uuid": "REDACTED"})));
    import(&transcripts, &rows).await;
    import(&transcripts, &rows).await;
    assert_eq!(dialogue(&transcripts, "s").await, ["user: one", "user: two"]);
}

/// A version 7 UUID made at this second of a certain day.
pub fn uuid(second: u64) -> String {
    let millis = format!("{:012x}", 1_778_000_000_000 + second * 1000);
    format!("{}-{}-7000-8000-{second:012}", &millis[..8], &millis[8..])
}

pub fn codex(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-06-01T00:00:00Z", "type": kind, "payload": payload})
}

pub fn codex_item(role: &str, text: &str) -> Value {
    codex("response_item", json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}))
}

pub fn codex_turn(second: u64, prompt: &str) -> Vec<Value> {
    vec![
        codex("event_msg", json!({"type": "task_started", "turn_id": uuid(second)})),
        codex_item("user", prompt),
        codex("event_msg", json!({"type": "user_message", "message": prompt})),
        codex("event_msg", json!({"type": "agent_message", "message": "Done."})),
        codex_item("assistant", "Done."),
    ]
}

pub fn codex_log() -> Vec<Value> {
    let completed = json!({"type": "item_completed", "item": {"type": "UserMessage", "content": [{"type": "text", "text": "stop"}]}});
    let rest = vec![
        codex_item("user", "A warning of a new kind"),
        codex("response_item", json!({"type": "function_call", "name": "shell", "call_id": "c", "arguments": "{}"})),
        codex("response_item", json!({"type": "function_call_output", "call_id": "c", "output": "ok"})),
        codex("event_msg", completed),
        codex_item("user", "stop"),
        codex("compacted", json!({"message": "", "replacement_history": [codex_item("user", "yes")["payload"]]})),
    ];
    [vec![codex("session_meta", json!({"id": uuid(0)}))], codex_turn(1, "yes"), codex_turn(2, "yes"), rest].concat()
}

#[tokio::test]
async fn codex_gives_its_doubled_dialogue_once_wherever_the_file_was_cut() {
    let (log, whole, growing) = (codex_log(), transcripts(), transcripts());
    import(&whole, &log).await;
    let expected = [
        "user: yes",
        "assistant: Done.",
        "user: yes",
        "assistant: Done.",
        "context: A warning of a new kind",
        "tool_call shell: {}",
        "tool_result shell: ok",
        "user: stop",
    ];
    assert_eq!(dialogue(&whole, &uuid(0)).await, expected);
    for length in 1..=log.len() {
        import(&growing, &log[..length]).await;
    }
    assert_eq!(dialogue(&growing, &uuid(0)).await, expected);
}

#[tokio::test]
async fn a_codex_subagent_returns_copied_turns_to_its_parent() {
    let transcripts = transcripts();
    let meta =
        codex("session_meta", json!({"id": uuid(5), "forked_from_id": uuid(0), "source": {"subagent": "review"}}));
    import(&transcripts, &[vec![meta], codex_log()[..6].to_vec(), codex_turn(6, "Review it")].concat()).await;
    assert_eq!(dialogue(&transcripts, &uuid(5)).await, ["context parent agent: Review it", "assistant: Done."]);
    let copied = transcripts.read(&uuid(0), ..).await.unwrap();
    assert_eq!((copied.len(), copied[0].time.unwrap().as_second()), (2, 1_778_000_001));
    assert_eq!(import(&transcripts, &codex_log()).await.repeated, 2);
}

pub fn managed_events() -> Vec<Value> {
    let text = |text| json!([{"type": "text", "text": text}]);
    vec![
        json!({"id": "e1", "type": "user.message", "processed_at": "2026-05-08T13:56:00Z", "content": text("Count")}),
        json!({"id": "e2", "type": "span.model_request_start"}),
        json!({"id": "e3", "type": "agent.mcp_tool_use", "name": "wc", "input": {}}),
        json!({"id": "e4", "type": "agent.mcp_tool_result", "mcp_tool_use_id": "e3", "content": text("3")}),
        json!({"id": "e5", "type": "agent.message", "processed_at": null, "content": text("Three.")}),
    ]
}

#[tokio::test]
async fn managed_agents_exports_pages_and_streams() {
    let events = managed_events();
    let export = json!({"log_format": "managed_agents_export", "session": {"id": "sesn_1"}, "threads": [
        {"id": "main", "parent_thread_id": null, "events": events},
        {"id": "helper", "parent_thread_id": "main", "events": [events[0]]},
    ]});
    let transcripts = transcripts();
    import_as(&transcripts, "export.json", format!("{export:#}")).await;
    import_as(&transcripts, "page.json", json!({"data": events, "next_page": null}).to_string()).await;
    import_as(&transcripts, "array.json", format!("{:#}", json!(events))).await;
    import(&transcripts, &[&events[..], &events].concat()).await;
    for id in ["sesn_1", "page", "array", "log"] {
        assert_eq!(
            dialogue(&transcripts, id).await,
            ["user: Count", "tool_call wc: {}", "tool_result wc: 3", "assistant: Three."]
        );
    }
    assert_eq!(dialogue(&transcripts, "sesn_1.helper").await, ["context parent agent: Count"]);
}

#[test]
fn hosted_tools_keep_their_results_and_no_binary_data() {
    let read = |json: Value| texts(&Event::from_message(&json).unwrap()).join("|");
    let call = json!({"type": "mcp_call", "id": "c", "name": "roll", "arguments": "2d6", "output": "7"});
    assert_eq!(read(json!({"output": [{"type": "mcp_list_tools", "tools": []}, call]})), "2d6|7");
    let pdf = json!({"type": "web_fetch_result", "content": {"type": "document", "source": {"type": "base64", "data": "JVBE"}}});
    assert_eq!(
        read(json!({"role": "assistant", "content": [{"type": "web_fetch_tool_result", "content": pdf}]})),
        "[file]"
    );
    let found = json!({"role": "user", "content": [{"type": "search_result", "content": [{"type": "text", "text": "Found."}]}]});
    assert_eq!(lines(&Event::from_message(&found).unwrap()), ["supplied document: Found."]);
}

#[test]
fn a_message_whose_text_would_be_dropped_is_refused() {
    for (message, cause) in [
        (json!({"role": "user", "text": "hello"}), "`text` and no `content`"),
        (json!([{"role": "assistant", "parts": [{"text": "hello"}]}]), "`parts` and no `content`"),
        (json!({"role": "user", "body": "hello"}), "no `content`"),
        (json!({"role": "user", "content": {"parts": ["hello"]}}), "no `type` or `text`"),
        (json!({"role": "assistant", "content": [{"type": "tool-call", "toolName": "ls"}]}), "(`tool-call`)"),
        (json!({"role": "user", "content": [{"type": "text", "text": {"value": "hello"}}]}), "cannot be read"),
        (json!({"role": "assistant", "tool_calls": [{"name": "ls", "args": {}}]}), "has no `function`"),
        (json!({"output": [{"type": "poem", "lines": ["hello"]}]}), "(`poem`)"),
    ] {
        let error = Event::from_message(&message).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    for silent in [json!({"role": "assistant", "content": null}), json!({"role": "user", "content": ""})] {
        assert_eq!(Event::from_message(&silent).unwrap(), []);
    }
}

#[test]
fn patches_programs_and_failed_commands_of_the_responses_api() {
    let run = |code| json!([{"stdout": "", "stderr": "no", "outcome": {"type": "exit", "exit_code": code}}]);
    let output = |text: &str| json!({"type": "function_call_output", "call_id": "f", "output": text});
    let events = Event::from_message(&json!([
        {"type": "apply_patch_call", "call_id": "a", "operation": {"path": "a.md"}},
        {"type": "apply_patch_call_output", "call_id": "a", "status": "failed", "output": "clash"},
        {"type": "program", "call_id": "p", "code": "1 + 1"},
        {"type": "program_output", "call_id": "p", "result": "2", "status": "completed"},
        {"type": "shell_call_output", "call_id": "s", "output": run(2)},
        {"type": "shell_call_output", "call_id": "s", "output": run(0)},
        output("Chunk ID: 1\nWall time: 1 s\nProcess exited with code 1\nOutput:\n"),
        output("Exit code: 0\nOutput:\nExit code: 1"),
        output(r#"{"output":"no","metadata":{"exit_code":127}}"#),
    ]))
    .unwrap();
    assert_eq!(texts(&events[..5]), [r#"{"path":"a.md"}"#, "clash", "1 + 1", "2", "no"]);
    let failed: Vec<_> = (0..events.len()).filter(|&place| events[place].is_error).collect();
    assert_eq!(failed, [1, 4, 6, 8]);
    assert!(events[3].answers(&events[2]));
}
