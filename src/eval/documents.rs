//! Questions that span documents, with search, a wiki, or both.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::{Condition, Evaluation, Row, agent::Agent, contracts};
use crate::{
    Result, StoreExt, Workspace,
    dream::{Scorer, Wiki},
    session::{Access, Session},
};

const PURPOSE: &str = "To compare our suppliers' contracts: each one's liability cap, notice period and governing law.";

pub(super) async fn run(evaluation: &Evaluation, conditions: &[Condition]) -> Result<Vec<Row>> {
    let (workspace, contracts) = (Workspace::open("memory://").await?, contracts::generate(evaluation.seed));
    let (source, wiki) = (workspace.create("contracts").await?, workspace.create("wiki").await?);
    for (contract, number) in contracts.iter().zip(1..) {
        source.write(format!("agreement-{number:02}.md"), contract.text()).await?;
    }
    let mut rows = Vec::new();
    if conditions.iter().any(|condition| *condition != Condition::Search) {
        let tokens = super::dream(
            &wiki,
            &Wiki::new(evaluation.model.clone(), Arc::new(source.clone())),
            super::for_purpose(PURPOSE),
        )
        .await?;
        let facts = contracts::facts(&contracts);
        let (total, missed) = (facts.0.len(), facts.score(&wiki).await?.misses.len());
        rows.push(Row {
            name: "Documents: facts in the wiki",
            right: total - missed,
            total,
            tokens,
            stale: None,
            invented: None,
        });
    }
    let answer_all = |condition| {
        let (name, stores) = match condition {
            Condition::Search => ("Documents: search only", vec![&source]),
            Condition::Wiki => ("Documents: wiki only", vec![&wiki]),
            _ => ("Documents: wiki and search", vec![&wiki, &source]),
        };
        let contracts = &contracts;
        async move {
            let mut row = Row::new(name, evaluation.questions);
            for (question, answer) in (0..row.total).map(|number| contracts::question(contracts, number)) {
                let session =
                    Session::new(stores.iter().map(|store| store.mount(Access::ReadOnly).without_transcripts()))?;
                let mut agent = Agent::new(&*evaluation.model, Some(&session), None).await?;
                row.right += usize::from(answer.is(&agent.ask(&question).await?));
                row.tokens += agent.tokens;
            }
            Result::<_>::Ok(row)
        }
    };
    rows.extend(try_join_all(conditions.iter().copied().map(answer_all)).await?);
    Ok(rows)
}
