//! What a subscriber sees. It is the process's only one, so that it also hears the library's own threads.

use std::{io, sync::Arc};

use dreamstore::{
    Actor, Change, Commit, Result, Store, StoreExt,
    dream::{Consolidate, Options, Selection},
    search::{Filter, Pattern},
    session::Call,
    testing::ScriptedModel,
    transcript::Event,
};
use parking_lot::Mutex;
use serde_json::json;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::{create, dream, on_disk, record, session};

const PRIVATE: &str = "kx4private7vw";

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn the_whole_loop_has_spans_and_none_of_them_holds_its_text() -> Result<()> {
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_span_events(FmtSpan::CLOSE);
    subscriber.with_writer(move || writer.clone()).init();

    let (_dir, workspace, _) = on_disk().await;
    let workspace = workspace.with_policy(|_, commit| match commit.changes[0].path.as_str().contains("refused") {
        true => Err(PRIVATE.into()),
        false => Ok(()),
    });
    let store = workspace.create(PRIVATE).await?;
    let (first, note) = (session(&store), format!("{PRIVATE}.md"));
    assert!(!create(&first, &note, &format!("We deploy with {PRIVATE}.")).await.is_error);
    assert!(create(&first, &format!("refused-{note}"), PRIVATE).await.is_error);
    assert!(first.call(&Call::new(PRIVATE, json!({ PRIVATE: PRIVATE })).with_id("call_1")).await.is_error);
    first.record([Event::user(format!("db => Postgres runs on {PRIVATE}."))]).await?;
    let stale = Change::create(note.parse()?, PRIVATE);
    store.commit(Commit::by(Actor::user(PRIVATE)).message(PRIVATE).with(stale)).await.unwrap_err();
    let (job, dreams) = (dream(&store).await, store.dreams().await?);
    dreams.apply(&job.id, &Selection::all()).await?;
    record(&store, "s2", Event::user("More to read.")).await;
    let failing = ScriptedModel::new(|_| Err(dreamstore::Error::Model(PRIVATE.into())));
    let failed = dreams.run(&Consolidate::new(Arc::new(failing)), Options::default()).await?;
    store.search().await?.grep(&Pattern::exact(PRIVATE)?, &Filter::default(), 5).await?;
    let second = session(&store);
    assert!(second.recall(&format!("Do we deploy with {PRIVATE}?"), 500).await?.text.contains(PRIVATE));
    store.read(&note).await?;

    let log = String::from_utf8(log.0.lock().clone()).unwrap();
    assert_eq!(log.lines().find(|line| line.contains(PRIVATE)), None);
    let (store, job) = (store.id(), job.id.as_str());
    for (span, fields) in [
        ("commit", &[store, first.id(), "\"upsert_memory\"", "dreamstore.bytes=29", "outcome=\"ok\""][..]),
        ("commit", &[store, "part=\"transcripts\""]),
        ("commit", &[store, "actor=\"user\"", "error.type=\"path_taken\""]),
        ("execute_tool", &[first.id(), "gen_ai.tool.name=\"memory\"", "error.type=\"refused\""]),
        ("execute_tool", &[first.id(), "gen_ai.tool.name=\"unknown\"", "gen_ai.tool.call.id=\"call_1\""]),
        ("search", &[store, "\"search_memory\"", "method=\"grep\"", "gen_ai.memory.record.count="]),
        ("search", &[store, "method=\"ranked\""]),
        ("recall", &[second.id(), "recall.budget=500", "recall.tokens="]),
        ("dream", &[job, "dream.tokens=", "outcome=\"ok\""]),
        ("dream", &[&failed.id, "error.type=\"model\""]),
        ("dream_step", &[job, "Reading transcripts", "outcome=\"ok\""]),
        ("chat", &[job, "gen_ai.usage.input_tokens=", "gen_ai.usage.output_tokens=", "finish_reasons=\"stop\""]),
        ("chat", &[&failed.id, "error.type=\"model\""]),
    ] {
        let own_fields = |line: &'_ str| Some(line.rsplit_once(&format!("{span}{{"))?.1.split('}').next()?.to_owned());
        let mut closed = log.lines().filter_map(own_fields);
        assert!(closed.any(|found| fields.iter().all(|field| found.contains(field))), "no {span} has {fields:?}");
    }
    Ok(())
}
