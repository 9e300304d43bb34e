//! What dreams made of a text, beyond the plain copies that a sweep of the log finds.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use futures_util::TryStreamExt;

use super::Place;
use crate::{
    Actor, MemoryId, Query, Record, Result, Space, Store, StoreExt,
    dream::{
        Dreams,
        erasure::{self, Part},
    },
    erase::{Erased, Erasure, Forgotten, forget::remove_memories, subject::Traces, sweep::Sweep, versions},
};

pub(super) struct DreamCopies<'s> {
    pub store: &'s dyn Store,
    pub dreams: Option<Dreams>,
}

#[async_trait]
impl Place for DreamCopies<'_> {
    async fn erase(&mut self, erasure: &Erasure, is_stale: bool, _: &mut Erased) -> Result<bool> {
        if is_stale && !erasure.dry_run {
            self.interrupt().await?;
            self.remove_steps(&erasure.actor).await?;
        }
        Ok(false)
    }

    async fn forget(&self, traces: &Traces, actor: &Actor, forgotten: &mut Forgotten) -> Result<()> {
        self.interrupt().await?;
        let copies = self.drawing_on(traces).await?;
        remove_memories(self.store, &copies, actor).await?;
        self.remove_steps(actor).await?;

        // What is left has to stay readable, so it loses only the lines that quote the subject.
        let (quotes, mut receipt) = (Erasure::of(traces.quotes.clone()).by(actor.clone()), Erased::default());
        let may_quote = |record: &Record| matches!(locate(record), Some((_, Part::Draft | Part::Kept | Part::Other)));
        let positions = 0..=self.store.status().await?.position();
        Sweep::new(self.store, &quotes).only(may_quote).run(positions, &mut receipt).await?;
        forgotten.records += copies.len() as u64 + receipt.records;
        Ok(())
    }
}

impl DreamCopies<'_> {
    /// Fails the running dreams, so that none writes back what it has read.
    async fn interrupt(&self) -> Result<()> {
        match &self.dreams {
            Some(dreams) => dreams.interrupt().await,
            None => Ok(()),
        }
    }

    /// Saved steps may hold a text in any form, and are of no more use once any text has been removed.
    async fn remove_steps(&self, actor: &Actor) -> Result<()> {
        let (mut steps, mut pages) = (BTreeSet::new(), self.store.pages(records()));
        while let Some(page) = pages.try_next().await? {
            let is_step = |record: &&Record| matches!(locate(record), Some((_, Part::Step)));
            steps.extend(page.iter().filter(is_step).map(|step| step.memory_id));
        }
        remove_memories(self.store, &steps, actor).await.map(drop)
    }

    /// A model carries words from one call to the next without their source. So a dream that so much as
    /// mentions the subject loses all its drafts. Its proposed changes name their sources, so only those
    /// that draw on the subject or were held go, with those that rest on them.
    async fn drawing_on(&self, traces: &Traces) -> Result<BTreeSet<MemoryId>> {
        let names = traces.names.clone();
        let found = versions::examine(self.store, records(), move |record, json| {
            let (dream, part) = locate(&record)?;
            let draws = match part {
                Part::Step | Part::Draft => names.are_mentioned_in(json),
                _ => names.are_cited_in(json),
            };
            let ties = (part == Part::Change).then(|| serde_json::from_str(json).ok()).flatten();
            Some((dream?.to_owned(), (record.memory_id, part, draws, ties)))
        });
        let mut dreams = BTreeMap::<_, Vec<_>>::new();
        for (dream, record) in found.map_ok(|batch| batch.found).try_concat().await? {
            dreams.entry(dream).or_default().push(record);
        }
        let mut copies = BTreeSet::new();
        for records in dreams.into_values().filter(|records| records.iter().any(|&(_, _, draws, _)| draws)) {
            let (mut falling, mut standing) = (Vec::new(), Vec::new());
            for (record, part, draws, ties) in records {
                match ties {
                    Some(ties) if draws || erasure::Ties::is_held(&ties) => falling.push((record, ties)),
                    Some(ties) => standing.push((record, ties)),
                    None if matches!(part, Part::Step | Part::Draft) => _ = copies.insert(record),
                    None => {}
                }
            }
            copies.extend(erasure::with_dependants(falling, standing));
        }
        Ok(copies)
    }
}

fn records() -> Query {
    Query { space: Some(Space::System), ..Query::default() }
}

fn locate(record: &Record) -> Option<(Option<&str>, Part)> {
    erasure::locate(record.path.as_ref()?.as_str())
}
