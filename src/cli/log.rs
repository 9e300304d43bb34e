//! `log`, `redact` and `verify`.

use dreamstore::{Actor, MemoryPath, Operation, Query, Store, StoreExt, VersionId};

use crate::{
    app::{App, Outcome, user},
    output::{self, GOOD},
    time::Period,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List versions, newest first
    #[command(after_help = "Examples:\n  dreamstore log team deploy.md\n  dreamstore log team --session s1 -n 20")]
    Log {
        store: String,
        /// Follow this memory through its renames, even if it was deleted
        path: Option<MemoryPath>,
        /// Only this session's changes
        #[arg(long, value_name = "ID", conflicts_with = "actor")]
        session: Option<String>,
        /// Only this actor's changes, such as user:ada
        #[arg(long)]
        actor: Option<Actor>,
        /// Only created, modified or deleted
        #[arg(long)]
        operation: Option<Operation>,
        #[command(flatten)]
        period: Period,
        /// At most this many
        #[arg(short = 'n', long)]
        limit: Option<usize>,
    },
    /// Remove one past version's content and path for good
    #[command(after_help = "To remove a text from every version and transcript, use `dreamstore erase`.")]
    Redact {
        store: String,
        /// The version's id, from `log`
        version: VersionId,
    },
    /// Check every hash, the log and the files that hold them
    Verify { store: String },
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        match self {
            Self::Log { store, path, session, actor, operation, period: Period { since, until }, limit } => {
                let store = app.reader(&store).await?;
                let memory = match path {
                    Some(path) => Some(store.memory_at(path).await?),
                    None => None,
                };
                let actor = session.as_deref().map(Actor::session).or(actor);
                let limit = limit.unwrap_or(usize::MAX);
                let query =
                    Query { memory, actor, operation, not_before: since, not_after: until, limit, ..Query::default() };
                let records = store.versions(&query).await?;
                app.show(&records, |out| records.iter().try_for_each(|record| output::version(out, record)))
            }
            Self::Redact { store, version } => {
                let record = app.writer(&store).await?.redact(version, user()).await?;
                app.show(&record, |out| output::version(out, &record))
            }
            Self::Verify { store } => {
                let progress = output::progress("Verifying");
                let found = app.reader(&store).await?.verify().await?;
                drop(progress);
                app.show(&found, |out| {
                    let dreamstore::Verification { memories, versions, records, bytes, position } = found;
                    let versions = output::version_count(versions, records);
                    writeln!(
                        out,
                        "{GOOD}Sound{GOOD:#} at position {position}: {memories} memories, {versions}, {bytes} bytes"
                    )
                })
            }
        }
    }
}
