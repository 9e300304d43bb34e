//! The flags that choose a model and cap what it spends.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use dreamstore::{
    dream::{Consolidate, Dream, Job, Limits, Tidy},
    model::{self, Effort, Endpoint, Model},
};

use crate::{
    app::{Failure, Outcome},
    time::duration,
};

#[derive(clap::Args)]
pub struct ModelFlags {
    /// claude-code or codex, through that command and its login; or anthropic:NAME or openai:NAME, with
    /// ANTHROPIC_API_KEY or OPENAI_API_KEY
    #[arg(long, value_name = "PROVIDER:NAME")]
    model: Option<String>,
    /// A cheaper model to read transcripts with
    #[arg(long, value_name = "PROVIDER:NAME", requires = "model")]
    reader_model: Option<String>,
    /// Another endpoint that speaks the provider's protocol
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// How much the model thinks: none, minimal, low, medium, high, xhigh or max [default: the model's own]
    #[arg(long, value_name = "LEVEL")]
    effort: Option<Effort>,
}

impl ModelFlags {
    pub fn new(model: String, base_url: Option<String>) -> Self {
        Self { model: Some(model), reader_model: None, base_url, effort: None }
    }

    /// `Consolidate` with these models, or `Tidy` if none is named.
    pub fn dream(&self) -> Outcome<Box<dyn Dream>> {
        let Some(model) = self.model()? else { return Ok(Box::new(Tidy)) };
        let reader = self.reader()?.unwrap_or_else(|| model.clone());
        Ok(Box::new(Consolidate::new(model).reading_with(reader)))
    }

    pub fn model(&self) -> Outcome<Option<Arc<dyn Model>>> {
        if self.model.is_none() && self.base_url.is_some() {
            return Err(Failure::usage(
                "--base-url needs a model; name one with --model openai:NAME or anthropic:NAME",
            ));
        }
        self.connect(self.model.as_deref(), self.effort)
    }

    pub fn required(&self) -> Outcome<Arc<dyn Model>> {
        let advice = "this needs a model; name one with --model claude-code, codex, anthropic:NAME or openai:NAME";
        self.model()?.ok_or_else(|| Failure::usage(advice))
    }

    fn reader(&self) -> Outcome<Option<Arc<dyn Model>>> {
        let provider = |name: &Option<String>| Some(name.as_ref()?.split(':').next()?.trim().to_lowercase());
        let providers = provider(&self.model).zip(provider(&self.reader_model));
        if self.base_url.is_some() && providers.is_some_and(|(writer, reader)| writer != reader) {
            let advice = "--base-url would get both providers' keys; set ANTHROPIC_BASE_URL or OPENAI_BASE_URL instead";
            return Err(dreamstore::Error::Invalid(advice.into()).into());
        }
        // A cheaper model may refuse any setting of effort.
        self.connect(self.reader_model.as_deref(), None)
    }

    fn connect(&self, name: Option<&str>, effort: Option<Effort>) -> Outcome<Option<Arc<dyn Model>>> {
        let endpoint = self.base_url.iter().fold(Endpoint::default(), Endpoint::base_url);
        let endpoint = effort.into_iter().fold(endpoint, Endpoint::effort);
        name.map(|name| model::connect_with(name, endpoint)).transpose().map_err(Failure::usage)
    }

    /// The flags that a job saves so that it can be resumed. No key is among them.
    pub fn labels(&self) -> BTreeMap<String, String> {
        let effort = self.effort.map(|effort| effort.to_string());
        let given = [
            ("model", &self.model),
            ("reader_model", &self.reader_model),
            ("base_url", &self.base_url),
            ("effort", &effort),
        ];
        given.into_iter().filter_map(|(key, value)| Some((key.into(), value.clone()?))).collect()
    }

    /// The models that `job` began with, unless another is named: one provider's key must not go to
    /// another's address.
    pub fn or_saved(self, job: &Job) -> Self {
        let saved = |key| job.options.labels.get(key).cloned();
        match self.model {
            Some(_) => self,
            None => Self {
                model: saved("model"),
                reader_model: saved("reader_model"),
                base_url: self.base_url.or(saved("base_url")),
                effort: self.effort.or_else(|| saved("effort")?.parse().ok()),
            },
        }
    }
}

#[derive(clap::Args)]
pub struct LimitFlags {
    /// Stop before more model calls than this [default: 1000]
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// Stop before more tokens than this [default: 10000000]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Stop after this long [default: 2h]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    max_time: Option<Duration>,
    /// Model calls in flight [default: 8]
    #[arg(long, value_name = "N")]
    parallel: Option<usize>,
    /// The tokens that a request and its reply may take together [default: the model's own, else 32000]
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u32).range(1..))]
    window: Option<u32>,
    /// The tokens that a reply may take, thinking included [default: the model's own up to 64000, else 32000]
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u32).range(1..))]
    max_reply: Option<u32>,
}

impl LimitFlags {
    /// The limits that were given, and those of `usual` for the rest.
    pub fn over(&self, usual: Limits) -> Outcome<Limits> {
        let limits = Limits {
            calls: self.max_calls.unwrap_or(usual.calls),
            tokens: self.max_tokens.unwrap_or(usual.tokens),
            time: self.max_time.unwrap_or(usual.time),
            parallel: self.parallel.unwrap_or(usual.parallel),
            window: self.window.unwrap_or(usual.window),
            reply: self.max_reply.unwrap_or(usual.reply),
            ..usual
        };
        limits.check().map(|()| limits).map_err(Failure::usage)
    }
}
