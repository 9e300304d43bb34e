//! A model that runs in this process, on the CPU.

mod download;
mod tokenizer;

use std::{
    fmt::{self, Display},
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use rayon::prelude::*;
use rten::{ModelOptions, NodeId, Value};

pub use self::download::Download;
use self::tokenizer::Tokenizer;
use super::{Embedder, Purpose};
use crate::{Error, Result, task::blocking};

const TOKENIZER: &str = "tokenizer.json";
/// Where a folder may keep its weights, the quickest to run first.
const WEIGHTS: [&str; 4] = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"];

/// A sentence embedding model of the BERT family, in ONNX form. It reads the first 256 tokens of a
/// text. Cheap to clone.
///
/// ```no_run
/// # use std::sync::Arc;
/// # use dreamstore::{Workspace, embed::LocalModel};
/// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
/// let model = LocalModel::open("models/all-MiniLM-L6-v2")?;
/// let workspace = Workspace::open(".dreamstore").await?.with_embedder(Arc::new(model));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct LocalModel(Arc<Loaded>);

struct Loaded {
    folder: PathBuf,
    tokenizer: Tokenizer,
    network: rten::Model,
}

impl LocalModel {
    /// Loads the model in `folder`, which holds `tokenizer.json`, and `model_quantized.onnx` or
    /// `model.onnx` either beside it or in `onnx/`. It blocks while it reads them.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        let weights = WEIGHTS.iter().map(|name| folder.join(name)).find(|file| file.is_file());
        let Some(weights) = weights.filter(|_| folder.join(TOKENIZER).is_file()) else {
            return Err(Error::Invalid(format!(
                "{} holds no embedding model: it needs {TOKENIZER}, and model.onnx or onnx/model.onnx",
                folder.display()
            )));
        };
        let tokenizer = Tokenizer::open(&folder.join(TOKENIZER))?;
        let network = ModelOptions::with_all_ops().prepack_weights(true).load_file(&weights);
        let network = network.map_err(|error| unusable(&weights, error))?;
        Ok(Self(Arc::new(Loaded { folder, tokenizer, network })))
    }
}

#[async_trait]
impl Embedder for LocalModel {
    async fn embed(&self, texts: &[&str], _: Purpose) -> Result<Vec<Vec<f32>>> {
        let (model, texts) =
            (self.0.clone(), Vec::from_iter(texts.iter().map(|text| tokenizer::clip(text).to_owned())));
        // Each text runs alone. In a batch it would be padded, and its neighbours would set the scale
        // of its rounding, so that its vector would depend on them.
        blocking(move || rten::thread_pool().run(|| texts.par_iter().map(|text| model.vector(text)).collect())).await
    }
}

impl Loaded {
    /// The mean of the vectors of the text's tokens.
    fn vector(&self, text: &str) -> Result<Vec<f32>> {
        let tokens = self.tokenizer.encode(text);
        let inputs = self.network.input_ids().iter().map(|&node| Ok((node, self.input(node, &tokens)?.into())));
        let first_output: Vec<_> = self.network.output_ids().iter().copied().take(1).collect();
        let outputs = self.network.run(inputs.collect::<Result<_>>()?, &first_output, None);
        let output = outputs.map_err(|error| unusable(&self.folder, error))?.pop();
        let Some(([1, count, dimensions @ (1..)], values)) = output.and_then(|it| it.into_shape_vec::<f32, 3>().ok())
        else {
            return Err(unusable(&self.folder, "it gives no vector for each token"));
        };
        let mut mean = vec![0.0; dimensions];
        for token in values.chunks(dimensions) {
            mean.iter_mut().zip(token).for_each(|(mean, value)| *mean += value / count as f32);
        }
        Ok(mean)
    }

    fn input(&self, node: NodeId, tokens: &[i32]) -> Result<Value> {
        let values = match self.network.node_info(node).and_then(|info| info.name()).unwrap_or_default() {
            "input_ids" => tokens.to_vec(),
            "attention_mask" => vec![1; tokens.len()],
            "token_type_ids" => vec![0; tokens.len()],
            other => return Err(unusable(&self.folder, format_args!("it has the unknown input `{other:.40}`"))),
        };
        Value::from_shape([1, tokens.len()], values).map_err(|error| unusable(&self.folder, error))
    }
}

impl fmt::Debug for LocalModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LocalModel").field(&self.0.folder).finish()
    }
}

fn unusable(path: &Path, cause: impl Display) -> Error {
    Error::Invalid(format!(
        "{} is not usable as an embedding model ({cause}); fetch it again, or choose a BERT model in ONNX form",
        path.display()
    ))
}
