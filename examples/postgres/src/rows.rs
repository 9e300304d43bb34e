//! Running a statement, and turning values into columns and back.

use deadpool_postgres::GenericClient;
use dreamstore::{Error, MemoryId, Record, Result};
use serde::{Serialize, de::DeserializeOwned};
use tokio_postgres::{
    Row,
    types::{FromSql, ToSql},
};

use crate::error::failed;

/// The `until` of a version that nothing has replaced.
pub const STILL_CURRENT: i64 = i64::MAX;

/// Selects the versions that are current now. It is spelled as in the index `dreamstore_current`,
/// since PostgreSQL would not use that index for a parameter.
pub const IS_CURRENT: &str = "until = 9223372036854775807";

pub type Parameter<'p> = &'p (dyn ToSql + Sync);

/// Runs `sql`, which each connection prepares only once.
pub async fn run(client: &impl GenericClient, sql: &str, parameters: &[Parameter<'_>]) -> Result<Vec<Row>> {
    let statement = client.prepare_cached(sql).await.map_err(failed)?;
    client.query(&statement, parameters).await.map_err(failed)
}

pub fn column<'r, T: FromSql<'r>>(row: &'r Row, name: &str) -> Result<T> {
    row.try_get(name).map_err(failed)
}

/// Reads a column that [`to_json`] filled.
pub fn json_column<T: DeserializeOwned>(row: &Row, name: &str) -> Result<T> {
    serde_json::from_slice(column(row, name)?).map_err(|error| Error::damaged(format!("a stored {name}"), error))
}

pub fn records(rows: &[Row]) -> Result<Vec<Record>> {
    rows.iter().map(|row| json_column(row, "record")).collect()
}

pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|error| Error::storage("encoding a row", error))
}

/// Every stored number fits. Only a bound that means "no limit" can be larger, and is cut down.
pub fn bigint(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub fn memory_key(memory: MemoryId) -> i64 {
    bigint(memory.first_version().sequence())
}

pub fn path_key(record: &Record) -> Option<&[u8]> {
    record.live_path().map(|path| path.as_str().as_bytes())
}
