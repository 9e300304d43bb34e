//! Every `tracing` span, in one place, so that it is easy to see that none holds stored text, a path, a query
//! or an error's message. Names that start with `gen_ai` are OpenTelemetry's.
//!
//! With no subscriber, the macros evaluate none of their fields and [`run`] calls no recorder.

use futures_util::FutureExt;
use tracing::{Instrument, Span, field::Empty, info_span};

use crate::Result;

/// A span with the fields in which [`run`] records the outcome.
macro_rules! span {
    ($name:literal, $($fields:tt)*) => {
        info_span!(target: "dreamstore", $name, dreamstore.outcome = Empty, "error.type" = Empty, otel.status_code = Empty, $($fields)*)
    };
}

/// Runs `work` in `span`, and records how it ended. `record` adds what its result has to show, and may still call it a
/// failure.
pub(crate) fn run<T>(
    span: Span,
    work: impl Future<Output = Result<T>>,
    record: impl FnOnce(&Span, &T),
) -> impl Future<Output = Result<T>> {
    work.instrument(span.clone()).inspect(move |outcome| match outcome {
        _ if span.is_disabled() => {}
        Ok(value) => {
            succeed(&span);
            record(&span, value);
        }
        Err(error) => fail(&span, error.kind()),
    })
}

pub(crate) fn succeed(span: &Span) {
    span.record("dreamstore.outcome", "ok");
}

pub(crate) fn fail(span: &Span, kind: &'static str) {
    span.record("dreamstore.outcome", "error").record("error.type", kind).record("otel.status_code", "ERROR");
}

/// A commit to the `part` of a store, which is its notes or its transcripts.
pub(crate) fn commit(store: &str, part: &'static str, commit: &crate::Commit) -> Span {
    use crate::{Actor, ChangeKind};
    let changes = commit.changes();
    let only_removes = || {
        use ChangeKind::*;
        changes.iter().all(|change| matches!(change.kind(), Delete | Redact | Prune | Require))
    };
    // The id of a person or a key may be an address or a name, so only a session's and a dream's are shown.
    let (actor, session, dream) = match commit.actor() {
        Actor::Host => ("host", None, None),
        Actor::Session(id) => ("session", Some(&**id), None),
        Actor::User(_) => ("user", None, None),
        Actor::ApiKey(_) => ("api_key", None, None),
        Actor::ServiceAccount(_) => ("service_account", None, None),
        Actor::Dream(id) => ("dream", None, Some(&**id)),
    };
    span!(
        "commit",
        gen_ai.operation.name = if only_removes() { "delete_memory" } else { "upsert_memory" },
        gen_ai.memory.store.id = store,
        gen_ai.memory.record.count = Empty,
        gen_ai.conversation.id = session,
        dreamstore.dream.id = dream,
        dreamstore.actor = actor,
        dreamstore.part = part,
        dreamstore.commit.id = %commit.id(),
        dreamstore.bytes = changes.iter().filter_map(|change| Some(change.content()?.as_bytes().len())).sum::<usize>(),
        dreamstore.position = Empty,
    )
}

pub(crate) fn record_commit(span: &Span, receipt: &crate::Receipt) {
    span.record("gen_ai.memory.record.count", receipt.versions.len()).record("dreamstore.position", receipt.position);
}

/// A model's call of a tool. `tool` gives one of the library's own names, since a model can send any text as one.
pub(crate) fn tool_call(session: &str, call: Option<&str>, tool: impl Fn() -> &'static str) -> Span {
    span!(
        "execute_tool",
        otel.name = format!("execute_tool {}", tool()),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = tool(),
        gen_ai.tool.call.id = call,
        gen_ai.conversation.id = session,
        dreamstore.bytes = Empty,
    )
}

pub(crate) fn record_bytes(span: &Span, bytes: usize) {
    span.record("dreamstore.bytes", bytes);
}

/// A search, whose `method` is `ranked` or `grep`.
pub(crate) fn search(store: Option<&str>, method: &'static str, limit: usize) -> Span {
    span!(
        "search",
        gen_ai.operation.name = "search_memory",
        gen_ai.memory.store.id = store,
        gen_ai.memory.record.count = Empty,
        dreamstore.search.method = method,
        dreamstore.search.limit = limit,
        dreamstore.warnings = Empty,
    )
}

/// For a search or a recall.
pub(crate) fn record_hits(span: &Span, hits: usize, warnings: usize) {
    span.record("gen_ai.memory.record.count", hits).record("dreamstore.warnings", warnings);
}

#[cfg(feature = "search")]
pub(crate) fn recall(session: &str, budget: usize) -> Span {
    span!(
        "recall",
        gen_ai.operation.name = "search_memory",
        gen_ai.conversation.id = session,
        gen_ai.memory.record.count = Empty,
        dreamstore.recall.budget = budget,
        dreamstore.recall.tokens = Empty,
        dreamstore.bytes = Empty,
        dreamstore.warnings = Empty,
    )
}

#[cfg(feature = "search")]
pub(crate) fn record_recalled(span: &Span, bytes: usize, tokens: usize) {
    span.record("dreamstore.bytes", bytes).record("dreamstore.recall.tokens", tokens);
}

/// One run of a dream's job.
pub(crate) fn dream(id: &str, name: &str) -> Span {
    span!(
        "dream",
        dreamstore.dream.id = id,
        dreamstore.dream.name = name,
        dreamstore.dream.calls = Empty,
        dreamstore.dream.tokens = Empty,
        dreamstore.dream.changes = Empty,
    )
}

pub(crate) fn record_dream(span: &Span, calls: u64, tokens: u64, changes: usize) {
    span.record("dreamstore.dream.calls", calls).record("dreamstore.dream.tokens", tokens);
    span.record("dreamstore.dream.changes", changes);
}

/// A stage of a dream, or the `task` with that number in it.
pub(crate) fn dream_step(dream: &str, stage: &str, task: Option<usize>) -> Span {
    span!("dream_step", dreamstore.dream.id = dream, dreamstore.step.name = stage, dreamstore.step.task = task)
}

pub(crate) fn model_call(dream: &str, max_tokens: u32, bytes: usize) -> Span {
    span!(
        "chat",
        otel.name = Empty,
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = Empty,
        gen_ai.request.model = Empty,
        gen_ai.request.max_tokens = max_tokens,
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        dreamstore.dream.id = dream,
        dreamstore.bytes = bytes,
    )
}

/// Lets a built-in client say, in the span of the [`model_call`] that it is serving, which model it asks.
pub(crate) fn name_model(provider: &'static str, model: Option<&str>) {
    let span = Span::current();
    if span.metadata().is_some_and(|about| (about.target(), about.name()) == ("dreamstore", "chat")) {
        span.record("gen_ai.provider.name", provider).record("gen_ai.request.model", model);
        span.record("otel.name", model.map(|model| format!("chat {model}")));
    }
}

pub(crate) fn record_reply(span: &Span, finish: &'static str, input: u64, output: u64) {
    span.record("gen_ai.response.finish_reasons", finish);
    span.record("gen_ai.usage.input_tokens", input).record("gen_ai.usage.output_tokens", output);
}

pub(crate) fn record_cache(span: &Span, read: u64, written: u64) {
    span.record("gen_ai.usage.cache_read.input_tokens", read);
    span.record("gen_ai.usage.cache_creation.input_tokens", written);
}

pub(crate) fn embeddings(texts: &[&str]) -> Span {
    span!(
        "embeddings",
        gen_ai.operation.name = "embeddings",
        dreamstore.texts = texts.len(),
        dreamstore.bytes = texts.iter().map(|text| text.len()).sum::<usize>(),
    )
}
