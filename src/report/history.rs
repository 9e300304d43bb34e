//! The commits and dreams that a report has room for.

use serde_json::Value;

use super::Answers;
use crate::{
    Result,
    page::{Question, Views},
};

const MOST_COMMITS: usize = 300;
const MOST_CHANGES: usize = 1000;
/// For the commits' diffs, and again for the dreams' changes.
const MOST_BYTES: usize = 3_000_000;

pub async fn add_commits(views: &Views, answers: &mut Answers) -> Result<()> {
    let (mut after, mut listed, mut allowance) = (None, 0, MOST_BYTES);
    while listed < MOST_COMMITS {
        let question = Question::Commits { after };
        let page = views.answer(&question).await?;
        answers.add(&question, &page)?;
        for commit in items(&page) {
            let Some(position) = commit["position"].as_u64() else { continue };
            if commit["totals"].is_null() {
                let totals = Question::CommitTotals { position };
                answers.add(&totals, &views.answer(&totals).await?)?;
            }
            let diffs = Question::Commit { position, after: None };
            answers.add_within(&mut allowance, &diffs, &views.answer(&diffs).await?)?;
        }
        listed += items(&page).len();
        let Some(next) = page["next"].as_u64() else { break };
        after = Some(next);
    }
    Ok(())
}

pub async fn add_dreams(views: &Views, answers: &mut Answers) -> Result<()> {
    let (question, mut allowance) = (Question::Dreams { after: None }, MOST_BYTES);
    let dreams = views.answer(&question).await?;
    for id in Vec::from_iter(items(&dreams).iter().filter_map(|dream| dream["id"].as_str())) {
        let mut after = None;
        while after < Some(MOST_CHANGES) {
            let changes = Question::Dream { id: id.into(), after };
            let page = views.answer(&changes).await?;
            let fits = answers.add_within(&mut allowance, &changes, &page)?;
            let Some(next) = page["next"].as_u64().filter(|_| fits) else { break };
            after = Some(next as usize);
        }
    }
    answers.add(&question, &dreams)
}

fn items(page: &Value) -> &[Value] {
    page["items"].as_array().map_or(&[], Vec::as_slice)
}
