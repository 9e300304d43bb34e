//! `store` and its subcommands.

use std::path::PathBuf;

use dreamstore::{Exported, Store, StoreDetails, StoreExt, StoreInfo, Workspace, backend::Open};

use crate::{
    app::{App, Outcome},
    output::{FAINT, NOTICE, STRONG, clean_line, minute},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an empty store
    #[command(after_help = "Example:\n  dreamstore store create team --description 'How this team builds and ships'")]
    Create {
        name: String,
        #[command(flatten)]
        details: Details,
    },
    /// List the stores, newest first
    List {
        /// Include archived stores
        #[arg(long)]
        all: bool,
    },
    /// Show a store's details, position and settings
    Show { store: String },
    /// Change a store's name, description, metadata or size limit
    #[command(after_help = "Example:\n  dreamstore store update team --metadata owner=ada --unset old-key")]
    Update {
        store: String,
        /// The new name
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        details: Details,
        /// Remove a metadata key
        #[arg(long, value_name = "KEY")]
        unset: Vec<String>,
    },
    /// Show how much a store holds, and its quota
    Usage { store: String },
    /// Limit how much a store may hold
    Quota(crate::quota::SetQuota),
    /// Write all that a store holds as readable files: notes, history, transcripts and dreams
    #[command(after_help = "Example:\n  dreamstore store export ada ./ada-export")]
    Export {
        store: String,
        /// A new or empty directory
        dir: PathBuf,
    },
    /// Make a new store from another's history, up to any position
    Fork(crate::replicate::Fork),
    /// Copy a store to another workspace, with its history, ids and transcripts; repeat it to keep a backup
    Copy(crate::replicate::Copy),
    /// Stop new writes to a store, for good
    Archive { store: String },
    /// Delete a store with its history and transcripts, and name the forks that still hold its notes
    Delete {
        store: String,
        /// Delete its forks too
        #[arg(long, visible_alias = "forks")]
        with_forks: bool,
    },
}

#[derive(clap::Args)]
pub struct Details {
    /// What the store is for; agents see this
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Set a metadata pair; agents do not see these
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    metadata: Vec<(String, String)>,
    /// The size limit of one memory [default: 102400]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1..=16 << 20))]
    max_memory_bytes: Option<u32>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY=VALUE")
}

impl Details {
    fn entry(&self, name: Option<String>, unset: Vec<String>) -> StoreDetails {
        let set = self.metadata.iter().map(|(key, value)| (key.clone(), Some(value.clone())));
        let metadata = unset.into_iter().map(|key| (key, None)).chain(set).collect();
        StoreDetails { name, description: self.description.clone(), metadata }
    }

    async fn configure(&self, store: &dyn Store) -> Outcome {
        if let Some(limit) = self.max_memory_bytes {
            store.configure(|settings| settings.max_memory_bytes = limit).await?;
        }
        Ok(())
    }
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let (done, info) = match self {
            Self::List { all } => return list(app, all).await,
            Self::Show { store } => return show(app, &store).await,
            Self::Usage { store } => return crate::quota::show(app, &app.reader(&store).await?).await,
            Self::Quota(quota) => return quota.run(app).await,
            Self::Export { store, dir } => return export(app, &store, dir).await,
            Self::Create { name, details } => {
                let workspace = app.workspace(Open::Create).await?;
                let store = workspace.create(details.entry(Some(name.clone()), Vec::new())).await?;
                note_shared_name(&workspace, &name).await;
                details.configure(&store).await?;
                ("Created", store.info().clone())
            }
            Self::Update { store, name, details, unset } => {
                let workspace = app.workspace(Open::Existing).await?;
                let info = workspace.update(&store, &details.entry(name, unset)).await?;
                details.configure(&workspace.store(&info.id).await?).await?;
                ("Updated", info)
            }
            Self::Fork(fork) => ("Created", fork.run(app).await?),
            Self::Copy(copy) => ("Copied", copy.run(app).await?),
            Self::Archive { store } => ("Archived", app.workspace(Open::Existing).await?.archive(&store).await?),
            Self::Delete { store, with_forks } => return delete(app, &store, with_forks).await,
        };
        app.show(&info, |out| writeln!(out, "{done} {}", title(&info)))
    }
}

pub async fn note_shared_name(workspace: &Workspace, name: &str) {
    if let Err(ambiguous) = workspace.info(name).await {
        crate::output::tell(format_args!("note: {}", clean_line(ambiguous)));
    }
}

