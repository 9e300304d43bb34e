//! An embedding model by name, as a workspace keeps it.

use std::{fmt, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::{Embedder, Purpose};
use crate::{Error, Result, task::blocking};

/// Where an embedding model is. It holds no key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The default local model, which each machine downloads to its user's cache folder.
    Default,
    /// A local model in a folder.
    Folder {
        /// The folder, as an absolute path.
        path: PathBuf,
    },
    /// A model behind an OpenAI-compatible endpoint. The key comes from `OPENAI_API_KEY`.
    #[serde(rename = "openai")]
    OpenAi {
        /// The model's name.
        model: String,
        /// The server, in place of `OPENAI_BASE_URL` or OpenAI's own. It is sent the key only if it is one
        /// of those two, or on this machine.
        base_url: Option<String>,
    },
}

impl Source {
    /// The embedder. It loads its model on first use, and reports then if the model is missing. It
    /// never downloads one.
    pub fn embedder(&self) -> Arc<dyn Embedder> {
        Arc::new(LazyEmbedder { source: self.clone(), loaded: OnceCell::new() })
    }

    fn load(self) -> Result<Arc<dyn Embedder>> {
        match self {
            #[cfg(feature = "embeddings")]
            Self::Default => match super::LocalModel::open(super::LocalModel::default_folder()?) {
                Ok(model) => Ok(Arc::new(model)),
                Err(error) => Err(Error::Invalid(format!("{error}; run `dreamstore embeddings enable` to fetch it"))),
            },
            #[cfg(feature = "embeddings")]
            Self::Folder { path } => Ok(Arc::new(super::LocalModel::open(path)?)),
            #[cfg(feature = "openai")]
            Self::OpenAi { model, base_url } => {
                let endpoint = base_url.map(crate::model::openai::saved_endpoint).unwrap_or_default();
                Ok(Arc::new(super::OpenAiEmbedder::new(model, endpoint)?))
            }
            #[allow(unreachable_patterns, reason = "reached when a feature is off")]
            source => {
                let feature = if matches!(source, Self::OpenAi { .. }) { "openai" } else { "embeddings" };
                Err(Error::Invalid(format!("this build cannot use {source}; enable the `{feature}` feature")))
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("the default model, all-MiniLM-L6-v2"),
            Self::Folder { path } => write!(f, "the model in {}", path.display()),
            Self::OpenAi { model, .. } => write!(f, "the model openai:{model}"),
        }
    }
}

struct LazyEmbedder {
    source: Source,
    loaded: OnceCell<Arc<dyn Embedder>>,
}

#[async_trait]
impl Embedder for LazyEmbedder {
    async fn embed(&self, texts: &[&str], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        let source = self.source.clone();
        self.loaded.get_or_try_init(|| blocking(|| source.load())).await?.embed(texts, purpose).await
    }
}
