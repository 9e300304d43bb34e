//! A small agent, whose tool calls are JSON in its text so that any [`Model`] can be one.

use serde::Deserialize;
use serde_json::{Value, json};

use super::shop::Shop;
use crate::{
    Result,
    dream::answer,
    model::{Message, Model, Request},
    session::{Call, Session},
    transcript::Event,
};

const TURNS: usize = 3;
const MOST_RESULT_BYTES: usize = 6000;
const SQL: &str = r#"{"name":"sql","description":"Runs one SELECT on the SQLite database; shows up to 30 rows.","input_schema":{"query":"string"}}"#;
const MEMORY_TOOLS: [&str; 6] =
    ["memory_list", "memory_read", "memory_search", "memory_write", "memory_append", "memory_str_replace"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Turn {
    calls: Vec<Asked>,
    answer: Option<Value>,
}

#[derive(Deserialize)]
struct Asked {
    name: String,
    #[serde(default)]
    input: Value,
}

pub(super) struct Agent<'a> {
    model: &'a dyn Model,
    session: Option<&'a Session>,
    shop: Option<&'a Shop>,
    request: Request,
    pub events: Vec<Event>,
    pub tokens: u64,
}

impl<'a> Agent<'a> {
    pub async fn new(model: &'a dyn Model, session: Option<&'a Session>, shop: Option<&'a Shop>) -> Result<Self> {
        let mut system = include_str!("agent.md").replace("{turns}", &TURNS.to_string());
        system.extend(shop.map(|_| format!("{SQL}\n")));
        if let Some(session) = session {
            let tools = session.tools().into_iter().filter(|tool| MEMORY_TOOLS.contains(&tool.name.as_ref()));
            system.extend(tools.map(|tool| format!("{}\n", tool.anthropic())));
            system.extend(["\n", &session.context().await?]);
        }
        let request = Request { system, messages: Vec::new(), max_output_tokens: 8000, schema: None };
        Ok(Self { model, session, shop, request, events: Vec::new(), tokens: 0 })
    }

    /// Gives the agent's answer, which is empty if it runs out of turns.
    pub async fn ask(&mut self, question: &str) -> Result<String> {
        self.events.push(Event::user(question));
        let mut prompt = question.to_owned();
        for left in (0..TURNS).rev() {
            match self.turn(prompt, true).await? {
                Ok(answer) => return Ok(answer),
                Err(results) => prompt = format!("{results}\nTurns of calls left: {left}."),
            }
        }
        Ok(self.turn(prompt, false).await?.unwrap_or_default())
    }

    /// Tells the agent something, and runs the calls that it makes in one last turn.
    pub async fn tell(&mut self, news: &str) -> Result<()> {
        self.events.push(Event::user(news));
        self.turn(format!("{news}\nThis session ends after your next turn. Use it for any calls to memory."), true)
            .await
            .map(drop)
    }

    /// An answer, or else what to say next.
    async fn turn(&mut self, prompt: String, may_call: bool) -> Result<Result<String, String>> {
        self.request.messages.push(Message::User(prompt));
        let reply = self.model.complete(&self.request).await?;
        self.tokens += reply.usage.total();
        let turn = answer::read::<Turn>(&reply.text, "calls");
        self.request.messages.push(Message::Assistant(reply));
        let Turn { calls, answer } = match turn {
            Ok(turn) => turn,
            Err(fault) => return Ok(Err(format!("That is not one of the two JSON forms: {fault}"))),
        };
        let mut results = Vec::new();
        for Asked { name, input } in calls.into_iter().take(if may_call { 6 } else { 0 }) {
            let id = self.events.len().to_string();
            self.events.push(Event::tool_call(&id, &name, &input));
            let mut text = match (self.shop.filter(|_| name == "sql"), self.session) {
                (Some(shop), _) => shop.query(input["query"].as_str().unwrap_or_default()).await?,
                (None, Some(session)) if MEMORY_TOOLS.contains(&name.as_str()) => {
                    session.call(&Call::new(name, input)).await.text
                }
                (None, _) => format!("There is no tool called {name}."),
            };
            text.truncate(text.floor_char_boundary(MOST_RESULT_BYTES));
            self.events.push(Event::tool_result(id, &text));
            results.push(text);
        }
        let answer = answer.map(|answer| answer.as_str().map_or_else(|| answer.to_string(), String::from));
        self.events.extend(answer.as_ref().map(Event::assistant));
        Ok(answer.ok_or_else(|| json!(results).to_string()))
    }
}

/// Whether the first number in `answer` is `wanted`, to the cent.
pub(super) fn is_number(answer: &str, wanted: f64) -> bool {
    let digits = answer.replace(',', "");
    let first = digits
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .find_map(|word| word.trim_end_matches('.').parse::<f64>().ok());
    first.is_some_and(|number| (number - wanted).abs() < 0.006)
}
