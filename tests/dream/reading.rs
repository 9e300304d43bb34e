//! What the reader of transcripts is shown.

use std::sync::Arc;

use dreamstore::{
    dream::{Consolidate, Limits, Options},
    history,
    testing::ScriptedModel,
    transcript::Event,
};
use serde_json::json;

use crate::{
    Bed,
    script::{self, events, faithful, is_reading, lines, material},
};

fn bash(id: &str, command: &str, output: &str) -> [Event; 2] {
    [Event::tool_call(id, "Bash", json!({ "command": command })), Event::tool_result(id, output)]
}

fn session() -> Vec<Event> {
    let noise = "ok   some/package 0.01s\n".repeat(200);
    let [failing, output] = bash("2", "make test", &format!("{noise}error: DATABASE_URL is not set\n{noise}"));
    let file = [
        Event::tool_call("1", "Read", r#"{"file_path":"a.rs"}"#),
        Event::tool_result("1", format!("{noise}The queue holds 64 jobs.\n{noise}")),
    ];
    [
        vec![Event::user(
            "Please get the tests to pass again, they have been failing since this morning for no reason.",
        )],
        file.into(),
        vec![failing, output.failed(true)],
        bash("3", "make test-db", &noise).into(),
        bash("4", "git status", &noise).into(),
    ]
    .concat()
}

#[tokio::test]
async fn the_agents_listings_and_announcements_are_left_out_and_a_persons_are_not() {
    let (bed, model) = (Bed::with(&[]).await, faithful());
    let code = |name: &str| format!("Here:\n```\n{0}{name}\n{0}```\nThat is all.", "let x = 1;\n".repeat(50));
    let events = [
        Event::user(code("pasted")),
        Event::assistant("Let me look:"),
        Event::tool_call("c1", "read", "a.rs"),
        Event::tool_result("c1", "fn a() {}"),
        Event::assistant("Now I'll read b.rs:"),
        Event::tool_call("c2", "read", "b.rs"),
        Event::tool_result("c2", "fn b() {}"),
        Event::assistant(code("listed")),
    ];
    bed.record("s1", 1, events).await;
    bed.propose(&Consolidate::new(model.clone())).await;
    let shown = material(&model.requests()[0]).to_owned();
    let has = ["pasted", "Let me look", "listed", "Now I'll"].map(|text| shown.contains(text));
    assert_eq!((has, shown.matches("That is all.").count()), ([true, true, false, false], 2), "{shown}");
}

#[tokio::test]
async fn of_tool_traffic_it_sees_a_failure_and_what_then_worked() {
    let (bed, model) = (Bed::with(&[]).await, faithful());
    bed.record("s1", 1, session()).await;
    bed.apply(&Consolidate::new(model.clone())).await;
    let shown = Vec::from_iter(events(&model.requests()[0]).skip(1).map(|(_, _, text)| text));
    assert_eq!(shown, ["make test", "error: DATABASE_URL is not set\n[… rest cut]", "make test-db"]);
}

#[tokio::test]
async fn it_can_open_an_event_and_name_events_in_place_of_quotes() {
    let bed = Bed::with(&[]).await;
    bed.record("s1", 1, session()).await;
    let model = ScriptedModel::new(|r| {
        let answer = match (is_reading(r), material(r).contains("64 jobs")) {
            (true, false) => json!({ "findings": [], "open": [2] }),
            (true, true) => json!({ "findings": [{ "fact": "The queue holds 64 jobs.", "from": [2] }] }),
            _ => json!({ "edits": script::file(r) }),
        };
        Ok(answer.to_string())
    });
    bed.apply(&Consolidate::new(Arc::new(model))).await;
    let line = history::blame(&bed.store, "The.md").await.unwrap().remove(0);
    assert_eq!(
        (line.text.as_str(), line.evidence[0].quote.as_str()),
        ("- The queue holds 64 jobs. [from tool output]", "The queue holds 64 jobs.")
    );
}

#[tokio::test]
async fn speakers_have_their_names_and_their_own_day_and_results_follow_calls() {
    let (bed, model) =
        (Bed::with(&[("team.md", "# People\n## Design\n- Ann leads design.\n- Bob draws.\n")]).await, faithful());
    let [call, result] = bash("1", "date", "Friday");
    let said = [Event::user("Ann leads design no more.").named("Cy"), result, call]
        .map(|event| event.with_offset(jiff::tz::offset(13)));
    bed.record("s1", 8, said).await;
    bed.apply(&Consolidate::new(model.clone())).await;
    let expected = r###"ALREADY IN MEMORY
NOTE /team.md
"## Design"
"- Ann leads design."

RECORDS
SESSION "s1" Sat 2026-05-09 01:00
0 user "Cy": "Ann leads design no more."
2 tool_call "Bash": "date"
1 tool_result"###;
    assert!(material(&model.requests()[0]).starts_with(expected), "{}", material(&model.requests()[0]));
}

#[tokio::test]
async fn sessions_are_cut_between_exchanges() {
    let (bed, model) = (Bed::with(&[]).await, faithful());
    bed.record(
        "s1",
        1,
        (0..12).flat_map(|_| [Event::user("Why? ".repeat(150)), Event::assistant("because ".repeat(260))]),
    )
    .await;
    let options = Options { limits: Limits { window: 8000, ..Limits::default() }, ..Options::default() };
    bed.dreams.run(&Consolidate::new(model.clone()), options).await.unwrap();
    let requests = model.requests();
    assert!(requests.len() > 2 && requests.iter().all(|request| events(request).next().unwrap().1 == "user"));
}

#[tokio::test]
async fn a_change_and_its_reversal_both_count_and_the_last_stands_last() {
    let (bed, model) = (Bed::with(&[]).await, faithful());
    for (day, said) in [(1, "Invite Ann."), (2, "Do not invite Ann."), (3, "Invite Ann.")] {
        bed.record(&format!("s{day}"), day, [Event::user(format!("guests => {said}"))]).await;
    }
    bed.propose(&Consolidate::new(model.clone())).await;
    let requests = model.requests();
    let shown = Vec::from_iter(lines(&requests[1]).map(|(_, label)| label));
    assert_eq!(
        shown,
        ["2026-05-02 user, fact: Do not invite Ann.", "2026-05-03 user in 2 sessions, fact: Invite Ann."]
    );
}

#[tokio::test]
async fn a_first_dream_can_start_small() {
    let bed = Bed::with(&[]).await;
    for day in [1, 9] {
        bed.record(&format!("s{day}"), day, [Event::user("Hello.")]).await;
    }
    let options = Options { since: "2026-05-05T00:00:00Z".parse().ok(), ..Options::default() };
    bed.dreams.run(&Consolidate::new(faithful()), options).await.unwrap();
    assert_eq!(Vec::from_iter(bed.dreams.unread().await.unwrap().into_iter().map(|span| span.session)), ["s1"]);
}

#[tokio::test]
async fn the_dot_of_a_day_does_not_cut_a_quote() {
    let bed = Bed::with(&[]).await;
    let said = "Dafür fahren wir 11.–13. September nach Triest.";
    bed.record("s", 21, [Event::user(format!("Danke. {said}"))]).await;
    let model = ScriptedModel::new(|request| {
        let finding = json!({ "fact": "Fahren vom 2026-09-11 bis 2026-09-13 nach Triest.", "from": [0] });
        let edit = json!({ "path": "reisen.md", "text": "f1" });
        Ok(json!({ "findings": if is_reading(request) { vec![finding] } else { vec![] }, "edits": [edit] }).to_string())
    });
    let (_, proposal) = bed.propose(&Consolidate::new(Arc::new(model))).await;
    assert!(proposal.passed(), "{:?}", proposal.held);
    assert!(proposal.changes.iter().flat_map(|change| &change.evidence).any(|each| each.quote.contains(said)));
}

#[tokio::test]
async fn a_denial_is_quoted_by_the_sentence_that_denies() {
    let bed = Bed::with(&[]).await;
    let denial = "That library doesn't use credential helpers.";
    let said = format!("Fetch with the git CLI and skip the library, then git will use credential helpers. {denial}");
    bed.record("s", 21, [Event::user(said)]).await;
    let model = ScriptedModel::new(|request| {
        let finding =
            json!({ "fact": "Fetch with the git CLI; the library doesn't use credential helpers.", "from": [0] });
        let edit = json!({ "path": "git.md", "text": "f1" });
        Ok(json!({ "findings": if is_reading(request) { vec![finding] } else { vec![] }, "edits": [edit] }).to_string())
    });
    let (_, proposal) = bed.propose(&Consolidate::new(Arc::new(model))).await;
    assert!(proposal.passed(), "{:?}", proposal.held);
    assert!(proposal.changes.iter().flat_map(|change| &change.evidence).any(|each| each.quote.contains(denial)));
}
