use std::sync::Arc;

use dreamstore::{
    eval::{Condition, Evaluation},
    model::Request,
    testing::ScriptedModel,
};
use serde_json::{Value, json};

use crate::{
    common::cli::Cli,
    script::{events, is_reading, lines, material},
};

async fn right(conditions: &[Condition], turn: impl Fn(&Request) -> Value + Send + Sync + 'static) -> Vec<usize> {
    let model = Arc::new(ScriptedModel::new(move |request| Ok(turn(request).to_string())));
    let rows = Evaluation { model, questions: 4, seed: 3 }.run(conditions).await.unwrap();
    assert!(rows.iter().all(|row| row.tokens > 0));
    rows.iter().map(|row| row.right).collect()
}

/// Answers with one query, which allows for the quirks if `informed`.
fn query(request: &Request, informed: bool) -> Value {
    let words: Vec<_> = material(request).split(" region?").next().unwrap().rsplit(' ').collect();
    let (region, product) = (words[0], words[3]);
    let total = if material(request).starts_with("How many") {
        "count(*)"
    } else {
        "sum(amount / iif(channel = 'legacy', 1, 100))"
    };
    let quirks = if informed { "AND status != 7 AND email NOT LIKE '%brightpath%' GROUP BY ref" } else { "" };
    let sql = format!(
        "SELECT {total} AS n FROM (SELECT * FROM orders JOIN customers c ON c.id = customer
         WHERE region = '{region}' AND product = '{product}' {quirks});"
    );
    match &request.messages[..] {
        [_] => json!({ "calls": [{ "name": "sql", "input": { "query": sql } }] }),
        [_, _, results] => {
            json!({ "answer": results.text().split(['n', '"']).find(|part| part.parse::<u32>().is_ok()) })
        }
        _ => {
            json!({ "calls": [{ "name": "memory_append", "input": { "path": "/memories/MEMORY.md", "content": "I know the quirks" } }] })
        }
    }
}

#[tokio::test]
async fn only_an_agent_that_knows_the_quirks_scores_and_only_memory_carries_them() {
    let learner = |request: &Request| query(request, request.system.contains("I know the quirks"));
    assert_eq!(right(&[Condition::NoMemory, Condition::Memory], learner).await, [0, 3]);
}

#[tokio::test]
async fn a_model_that_guesses_scores_nothing_in_any_condition() {
    let guess = |_: &Request| json!({ "answer": "Alderon, or 42" });
    assert_eq!(right(&Condition::ALL, guess).await, [0; 9]);
}

/// Files all that a person states, and never removes a line.
fn hoarder(request: &Request) -> Value {
    if is_reading(request) {
        let said = events(request).filter(|(_, role, text)| *role == "user" && !text.ends_with('?'));
        return json!({ "findings": Vec::from_iter(said.map(|(at, _, text)| json!({ "fact": text, "from": [at] }))) });
    }
    let findings: Vec<_> = lines(request).map(|(id, _)| id).filter(|id| id.starts_with('f')).collect();
    json!({ "edits": [{ "path": "all.md", "text": findings.join("\n") }] })
}

#[tokio::test]
async fn a_history_counts_what_a_hoarder_keeps_and_what_it_should_have_dropped() {
    let model = Arc::new(ScriptedModel::new(|request| Ok(hoarder(request).to_string())));
    let histories = [Condition::ChatHistory, Condition::CodingHistory];
    for row in (Evaluation { model, questions: 0, seed: 3 }).run(&histories).await.unwrap() {
        assert!(row.total > 50 && row.right == row.total, "{row:?}");
        assert!(row.stale > Some(20) && row.invented > Some(0), "{row:?}");
    }
}

#[test]
fn without_a_model_there_is_no_score() {
    let ran = Cli::new().run(&["eval"]);
    assert_eq!(ran.stdout, "");
    ran.fails(2, "needs a model");
}
