//! The embedding client, the local model, and the command that chooses one.

use std::path::Path;

use dreamstore::embed::{Embedder, LocalModel, OpenAiEmbedder, Purpose, unit_vectors};
use serde_json::{Value, json};

use crate::{
    KEY, at,
    common::cli::Cli,
    mock::{Mock, Step, respond},
};

/// These vectors, last first, as a server is free to send them.
fn vectors(vectors: &[Value]) -> Step {
    let data = vectors.iter().enumerate().rev().map(|(index, vector)| json!({ "index": index, "embedding": vector }));
    respond(200, &[], json!({ "data": Vec::from_iter(data) }))
}

fn three() -> Step {
    vectors(&[json!([1, 0, 0]), json!([0, 1, 0]), json!([0, 0, 1])])
}

async fn client(steps: impl Into<Vec<Step>>) -> (OpenAiEmbedder, Mock) {
    let mock = Mock::start(steps).await;
    (OpenAiEmbedder::new("small", at(&mock.url)).unwrap(), mock)
}

#[tokio::test]
async fn the_client_batches_and_keeps_the_order() {
    let numbered: Vec<_> = (0..33).map(|number| json!([number])).collect();
    let (embedder, mock) = client([vectors(&numbered[..32]), vectors(&numbered[32..])]).await;
    let got = embedder.embed(&[&["text"; 32][..], &[" "]].concat(), Purpose::Passage).await.unwrap();
    assert_eq!(got.concat(), Vec::from_iter((0..33_u8).map(f32::from)));
    let last = mock.seen().pop().unwrap();
    assert_eq!((&*last.target, &last.headers["authorization"]), ("/v1/embeddings", &format!("Bearer {KEY}")));
    assert_eq!(last.json(), json!({ "model": "small", "input": ["(empty)"] }));
}

#[tokio::test]
async fn a_passage_is_retried_or_shortened_and_a_query_does_not_wait() {
    let busy = respond(503, &["retry-after-ms: 1"], "Busy");
    let overlong = respond(400, &[], json!({ "error": { "message": "the input length exceeds the context length" } }));
    let (embedder, mock) = client([busy.clone(), busy, overlong, vectors(&[json!([1])])]).await;
    assert!(embedder.embed(&["q"], Purpose::Query).await.unwrap_err().to_string().contains("Busy"));
    assert_eq!(embedder.embed(&[&"é".repeat(500)], Purpose::Passage).await.unwrap(), [[1.0]]);
    assert_eq!(mock.seen()[3].json()["input"][0], "é".repeat(250));
}

