//! Reading what a model answers, and asking it to repair.

use std::sync::Arc;

use async_trait::async_trait;
use dreamstore::{
    Result, Source,
    dream::{Check, Consolidate, Context, Dream, FailureKind, Limits, Options, Selection, edits::Editor},
    history,
    model::{Capacity, Model, Reply, Request, Stop},
    testing::ScriptedModel,
    transcript::Event,
};
use serde_json::json;

use crate::{
    Bed, held,
    script::{self, editing, id_of, is_reading, material},
};

#[tokio::test]
async fn thinking_is_never_the_answer_and_lax_json_is_read() {
    const THOUGHT: &str = r#"With nothing to keep: {"findings": []} or {"edits": []}. But there is one fact."#;
    type Wrap = fn(String) -> String;
    let wraps: [Wrap; 16] = [
        |json| format!("<think>{THOUGHT}</think>{json}"),
        |json| format!("{THOUGHT}\n</think>\n{json}"),
        |json| format!("[THINK]{THOUGHT}[/THINK]{json}"),
        |json| format!("<ponder>{THOUGHT}</ponder> Here it is {json}"),
        |json| format!("<|begin_of_thought|>{THOUGHT}<|end_of_thought|>{json}"),
        |json| format!("<|channel|>analysis<|message|>{THOUGHT}<|end|><|channel|>final<|message|>{json}"),
        |json| format!("{json}\n<reflection>{THOUGHT}</reflection>"),
        |json| format!("<answer>{json}</answer>"),
        |json| format!("```json\n{json}\n```\nOtherwise I would send {{\"findings\": [], \"edits\": []}}"),
        |json| json[json.find('[').unwrap()..json.len() - 1].into(),
        |json| format!("{},]}}", &json[..json.len() - 2]),
        |json| json.replace(r#""event":0"#, r#""event":"0""#).replace(r#"["f1"]"#, r#""f1""#),
        |json| json.replace(r#""topic":"ops""#, r#""topic":null"#),
        |json| json.replace(r#""- Deploy"#, "\"# Deploy\n- Deploy"),
        |json| json.replace('"', "'"),
        |json| json.replace(r#""path""#, "/* where */ path"),
    ];
    for (nth, wrap) in wraps.into_iter().enumerate() {
        let bed = Bed::with(&[]).await;
        bed.record("s1", 1, [Event::user("ops => Deploy with make ship.")]).await;
        let answer =
            move |r: &Request| if is_reading(r) { script::read(r) } else { json!({ "edits": script::file(r) }) };
        let model = Arc::new(ScriptedModel::new(move |r| Ok(wrap(answer(r).to_string()))));
        bed.apply(&Consolidate::new(model.clone())).await;
        assert!(bed.text("Deploy.md").await.ends_with("- Deploy with make ship.\n"), "{nth}");
        assert_eq!(model.requests().len(), 2, "{nth}");
    }
}

#[tokio::test]
async fn a_repair_names_the_line_and_keeps_the_rest() {
    let bed = Bed::with(&[]).await;
    bed.record("s1", 1, [Event::user("a => The dose is 2.5 mg.\nb => Lunch is at noon.\nc => The fee is $40.")]).await;
    let model = Arc::new(editing(|r| match r.messages.len() {
        1 => json!([{ "path": "a.md", "text": "- The dose is 5 mg.\nf2\n- The fee is $45.", "cite": ["f1", "f3"] }]),
        _ => json!([{ "path": "a.md", "text": "f1" }]),
    }));
    let proposal = bed.apply(&Consolidate::new(model.clone())).await;
    let repair = model.requests()[2].messages[2].text().to_owned();
    assert!(
        repair.contains(r#"adding "- The dose is 5 mg.": “5 mg” is not in its quotes"#) && !repair.contains("Lunch"),
        "{repair}"
    );
    assert_eq!(bed.text("a.md").await, "- The dose is 2.5 mg.\n- Lunch is at noon.\n");
    assert_eq!(Vec::from_iter(proposal.held.iter().flat_map(|held| &held.adds)), ["- The fee is $45."]);
}

#[tokio::test]
async fn a_repaired_line_goes_under_its_own_heading() {
    let bed = Bed::with(&[]).await;
    bed.record("s1", 1, [Event::user("a => The dose is 2.5 mg.\nb => Lunch is at noon.")]).await;
    let model = Arc::new(editing(|r| match r.messages.len() {
        1 => json!([{ "path": "a.md", "text": "## Dose\n- The dose is 5 mg.\n\n## Lunch\nf2", "cite": ["f1"] }]),
        _ => json!([{ "path": "a.md", "text": "f1" }]),
    }));
    assert!(bed.apply(&Consolidate::new(model)).await.passed());
    assert_eq!(bed.text("a.md").await, "## Dose\n- The dose is 2.5 mg.\n\n## Lunch\n- Lunch is at noon.\n");
}

#[tokio::test]
async fn a_refused_finding_waits_for_its_owner() {
    let bed = Bed::with(&[]).await;
    bed.record("s1", 1, [Event::user("We are three dozen and one.")]).await;
    let finding = json!({ "findings": [{ "fact": "The team has 37 people.", "from": 0 }] }).to_string();
    let (job, proposal) =
        bed.propose(&Consolidate::new(Arc::new(ScriptedModel::new(move |_| Ok(finding.clone()))))).await;
    assert_eq!((held(&proposal), job.waiting), (vec![Check::Evidence], 1));
    bed.dreams.apply(&job.id, &Selection::changes([1])).await.unwrap();
    assert_eq!(
        Vec::from_iter(bed.notes().await.into_values()),
        ["- [notes.md](notes.md)\n", "- The team has 37 people.\n"]
    );
}

#[tokio::test]
async fn what_words_cannot_tell_goes_to_a_model_that_sees_only_the_change() {
    for (opinion, expected) in [
        (json!({ "right": [1] }), "- Lives in Lisbon.\n"),
        (json!({ "right": [] }), "- Lives in Berlin.\n"),
        (json!("no"), "- Lives in Berlin.\n"),
    ] {
        let bed = Bed::with(&[("home.md", "- Lives in Berlin.\n"), ("other.md", "- Keeps bees.\n")]).await;
        bed.record("s1", 1, [Event::user("home => I moved to Lisbon.")]).await;
        let model = Arc::new(ScriptedModel::new(move |r| {
            let edit = || json!([{ "path": "home.md", "text": "- Lives in Lisbon.", "remove": id_of(r, "Berlin"), "cite": "f1", "why": "moved" }]);
            Ok(if is_reading(r) {
                script::read(r)
            } else if material(r).starts_with('{') {
                opinion.clone()
            } else {
                edit()
            }
            .to_string())
        }));
        bed.apply(&Consolidate::new(model.clone())).await;
        assert_eq!(bed.text("home.md").await, expected);
        let asked = material(&model.requests()[2]).to_owned();
        assert!(asked.contains("I moved to Lisbon") && !asked.contains("bees"), "{asked}");
    }
}

/// A downstream dream on the public editor.
struct Decisions(ScriptedModel);

#[async_trait]
impl Dream for Decisions {
    fn name(&self) -> String {
        "decisions".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        for span in context.unread().await? {
            let mut editor = Editor::new(context, &self.0, "List what was decided.").await?;
            editor.show_note("decisions.md").await?;
            let shown = editor.show_events(&span).await?;
            editor.edit().await?;
            context.mark_read([shown]);
        }
        Ok(())
    }
}

#[tokio::test]
async fn a_downstream_dream_gets_checked_edits() {
    let bed = Bed::with(&[("decisions.md", "- The cache keeps entries for 5 minutes.\n")]).await;
    bed.record(
        "s1",
        1,
        [Event::context("Secret plan."), Event::user("Hi. The cache keeps entries for 10 minutes now.")],
    )
    .await;
    let edits = json!({ "edits": [
        { "path": "decisions.md", "text": "- The cache keeps entries for 10 minutes.", "remove": "n1.1", "cite": "s1", "why": "longer" },
        { "path": "decisions.md", "text": "- The cache holds 500 entries.", "cite": "s1.2" },
    ] });
    let dream = Decisions(ScriptedModel::new(move |_| Ok(edits.to_string())));
    assert_eq!(held(&bed.apply(&dream).await), [Check::Evidence]);
    let line = history::blame(&bed.store, "decisions.md").await.unwrap().remove(0);
    assert_eq!((line.text.as_str(), line.evidence.len()), ("- The cache keeps entries for 10 minutes.", 1));
    assert_eq!(line.evidence[0].source, Source::Event { session: "s1".into(), event: "@1".into() });
    assert!(!material(&dream.0.requests()[0]).contains("Secret") && bed.dreams.unread().await.unwrap().is_empty());
}

/// Thinks for 20,000 tokens before it answers.
struct Thinker(Capacity);

#[async_trait]
impl Model for Thinker {
    async fn complete(&self, request: &Request) -> Result<Reply> {
        assert!(request.schema.is_some());
        Ok(match request.max_output_tokens > 20_000 {
            true => json!({ "findings": [] }).to_string().into(),
            false => Reply { stop: Stop::CutShort, ..String::new().into() },
        })
    }

    async fn capacity(&self) -> Capacity {
        self.0
    }
}

#[tokio::test]
async fn a_model_has_room_to_think_and_its_own_window() {
    let run = async |capacity, reply| {
        let bed = Bed::with(&[]).await;
        for n in 0..8 {
            bed.record(&format!("s{n}"), 1, [Event::user("chatter ".repeat(3000))]).await;
        }
        let options = Options { limits: Limits { reply, ..Limits::default() }, ..Options::default() };
        bed.dreams.run(&Consolidate::new(Arc::new(Thinker(capacity))), options).await.unwrap()
    };
    let (unknown, wide) = (Capacity::default(), Capacity { window: Some(200_000), reply: Some(128_000) });
    assert_eq!((run(unknown, 0).await.progress.calls, run(wide, 0).await.progress.calls), (4, 1));
    let failure = run(wide, 16_000).await.error.unwrap();
    assert!(failure.kind == FailureKind::Model && failure.message.contains("--max-reply"), "{failure:?}");
}
