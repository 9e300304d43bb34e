//! Continual learning: each question in a fresh session, with the answer told afterwards.

use super::{
    Condition, Evaluation, Row,
    agent::{Agent, is_number},
    shop::Shop,
};
use crate::{
    Result, Workspace,
    dream::Consolidate,
    session::{Access, Session},
};

const PURPOSE: &str = "What you learn about the shop's database, so that later questions are answered rightly.";

pub(super) async fn run(evaluation: &Evaluation, condition: Condition) -> Result<Row> {
    let name = match condition {
        Condition::NoMemory => "Learning: no memory",
        Condition::Memory => "Learning: memory",
        _ => "Learning: memory and dreams",
    };
    let mut row = Row::new(name, evaluation.questions);
    let (shop, store) = (Shop::generate(evaluation.seed)?, Workspace::open("memory://").await?.create("notes").await?);
    for number in 0..row.total {
        let mount = store.mount(Access::ReadWrite).instructions(PURPOSE).without_transcripts();
        let session = (condition != Condition::NoMemory).then(|| Session::new([mount])).transpose()?;
        let (mut agent, question) =
            (Agent::new(&*evaluation.model, session.as_ref(), Some(&shop)).await?, shop.question(number));
        let right = is_number(&agent.ask(&question.text).await?, question.answer);
        row.right += usize::from(right);
        // What is said at the end can only help a later session that has memory.
        if let Some(session) = session.as_ref().filter(|_| number + 1 < row.total) {
            let verdict = if right { "That is right.".into() } else { format!("That is wrong. {}", question.hint) };
            agent.tell(&format!("{verdict} The answer is {}.", question.answer)).await?;
            store.transcripts().await?.append(session.id(), std::mem::take(&mut agent.events)).await?;
            if condition == Condition::Dreams && number % 2 == 1 {
                row.tokens +=
                    super::dream(&store, &Consolidate::new(evaluation.model.clone()), super::for_purpose(PURPOSE))
                        .await?;
            }
        }
        row.tokens += agent.tokens;
    }
    Ok(row)
}
