use dreamstore::{
    StoreExt,
    search::Filter,
    transcript::{Event, Role},
};

use crate::{NOTHING, found, hits, names, open, record};

#[tokio::test]
async fn a_question_finds_its_answer_and_words_find_only_themselves() {
    let store = open("memory://").await;
    // Two sessions recorded at once, with searches between, scatter each over the index.
    for (session, text) in [
        ("s1", "Which database should billing use?"),
        ("s2", "Lunch is at noon."),
        ("s1", "Postgres, because of its constraints."),
        ("s2", "See you there."),
    ] {
        record(&store, session, [Event::user(text)]).await;
        found(&store, "anything").await;
    }
    assert_eq!(found(&store, "What database does billing use?").await, ["s1/@0", "s1/@1"]);
    assert_eq!(found(&store, "billing database").await, ["s1/@0"]);
}

#[tokio::test]
async fn a_named_speaker_or_date_decides_between_like_events() {
    let store = open("memory://").await;
    for (session, name, day) in [("a", "Ann", "05-08"), ("b", "Bo", "05-20"), ("c", "Cy", "06-08")] {
        let time: jiff::Timestamp = format!("2026-{day}T12:00:00Z").parse().unwrap();
        record(&store, session, [Event::user("I adopted a cat.").named(name).at(time)]).await;
    }
    for (query, session) in
        [("What did Bo adopt?", "b"), ("cat in June", "c"), ("cat on May 20th", "b"), ("cat 2026-06-08", "c")]
    {
        assert_eq!(found(&store, query).await[0], format!("{session}/@0"), "{query}");
    }
}

#[tokio::test]
async fn filters_choose_events_and_hide_what_only_repeats() {
    let store = open("memory://").await;
    let time: jiff::Timestamp = "2020-01-01T00:00:00Z".parse().unwrap();
    store.write("kiwi.md", "kiwi").await.unwrap();
    record(&store, "s1", [Event::context("kiwi"), Event::user("kiwi").at(time), Event::assistant("kiwi")]).await;
    record(&store, "s/2", [Event::tool_call("c", "bash", serde_json::json!({ "command": "ls\nkiwi" }))]).await;

    let any = Filter::default;
    let search = store.search().await.unwrap();
    for (filter, expected) in [
        (any(), &["/kiwi.md", "s/2/@0", "s1/@1", "s1/@2"][..]),
        (Filter::notes(Default::default()), &["/kiwi.md"]),
        (Filter { session: Some("s/2".into()), ..any() }, &["s/2/@0"]),
        (Filter { role: Some(Role::Assistant), ..any() }, &["s1/@2"]),
        (Filter { role: Some(Role::Context), ..any() }, &["s1/@0"]),
        (Filter { since: Some(time), until: Some(time), ..any() }, &["s1/@1"]),
    ] {
        let mut ranked = names(&hits(&store, "kiwi", &filter).await);
        ranked.sort();
        assert_eq!(ranked, expected, "{filter:?}");
        let pattern = dreamstore::search::Pattern::exact("kiwi").unwrap();
        assert_eq!(names(&search.grep(&pattern, &filter, 10).await.unwrap()), expected, "{filter:?}");
    }
    assert_eq!(found(&store, "role text").await, NOTHING);
}

#[tokio::test]
async fn an_event_can_be_read_with_its_neighbours() {
    let store = open("memory://").await;
    record(&store, "s1", ["one", "two", "three", "four"].map(|text| Event::user(text).with_id(text))).await;
    let search = store.search().await.unwrap();
    let hit = hits(&store, "three", &Filter::default()).await.remove(0);
    assert_eq!(names(&search.around(&hit.address, 1).await.unwrap()), ["s1/two", "s1/three", "s1/four"]);
    assert_eq!(names(&search.around_event("s1", "one", 1).await.unwrap()), ["s1/one", "s1/two"]);
    assert!(matches!(search.around_event("s1", "five", 1).await, Err(dreamstore::Error::NotFound(_))));
}
