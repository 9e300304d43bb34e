//! The search that agents use, and what recall would give them.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{
    NamedStore, Result,
    page::views::{Views, diff::Marked, note_ids::NoteIds},
    search::{Address, Filter, Hit, Request, Warning},
    text::tokens,
    words::{self, Purpose},
};

const MOST_HITS: usize = 30;
/// The default of the `recall` command.
const RECALL_TOKENS: usize = 2000;

/// `scope` is `notes`, `transcripts` or `all`.
pub async fn search(store: &NamedStore, query: &str, scope: &str) -> Result<Value> {
    let scope = (scope != "all").then(|| scope.parse()).transpose()?;
    let request = Request::new(query).filter(Filter { scope, ..Filter::default() }).limit(MOST_HITS);
    let found = store.search().await?.find_with(&request).await?;
    Ok(json!({ "hits": describe(store, &found.hits, query).await?, "warnings": in_words(&found.warnings) }))
}

/// What a new session would be given for `prompt`.
pub async fn recall(views: &Views, prompt: &str) -> Result<Value> {
    let recall = views.session()?.recall(prompt, RECALL_TOKENS).await?;
    let hits = Vec::from_iter(recall.passages.into_iter().map(|(_, hit)| hit));
    Ok(json!({
        "text": recall.text,
        "tokens": tokens(&recall.text),
        "hits": describe(&views.store, &hits, prompt).await?,
        "warnings": in_words(&recall.warnings),
    }))
}

async fn describe(store: &NamedStore, hits: &[Hit], query: &str) -> Result<Vec<Value>> {
    let path = |hit: &Hit| if let Address::Note { path, .. } = &hit.address { Some(path.clone()) } else { None };
    let paths = hits.iter().filter_map(path).collect();
    let ids = NoteIds::of(store, paths).await?;
    let describe = |hit: &Hit| {
        json!({
            "address": hit.address,
            "note": path(hit).map(|path| ids.link(&path)),
            "title": hit.details.as_ref().map(|details| &details.title),
            "time": hit.time,
            "snippet": highlight(&hit.snippet, query),
        })
    };
    Ok(hits.iter().map(describe).collect())
}

/// Marks each form of the query's words.
fn highlight(snippet: &str, query: &str) -> Marked {
    let ((language, _), terms) = (words::content(query), HashSet::<_>::from_iter(words::terms(query)));
    let mut matches = Vec::new();
    words::each(snippet, Purpose::Text, |word, bytes| {
        matches.extend(terms.contains(&words::stem_in(language, word)).then_some(bytes));
    });
    Marked::new(snippet, matches)
}

fn in_words(warnings: &[Warning]) -> Vec<String> {
    warnings.iter().map(Warning::to_string).collect()
}
