//! What every session is told, and how much of the index fits in it.

use serde_json::{Value, json};

use super::Views;
use crate::{Result, StoreExt, session::INDEX, text::lines};

pub async fn context(views: &Views) -> Result<Value> {
    let text = views.session()?.context().await?;
    let index = views.notes.get(INDEX).await?.map(|index| index.text).unwrap_or_default();
    let first_left_out = views.budget.fit(&index).first_left_out;
    let past_budget = first_left_out.map(|first| Vec::from_iter(lines(&index).skip(first - 1)).join("\n"));
    Ok(json!({ "text": text, "index": index_size(views).await?, "past_budget": past_budget }))
}

/// The index against its budget, or null if there is no index.
pub async fn index_size(views: &Views) -> Result<Value> {
    let Some(index) = views.notes.get(INDEX).await? else { return Ok(Value::Null) };
    let fit = views.budget.fit(&index.text);
    Ok(json!({
        "id": index.record.memory_id,
        "budget": views.budget,
        "lines": fit.lines,
        "bytes": fit.bytes,
        "left_out": fit.left_out,
        "first_left_out": fit.first_left_out,
    }))
}
