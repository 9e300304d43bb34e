//! `project list`, `exclude` and `include`.

use std::path::PathBuf;

use dreamstore::{Error, agents::Setup, backend::Open};
use serde_json::json;

use crate::{
    app::{App, HERE, Outcome},
    output::{FAINT, STRONG, clean_line},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List each project's store, and the directories that are left out
    #[command(after_help = "Example:\n  dreamstore project list")]
    List,
    /// Capture nothing and inject nothing in a directory, or anywhere under it
    #[command(after_help = "What is already stored stays.\n\nExample:\n  dreamstore project exclude ~/clients/acme")]
    Exclude {
        #[arg(default_value = HERE)]
        dir: PathBuf,
    },
    /// Take back an `exclude`, for new sessions
    #[command(after_help = "Example:\n  dreamstore project include ~/clients/acme")]
    Include {
        #[arg(default_value = HERE)]
        dir: PathBuf,
    },
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let setup = Setup::of_user()?;
        let (mut settings, mut stores) = (setup.settings()?, Vec::new());
        match self {
            Self::List => stores = app.workspace(Open::ReadOnly).await?.projects().await?,
            Self::Exclude { dir } => settings.exclude(&dir).and_then(|()| setup.save(&settings))?,
            Self::Include { dir } => {
                settings.include(&dir);
                if let Some(above) = settings.exclusion_of(&dir) {
                    let advice = format!("it is left out as part of {}; include that", above.display());
                    return Err(Error::Invalid(advice).into());
                }
                setup.save(&settings)?;
            }
        }
        let listed = stores.iter().map(|info| json!({ "id": info.id, "name": info.name, "root": info.project() }));
        app.show(&json!({ "projects": Vec::from_iter(listed), "excluded": settings.excluded }), |out| {
            for (info, root) in stores.iter().filter_map(|info| Some((info, info.project()?))) {
                writeln!(out, "{STRONG}{}{STRONG:#} {}", clean_line(&info.name), clean_line(root.display()))?;
            }
            if settings.excluded.is_empty() {
                writeln!(out, "{FAINT}No directory is left out.{FAINT:#}")?;
            }
            settings.excluded.iter().try_for_each(|dir| writeln!(out, "Left out: {}", clean_line(dir.display())))
        })
    }
}
