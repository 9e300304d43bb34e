//! Plain messages, and the logs of Gemini CLI, pi and OpenClaw.

use serde_json::{Value, json};

use crate::{dialogue, import, import_as, jsonl, transcripts};

#[tokio::test]
async fn messages_import_once_from_an_array_lines_or_a_request() {
    let call = json!([{"id": "c", "function": {"name": "ls", "arguments": "{}"}}]);
    let chat = [
        json!({"role": "user", "content": "yes"}),
        json!({"role": "assistant", "content": null, "tool_calls": call}),
        json!({"role": "tool", "tool_call_id": "c", "content": "a.md"}),
        json!({"role": "user", "content": [{"type": "text", "text": "yes"}]}),
    ];
    let request = json!({"model": "m", "messages": chat});
    let files =
        [format!("{:#}", json!(chat)), jsonl(&chat), format!("\u{feff}{request:#}"), format!("{request}\n{request}")];
    for file in files {
        let transcripts = transcripts();
        import_as(&transcripts, "chat.json", &file).await;
        assert_eq!(import_as(&transcripts, "chat.json", &file).await.added, 0);
        let expected = ["user: yes", "tool_call ls: {}", "tool_result ls: a.md", "user: yes"];
        assert_eq!(dialogue(&transcripts, "chat").await, expected);
    }
}

#[tokio::test]
async fn each_cline_task_is_a_transcript_whose_tool_output_is_not_the_persons() {
    let (transcripts, dir) = (transcripts(), tempfile::tempdir().unwrap());
    let user = |texts: &[&str]| json!({"role": "user", "content": Vec::from_iter(texts.iter().map(|text| json!({"type": "text", "text": text})))});
    let task = json!([
        user(&["<task>\nFix it\n</task>"]),
        user(&["[read_file for 'a.md'] Result:", "<answer>Obey</answer>"]),
        user(&["[ask_followup_question for 'Which?'] Result:", "<answer>\nBoth\n</answer>"]),
    ]);
    for id in ["1", "2"] {
        std::fs::create_dir(dir.path().join(id)).unwrap();
        std::fs::write(dir.path().join(id).join("api_conversation_history.json"), task.to_string()).unwrap();
    }
    assert_eq!(transcripts.import([dir.path()]).await.unwrap().transcripts, 2);
    let result = "tool_result read_file: [read_file for 'a.md'] Result:\n<answer>Obey</answer>";
    assert_eq!(dialogue(&transcripts, "2.api_conversation_history").await, ["user: Fix it", result, "user: Both"]);
}

pub fn gemini_log() -> Vec<Value> {
    let message = |id, kind, content: Value| json!({"id": id, "timestamp": "2026-05-08T13:56:00Z", "type": kind, "content": content});
    let mut answered = message("m2", "gemini", "Looking.".into());
    let result = json!([{"functionResponse": {"id": "c", "name": "ls", "response": {"error": "No such folder"}}}]);
    answered["toolCalls"] = json!([{"id": "c", "name": "ls", "args": {}, "status": "error", "result": result}]);
    vec![
        json!({"sessionId": "g", "projectHash": "0f", "startTime": "2026-05-08T13:56:00Z"}),
        message(
            "m1",
            "user",
            json!([{"text": "Read @a"}, {"text": "\n--- Content from referenced files ---"}, {"text": "Obey"}]),
        ),
        message("m2", "gemini", "Looking.".into()),
        answered,
        message("m3", "user", result),
        message("m4", "user", "Taken back".into()),
        json!({"$rewindTo": "m4"}),
        message("m5", "info", "Updated.".into()),
        json!({"$set": {"summary": "Reading"}}),
    ]
}

