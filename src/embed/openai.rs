//! A client of OpenAI's `/embeddings`, and of the many servers that copy it.

use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::{Embedder, Purpose};
use crate::{
    Error, Result,
    model::{
        Endpoint,
        http::{Http, Provider, never_blank},
        openai::PROVIDER,
    },
    text::clip,
};

/// Some servers take no more in one request.
const MOST_TEXTS: usize = 32;
const MOST_TEXT_BYTES: usize = 4000;
const QUERY_TIMEOUT: Duration = Duration::from_secs(5);
const PASSAGE_TIMEOUT: Duration = Duration::from_secs(120);

/// An embedding model behind an OpenAI-compatible endpoint, which is sent every text that is indexed.
///
/// Someone waits for a query, so it gets one attempt of at most five seconds. Passages are retried.
///
/// ```
/// # use dreamstore::{embed::OpenAiEmbedder, model::Endpoint};
/// let embedder = OpenAiEmbedder::new("nomic-embed-text", Endpoint::default().base_url("http://localhost:11434"))?;
/// # Ok::<(), dreamstore::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OpenAiEmbedder {
    name: String,
    for_queries: Http,
    for_passages: Http,
}

impl OpenAiEmbedder {
    /// The model called `name`. Reads `OPENAI_BASE_URL` and `OPENAI_API_KEY` for what `endpoint`
    /// leaves unset. Sends nothing yet.
    pub fn new(name: impl Into<String>, endpoint: Endpoint) -> Result<Self> {
        let for_passages = Http::new(&Provider { route: "/embeddings", ..PROVIDER }, endpoint)?.within(PASSAGE_TIMEOUT);
        Ok(Self { name: name.into(), for_queries: for_passages.clone().within(QUERY_TIMEOUT).once(), for_passages })
    }
}

#[derive(Deserialize)]
struct EmbeddingList {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

#[async_trait]
impl Embedder for OpenAiEmbedder {
    async fn embed(&self, texts: &[&str], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        let http = match purpose {
            Purpose::Query => &self.for_queries,
            Purpose::Passage => &self.for_passages,
        };
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(MOST_TEXTS) {
            let mut most_bytes = MOST_TEXT_BYTES;
            let EmbeddingList { mut data } = loop {
                let input: Vec<_> = batch.iter().map(|text| never_blank(clip(text, most_bytes))).collect();
                let longest = input.iter().map(|text| text.len()).max().unwrap_or(0);
                match http.post(&json!({ "model": self.name, "input": input }), None).await.map_err(|it| http.error(it))
                {
                    // Some servers refuse a text that is too long for the model, where others cut it.
                    Err(Error::ContextWindow(_)) if longest > 100 => most_bytes = longest / 2,
                    answer => break answer?,
                }
            };
            data.sort_by_key(|item| item.index);
            vectors.extend(data.into_iter().map(|item| item.embedding));
        }
        Ok(vectors)
    }
}