fn title(info: &StoreInfo) -> String {
    format!("{STRONG}{}{STRONG:#} ({})", clean_line(&info.name), info.id)
}

async fn export(app: &App, store: &str, dir: PathBuf) -> Outcome {
    let progress = crate::output::progress("Exporting");
    let exported = app.reader(store).await?.export_all(&dir).await?;
    drop(progress);
    app.show(&exported, |out| {
        let Exported { notes, versions, transcripts, records, .. } = exported;
        writeln!(out, "Exported to {STRONG}{}{STRONG:#}", clean_line(dir.display()))?;
        writeln!(out, "notes: {notes}, versions: {versions}, transcripts: {transcripts}, other records: {records}")?;
        exported.damaged.iter().try_for_each(|what| writeln!(out, "{NOTICE}Left out:{NOTICE:#} {}", clean_line(what)))
    })?;
    match exported.damaged.len() {
        0 => Ok(()),
        count => Err(dreamstore::Error::damaged("the store", format!("{count} items could not be exported")).into()),
    }
}

async fn delete(app: &App, store: &str, with_forks: bool) -> Outcome {
    #[derive(serde::Serialize)]
    struct Deleted {
        #[serde(flatten)]
        info: StoreInfo,
        deleted_forks: Vec<StoreInfo>,
        surviving_forks: Vec<StoreInfo>,
    }
    let workspace = app.workspace(Open::Existing).await?;
    let forks = workspace.forks(store).await?;
    let (info, deleted_forks, surviving_forks) = match with_forks {
        true => (workspace.delete_with_forks(store).await?, forks, Vec::new()),
        false => (workspace.delete(store).await?, Vec::new(), forks),
    };
    let deleted = Deleted { info, deleted_forks, surviving_forks };
    app.show(&deleted, |out| {
        for info in deleted.deleted_forks.iter().chain([&deleted.info]) {
            writeln!(out, "Deleted {}", title(info))?;
        }
        for fork in &deleted.surviving_forks {
            writeln!(out, "{NOTICE}Its fork{NOTICE:#} {} still holds its notes and history", title(fork))?;
        }
        if deleted.surviving_forks.is_empty() {
            return Ok(());
        }
        writeln!(out, "Remove a fork with `dreamstore store delete ID`. --with-forks deletes them with their store.")
    })
}

async fn list(app: &App, all: bool) -> Outcome {
    let (mut stores, unfinished) = match dreamstore::Workspace::open_as(&app.root, Open::ReadOnly).await {
        Ok(workspace) => (workspace.stores().await?, workspace.unfinished().await?),
        Err(dreamstore::Error::NotFound(_)) => Default::default(),
        Err(error) => return Err(error.into()),
    };
    for StoreInfo { id, name, .. } in unfinished {
        let name = clean_line(name);
        crate::output::tell(format_args!(
            "note: {name} is unfinished; if its fork or copy has stopped, run `store delete {id}`"
        ));
    }
    stores.retain(|info| all || info.archived_at.is_none());
    app.show(&stores, |out| {
        stores.iter().try_for_each(|info| {
            let archived = if info.archived_at.is_some() { " (archived)" } else { "" };
            let (name, description) = (clean_line(&info.name), clean_line(&info.description));
            writeln!(out, "{FAINT}{}{FAINT:#} {STRONG}{name}{STRONG:#}{archived} {description}", info.id)
        })
    })
}

async fn show(app: &App, store: &str) -> Outcome {
    #[derive(serde::Serialize)]
    struct Shown<'s> {
        #[serde(flatten)]
        info: &'s StoreInfo,
        position: u64,
        max_memory_bytes: u32,
    }
    let store = app.reader(store).await?;
    let (info, status) = (store.info(), store.status().await?);
    let shown = Shown { info, position: status.position(), max_memory_bytes: status.settings.max_memory_bytes };
    app.show(&shown, |out| {
        let mut row = |label: &str, value: &dyn std::fmt::Display| {
            writeln!(out, "{FAINT}{:<12}{FAINT:#} {}", clean_line(label), clean_line(value))
        };
        row("id", &info.id)?;
        row("name", &info.name)?;
        row("description", &info.description)?;
        row("created", &minute(info.created_at))?;
        info.archived_at.map_or(Ok(()), |time| row("archived", &minute(time)))?;
        row("position", &shown.position)?;
        row("size limit", &format_args!("{} bytes", shown.max_memory_bytes))?;
        info.metadata.iter().try_for_each(|(key, value)| row("metadata", &format_args!("{key}={value}")))
    })
}
