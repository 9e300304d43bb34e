//! One store. Each read is a single statement, and so sees whole commits.

use std::collections::HashMap;

use deadpool_postgres::Pool;
use dreamstore::{
    Bytes, Commit, Error, Listing, MemoryPath, Position, Query, Receipt, Record, Result, Space, Status, Store,
    VersionId, async_trait,
    backend::{CommitQueue, Open},
};
use tokio_postgres::{Row, types::ToSql};

use crate::{
    error::no_connection,
    rows::{IS_CURRENT, Parameter, bigint, column, json_column, memory_key, records, run},
    writer::Writer,
};

pub struct PostgresStore {
    pool: Pool,
    id: i64,
    /// `None` if the store was opened for reading.
    queue: Option<CommitQueue>,
}

/// The conditions of a statement on `dreamstore_versions`, with their parameters. `$1` is the store.
struct Filter {
    conditions: Vec<String>,
    parameters: Vec<Box<dyn ToSql + Send + Sync>>,
    /// The position that the store must still be able to show.
    at: Option<Position>,
}

impl Filter {
    fn new(store: i64) -> Self {
        Self { conditions: vec!["store = $1".into()], parameters: vec![Box::new(store)], at: None }
    }

    /// Adds a parameter, and gives its name.
    fn bind(&mut self, value: impl ToSql + Send + Sync + 'static) -> String {
        self.parameters.push(Box::new(value));
        format!("${}", self.parameters.len())
    }

    /// Adds `condition` if there is a value to stand for each `?` in it.
    fn and(mut self, condition: &str, value: Option<impl ToSql + Send + Sync + 'static>) -> Self {
        if let Some(value) = value {
            let name = self.bind(value);
            self.conditions.push(condition.replace('?', &name));
        }
        self
    }

    /// Keeps the versions that are current now, or were `at` a position.
    fn current(mut self, at: Option<Position>) -> Self {
        self.at = at;
        self.conditions.extend(at.is_none().then(|| IS_CURRENT.into()));
        self.and("position <= ? AND until > ?", at.map(bigint))
    }
}

impl PostgresStore {
    pub fn new(pool: Pool, id: i64, mode: Open) -> Self {
        let queue = (mode != Open::ReadOnly).then(|| CommitQueue::new(Writer { pool: pool.clone(), store: id }));
        Self { pool, id, queue }
    }

