//! `embeddings enable`, `disable` and `status`.

use std::path::PathBuf;

use dreamstore::{
    Error, Workspace,
    backend::Open,
    embed::{Download, LocalModel, Source},
};
use serde_json::json;

use crate::{
    app::{App, Failure, Outcome},
    output::{self, clean_line},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Search by meaning too; fetches a 24 MB model once, unless you name another
    #[command(after_help = "Examples:\n  dreamstore embeddings enable\n  \
                            dreamstore embeddings enable --from models/all-MiniLM-L6-v2\n  \
                            dreamstore embeddings enable --model openai:nomic-embed-text --base-url http://localhost:11434")]
    Enable {
        /// Use the model in this folder: tokenizer.json, and model.onnx or onnx/model.onnx
        #[arg(long, value_name = "DIR", conflicts_with = "model")]
        from: Option<PathBuf>,
        /// Use a server, which is sent all indexed text; the key comes from OPENAI_API_KEY
        #[arg(long, value_name = "openai:NAME")]
        model: Option<String>,
        /// Another endpoint; one on another machine gets the key only while OPENAI_BASE_URL names it
        #[arg(long, value_name = "URL", requires = "model")]
        base_url: Option<String>,
    },
    /// Search by words alone
    #[command(after_help = "Example:\n  dreamstore embeddings disable")]
    Disable,
    /// Say which model is in use
    #[command(after_help = "Example:\n  dreamstore embeddings status")]
    Status,
}

impl Command {
    pub async fn run(self, app: &App) -> Outcome {
        let workspace = app.workspace(self.mode()).await?;
        match self {
            Self::Enable { from: Some(folder), .. } => {
                let path = folder.canonicalize().map_err(|error| Error::io(&folder, error))?;
                workspace.enable_embeddings(Source::Folder { path }).await?;
            }
            Self::Enable { model: Some(model), base_url, .. } => {
                // Saved, so that a program without the variable does not send the text to OpenAI instead.
                let base_url = base_url.or(std::env::var("OPENAI_BASE_URL").ok().filter(|url| !url.trim().is_empty()));
                workspace.enable_embeddings(Source::OpenAi { model: served_name(&model)?, base_url }).await?;
            }
            Self::Enable { .. } => enable_default(&workspace).await?,
            Self::Disable => workspace.disable_embeddings().await?,
            Self::Status => {}
        }
        let source = workspace.embeddings().await?;
        app.show(&json!({ "enabled": source.is_some(), "model": source }), |out| match &source {
            Some(source) => writeln!(
                out,
                "Search goes by words and by meaning, with {}.\n`dreamstore reindex STORE` brings a store's vectors up to date.",
                clean_line(source)
            ),
            None => writeln!(out, "Search goes by words alone."),
        })
    }

    fn mode(&self) -> Open {
        match self {
            Self::Enable { .. } => Open::Create,
            Self::Disable => Open::Existing,
            Self::Status => Open::ReadOnly,
        }
    }
}

/// Fetches the default model if this machine lacks it, and turns it on for `workspace`.
pub async fn enable_default(workspace: &Workspace) -> Outcome {
    let (folder, bar) = (LocalModel::default_folder()?, output::progress("Fetching the embedding model"));
    let mut quarters_told = None;
    let show = |Download { received, total, .. }| {
        let state = format!("{:.1} of {:.1} MB", received as f64 / 1e6, total as f64 / 1e6);
        let quarters = Some(received * 4 / total.max(1));
        // A log gets a few lines in place of the bar.
        if bar.is_hidden() && std::mem::replace(&mut quarters_told, quarters) != quarters {
            output::tell(format_args!("Fetching the embedding model: {state}"));
        }
        bar.set_message(state);
    };
    LocalModel::download(&folder, show).await?;
    Ok(workspace.enable_embeddings(Source::Default).await?)
}

fn served_name(model: &str) -> Outcome<String> {
    match model.split_once(':').map(|(provider, name)| (provider.trim(), name.trim())) {
        Some((provider, name)) if provider.eq_ignore_ascii_case("openai") && !name.is_empty() => Ok(name.into()),
        _ => Err(Failure::usage(format!("`{model:.80}` is not an embedding model: write openai:NAME"))),
    }
}
