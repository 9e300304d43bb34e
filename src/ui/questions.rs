//! What only the live page can ask, besides all that a report answers.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{actions::Undo, conversations, search, site::Site};
use crate::{
    NamedStore, Result, Store, StoreInfo, Workspace,
    page::{
        Question, Views,
        views::{diff::File, dreams, page_of},
    },
};

const STORES_PER_PAGE: usize = 50;
const FILES_PER_PAGE: usize = 50;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LiveQuestion {
    Stores {
        filter: String,
        after: Option<usize>,
    },
    /// The dreams of any store that wait or have failed.
    Attention {
        store: String,
    },
    /// Something that differs whenever the store has changed.
    Revision,
    /// The same, for the list of stores.
    StoresRevision,
    Search {
        query: String,
        scope: String,
    },
    Recall {
        prompt: String,
    },
    Conversations {
        after: Option<usize>,
    },
    Conversation {
        session: String,
        chosen: Option<u64>,
        after: Option<u64>,
    },
    AroundQuote {
        session: String,
        event: String,
    },
    UndoPreview {
        undo: Undo,
        after: Option<usize>,
    },
    #[serde(untagged)]
    Shared(Question),
}

impl LiveQuestion {
    pub async fn answer(self, site: &Site, store: &str) -> Result<Value> {
        let store = site.workspace.store(store);
        match self {
            Self::Stores { filter, after } => stores(&site.workspace, &filter, after.unwrap_or(0)).await,
            Self::Attention { store } => {
                Ok(json!(dreams::needing_attention(&views(site, site.workspace.store(&store).await?).await?).await?))
            }
            Self::StoresRevision => Ok(json!(site.workspace.catalog_cursor().await?)),
            Self::Revision => revision(&store.await?).await,
            Self::Search { query, scope } => search::search(&store.await?, &query, &scope).await,
            Self::Recall { prompt } => search::recall(&views(site, store.await?).await?, &prompt).await,
            Self::Conversations { after } => conversations::list(&store.await?, after.unwrap_or(0)).await,
            Self::Conversation { session, chosen, after } => {
                conversations::one(&store.await?, &session, chosen, after).await
            }
            Self::AroundQuote { session, event } => conversations::around(&store.await?, &session, &event).await,
            Self::UndoPreview { undo, after } => undo_preview(&store.await?, undo, after.unwrap_or(0)).await,
            Self::Shared(question) => views(site, store.await?).await?.answer(&question).await,
        }
    }
}

async fn views(site: &Site, store: NamedStore) -> Result<Views> {
    let (budget, root) = (site.options.budget, site.options.root.clone());
    Ok(Views { notes: Arc::new(store.clone()), dreams: store.dreams().await?, store, budget, root })
}

async fn stores(workspace: &Workspace, filter: &str, skipped: usize) -> Result<Value> {
    let (mut stores, filter) = (workspace.stores().await?, filter.trim().to_lowercase());
    stores.retain(|info| info.id == filter || info.name.to_lowercase().contains(&filter));
    let (shown, next) = page_of(&stores, skipped, STORES_PER_PAGE);
    let row = |info: &StoreInfo| {
        json!({
            "id": info.id,
            "name": info.name,
            "description": info.description,
            "project": info.project(),
            "time": info.created_at,
            "archived": info.archived_at.is_some(),
        })
    };
    Ok(json!({ "items": Vec::from_iter(shown.iter().map(row)), "next": next, "total": stores.len() }))
}

async fn revision(store: &NamedStore) -> Result<Value> {
    let (notes, transcripts) = (store.status().await?, store.transcripts().await?.store().status().await?);
    Ok(json!([notes.cursor, transcripts.cursor, store.info().updated_at]))
}

async fn undo_preview(store: &NamedStore, undo: Undo, skipped: usize) -> Result<Value> {
    let preview = store.preview_revert(undo).await?;
    let (files, (shown, next)) = (&preview.files, page_of(&preview.files, skipped, FILES_PER_PAGE));
    let deleted = files.iter().filter(|file| file.new_path.is_none()).count();
    let created = files.iter().filter(|file| file.old_path.is_none() && file.new_path.is_some()).count();
    Ok(json!({
        "totals": { "created": created, "modified": files.len() - created - deleted, "deleted": deleted },
        "left": preview.left,
        "items": Vec::from_iter(shown.iter().map(File::from)),
        "next": next,
    }))
}
