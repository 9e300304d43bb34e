use dreamstore::{
    StoreExt,
    search::{Filter, Request},
    transcript::Event,
};

use crate::{found, hits, may, names, open, record};

#[tokio::test]
async fn a_note_is_not_crowded_out_by_chatter() {
    let store = open("memory://").await;
    store.write("ops.md", "Staging listens on port 5433.").await.unwrap();
    let things = ["lint", "docs", "cache", "queue", "proxy", "login", "billing", "search", "mail", "cron"];
    for (session, first) in things.iter().enumerate() {
        let ask = |second| Event::user(format!("Which port has the staging database, for {first} and {second}?"));
        record(&store, &session.to_string(), things.map(ask)).await;
    }
    assert!(found(&store, "Which port has the staging database?").await[..5].contains(&"/ops.md".into()));
}

#[tokio::test]
async fn copies_count_once_and_the_latest_stands_for_them() {
    let store = open("memory://").await;
    for session in 0..15 {
        let copy = Event::user("Reminder: the deploy checklist is due.").at(may(session + 1));
        record(&store, &format!("s{session}"), vec![copy; 20]).await;
    }
    record(
        &store,
        "other",
        [Event::assistant("Ann keeps a checklist for each deploy in the green binder by the door.")],
    )
    .await;
    assert_eq!(found(&store, "deploy checklist").await, ["s14/@19", "other/@0"]);
}

#[tokio::test]
async fn another_value_speaker_or_path_makes_no_copy() {
    let store = open("memory://").await;
    let said = ["Ann paid 300.", "Ann paid 500.", "Ann never paid 500."].map(Event::user);
    record(&store, "s", said.into_iter().chain([Event::user("Ann paid 300.").named("Bo")])).await;
    for name in ["cy", "di"] {
        store.write(format!("{name}.md"), "Paid.").await.unwrap();
    }
    assert_eq!(found(&store, "paid").await.len(), 6);
}

#[tokio::test]
async fn a_replaced_statement_ranks_below_what_replaced_it() {
    let store = open("memory://").await;
    record(&store, "old", [Event::user("Our standup meeting time is 9:00.").at(may(1))]).await;
    record(
        &store,
        "new",
        [Event::user("The standup meeting has moved to 10:30, since Bo drives the children.").at(may(9))],
    )
    .await;
    record(&store, "asked", [Event::user("Has anyone changed the standup room?").at(may(12))]).await;
    assert_eq!(found(&store, "standup meeting time").await[..2], ["new/@0", "old/@0"]);
    store
        .write("team.md", "Each weekday the whole team holds its standup meeting at 11:00 in the kitchen.")
        .await
        .unwrap();
    assert_eq!(found(&store, "standup meeting time").await[..3], ["/team.md", "new/@0", "old/@0"]);
}

#[tokio::test]
async fn what_was_said_ranks_above_a_dump_and_a_long_answer() {
    let store = open("memory://").await;
    let dump: String = (0..400).map(|line| format!("{line}: retry_limit = config.upload(retry, {line})\n")).collect();
    let essay: String =
        (0..40).map(|part| format!("Point {part} on an upload and its retry is worth a look. ")).collect();
    record(&store, "a", [Event::tool_result("c", dump), Event::assistant(essay)]).await;
    record(&store, "b", [Event::user("I set the upload retry limit to four.")]).await;
    let found = found(&store, "What retry limit did I choose for uploads?").await;
    assert_eq!((&*found[0], found.len()), ("b/@0", 3));
}

#[tokio::test]
async fn relevance_tells_a_full_match_from_a_stray_word() {
    let store = open("memory://").await;
    store.write("a.md", "The ferry leaves the harbour at dawn.").await.unwrap();
    let words = async |query| hits(&store, query, &Filter::default()).await[0].relevance.unwrap().words;
    assert_eq!(words("When does the ferry leave?").await, 1.0);
    assert!(words("Who wrote the opera about a ferry captain?").await < 0.3);
}

#[tokio::test]
async fn one_session_can_be_left_out_before_the_limit() {
    let store = open("memory://").await;
    record(&store, "own", (0..300).map(|n| Event::user(format!("kiwi {n}")))).await;
    record(&store, "other", [Event::user("We once talked of a kiwi at great length.")]).await;
    let found = store.search().await.unwrap().find_with(&Request::new("kiwi").without_session("own")).await.unwrap();
    assert_eq!(names(&found.hits), ["other/@0"]);
}
