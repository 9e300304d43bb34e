//! Choosing a built-in client by name.

use std::sync::Arc;

use super::{Endpoint, Model};
use crate::{Error, Result};

/// The model that `PROVIDER:NAME` names, such as `anthropic:claude-sonnet-5` or `openai:qwen3:8b`,
/// with the key from the provider's usual variable. `claude-code` and `codex` need neither a name nor a
/// key. Sends nothing yet.
pub fn connect(model: &str, base_url: Option<&str>) -> Result<Arc<dyn Model>> {
    connect_with(model, Endpoint { base_url: base_url.map(str::to_owned), ..Endpoint::default() })
}

/// Like [`connect`], with all the settings of an [`Endpoint`].
pub fn connect_with(model: &str, endpoint: Endpoint) -> Result<Arc<dyn Model>> {
    let (provider, name) = model.split_once(':').unwrap_or((model, ""));
    let named = Some(name.trim()).filter(|name| !name.is_empty());
    let unknown = || format!("`{model:.80}` is not a model: write claude-code, codex, anthropic:NAME or openai:NAME");
    match provider.trim().to_lowercase().as_str() {
        command @ ("claude-code" | "codex") if endpoint.base_url.is_some() => {
            Err(Error::Invalid(format!("{command} takes no base URL; its own settings say where it connects")))
        }
        "claude-code" => Ok(Arc::new(super::ClaudeCode::new(named, endpoint.effort))),
        "codex" => Ok(Arc::new(super::Codex::new(named, endpoint.effort))),
        _ if named.is_none() => Err(Error::Invalid(unknown())),
        #[cfg(feature = "anthropic")]
        "anthropic" => Ok(Arc::new(super::Anthropic::new(name.trim(), endpoint)?)),
        #[cfg(feature = "openai")]
        "openai" => Ok(Arc::new(super::OpenAi::new(name.trim(), endpoint)?)),
        #[allow(unreachable_patterns, reason = "reached when only one feature is on")]
        feature @ ("anthropic" | "openai") => Err(Error::Invalid(format!("enable the `{feature}` feature"))),
        _ => Err(Error::Invalid(unknown())),
    }
}
