//! A second opinion on what code cannot tell, from a model that sees only the change and its quotes.

use serde::Deserialize;
use serde_json::json;

use crate::{
    Result,
    dream::{
        ProposedChange,
        answer::{Index, list},
        context::{Prompt, spend},
    },
    text::tokens,
};

#[derive(Deserialize)]
struct Opinion {
    #[serde(deserialize_with = "list")]
    right: Vec<Index>,
}

/// The lines of those `doubted` changes that the editor's model finds right. If it gives no usable answer, none are.
pub(super) async fn ask(editing: &Prompt<'_>, doubted: &[&ProposedChange]) -> Result<Vec<String>> {
    let context = editing.context;
    let prompt = context.prompt(editing.model, include_str!("opinion.md"), include_str!("opinion.json")).await?;
    let (mut left, mut material, mut asked) = (prompt.room, String::new(), Vec::new());
    for change in doubted {
        let mut quotes = Vec::new();
        for each in change.evidence.iter().filter(|each| change.removes.iter().all(|line| line.trim() != each.quote)) {
            let day = context.ground(each).day.map(|day| day.strftime("%a %Y-%m-%d").to_string());
            quotes.extend(Some(json!([day, each.quote])).filter(|quote| !quotes.contains(quote)));
        }
        let doubt = change.hold.as_ref().map(|hold| &hold.reason);
        let line = json!({ "n": asked.len() + 1, "note": change.path, "adds": change.adds, "removes": change.removes, "quotes": quotes, "doubt": doubt }).to_string();
        if spend(&mut left, tokens(&line)) {
            material.extend([line, "\n".into()]);
            asked.push(change);
        }
    }
    let mut conversation =
        prompt.start(format!("A second opinion on {} changes", asked.len()), context.mask(&material)).without_retries();
    let right = conversation.answer::<Opinion>("right").await?.map_or(Vec::new(), |opinion| opinion.right);
    let right = right.into_iter().filter_map(|Index(number)| asked.get(number.checked_sub(1)?));
    Ok(right.flat_map(|change| change.adds.iter().chain(&change.removes)).cloned().collect())
}
