//! Deciding on single changes, and what comes of an owner's no.

use std::sync::Arc;

use dreamstore::{
    Actor, Change, Commit, Query, Store, StoreExt,
    dream::{Consolidate, Job, Options, Review, Selection, State, Tidy},
    history,
    testing::ScriptedModel,
    transcript::Event,
};
use serde_json::json;

use crate::{
    Bed, Cited,
    common::cli::Cli,
    script::{editing, material},
    write,
};

/// Changes 1 and 2 are to /ops.md and 3 to /tea.md; the others follow them.
fn filing() -> Arc<ScriptedModel> {
    Arc::new(editing(|r| match material(r).contains("f3|") {
        true => json!([
            { "path": "ops.md", "text": "# Operations\nf1\nf2" },
            { "path": "tea.md", "text": "f3" },
            { "path": "MEMORY.md", "text": "- [Operations](ops.md) — deploy on Fridays; port 8080", "cite": ["f1", "f2"] },
        ]),
        false => json!([{ "path": "ops.md", "text": "f1" }]),
    }))
}

async fn proposed() -> (Bed, Job) {
    let bed = Bed::with(&[]).await;
    let said = ["a => Deploy on Fridays.", "b => The port is 8080.", "c => Ada drinks green tea."];
    bed.record("s1", 1, said.map(Event::user)).await;
    let (job, _) = bed.propose(&Consolidate::new(filing())).await;
    (bed, job)
}

async fn states(bed: &Bed, job: &Job) -> Vec<String> {
    bed.dreams.proposal(&job.id).await.unwrap().changes.iter().take(3).map(|change| change.state.to_string()).collect()
}

async fn again(bed: &Bed, model: Arc<ScriptedModel>) -> Job {
    let options = Options { sessions: Some(vec!["s1".into()]), auto_apply: true, ..Options::default() };
    bed.dreams.run(&Consolidate::new(model), options).await.unwrap()
}

#[tokio::test]
async fn headings_and_the_index_follow_what_was_taken() {
    let (bed, job) = proposed().await;
    let taken = bed.dreams.apply(&job.id, &Selection::changes([1])).await.unwrap();
    assert_eq!((taken.review, taken.waiting), (Some(Review::Open), 2));
    assert_eq!(
        Vec::from_iter(bed.notes().await.into_values()),
        ["- [Operations](ops.md)\n", "# Operations\n- Deploy on Fridays.\n"]
    );

    bed.dreams.reject(&job.id, &Selection::changes([3]).because("private")).await.unwrap();
    let done = bed.dreams.apply(&job.id, &Selection::all().rewording(2, "- The admin port is 8080.")).await.unwrap();
    assert_eq!(bed.text("ops.md").await, "# Operations\n- Deploy on Fridays.\n- The admin port is 8080.\n");
    assert_eq!((done.review, bed.notes().await.len()), (Some(Review::Applied), 2));
    assert_eq!(states(&bed, &job).await, ["applied", "applied", "rejected: private"]);
    assert_eq!(history::blame(&bed.store, "ops.md").await.unwrap()[2].evidence[0].quote, "b => The port is 8080.");
    assert!(bed.dreams.reject(&job.id, &Selection::changes([1])).await.is_err());
    assert!(bed.dreams.apply(&job.id, &Selection::changes([99])).await.is_err());
}

#[tokio::test]
async fn a_rejected_reworded_deleted_or_corrected_claim_does_not_return() {
    for way in ["rejected", "reworded", "deleted", "corrected"] {
        let (bed, job) = proposed().await;
        let selection = Selection::changes([1]).because("only an idea");
        match way {
            "rejected" => drop(bed.dreams.reject(&job.id, &selection).await.unwrap()),
            "reworded" => drop(bed.dreams.apply(&job.id, &selection.rewording(1, "- Ship midweek.")).await.unwrap()),
            _ => {}
        }
        bed.dreams.apply(&job.id, &Selection::all()).await.unwrap();
        let edited = bed
            .text("ops.md")
            .await
            .replace("- Deploy on Fridays.\n", if way == "corrected" { "- Ship midweek.\n" } else { "" });
        let edit = Commit::by(Actor::user("ada"))
            .message("only an idea")
            .with(Change::write("ops.md".parse().unwrap(), edited));
        bed.store.commit(edit).await.unwrap();

        let model = filing();
        assert_eq!(again(&bed, model.clone()).await.waiting, 0, "{way}");
        assert!(!bed.text("ops.md").await.contains("Fridays"), "{way}");
        let told = material(&model.requests()[1]).to_owned();
        assert!(told.contains("REFUSED BY THE OWNER") && told.contains("only an idea"), "{way}: {told}");

        // Said again later, it is new evidence.
        bed.record("s2", 9, [Event::user("a => Deploy on Fridays.")]).await;
        bed.apply(&Consolidate::new(filing())).await;
        assert!(bed.text("ops.md").await.contains("Fridays"), "{way}");
    }
}

