//! The local model's speed and vectors, beside ONNX Runtime's.

use std::{
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use dreamstore::embed::{LocalModel, Purpose, unit_vectors};
use serde::Deserialize;

use crate::common::{compare, median, middle, time};

const ROUNDS: usize = 3;

#[derive(Deserialize)]
struct Baseline {
    load: f64,
    embed: f64,
    vectors: Vec<Vec<f32>>,
}

pub async fn report(folder: &Path) {
    let Some(python) = std::env::var_os("DREAMSTORE_TEST_PYTHON") else {
        return println!(
            "skipped ONNX Runtime: set DREAMSTORE_TEST_PYTHON to a Python with benches/recall/requirements.txt"
        );
    };
    assert_eq!(std::env::var("RTEN_NUM_THREADS").as_deref(), Ok("1"), "set RTEN_NUM_THREADS=1 to compare one thread");
    let (model, mut loads) = (LocalModel::open(folder).unwrap(), Vec::new());
    let manual: Vec<char> =
        [include_str!("../../README.md"), include_str!("../../docs/search.md")].concat().chars().collect();
    for (name, characters) in [("questions", 40), ("chat turns", 150), ("passages", 500)] {
        let texts: Vec<String> = manual.windows(characters).step_by(37).take(200).map(String::from_iter).collect();
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        let embed = async || unit_vectors(&model, &texts, Purpose::Passage).await.unwrap();
        let (vectors, mut ours, mut theirs, mut least) = (embed().await, Vec::new(), Vec::new(), 1.0_f32);
        for _ in 0..ROUNDS {
            ours.push(time(embed()).await);
            let baseline = baseline(python.as_ref(), folder, &texts);
            theirs.push(Duration::from_secs_f64(baseline.embed));
            loads.push(Duration::from_secs_f64(baseline.load));
            least =
                vectors.iter().zip(&baseline.vectors).map(|(ours, theirs)| cosine(ours, theirs)).fold(least, f32::min);
        }
        let each = |times| middle(times) / texts.len() as u32;
        compare(&format!("embed {name} (least cosine {least:.3})"), each(ours), "ONNX Runtime", each(theirs));
    }
    let load = median(9, async |_| LocalModel::open(folder).unwrap()).await;
    compare("load the model", load, "ONNX Runtime", middle(loads));
}

fn baseline(python: &Path, folder: &Path, texts: &[&str]) -> Baseline {
    let mut command = Command::new(python);
    command.args(["-c", include_str!("onnx_runtime.py")]).arg(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    serde_json::to_writer(child.stdin.take().unwrap(), texts).unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

fn cosine(unit: &[f32], other: &[f32]) -> f32 {
    let dot = |left: &[f32]| left.iter().zip(other).map(|(left, right)| left * right).sum::<f32>();
    dot(unit) / dot(other).sqrt()
}