#[tokio::test]
async fn vectors_that_cannot_be_compared_are_refused() {
    for bad in [&[json!([1])][..], &[json!([1]), json!([1, 2])], &[json!([]), json!([])], &[json!([1]), json!([3e38])]]
    {
        let (embedder, _mock) = client([vectors(bad)]).await;
        assert!(unit_vectors(&embedder, &["a", "b"], Purpose::Query).await.is_err(), "{bad:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_saves_only_a_model_that_works() {
    let (cli, mock) = (Cli::new(), Mock::start([respond(404, &[], "No such model"), three()]).await);
    let served = ["embeddings", "enable", "--model", "openai:small", "--base-url", &mock.url];
    cli.run(&served).fails(1, "No such model");
    cli.run(&["embeddings", "enable", "--model", "small"]).fails(2, "write openai:NAME");
    cli.run(&["embeddings", "enable", "--from", "."]).fails(1, "holds no embedding model");
    std::fs::write(cli.dir.path().join("model.onnx"), "not a model").unwrap();
    let tokenizer =
        json!({ "normalizer": { "lowercase": true }, "model": { "vocab": { "[CLS]": 0, "[SEP]": 1, "[UNK]": 2 } } });
    std::fs::write(cli.dir.path().join("tokenizer.json"), tokenizer.to_string()).unwrap();
    cli.run(&["embeddings", "enable", "--from", "."]).fails(1, "model.onnx is not usable");
    assert_eq!(cli.json(&["embeddings", "status"])["enabled"], false);

    cli.run(&served).ok();
    assert_eq!(cli.json(&["embeddings", "status"])["model"]["model"], "small");
    assert_eq!(cli.json(&["store", "list"]).as_array().unwrap().len(), 1);
    for _ in 0..2 {
        assert_eq!(cli.json(&["embeddings", "disable"])["enabled"], false);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_saved_server_gets_the_key_only_if_the_user_names_it_too() {
    let (cli, mock) = (Cli::new(), Mock::start([three()]).await);
    // The same server, by an address that does not count as this machine's.
    let server = mock.url.replace("127.0.0.1", "0.0.0.0");
    for named in [None, Some(&server)] {
        let mut command = cli.command(&["embeddings", "enable", "--model", "openai:small", "--base-url", &server]);
        command.env("OPENAI_API_KEY", KEY).env("NO_PROXY", "0.0.0.0").env_remove("OPENAI_BASE_URL");
        assert!(command.envs(named.map(|url| ("OPENAI_BASE_URL", url))).output().unwrap().status.success());
        assert_eq!(mock.seen().pop().unwrap().headers.contains_key("authorization"), named.is_some());
    }
}

/// Runs `embeddings enable`, and gives whether it worked, and what it said on standard error.
fn enable(cli: &Cli, cache: &Path, hub: Option<&str>) -> (bool, String) {
    let mut command = cli.command(&["embeddings", "enable"]);
    let output = command.env("XDG_CACHE_HOME", cache).envs(hub.map(|url| ("HF_ENDPOINT", url))).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_download_with_another_hash_is_not_kept() {
    let (cli, cache) = (Cli::new(), tempfile::tempdir().unwrap());
    for (step, cause) in [(respond(200, &[], "{}"), "SHA-256"), (respond(404, &[], ""), "404")] {
        let (worked, said) = enable(&cli, cache.path(), Some(&Mock::start([step]).await.url));
        assert!(!worked && said.contains(cause) && said.contains("--from DIR"), "{said}");
    }
    assert_eq!(std::fs::read_dir(cache.path()).unwrap().count(), 0);
    assert_eq!(cli.json(&["embeddings", "status"])["enabled"], false);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "downloads the default embedding model"]
async fn the_default_embedding_model_is_fetched_once_and_agrees_with_onnx_runtime() {
    let (cli, cache) = (Cli::new(), tempfile::tempdir().unwrap());
    let (worked, said) = enable(&cli, cache.path(), None);
    assert!(worked && said.contains("23.7 of 23.7 MB"), "{said}");
    let hub = Mock::start([respond(404, &[], "")]).await;
    assert_eq!(enable(&cli, cache.path(), Some(&hub.url)), (true, String::new()));

    let model = LocalModel::open(cache.path().join("dreamstore/models/Xenova/all-MiniLM-L6-v2")).unwrap();
    let long = "shellfish ".repeat(100_000);
    // The cosine of each to the first, from ONNX Runtime and Hugging Face's tokenizer.
    let expected = [
        ("Any allergies?", 1.0),
        ("Allergic to shellfish.", 0.471),
        ("CRÈME brûlée\u{200b} — “très” bon\r\n", 0.058),
        ("对花生过敏 🥜", 0.023),
        ("fn main() { let x: Vec<u8> = vec![]; }", 0.060),
        ("", 0.091),
        (&long, -0.001),
    ];
    let vectors = unit_vectors(&model, &expected.map(|(text, _)| text), Purpose::Passage).await.unwrap();
    for ((text, expected), vector) in expected.iter().zip(&vectors) {
        let cosine: f32 = vector.iter().zip(&vectors[0]).map(|(left, right)| left * right).sum();
        assert!((cosine - expected).abs() < 0.03, "{text:.40}: {cosine}");
    }
}

#[test]
#[ignore = "downloads the default embedding model"]
fn the_default_embedding_model_recalls_by_meaning_and_its_loss_leaves_words_working() {
    let (cli, cache) = (Cli::new(), tempfile::tempdir().unwrap());
    assert!(enable(&cli, cache.path(), None).0);
    let folder = cache.path().join("dreamstore/models/Xenova/all-MiniLM-L6-v2");
    cli.run(&["embeddings", "enable", "--from", folder.to_str().unwrap()]).ok();
    cli.feed(&["write", "team", "pets.md"], "Has a beagle called Biscuit.").ok();
    cli.feed(&["write", "team", "ops.md"], "We deploy with make ship.").ok();
    cli.run(&["reindex", "team"]).ok();
    let block = cli.run(&["recall", "team", "What is my dog's name?"]).ok();
    assert!(block.contains("Biscuit") && !block.contains("make ship"), "{block}");
    assert_eq!(cli.run(&["recall", "team", "What is the capital of Peru?"]).ok(), "");

    std::fs::remove_dir_all(folder).unwrap();
    let by_words = cli.run(&["recall", "team", "How do we deploy?"]);
    assert!(by_words.stderr.contains("by words alone") && by_words.stderr.contains("holds no embedding model"));
    assert!(by_words.ok().contains("make ship"));
}
