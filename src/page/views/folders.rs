//! The notes and folders directly inside a folder.

use serde_json::{Value, json};

use crate::{Item, Listing, Prefix, Result, Store, StoreExt};

pub const ITEMS_PER_PAGE: usize = 100;

pub async fn folder(store: &dyn Store, prefix: Prefix, after: Option<String>) -> Result<Value> {
    let page = store.browse(&Listing { after, limit: ITEMS_PER_PAGE, ..Listing::of(prefix) }, 1).await?;
    Ok(page_of_items(&page.items, page.next.as_deref()))
}

pub fn page_of_items(items: &[Item], next: Option<&str>) -> Value {
    let row = |item: &Item| match item {
        Item::Memory(note) => json!({ "path": note.path, "id": note.memory_id, "size": note.content_size_bytes }),
        Item::Folder(folder) => json!({ "path": folder.as_str() }),
    };
    json!({ "items": Vec::from_iter(items.iter().map(row)), "next": next })
}
