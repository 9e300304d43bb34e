//! A complete harness with memory: `cargo run --example agent_loop`. It needs no key or server.

use dreamstore::{
    NamedStore, Result, Workspace,
    session::{Access, Call, Session, Tool},
    transcript::Event,
};
use serde_json::{Value, json};

/// One conversation, in the shapes of Anthropic's Messages API.
async fn converse(store: &NamedStore, prompt: &str) -> Result<()> {
    let session = Session::new([store.mount(Access::ReadWrite)])?;
    let (system, tools) = (session.context().await?, [Tool::memory().anthropic()]);
    let mut messages = Vec::new();
    // Do this for each thing that the user says. The block goes in their turn, so the system prompt stays cached.
    let recalled = session.recall(prompt, 1000).await?.text;
    let mut turn = json!({"role": "user", "content": format!("{recalled}{prompt}")});
    loop {
        messages.push(turn.clone());
        let answer = model(&json!({"system": system, "tools": tools, "messages": messages}));
        let events = [Event::from_message(&turn)?, Event::from_message(&answer)?].concat();
        events.iter().for_each(|event| println!("{:>11}: {}", event.role, event.text));
        session.record(events).await?;

        let calls = Call::all_in(&answer);
        if calls.is_empty() {
            return Ok(());
        }
        let replies = session.call_all(&calls).await;
        let results: Vec<_> = replies.iter().zip(&calls).map(|(reply, call)| reply.anthropic(call)).collect();
        messages.push(answer);
        turn = json!({"role": "user", "content": results});
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    // A directory or an s3:// URL in place of memory:// keeps the store.
    let store = Workspace::open("memory://").await?.open_or_create("team").await?;
    converse(&store, "Remember: we deploy with make ship.").await?;
    println!("\nA new session:");
    converse(&store, "How do we deploy?").await
}

/// A toy in place of `POST /v1/messages`: it saves what it is told to remember, and answers from what was recalled.
fn model(request: &Value) -> Value {
    let last = request["messages"].as_array().and_then(|messages| messages.last()?["content"].as_str());
    let note = last.and_then(|turn| turn.lines().find_map(|line| line.trim_start().strip_prefix("- ")));
    let block = match last.map(|prompt| prompt.strip_prefix("Remember: ")) {
        Some(Some(fact)) => json!({"type": "tool_use", "id": "toolu_1", "name": "memory", "input": {
            "command": "create", "path": "/memories/deploying.md", "file_text": format!("- {fact}\n")}}),
        Some(None) => json!({"type": "text", "text": format!("From memory: {}", note.unwrap_or("nothing."))}),
        None => json!({"type": "text", "text": "Saved."}),
    };
    json!({"role": "assistant", "content": [block]})
}
