//! Committing: lock the store's row, plan the batch, store its steps, and end the transaction.

use std::sync::Arc;

use deadpool_postgres::{Client, Pool, Transaction};
use dreamstore::{Commit, Error, Receipt, Result, async_trait, backend::BatchWriter, rules::Batch};
use tokio_postgres::IsolationLevel;

use crate::{
    error::{describe, failed, no_connection},
    state::LockedStore,
    steps,
};

pub struct Writer {
    pub pool: Pool,
    pub store: i64,
}

#[async_trait]
impl BatchWriter for Writer {
    async fn write(&mut self, commits: Arc<[Commit]>) -> Result<Vec<Result<Receipt>>> {
        let mut client = self.pool.get().await.map_err(no_connection)?;
        let transaction = begin(&mut client).await.map_err(failed)?;
        let batch = Batch::plan_async(&LockedStore::lock(&transaction, self.store).await?, &commits).await?;
        if batch.steps.is_empty() {
            return Ok(batch.outcomes);
        }
        steps::store(&transaction, self.store, &batch).await?;
        // Any earlier failure rolls the transaction back. From here on, the server may have
        // committed although no reply says so.
        Ok(match transaction.commit().await {
            Ok(()) => batch.outcomes,
            Err(lost) => {
                commits.iter().map(|commit| Err(Error::outcome_unknown(commit.id(), describe(&lost)))).collect()
            }
        })
    }
}

/// Starts a transaction that is durable when it commits, whatever the database's defaults are.
///
/// Each of its statements sees all that was committed before, as one that has waited for a lock must.
/// The server ends it if this process hangs, which would otherwise keep a store locked. Statements are
/// planned once and by index: a plan made while a table was small would go on scanning it as it grew.
pub async fn begin(client: &mut Client) -> Result<Transaction<'_>, tokio_postgres::Error> {
    const SETTINGS: &str = "
        SET LOCAL idle_in_transaction_session_timeout = '60s';
        SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off; SET LOCAL jit = off;
        SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
    let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
    transaction.batch_execute(SETTINGS).await?;
    Ok(transaction)
}
