//! An embedder, together with the fingerprint that tells which model is behind it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{
    Error, Result,
    embed::{Embedder, Fingerprint, Purpose, unit_vectors},
};

/// After this long the fingerprint is taken again, since a server's model can be replaced.
const TRUSTED_FOR: Duration = Duration::from_secs(300);

pub struct Model {
    embedder: Arc<dyn Embedder>,
    pub fingerprint: Fingerprint,
    taken: Instant,
}

impl Model {
    pub async fn embed(&self, texts: &[&str], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        let vectors = unit_vectors(&*self.embedder, texts, purpose).await?;
        self.check(&vectors).map(|()| vectors)
    }

    /// Refuses vectors that cannot be this model's.
    pub fn check(&self, vectors: &[Vec<f32>]) -> Result<()> {
        if vectors.iter().any(|vector| vector.len() != self.fingerprint.dimensions()) {
            return Err(Error::Model("the length of the embedder's vectors has changed; try again".into()));
        }
        Ok(())
    }
}

/// Remembers the model that was used last.
#[derive(Default)]
pub struct Models(Mutex<Option<Arc<Model>>>);

impl Models {
    pub async fn of(&self, embedder: &Arc<dyn Embedder>) -> Result<Arc<Model>> {
        let is_known =
            |model: &Arc<Model>| Arc::ptr_eq(&model.embedder, embedder) && model.taken.elapsed() < TRUSTED_FOR;
        if let Some(model) = self.0.lock().clone().filter(is_known) {
            return Ok(model);
        }
        let fingerprint = Fingerprint::of(&**embedder).await?;
        let model = Arc::new(Model { embedder: embedder.clone(), fingerprint, taken: Instant::now() });
        Ok(self.0.lock().insert(model).clone())
    }

    pub fn forget(&self) {
        *self.0.lock() = None;
    }
}