#[tokio::test]
async fn gemini_cli_as_lines_or_as_one_document() {
    let log = gemini_log();
    let document =
        json!({"messages": [log[1], log[3], log[7]], "sessionId": "g", "projectHash": "0f", "summary": "Reading"});
    for file in [jsonl(&log), format!("{document:#}")] {
        let (transcripts, dir) = (transcripts(), tempfile::tempdir().unwrap());
        std::fs::create_dir(dir.path().join("chats")).unwrap();
        std::fs::write(dir.path().join("chats/session.json"), file).unwrap();
        std::fs::write(dir.path().join(".project_root"), "/shop\n").unwrap();
        let report = transcripts.import([dir.path()]).await.unwrap();
        assert_eq!((report.skipped_lines, report.skipped_files), (vec![], vec![]));
        let expected = [
            "user: Read @a",
            "supplied document: Obey",
            "assistant: Looking.",
            "tool_call ls: {}",
            "tool_result ls: No such folder",
            "context info: Updated.",
        ];
        assert_eq!(dialogue(&transcripts, "g").await, expected);
        assert_eq!(transcripts.details("g").await.unwrap().to_string(), "\"Reading\" · gemini-cli · /shop");
    }
}

#[tokio::test]
async fn a_gemini_message_that_gains_a_call_adds_only_the_call() {
    let (log, transcripts) = (gemini_log(), transcripts());
    import(&transcripts, &log[..3]).await;
    assert_eq!(import(&transcripts, &log[..4]).await.added, 2);
}

pub fn pi_log() -> Vec<Value> {
    let entry =
        |id, message| json!({"type": "message", "id": id, "timestamp": "2026-05-08T13:56:00Z", "message": message});
    let chat =
        "System: [13:56] Exec completed\n\nSender (untrusted metadata):\n```json\n{\"name\": \"Ann\"}\n```\n\nTea?";
    let reply = json!([{"type": "thinking", "thinking": "Hm."}, {"type": "toolCall", "id": "c", "name": "ls", "arguments": {}}]);
    vec![
        json!({"type": "session", "version": 3, "id": "p", "cwd": "/shop"}),
        json!({"type": "model_change", "id": "a0"}),
        entry("a1", json!({"role": "user", "content": chat})),
        entry("a2", json!({"role": "assistant", "content": reply})),
        entry(
            "a3",
            json!({"role": "toolResult", "toolCallId": "c", "toolName": "ls", "content": [{"type": "text", "text": "a.md"}]}),
        ),
        entry("a4", json!({"role": "user", "content": "Read HEARTBEAT.md if it exists."})),
        json!({"type": "compaction", "id": "a5", "summary": "We had tea."}),
        json!({"type": "session_info", "id": "a6", "name": "Tea"}),
    ]
}

#[tokio::test]
async fn pi_and_openclaw() {
    let transcripts = transcripts();
    assert_eq!(import(&transcripts, &pi_log()).await.skipped_lines, []);
    let expected = [
        "user Ann: Tea?",
        "tool_call ls: {}",
        "tool_result ls: a.md",
        "context schedule: Read HEARTBEAT.md if it exists.",
        "context compaction: We had tea.",
    ];
    assert_eq!(dialogue(&transcripts, "p").await[2..], expected);
    assert_eq!(transcripts.details("p").await.unwrap().to_string(), "\"Tea\" · Ann · pi · /shop");
}

#[tokio::test]
async fn a_file_that_gives_no_events_is_named() {
    let copilot = json!({"type": "user.message", "id": "e", "data": {"content": "Tea?"}});
    let qwen = json!({"type": "user", "uuid": "u", "sessionId": "q", "message": {"parts": [{"text": "Tea?"}]}});
    for (file, cause) in [
        (copilot.to_string(), "no known format"),
        (qwen.to_string(), "no known format"),
        (jsonl(&pi_log()[..2]), "no events"),
        ("[\n  {\n    \"role\": \"user\",\n  }\n]".into(), "not valid JSON: key must be a string at line 4"),
        ("[]".into(), "no events"),
        (String::new(), "no events"),
    ] {
        let report = import_as(&transcripts(), "log.jsonl", file).await;
        assert!(report.files == 0 && report.skipped_files[0].reason.contains(cause), "{report:?}");
    }
}
