//! Storing a batch's steps. The driver sends statements without waiting for replies, so all the
//! steps of a kind cost one round trip.

use std::collections::{BTreeMap, HashMap};

use deadpool_postgres::Transaction;
use dreamstore::{
    MemoryId, Record, Result, Space, Status, VersionId,
    rules::{Batch, Body, Step},
};
use futures_util::future::{try_join_all, try_join4};

use crate::rows::{Parameter, STILL_CURRENT, bigint, memory_key, path_key, run, to_json};

/// A note can have 16 MiB and a message to the server 1 GB, so large batches go in several inserts.
const BYTES_PER_INSERT: usize = 32 << 20;
/// About what a row takes beside its content.
const BYTES_PER_RECORD: usize = 1024;

/// The steps of a batch by kind. Taking the kinds in this order has the same effect as taking the
/// steps in theirs, because no step uses what an earlier one removed.
#[derive(Default)]
struct Steps<'b> {
    /// In order. No body refers to another of these.
    appended: Vec<(&'b Record, &'b Body)>,
    /// The position at which each replaced version stopped being current.
    replaced: HashMap<VersionId, i64>,
    redacted: BTreeMap<VersionId, &'b Record>,
    /// The last sequence number to drop, for each memory.
    pruned: BTreeMap<MemoryId, u64>,
}

impl<'b> Steps<'b> {
    fn of(batch: &'b Batch) -> Self {
        let mut steps = Self::default();
        for step in &batch.steps {
            match step {
                Step::Append { record, body, vacates } => {
                    steps.replaced.extend(vacates.iter().map(|(id, _)| (*id, bigint(record.position()))));
                    steps.appended.push((record, steps.resolve(body)));
                }
                Step::Redact { record, .. } => steps.redacted.extend([(record.id, record)]),
                Step::Prune { memory, through } => {
                    let last = steps.pruned.entry(*memory).or_default();
                    *last = (*last).max(*through);
                }
            }
        }
        steps
    }

    /// The replaced versions that are in the table already. The others are inserted with their `until`.
    fn replaced_earlier(&self) -> impl Iterator<Item = (VersionId, i64)> {
        let is_stored = |id: VersionId| self.appended.first().is_none_or(|(first, _)| id < first.id);
        self.replaced.iter().map(|(&id, &at)| (id, at)).filter(move |&(id, _)| is_stored(id))
    }

    /// Follows a reference to a version of this batch, which is not in the table yet.
    fn resolve(&self, body: &'b Body) -> &'b Body {
        let Body::SameAs(earlier) = body else { return body };
        self.appended.binary_search_by_key(earlier, |(record, _)| record.id).map_or(body, |at| self.appended[at].1)
    }
}

pub async fn store(transaction: &Transaction<'_>, store: i64, batch: &Batch) -> Result<()> {
    let (steps, tables) = (Steps::of(batch), Tables { transaction, store });
    // These touch different rows, so the driver may send them together.
    try_join4(
        tables.append(&steps),
        try_join_all(steps.replaced_earlier().map(|(id, at)| tables.set_until(id, at))),
        tables.add_commits(&steps),
        tables.set_status(&batch.status),
    )
    .await?;
    try_join_all(steps.redacted.values().map(|record| tables.redact(record))).await?;
    try_join_all(steps.pruned.iter().map(|(&memory, &through)| tables.prune(memory, through))).await.map(drop)
}

/// One store's rows, inside a transaction that has locked it.
struct Tables<'t> {
    transaction: &'t Transaction<'t>,
    store: i64,
}

