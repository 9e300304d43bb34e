//! How often each note has been read or recalled.

use std::collections::BTreeMap;

use super::kept;
use crate::{Actor, Error, MemoryPath, Result, Store, StoreExt};

const NAME: &str = "reads";

pub async fn counts(store: &dyn Store) -> Result<BTreeMap<MemoryPath, u64>> {
    let stored = store.get(kept(NAME)?).await?.map(|counts| counts.json::<Vec<_>>()).transpose()?;
    Ok(stored.into_iter().flatten().collect())
}

pub async fn add(store: &dyn Store, reads: Vec<(MemoryPath, u64)>) -> Result<()> {
    if reads.is_empty() {
        return Ok(());
    }
    let add = |stored: Option<&str>| {
        let stored: Vec<(MemoryPath, u64)> =
            serde_json::from_str(stored.unwrap_or("[]")).map_err(|e| Error::damaged("the read counts", e))?;
        let mut counts = BTreeMap::<_, u64>::new();
        for (path, count) in stored.iter().chain(&reads) {
            let total = counts.entry(path).or_default();
            *total = total.saturating_add(*count);
        }
        Ok(serde_json::json!(Vec::from_iter(counts)).to_string())
    };
    store.modify(kept(NAME)?, Actor::Host, add).await.map(drop)
}