    /// Reads `columns` of the first `limit` versions that pass `filter`. The store's status comes
    /// with them, so that a prune or a deletion cannot fall between the two.
    async fn select(&self, columns: &str, mut filter: Filter, order: &str, limit: usize) -> Result<Vec<Row>> {
        let (limit, conditions) = (filter.bind(bigint(limit)), filter.conditions.join(" AND "));
        let sql = format!(
            "SELECT status, sequence, {columns} FROM dreamstore_stores AS stores LEFT JOIN (
                SELECT sequence, path, until, {columns} FROM dreamstore_versions
                WHERE {conditions} ORDER BY {order} LIMIT {limit}
            ) AS found ON true WHERE stores.id = $1 ORDER BY {order}"
        );
        let parameters: Vec<Parameter> = filter.parameters.iter().map(|value| &**value as _).collect();
        let mut rows = run(&self.pool.get().await.map_err(no_connection)?, &sql, &parameters).await?;
        let first = rows.first().ok_or(Error::StoreDeleted)?;
        let status: Status = json_column(first, "status")?;
        status.check_exists()?;
        filter.at.map_or(Ok(()), |at| status.check_readable(at))?;
        // If no version passes, the join gives the status in a row of its own.
        if column::<Option<i64>>(first, "sequence")?.is_none() {
            rows.clear();
        }
        Ok(rows)
    }

    fn queue(&self) -> Result<&CommitQueue> {
        self.queue.as_ref().ok_or_else(|| Error::ReadOnly("this store".into()))
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn status(&self) -> Result<Status> {
        let client = self.pool.get().await.map_err(no_connection)?;
        let rows = run(&client, "SELECT status FROM dreamstore_stores WHERE id = $1", &[&self.id]).await?;
        json_column(rows.first().ok_or(Error::StoreDeleted)?, "status")
    }

    async fn head(&self, path: &MemoryPath, at: Option<Position>) -> Result<Option<Record>> {
        let filter = Filter::new(self.id).and("path = ?", Some(bytes(path))).current(at);
        Ok(records(&self.select("record", filter, "until", 1).await?)?.pop())
    }

    async fn list(&self, listing: &Listing) -> Result<Vec<Record>> {
        let filter = Filter::new(self.id)
            .and("path > ?", Some(bytes(listing.start())))
            .and("path < ?", Some(bytes(listing.prefix.end())))
            .current(listing.at);
        records(&self.select("record", filter, "path", listing.limit).await?)
    }

    async fn versions(&self, query: &Query) -> Result<Vec<Record>> {
        const IN_COMMIT: &str = "sequence
            BETWEEN (SELECT first_sequence FROM dreamstore_commits WHERE store = $1 AND id = ?)
            AND (SELECT last_sequence FROM dreamstore_commits WHERE store = $1 AND id = ?)";
        let Some(sequences) = query.sequences() else { return Ok(Vec::new()) };
        // Stored times are whole microseconds, so a bound between two is rounded inwards.
        let not_before = query.not_before.map(|time| bigint((time.as_nanosecond() + 999).div_euclid(1000)));
        let not_after = query.not_after.map(|time| bigint(time.as_nanosecond().div_euclid(1000)));
        // Where most stores are small, PostgreSQL would walk all of a large one by its primary key.
        // The sum hides that key, so that it takes the index of memories or paths.
        let sequence = if query.memory.is_some() || query.path.is_some() { "sequence + 0" } else { "sequence" };
        let filter = Filter::new(self.id)
            .and(&format!("{sequence} >= ?"), Some(bigint(*sequences.start())))
            .and(&format!("{sequence} <= ?"), Some(bigint(*sequences.end())))
            .and(IN_COMMIT, query.commit.map(|commit| commit.0.to_vec()))
            .and("memory = ?", query.memory.map(memory_key))
            .and("path = ?", query.path.as_ref().map(bytes))
            .and("actor = ?", query.actor.as_ref().map(bytes))
            .and("operation = ?", query.operation.map(|operation| operation.to_string()))
            .and("system = ?", query.space.map(|space| space == Space::System))
            .and("time >= ?", not_before)
            .and("time <= ?", not_after);
        // The versions at one path leave it in the order in which they came, so its index has them sorted.
        let order = match (&query.path, query.oldest_first) {
            (Some(_), true) => "until, sequence",
            (Some(_), false) => "until DESC, sequence DESC",
            (None, true) => "sequence",
            (None, false) => "sequence DESC",
        };
        let mut found = records(&self.select("record", filter, order, query.limit).await?)?;
        // An id from another store can have the sequence number of one of ours.
        found.retain(|record| query.matches(record));
        Ok(found)
    }

    async fn contents(&self, versions: &[VersionId]) -> Result<Vec<Option<Bytes>>> {
        let sequences: Vec<_> = versions.iter().map(|id| bigint(id.sequence())).collect();
        let filter = Filter::new(self.id).and("sequence = ANY (?)", Some(sequences));
        let mut found = HashMap::<VersionId, _>::new();
        for row in self.select("version, content", filter, "sequence", versions.len()).await? {
            let content: Option<Vec<u8>> = column(&row, "content")?;
            found.insert(column::<&str>(&row, "version")?.parse()?, content.map(Bytes::from));
        }
        Ok(versions.iter().map(|id| found.get(id).cloned().flatten()).collect())
    }

    async fn commit(&self, commit: Commit) -> Result<Receipt> {
        self.queue()?.commit(commit).await
    }

    /// The commit has already removed the text from the rows. The README says what the server keeps.
    async fn purge(&self) -> Result<()> {
        self.queue().map(drop)
    }
}

fn bytes(text: impl ToString) -> Vec<u8> {
    text.to_string().into_bytes()
}
