//! Facts that end, and stores with conventions of their own.

use std::sync::Arc;

use dreamstore::{
    StoreExt,
    dream::{Check, Consolidate, Dream, Options, Tidy},
    transcript::Event,
};
use serde_json::json;

use crate::{
    Bed, held,
    script::{editing, faithful, material},
};

#[tokio::test]
async fn the_next_dream_retires_what_has_expired_with_no_model_and_no_transcript() {
    let model = faithful();
    for dream in [&Tidy as &dyn Dream, &Consolidate::new(model.clone())] {
        let bed = Bed::with(&[
            ("MEMORY.md", "- [Plans](plans.md)\n- [Trip](trip.md)\n- Freeze merges. [Expires 3 May 2026]\n"),
            ("plans.md", "- Dentist at 9. [expires 2026-05-04]\n  Bring the card.\n- Party. [expires 2026-05-05]\n"),
            ("trip.md", "# Trip\r\nIn Rome. [expires 2026-05-01]\r\n"),
        ])
        .await;
        let options = Options { as_of: Some(jiff::civil::date(2026, 5, 5)), auto_apply: true, ..Options::default() };
        assert_eq!(bed.dreams.run(dream, options).await.unwrap().waiting, 0);
        assert_eq!(
            Vec::from_iter(bed.notes().await.into_values()),
            ["- [Plans](plans.md)\n", "- Party. [expires 2026-05-05]\n"]
        );
    }
    assert!(model.requests().iter().all(|request| !material(request).contains("Dentist")));
}

#[tokio::test]
async fn a_line_expires_on_a_day_that_was_said_or_a_month_later() {
    for (mark, checks) in [("2026-05-09", vec![]), ("2026-06-07", vec![]), ("2026-05-20", vec![Check::Evidence])] {
        let bed = Bed::with(&[]).await;
        bed.record("s1", 8, [Event::user("git => Freeze merges until tomorrow.")]).await;
        let model = editing(
            move |_| json!([{ "path": "a.md", "text": format!("- Freeze merges. [expires {mark}]"), "cite": "f1" }]),
        );
        assert_eq!(held(&bed.apply(&Consolidate::new(Arc::new(model))).await), checks, "{mark}");
    }
}

#[tokio::test]
async fn a_folder_of_one_fact_notes_keeps_its_ways() {
    let note = |name: &str, kind: &str, fact: &str| {
        format!("---\nname: {name}\ndescription: {fact}\ntype: {kind}\n---\n{fact}\n")
    };
    let index =
        "# Memory\n\n## Feedback\n\n- [tabs](tabs.md) — Use tabs.\n\n## Project\n\n- [goal](goal.md) — Ship it.\n";
    let bed = Bed::with(&[
        ("MEMORY.md", index),
        ("tabs.md", &note("tabs", "feedback", "Use tabs.")),
        ("goal.md", &note("goal", "project", "Ship it.")),
    ])
    .await;
    bed.record("s1", 1, [Event::user("tests => Never mock the database.")]).await;
    let model = Arc::new(editing(
        move |_| json!([{ "path": "mocks.md", "text": note("mocks", "feedback", "Never mock the database."), "cite": "f1" }]),
    ));
    assert!(bed.apply(&Consolidate::new(model.clone())).await.passed());
    assert!(model.requests()[1].system.contains("one fact to a note"));
    assert_eq!(
        bed.text("MEMORY.md").await,
        index.replace("tabs.\n", "tabs.\n- [mocks](mocks.md) — Never mock the database.\n")
    );
}

#[tokio::test]
async fn a_full_index_is_shown_with_what_is_read_most() {
    let index: String = (0..190).map(|n| format!("- Rack {n} is full\n")).collect();
    let bed = Bed::with(&[("MEMORY.md", &index), ("hot.md", "Hot"), ("cold.md", "Cold")]).await;
    let session = dreamstore::session::Session::new([bed.store.mount(dreamstore::session::Access::ReadWrite)]).unwrap();
    assert!(!session.memory(json!({ "command": "view", "path": "/memories/hot.md" })).await.is_error);
    let model = Arc::new(editing(|_| json!([])));
    bed.apply(&Consolidate::new(model.clone())).await;
    assert!(material(&model.requests()[0]).contains("others first\n/hot.md 1\n"), "{}", material(&model.requests()[0]));
    assert!(bed.store.get("cold.md").await.unwrap().is_some());
}
