//! The lookups that the rules make to plan a batch, each as one query.

use deadpool_postgres::Transaction;
use dreamstore::{
    CommitId, Error, MemoryId, MemoryPath, Prefix, Receipt, Record, Result, Status, VersionId, async_trait,
    rules::AsyncState,
};

use crate::rows::{IS_CURRENT, Parameter, bigint, column, json_column, memory_key, records, run};

/// A store that no other writer can change until the transaction ends.
pub struct LockedStore<'t> {
    transaction: &'t Transaction<'t>,
    store: i64,
    status: Status,
}

impl<'t> LockedStore<'t> {
    /// Waits for the writers that came first, in any process.
    pub async fn lock(transaction: &'t Transaction<'t>, store: i64) -> Result<Self> {
        let rows = run(transaction, "SELECT status FROM dreamstore_stores WHERE id = $1 FOR UPDATE", &[&store]).await?;
        Ok(Self { transaction, store, status: json_column(rows.first().ok_or(Error::StoreDeleted)?, "status")? })
    }

    async fn records(&self, sql: &str, parameters: &[Parameter<'_>]) -> Result<Vec<Record>> {
        records(&run(self.transaction, sql, parameters).await?)
    }
}

#[async_trait]
impl AsyncState for LockedStore<'_> {
    async fn status(&self) -> Result<Status> {
        Ok(self.status)
    }

    async fn receipts(&self, commits: &[CommitId]) -> Result<Vec<Receipt>> {
        const APPLIED: &str = "SELECT * FROM dreamstore_commits WHERE store = $1 AND id = ANY ($2)";
        const VERSIONS: &str =
            "SELECT record FROM dreamstore_versions WHERE store = $1 AND sequence BETWEEN $2 AND $3 ORDER BY sequence";
        let ids: Vec<_> = commits.iter().map(|commit| &commit.0[..]).collect();
        let mut receipts = Vec::new();
        // This is almost always empty, since few commits are sent twice.
        for row in run(self.transaction, APPLIED, &[&self.store, &ids]).await? {
            let id = column::<&[u8]>(&row, "id")?.try_into().map_err(|error| Error::damaged("a commit's id", error))?;
            let (first, last): (i64, i64) = (column(&row, "first_sequence")?, column(&row, "last_sequence")?);
            let versions = self.records(VERSIONS, &[&self.store, &first, &last]).await?;
            receipts.push(Receipt::replay(CommitId(id), column::<i64>(&row, "position")?.cast_unsigned(), versions));
        }
        Ok(receipts)
    }

    async fn heads(&self, paths: &[MemoryPath]) -> Result<Vec<Record>> {
        let sql = format!(
            "SELECT record FROM unnest($2::bytea[]) AS wanted, LATERAL (
                SELECT record FROM dreamstore_versions WHERE store = $1 AND path = wanted AND {IS_CURRENT} LIMIT 1
            ) AS found"
        );
        let paths: Vec<_> = paths.iter().map(|path| path.as_str().as_bytes()).collect();
        self.records(&sql, &[&self.store, &paths]).await
    }

    async fn first_in(&self, folders: &[Prefix], limit: usize) -> Result<Vec<Record>> {
        let sql = format!(
            "SELECT record FROM unnest($2::bytea[], $3::bytea[]) AS folder (above, below), LATERAL (
                SELECT record FROM dreamstore_versions
                WHERE store = $1 AND path > above AND path < below AND {IS_CURRENT} ORDER BY path LIMIT $4
            ) AS found"
        );
        let starts: Vec<_> = folders.iter().map(|folder| folder.as_str().as_bytes()).collect();
        let ends: Vec<_> = folders.iter().map(|folder| folder.end().into_bytes()).collect();
        self.records(&sql, &[&self.store, &starts, &ends, &bigint(limit)]).await
    }

    async fn latest(&self, memories: &[MemoryId]) -> Result<Vec<Record>> {
        const LATEST: &str = "
            SELECT record FROM unnest($2::bigint[]) AS wanted, LATERAL (
                SELECT record FROM dreamstore_versions WHERE store = $1 AND memory = wanted ORDER BY sequence DESC LIMIT 1
            ) AS found";
        let keys: Vec<_> = memories.iter().copied().map(memory_key).collect();
        self.records(LATEST, &[&self.store, &keys]).await
    }

    async fn versions(&self, ids: &[VersionId]) -> Result<Vec<Record>> {
        const VERSIONS: &str = "SELECT record FROM dreamstore_versions WHERE store = $1 AND sequence = ANY ($2)";
        let sequences: Vec<_> = ids.iter().map(|id| bigint(id.sequence())).collect();
        self.records(VERSIONS, &[&self.store, &sequences]).await
    }

    async fn earlier(&self, versions: &[Record]) -> Result<Vec<Record>> {
        const EARLIER: &str = "
            SELECT record FROM unnest($2::bigint[], $3::bigint[]) AS later (key, before), LATERAL (
                SELECT record FROM dreamstore_versions WHERE store = $1 AND memory = key AND sequence < before ORDER BY sequence
            ) AS found";
        let keys = |record: &Record| (memory_key(record.memory_id), bigint(record.id.sequence()));
        let (memories, sequences): (Vec<_>, Vec<_>) = versions.iter().map(keys).unzip();
        self.records(EARLIER, &[&self.store, &memories, &sequences]).await
    }
}