impl Tables<'_> {
    async fn append(&self, steps: &Steps<'_>) -> Result<()> {
        let (mut start, mut bytes) = (0, 0);
        for (at, (_, body)) in steps.appended.iter().enumerate() {
            bytes += BYTES_PER_RECORD + new_content(body).map_or(0, <[u8]>::len);
            if bytes >= BYTES_PER_INSERT || at + 1 == steps.appended.len() {
                self.insert(&steps.appended[start..=at], &steps.replaced).await?;
                (start, bytes) = (at + 1, 0);
            }
        }
        Ok(())
    }

    async fn insert(&self, versions: &[(&Record, &Body)], replaced: &HashMap<VersionId, i64>) -> Result<()> {
        const INSERT: &str = "
            INSERT INTO dreamstore_versions
                (store, sequence, position, until, memory, time, system, operation, version, actor, path, record, content)
            SELECT $1, sequence, position, until, memory, time, system, operation, version, actor, path, record,
                coalesce(content, (SELECT content FROM dreamstore_versions WHERE store = $1 AND sequence = same_as))
            FROM unnest(
                $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::boolean[], $8::text[],
                $9::text[], $10::bytea[], $11::bytea[], $12::bytea[], $13::bytea[], $14::bigint[]
            ) AS new (sequence, position, until, memory, time, system, operation, version, actor, path, record, content, same_as)";
        let (records, bodies): (Vec<&Record>, Vec<&Body>) = versions.iter().copied().unzip();
        let same_as = |body: &Body| if let Body::SameAs(id) = body { Some(bigint(id.sequence())) } else { None };
        let parameters: [Parameter; _] = [
            &self.store,
            &array(&records, |record| bigint(record.id.sequence())),
            &array(&records, |record| bigint(record.position())),
            &array(&records, |record| replaced.get(&record.id).copied().unwrap_or(STILL_CURRENT)),
            &array(&records, |record| memory_key(record.memory_id)),
            &array(&records, |record| record.created_at.as_microsecond()),
            &array(&records, |record| record.space == Space::System),
            &array(&records, |record| record.operation.to_string()),
            &array(&records, |record| record.id.to_string()),
            &array(&records, |record| record.created_by.to_string().into_bytes()),
            &array(&records, path_key),
            &records.iter().map(to_json).collect::<Result<Vec<_>>>()?,
            &array(&bodies, new_content),
            &array(&bodies, same_as),
        ];
        run(self.transaction, INSERT, &parameters).await.map(drop)
    }

    async fn set_until(&self, version: VersionId, until: i64) -> Result<()> {
        const SET: &str = "UPDATE dreamstore_versions SET until = $3 WHERE store = $1 AND sequence = $2";
        run(self.transaction, SET, &[&self.store, &bigint(version.sequence()), &until]).await.map(drop)
    }

    async fn add_commits(&self, steps: &Steps<'_>) -> Result<()> {
        const ADD: &str = "
            INSERT INTO dreamstore_commits (store, id, position, first_sequence, last_sequence)
            SELECT $1, id, max(position), min(sequence), max(sequence)
            FROM unnest($2::bytea[], $3::bigint[], $4::bigint[]) AS new (id, position, sequence) GROUP BY id";
        let records: Vec<_> = steps.appended.iter().map(|(record, _)| *record).collect();
        let ids = array(&records, |record| &record.commit_id.0[..]);
        let positions = array(&records, |record| bigint(record.position()));
        let sequences = array(&records, |record| bigint(record.id.sequence()));
        run(self.transaction, ADD, &[&self.store, &ids, &positions, &sequences]).await.map(drop)
    }

    async fn set_status(&self, status: &Status) -> Result<()> {
        const SET: &str = "UPDATE dreamstore_stores SET status = $2 WHERE id = $1";
        run(self.transaction, SET, &[&self.store, &to_json(status)?]).await.map(drop)
    }

    async fn redact(&self, record: &Record) -> Result<()> {
        const REDACT: &str = "
            UPDATE dreamstore_versions SET record = $3, path = $4, content = CASE WHEN $5 THEN content END
            WHERE store = $1 AND sequence = $2";
        let (sequence, json, has_content) =
            (bigint(record.id.sequence()), to_json(record)?, record.content_sha256.is_some());
        run(self.transaction, REDACT, &[&self.store, &sequence, &json, &path_key(record), &has_content]).await.map(drop)
    }

    async fn prune(&self, memory: MemoryId, through: u64) -> Result<()> {
        const PRUNE: &str = "DELETE FROM dreamstore_versions WHERE store = $1 AND memory = $2 AND sequence <= $3";
        run(self.transaction, PRUNE, &[&self.store, &memory_key(memory), &bigint(through)]).await.map(drop)
    }
}

/// One column of many rows, to pass as an array.
fn array<'r, R, T>(rows: &[&'r R], column: impl Fn(&'r R) -> T) -> Vec<T> {
    rows.iter().map(|row| column(row)).collect()
}

fn new_content(body: &Body) -> Option<&[u8]> {
    if let Body::Bytes(bytes) = body { Some(bytes) } else { None }
}
