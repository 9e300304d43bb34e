//! Making a batch of commits durable: plan, upload, create the next slot, and again if that is lost.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use tokio::time::Instant;

use super::{
    format::{MOST_PACK_BYTES, Pack, PackRow, Removal},
    log::Amended,
    open_store::OpenStore,
    turns::Turns,
};
use crate::{
    Commit, Error, Position, Receipt, Result, Status, VersionId,
    backend::BatchWriter,
    rules::{Batch, Body, Step},
};

/// Planning one change takes about as long as hashing this much.
const BYTES_PER_CHANGE: u64 = 2048;

pub(super) struct Committer {
    store: Arc<OpenStore>,
    turns: Turns,
    has_written: bool,
}

#[async_trait]
impl BatchWriter for Committer {
    async fn write(&mut self, commits: Arc<[Commit]>) -> Result<Vec<Result<Receipt>>> {
        // A process that commits once and exits would cut a checkpoint in the background short.
        if !std::mem::replace(&mut self.has_written, true) {
            self.store.checkpoint_if_nearly_due().await;
        }
        self.try_all(&commits).await
    }
}

impl Committer {
    pub fn new(store: Arc<OpenStore>) -> Self {
        Self { turns: Turns::new(store.log.writer), store, has_written: false }
    }

    /// Plans against the index as it is: winning the next slot proves that it was up to date.
    async fn try_all(&mut self, commits: &Arc<[Commit]>) -> Result<Vec<Result<Receipt>>> {
        let store = self.store.clone();
        let (mut caught_up, mut waited) = (false, false);
        loop {
            let began = Instant::now();
            let Batch { base, status, steps, outcomes } = plan(&store, commits.clone()).await?;
            if steps.is_empty() {
                if caught_up {
                    return store.log.check_exists().await.map(|()| outcomes);
                }
            } else if !waited && self.turns.must_wait(&store.log.latest()) {
                self.turns.wait(&store.log).await?;
                store.adopt(store.log.latest(), Vec::new()).await?;
                waited = true;
                continue;
            } else {
                let amended = self.write_steps(base, status, steps).await?;
                self.turns.record(matches!(amended, Amended::Written(_)), began.elapsed());
                match amended {
                    Amended::Written(_) => return Ok(outcomes),
                    Amended::Outdated => waited = false,
                    Amended::Unknown(error) => {
                        let unknown = |commit: &Commit| Error::outcome_unknown(commit.id, error.clone());
                        return Ok(commits.iter().map(|commit| Err(unknown(commit))).collect());
                    }
                }
            }
            store.catch_up().await?;
            caught_up = true;
        }
    }

    async fn write_steps(&self, base: Position, status: Status, steps: Vec<Step>) -> Result<Amended> {
        let store = &self.store;
        let Some(contents) = contents_of(store, &steps).await? else { return Ok(Amended::Outdated) };
        let packs = pack(base, steps, &contents);
        let added = packs.len() as u32;
        let amended = store.publish(packs, |manifest, uploaded| {
            let unchanged = manifest.status.position() == base;
            manifest.status = status;
            manifest.packs.extend(uploaded);
            manifest.unmerged = manifest.unmerged.saturating_add(added);
            self.turns.leave(manifest);
            unchanged
        });
        let amended = amended.await?;
        if let Amended::Written(manifest) = &amended {
            // A large import would only push out what is being read.
            if (contents.values().map(Bytes::len).sum::<usize>() as u64) < store.options.ram.most_bytes() / 8 {
                let replica = store.replica.read();
                contents.into_iter().for_each(|(id, bytes)| replica.cache(id, Bytes::copy_from_slice(&bytes)));
            }
            store.start_checkpoint_if_due(manifest.unmerged, added);
        }
        Ok(amended)
    }
}

async fn plan(store: &Arc<OpenStore>, commits: Arc<[Commit]>) -> Result<Batch> {
    let changes: u64 = commits.iter().map(|commit| commit.changes.len() as u64).sum();
    let plan_all = move |store: &OpenStore| Batch::plan(&store.replica.read().index, &commits);
    store.compute(changes * BYTES_PER_CHANGE, plan_all).await
}

/// Each new version's content. A renamed memory gets its own copy, so that every version can be
/// erased by rewriting one pack. `None` if what was to be copied has been removed since the plan.
async fn contents_of(store: &Arc<OpenStore>, steps: &[Step]) -> Result<Option<HashMap<VersionId, Bytes>>> {
    let bodies = steps.iter().filter_map(|step| match step {
        Step::Append { record, body, .. } if record.content_sha256.is_some() => Some((record.id, body)),
        _ => None,
    });
    let bodies: Vec<_> = bodies.collect();
    let earlier = bodies.iter().filter_map(|(_, body)| if let Body::SameAs(id) = body { Some(*id) } else { None });
    let earlier: Vec<_> = earlier.collect();
    let stored: HashMap<_, _> = earlier.iter().zip(store.contents(&earlier).await?).collect();
    let mut contents = HashMap::<_, Bytes>::with_capacity(bodies.len());
    for (id, body) in bodies {
        let bytes = match body {
            Body::None => continue,
            Body::Bytes(bytes) => Some(bytes),
            Body::SameAs(earlier) => contents.get(earlier).or(stored[earlier].as_ref()),
        };
        let Some(bytes) = bytes.cloned() else { return Ok(None) };
        contents.insert(id, bytes);
    }
    Ok(Some(contents))
}

fn pack(as_of: Position, steps: Vec<Step>, contents: &HashMap<VersionId, Bytes>) -> Vec<Pack> {
    let (mut packs, mut removals, mut bytes) = (Vec::new(), Vec::new(), 0);
    let mut open = Pack { as_of, ..Pack::default() };
    for step in steps {
        match step {
            Step::Redact { record, .. } => removals.push(Removal::leaving(&record)),
            Step::Prune { memory, through } => removals.push(Removal::Prune { memory, through }),
            Step::Append { record, .. } => {
                let content = contents.get(&record.id).cloned();
                let row = PackRow { record, removals: std::mem::take(&mut removals) };
                if bytes > 0 && bytes + row.weight() > MOST_PACK_BYTES {
                    packs.push(std::mem::replace(&mut open, Pack { as_of, ..Pack::default() }));
                    bytes = 0;
                }
                bytes += row.weight();
                open.push(row, content);
            }
        }
    }
    packs.push(open);
    packs
}
