//! Telling one embedding model from another by what it answers.

use serde::{Deserialize, Serialize};

use super::{Embedder, Purpose, unit_vectors};
use crate::Result;

/// Texts that have nothing to do with each other. Changing them rebuilds every index's vectors.
const PROBES: [&str; 3] = ["The ferry leaves at dawn.", "Parse each JSON header twice.", "My aunt dislikes opera."];

/// A model's vectors of a few fixed texts.
///
/// An index keeps this beside its vectors, and so notices another model even when it has the same
/// name, as when a server is upgraded or a folder's files are replaced.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fingerprint(Vec<Vec<f32>>);

impl Fingerprint {
    /// Asks `embedder` for its fingerprint, in one call.
    pub async fn of(embedder: &dyn Embedder) -> Result<Self> {
        unit_vectors(embedder, &PROBES, Purpose::Query).await.map(Self)
    }
}

#[cfg(feature = "search")]
impl Fingerprint {
    /// Whether the vectors of the two models can be compared.
    pub fn matches(&self, other: &Self) -> bool {
        /// The least cosine, since one model gives slightly different vectors on different processors.
        const SAME_MODEL: f32 = 0.98;
        let alike = |(ours, theirs): (&Vec<f32>, &Vec<f32>)| ours == theirs || super::dot(ours, theirs) >= SAME_MODEL;
        self.dimensions() == other.dimensions() && self.0.iter().zip(&other.0).all(alike)
    }

    /// The length of the model's vectors.
    pub fn dimensions(&self) -> usize {
        self.0.first().map_or(0, Vec::len)
    }

    /// The cosine that this model gives unrelated texts: near 0 for some models, and above 0.7 for others.
    pub fn unrelated(&self) -> f32 {
        let pairs = self.0.iter().zip(self.0.iter().cycle().skip(1));
        (pairs.map(|(left, right)| super::dot(left, right)).sum::<f32>() / PROBES.len() as f32).clamp(0.0, 0.95)
    }
}

#[cfg(all(test, feature = "search"))]
mod tests {
    use super::Fingerprint;

    fn fingerprint(vectors: [[f32; 3]; 3]) -> Fingerprint {
        Fingerprint(vectors.map(Vec::from).into())
    }

    #[test]
    fn noise_is_the_same_model_and_other_vectors_are_another() {
        let first = fingerprint([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
        let noisy = fingerprint([[1.0, 0.005, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
        let other = fingerprint([[0.58, 0.58, 0.58], [0.6, 0.6, 0.53], [0.6, 0.53, 0.6]]);
        assert!(first.matches(&noisy) && !first.matches(&other));
        assert!(first.unrelated() == 0.0 && other.unrelated() > 0.9);
    }
}
