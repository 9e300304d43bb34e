//! Turning text into vectors, so that search finds a passage by its meaning.
//!
//! [`Embedder`] has one method, so a host can bring its own model. The feature `embeddings`
//! adds one that runs in this process, and `openai` a client. Everything works without one.

mod fingerprint;
#[cfg(feature = "embeddings")]
mod local;
#[cfg(feature = "openai")]
mod openai;
mod source;

use async_trait::async_trait;

pub(crate) use self::fingerprint::Fingerprint;
#[cfg(feature = "embeddings")]
pub use self::local::{Download, LocalModel};
#[cfg(feature = "openai")]
pub use self::openai::OpenAiEmbedder;
pub use self::source::Source;
use crate::{Error, Result, spans};

/// A model that turns texts into vectors. Texts with similar meanings get vectors that point the same way.
#[async_trait]
pub trait Embedder: Send + Sync {
    /// One vector for each text, in order, all of one length. They need not be normalised.
    ///
    /// An implementation cuts a text that is too long for its model, does its own retries, and keeps
    /// heavy work off the async threads.
    async fn embed(&self, texts: &[&str], purpose: Purpose) -> Result<Vec<Vec<f32>>>;
}

/// Which side of a search a text is on. Some models embed the two differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// What is searched for. Someone is waiting for it.
    Query,
    /// What is stored.
    Passage,
}

/// The vectors of `texts`, checked, and scaled to length 1 so that a dot product is a cosine.
pub async fn unit_vectors(embedder: &dyn Embedder, texts: &[&str], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
    const MOST_DIMENSIONS: usize = 8192;
    let mut vectors = spans::run(spans::embeddings(texts), embedder.embed(texts, purpose), |_, _| ()).await?;
    if vectors.len() != texts.len() {
        return Err(Error::Model(format!("the embedder gave {} vectors for {} texts", vectors.len(), texts.len())));
    }
    let dimensions = vectors.first().map_or(0, Vec::len);
    for vector in &mut vectors {
        let length = dot(vector, vector).sqrt();
        if vector.len() != dimensions || !(1..=MOST_DIMENSIONS).contains(&dimensions) || !length.is_finite() {
            return Err(Error::Model(format!(
                "the embedder's vectors must be finite, and of one length from 1 to {MOST_DIMENSIONS}"
            )));
        }
        vector.iter_mut().for_each(|value| *value /= length.max(f32::MIN_POSITIVE));
    }
    Ok(vectors)
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}