#[tokio::test]
async fn a_rejected_tidying_is_not_offered_again() {
    let bed = Bed::with(&[("scratch.md", "Doodles")]).await;
    let (job, _) = bed.propose(&Tidy).await;
    assert_eq!(bed.dreams.reject(&job.id, &Selection::all()).await.unwrap().review, Some(Review::Discarded));
    let (job, proposal) = bed.propose(&Tidy).await;
    assert_eq!((job.waiting, proposal.files), (0, Vec::new()));
}

#[tokio::test]
async fn each_change_shows_its_true_state() {
    let (bed, job) = proposed().await;
    bed.dreams.apply(&job.id, &Selection::all()).await.unwrap();
    let commit = bed.store.versions(&Query::default()).await.unwrap()[0].commit_id;
    history::revert(&bed.store, commit, Commit::by(Actor::user("ada")).message("No")).await.unwrap();
    assert_eq!(states(&bed, &job).await, ["applied, then undone by user:ada: No"; 3]);
    assert_eq!(bed.dreams.jobs().await.unwrap()[0].review, Some(Review::Reverted));

    let bed = Bed::with(&[("a.md", "colour blue\nsize small\n")]).await;
    let (job, _) = bed.propose(&Cited(vec![write("a.md", "colour red\nsize small\nshape round\n")])).await;
    bed.store.write("a.md", "colour green\nsize small\n").await.unwrap();
    assert_eq!(
        states(&bed, &job).await,
        ["conflicts: /a.md was edited since the dream, in the same lines", "proposed"]
    );
    assert!(bed.dreams.apply(&job.id, &Selection::all()).await.unwrap_err().to_string().contains("change 1"));
    bed.dreams.apply(&job.id, &Selection::changes([2])).await.unwrap();
    bed.dreams.discard(&job.id).await.unwrap();
    assert_eq!(
        (states(&bed, &job).await, bed.text("a.md").await.as_str()),
        (vec!["discarded".into(), "applied".into()], "colour green\nsize small\nshape round\n")
    );
}

#[tokio::test]
async fn taking_half_of_a_move_by_number_takes_the_other_half() {
    let bed = Bed::with(&[("a.md", "Keep.\nPort 5432\n")]).await;
    let (job, proposal) = bed.propose(&Cited(vec![write("a.md", "Keep.\n"), write("b.md", "Port 5432\n")])).await;
    assert_eq!(proposal.changes[0].needs, [2]);
    bed.dreams.apply(&job.id, &Selection::changes([1])).await.unwrap();
    assert!(bed.dreams.proposal(&job.id).await.unwrap().changes.iter().all(|change| change.state == State::Applied));
}

#[test]
fn the_command_takes_rewords_and_refuses_single_changes() {
    let cli = Cli::new();
    for name in ["a", "b", "c"] {
        cli.feed(&["write", "team", &format!("{name}.md")], format!("# Note {name}")).ok();
    }
    let job = cli.json(&["dream", "run", "team"]);
    let id = job["id"].as_str().unwrap();
    cli.run(&["dream", "apply", "team", id, "--change", "3"]).ok();
    cli.run(&["dream", "apply", "team", id, "--change", "1", "--reword", "- [Mine](a.md)"]).ok();
    cli.run(&["dream", "reject", "team", id, "--change", "2", "--reason", "scratch"]).ok();
    cli.run(&["dream", "apply", "team", id, "--change", "9"]).fails(1, "change 9");
    assert_eq!(cli.run(&["cat", "team", "MEMORY.md"]).ok(), "- [Mine](a.md)\n- [Note c](c.md)\n");
    let shown = cli.json(&["dream", "show", "team", id]);
    assert_eq!(
        (&shown["review"], &shown["changes"][1]["state"]),
        (&json!("applied"), &json!({ "is": "rejected", "reason": "scratch" }))
    );
}
