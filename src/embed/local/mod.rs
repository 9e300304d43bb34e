//! A model that runs in this process, on the CPU.

mod download;
mod tokenizer;

use std::{
    fmt::{self, Display},
    iter,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use rayon::prelude::*;
use rten::{ModelOptions, NodeId, RunOptions, ThreadPool, Value};

pub use self::download::Download;
use self::tokenizer::Tokenizer;
use super::{Embedder, Purpose};
use crate::{Error, Result, task::blocking};

const TOKENIZER: &str = "tokenizer.json";
/// Where a folder may keep its weights, the quickest to run first.
const WEIGHTS: [&str; 4] = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"];
/// Starting a run of the network costs about as much time as this many tokens.
const RUN_OVERHEAD_TOKENS: usize = 8;
/// A larger batch falls out of the processor's cache.
const MOST_BATCH_TOKENS: usize = 256;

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
pub struct LocalModel(Arc<LoadedModel>);

struct LoadedModel {
    folder: PathBuf,
    tokenizer: Tokenizer,
    network: rten::Model,
    /// Queries have a thread of their own, so that they never queue behind passages.
    for_queries: Arc<ThreadPool>,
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
        let load_network = || ModelOptions::with_all_ops().prepack_weights(true).load_file(&weights);
        let load_tokenizer = || Tokenizer::open(&folder.join(TOKENIZER));
        let (network, tokenizer) = rten::thread_pool().run(|| rayon::join(load_network, load_tokenizer));
        let (tokenizer, network) = (tokenizer?, network.map_err(|error| unusable(&weights, error))?);
        let for_queries = Arc::new(ThreadPool::with_num_threads(1));
        Ok(Self(Arc::new(LoadedModel { folder, tokenizer, network, for_queries })))
    }
}

#[async_trait]
impl Embedder for LocalModel {
    async fn embed(&self, texts: &[&str], purpose: Purpose) -> Result<Vec<Vec<f32>>> {
        let (model, texts) =
            (self.0.clone(), Vec::from_iter(texts.iter().map(|text| tokenizer::clip(text).to_owned())));
        let pool = (purpose == Purpose::Query).then(|| model.for_queries.clone());
        let options = RunOptions::default().with_thread_pool(pool.clone());
        blocking(move || pool.as_deref().unwrap_or_else(|| rten::thread_pool()).run(|| model.vectors(&texts, &options)))
            .await
    }
}

impl LoadedModel {
    fn vectors(&self, texts: &[String], options: &RunOptions) -> Result<Vec<Vec<f32>>> {
        let mut texts: Vec<_> = texts.iter().map(|text| self.tokenizer.encode(text)).enumerate().collect();
        texts.sort_by_key(|(_, tokens)| tokens.len());
        let (places, texts): (Vec<_>, Vec<_>) = texts.into_iter().unzip();
        let vectors: Vec<_> =
            batches(&texts).into_par_iter().map(|batch| self.run(batch, options)).collect::<Result<_>>()?;
        let mut vectors: Vec<_> = places.into_iter().zip(vectors.into_iter().flatten()).collect();
        vectors.sort_by_key(|&(place, _)| place);
        Ok(vectors.into_iter().map(|(_, vector)| vector).collect())
    }

    /// For each text, the mean of its tokens' vectors.
    fn run(&self, batch: &[Vec<i32>], options: &RunOptions) -> Result<Vec<Vec<f32>>> {
        let inputs = self.network.input_ids().iter().map(|&node| Ok((node, self.input(node, batch)?.into())));
        let first_output: Vec<_> = self.network.output_ids().iter().copied().take(1).collect();
        let outputs = self.network.run(inputs.collect::<Result<_>>()?, &first_output, Some(options.clone()));
        let output = outputs.map_err(|error| unusable(&self.folder, error))?.pop();
        let Some(([_, length @ (1..), dimensions @ (1..)], values)) =
            output.and_then(|it| it.into_shape_vec::<f32, 3>().ok())
        else {
            return Err(unusable(&self.folder, "it gives no vector for each token"));
        };
        let mean = |(tokens, padded): (&Vec<i32>, &[f32])| {
            let mut mean = vec![0.0; dimensions];
            for token in padded.chunks(dimensions).take(tokens.len()) {
                mean.iter_mut().zip(token).for_each(|(mean, value)| *mean += value / tokens.len() as f32);
            }
            mean
        };
        Ok(batch.iter().zip(values.chunks(length * dimensions)).map(mean).collect())
    }

    fn input(&self, node: NodeId, batch: &[Vec<i32>]) -> Result<Value> {
        let of_token: fn(&i32) -> i32 =
            match self.network.node_info(node).and_then(|info| info.name()).unwrap_or_default() {
                "input_ids" => |&id| id,
                "attention_mask" => |_| 1,
                "token_type_ids" => |_| 0,
                other => return Err(unusable(&self.folder, format_args!("it has the unknown input `{other:.40}`"))),
            };
        let length = batch.last().map_or(0, Vec::len);
        let values = batch.iter().flat_map(|tokens| tokens.iter().map(of_token).chain(iter::repeat(0)).take(length));
        Value::from_shape([batch.len(), length], Vec::from_iter(values)).map_err(|error| unusable(&self.folder, error))
    }
}

/// Groups texts that are sorted by length. A text joins the batch before it if padding that batch to
/// its length costs less than another run.
fn batches(mut texts: &[Vec<i32>]) -> Vec<&[Vec<i32>]> {
    let mut batches = Vec::new();
    while !texts.is_empty() {
        let joins = |&at: &usize| {
            let padding = (texts[at].len() - texts[at - 1].len()) * at;
            padding <= RUN_OVERHEAD_TOKENS && texts[at].len() * (at + 1) <= MOST_BATCH_TOKENS
        };
        let (batch, rest) = texts.split_at(1 + (1..texts.len()).take_while(joins).count());
        batches.push(batch);
        texts = rest;
    }
    batches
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
