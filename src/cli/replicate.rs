//! `store fork`, `store copy` and `watch`.

use std::{path::PathBuf, time::Duration};

use dreamstore::{Position, Snapshot, Space, StoreDetails, StoreInfo, Workspace, backend::Open, replicate};
use futures_util::TryStreamExt;

use crate::{
    app::{App, Outcome},
    output,
};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  dreamstore store fork team trial --at 120")]
pub struct Fork {
    store: String,
    /// The new store's name
    name: String,
    /// The last position to keep, as `log` shows it after @ [default: now]
    #[arg(long, value_name = "POSITION")]
    at: Option<Position>,
    /// What the new store is for [default: as the source]
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

impl Fork {
    pub async fn run(self, app: &App) -> Outcome<StoreInfo> {
        let _progress = output::progress("Forking");
        let workspace = app.workspace(Open::Existing).await?;
        let source = workspace.info(&self.store).await?;
        let details =
            StoreDetails { description: self.description.or(Some(source.description)), ..self.name.as_str().into() };
        Ok(workspace.fork(&source.id, self.at, details).await?.info().clone())
    }
}

#[derive(clap::Args)]
#[command(after_help = "Run it again to send only what is new, with the erasures and prunes made since. It refuses \
    a copy that anything else has written to.\n\nExample:\n  dreamstore store copy team s3://bucket/memory")]
pub struct Copy {
    store: String,
    /// The workspace to copy it to, which is made if it is missing
    #[arg(value_name = "DIR|URL")]
    to: PathBuf,
}

impl Copy {
    pub async fn run(self, app: &App) -> Outcome<StoreInfo> {
        let _progress = output::progress("Copying");
        let workspace = app.workspace(Open::ReadOnly).await?;
        let id = workspace.info(&self.store).await?.id;
        let destination = Workspace::open(&self.to).await?;
        let copy = workspace.copy_to(&id, &destination).await?.info().clone();
        crate::stores::note_shared_name(&destination, &copy.name).await;
        Ok(copy)
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print each new version as it lands; with --json, one object a line
    #[command(after_help = "Example:\n  dreamstore watch team --since 120")]
    Watch {
        store: String,
        /// Start after this position [default: now]
        #[arg(long, value_name = "POSITION")]
        since: Option<Position>,
        /// Stop after this many
        #[arg(short = 'n', long)]
        limit: Option<usize>,
        /// How often to look for changes
        #[arg(long, value_name = "MILLISECONDS", default_value_t = 250, value_parser = clap::value_parser!(u64).range(1..))]
        interval: u64,
    },
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let Self::Watch { store, since, limit, interval } = self;
        let store = app.reader(&store).await?;
        let start = match since {
            Some(position) => Snapshot::at(store.clone(), position).await?,
            None => Snapshot::now(store.clone()).await?,
        };
        let mut feed = replicate::watch(&store, start.cursor(), Duration::from_millis(interval));
        let mut left = limit.unwrap_or(usize::MAX);
        while left > 0
            && let Some(changes) = feed.try_next().await?
        {
            // Markers of redactions and prunes have no path; the library's other records do.
            let shown = changes.records.iter().filter(|record| record.space == Space::Notes || record.path.is_none());
            for record in shown.take(left) {
                app.show(record, |out| output::version(out, record))?;
                left -= 1;
            }
        }
        Ok(())
    }
}
