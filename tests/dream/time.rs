//! Every line has a time and quotes of its own.

use std::sync::Arc;

use dreamstore::{
    Actor, Change, Commit, Store, StoreExt,
    dream::{Check, Consolidate},
    folder::{self, Overwrite},
    history,
    transcript::Event,
};
use serde_json::json;

use crate::{
    Bed, Edits, held,
    script::{editing, id_of},
    write,
};

fn port_to_5000() -> Consolidate {
    Consolidate::new(Arc::new(editing(
        |r| json!([{ "text": "- The database port is 5000.", "remove": [id_of(r, "6000")], "cite": ["f1"], "why": "changed" }]),
    )))
}

const NOTE: &str = "- The database port is 6000.\n";

async fn written_today(by: Actor) -> Bed {
    let bed = Bed::with(&[]).await;
    bed.store.commit(Commit::by(by).with(Change::write("db.md".parse().unwrap(), NOTE))).await.unwrap();
    bed
}

#[tokio::test]
async fn an_old_log_does_not_replace_a_newer_line_whoever_wrote_or_moved_it() {
    for (actor, is_moved) in [(Actor::Host, false), (Actor::user("ada"), true), (Actor::session("other"), false)] {
        let bed = written_today(actor).await;
        if is_moved {
            assert!(bed.apply(&Edits(vec![write("db.md", ""), write("ports.md", NOTE)])).await.passed());
        }
        bed.record("s1", 1, [Event::user("db => The database port is 5000.")]).await;
        assert_eq!(held(&bed.apply(&port_to_5000()).await), [Check::Losses]);
        assert!(bed.notes().await.into_values().collect::<String>().contains("6000"));
    }
}

#[tokio::test]
async fn importing_a_note_does_not_make_it_new() {
    for (text, is_replaced) in [(NOTE, true), ("- The database port is 6000 (since 2026-06-01).\n", false)] {
        let (bed, dir) = (Bed::with(&[]).await, tempfile::tempdir().unwrap());
        std::fs::write(dir.path().join("db.md"), text).unwrap();
        folder::import(&bed.store, dir.path(), Commit::by(Actor::user("ada")), Overwrite::No).await.unwrap();
        bed.record("s1", 1, [Event::user("db => The database port is 5000.")]).await;
        bed.apply(&port_to_5000()).await;
        assert_eq!(bed.text("db.md").await.contains("5000"), is_replaced, "{text}");
    }
}

#[tokio::test]
async fn a_line_that_misreports_its_own_session_is_corrected() {
    for (then, is_corrected) in [("Thanks.", true), ("No wait, the database port is 6000.", false)] {
        let bed = written_today(Actor::session("s1")).await;
        bed.record("s1", 1, [Event::user("db => The database port is 5000."), Event::user(then)]).await;
        bed.apply(&port_to_5000()).await;
        assert_eq!(bed.text("db.md").await.contains("5000"), is_corrected, "{then}");
    }
}

#[tokio::test]
async fn each_line_of_an_edit_gets_its_own_quotes() {
    let bed = Bed::with(&[]).await;
    for (day, said) in [
        (1, "The budget is $1,200,000."),
        (2, "The budget is $800,000."),
        (3, "The budget is $1,000,000."),
        (4, "I really don't like bebop."),
    ] {
        bed.record(&format!("s{day}"), day, [Event::user(format!("Hello there, friend.\nplan => {said}"))]).await;
    }
    let text = "# Budget and music\n- Budget: $1,000,000\n- Dislikes bebop";
    let model = editing(move |_| json!([{ "path": "a.md", "text": text, "cite": ["f1", "f2", "f3", "f4"] }]));
    assert!(bed.apply(&Consolidate::new(Arc::new(model))).await.passed());
    let lines = history::blame(&bed.store, "a.md").await.unwrap();
    let quotes =
        Vec::from_iter(lines.iter().map(|line| Vec::from_iter(line.evidence.iter().map(|each| each.quote.as_str()))));
    assert_eq!(quotes, [vec![], vec!["plan => The budget is $1,000,000."], vec!["plan => I really don't like bebop."]]);
}

#[tokio::test]
async fn a_line_that_comes_back_is_not_blamed_on_the_quote_that_removed_it() {
    let bed = Bed::with(&[("db.md", NOTE)]).await;
    bed.record("s1", 1, [Event::user("db => The database port is 5000.")]).await;
    bed.apply(&port_to_5000()).await;
    bed.store.write("db.md", NOTE).await.unwrap();
    assert_eq!(history::blame(&bed.store, "db.md").await.unwrap()[0].evidence, []);
}

#[tokio::test]
async fn a_rule_and_its_reason_change_together() {
    let bed =
        Bed::with(&[("log.md", "Write long changelog entries.\n\n**Why:** Early releases needed explanation.\n")])
            .await;
    bed.record("s1", 1, [Event::user("log => Keep changelog entries short, people only skim them.")]).await;
    let model = editing(|r| {
        let (text, remove) =
            ("Keep changelog entries short.\n\n**Why:** People only skim them.", [id_of(r, "long"), id_of(r, "Early")]);
        json!([{ "text": text, "remove": remove, "cite": "f1", "why": "the rule changed" }])
    });
    assert_eq!(bed.apply(&Consolidate::new(Arc::new(model))).await.changes.len(), 1);
    assert_eq!(bed.text("log.md").await, "Keep changelog entries short.\n\n**Why:** People only skim them.\n");
}
