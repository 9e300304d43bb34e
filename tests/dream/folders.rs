//! Users who share a store, each in a folder of their own.

use std::sync::Arc;

use dreamstore::{
    Actor, Error,
    dream::{Check, Consolidate, Folders, JobStatus, Options, Selection, State, Tidy},
    erase::{Erasure, Needle},
    session::{Access, Call, Session},
    testing::ScriptedModel,
    transcript::Event,
};
use serde_json::json;

use crate::{
    Bed, Cited, held,
    script::{editing, faithful, id_of, is_reading, material, read},
    write,
};

fn session(bed: &Bed, user: &str) -> Session {
    Session::new([bed.store.mount(Access::ReadWrite).within(format!("users/{user}").parse().unwrap())]).unwrap()
}

/// Alice and Bob each have a profile, and have each said something new.
async fn two_users() -> Bed {
    let bed = Bed::with(&[
        ("handbook.md", "- The office opens at nine.\n"),
        ("users/alice/profile.md", "- Drinks oolong every morning.\n"),
        ("users/bob/profile.md", "- Drinks espresso every morning.\n"),
    ])
    .await;
    session(&bed, "alice")
        .with_id("a1")
        .record([Event::user("drinks => Drinks rooibos every morning.")])
        .await
        .unwrap();
    session(&bed, "bob").with_id("b1").record([Event::user("pets => Keeps a tortoise.")]).await.unwrap();
    bed
}

fn only(user: &str) -> Options {
    Options { folders: Folders::Only(format!("users/{user}").parse().unwrap()), auto_apply: true, ..Options::default() }
}

fn requests(model: &ScriptedModel) -> Vec<String> {
    model.requests().iter().map(|request| material(request).to_owned()).collect()
}

fn mixes(request: &str) -> bool {
    let has = |words: &[&str]| usize::from(words.iter().any(|word| request.contains(word)));
    has(&["oolong", "rooibos", "alice"]) + has(&["espresso", "tortoise", "bob"]) + has(&["office", "parking"]) > 1
}

#[tokio::test]
async fn one_dream_learns_for_each_folder_and_shows_the_model_one_at_a_time() {
    let bed = two_users().await;
    bed.record("host", 1, [Event::user("site => Free parking is behind the shop.")]).await;
    let model = Arc::new(editing(|request| match material(request) {
        text if text.contains("rooibos") => {
            json!([{ "path": "/profile.md", "text": "f1", "remove": [id_of(request, "oolong")], "why": "changed" }])
        }
        text if text.contains("tortoise") => json!([{ "path": "/pets.md", "text": "f1" }]),
        _ => json!([{ "path": "/handbook.md", "text": "f1" }]),
    }));
    let estimate = bed.dreams.estimate(&Consolidate::new(model.clone()), Options::default()).await.unwrap();
    let proposal = bed.apply(&Consolidate::new(model.clone())).await;

    assert!(proposal.passed(), "{:?}", proposal.held);
    assert_eq!(requests(&model).iter().find(|request| mixes(request)), None);
    assert_eq!((estimate.calls, model.requests().len()), (6, 6));
    let expected = [
        ("/handbook.md", "- The office opens at nine.\n- Free parking is behind the shop.\n"),
        ("/users/alice/profile.md", "- Drinks rooibos every morning.\n"),
        ("/users/bob/MEMORY.md", "- [pets.md](pets.md)\n"),
        ("/users/bob/pets.md", "- Keeps a tortoise.\n"),
        ("/users/bob/profile.md", "- Drinks espresso every morning.\n"),
    ];
    assert_eq!(bed.notes().await, expected.map(|(path, text)| (path.into(), text.into())).into());
    assert_eq!(Vec::from_iter(proposal.changes.iter().map(|change| change.number)), [1, 2, 3, 4]);
    assert!(session(&bed, "bob").context().await.unwrap().contains("pets.md"));

    bed.propose(&Consolidate::new(model.clone())).await;
    assert_eq!(model.requests().len(), 6, "nothing is new");
}

#[tokio::test]
async fn a_dream_can_be_confined_to_one_folder_or_take_them_together() {
    let (bed, model) = (two_users().await, faithful());
    let dream = Consolidate::new(model.clone());
    for _ in 0..2 {
        bed.dreams.run(&dream, only("bob")).await.unwrap();
        assert_eq!(model.requests().len(), 2);
    }
    assert!(requests(&model).iter().all(|request| request.contains("tortoise") && !mixes(request)));
    assert_eq!(bed.text("users/bob/Keeps.md").await, "- Keeps a tortoise.\n");
    assert_eq!(bed.dreams.unread().await.unwrap()[0].session, "a1");

    let anothers = Options { sessions: Some(vec!["a1".into()]), ..only("bob") };
    assert!(matches!(bed.dreams.run(&dream, anothers).await, Err(Error::NotFound(_))));

    bed.dreams.run(&dream, Options { folders: Folders::Together, ..Options::default() }).await.unwrap();
    assert!(requests(&model).iter().any(|request| mixes(request)));
}

#[tokio::test]
async fn a_folder_that_was_only_written_to_is_kept_apart_and_so_is_one_inside_it() {
    let bed = Bed::with(&[]).await;
    for user in ["alice", "alice/child", "bob"] {
        let create = json!({"command": "create", "path": "/memories/leave.md", "file_text": "# Leave\n- On leave.\n"});
        assert!(!session(&bed, user).memory(create).await.is_error);
    }
    bed.apply(&Tidy).await;
    let notes = bed.notes().await;
    assert_eq!(notes.len(), 6, "{notes:?}");
    for user in ["alice", "alice/child", "bob"] {
        assert_eq!(notes[&format!("/users/{user}/MEMORY.md")], "- [Leave](leave.md)\n");
    }
}

#[tokio::test]
async fn a_pass_over_the_rest_cannot_write_into_a_folder() {
    let bed = two_users().await;
    let dream = Cited(vec![write("users/bob/new.md", "- The office opens at nine.\n")]);
    let options = Options { folders: Folders::Only("/".parse().unwrap()), ..Options::default() };
    let job = bed.dreams.run(&dream, options).await.unwrap();
    assert_eq!(held(&bed.dreams.proposal(&job.id).await.unwrap()), [Check::Form]);
}

#[tokio::test]
async fn a_model_that_fails_on_one_user_does_not_hold_up_the_others() {
    let bed = two_users().await;
    let model = ScriptedModel::new(|request| match material(request).contains("rooibos") {
        true => Ok("I cannot help with that.".into()),
        false if is_reading(request) => Ok(read(request).to_string()),
        false => Ok(json!({ "edits": [{ "path": "/pets.md", "text": "f1" }] }).to_string()),
    });
    let dream = Consolidate::new(Arc::new(model));
    let proposal = bed.apply(&dream).await;
    assert!(proposal.remarks[0].starts_with("/users/alice/ is left for the next dream"), "{:?}", proposal.remarks);
    assert_eq!(bed.text("users/bob/pets.md").await, "- Keeps a tortoise.\n");
    assert_eq!(bed.dreams.unread().await.unwrap()[0].session, "a1");
    assert_eq!(bed.dreams.run(&dream, Options::default()).await.unwrap().status, JobStatus::Failed);
}

#[tokio::test]
async fn single_changes_are_reviewed_under_their_stored_paths_and_a_refusal_sticks() {
    let (bed, model) = (two_users().await, faithful());
    let (job, proposal) = bed.propose(&Consolidate::new(model.clone())).await;
    let number = |path| proposal.changes.iter().find(|change| change.path.as_str() == path).unwrap().number;
    bed.dreams
        .reject(&job.id, &Selection::changes([number("/users/alice/Drinks.md")]).because("a whim"))
        .await
        .unwrap();
    let reworded = Selection::changes([]).rewording(number("/users/bob/Keeps.md"), "- Keeps a turtle.");
    bed.dreams.apply(&job.id, &reworded).await.unwrap();
    assert_eq!(bed.text("users/bob/Keeps.md").await, "- Keeps a turtle.\n");
    assert!(bed.text("users/bob/MEMORY.md").await.contains("](Keeps.md)"));

    let again = Options { sessions: Some(vec!["a1".into(), "b1".into()]), ..Options::default() };
    let job = bed.dreams.run(&Consolidate::new(model.clone()), again).await.unwrap();
    let changes = bed.dreams.proposal(&job.id).await.unwrap().changes;
    assert!(matches!(&changes[0].state, State::Rejected { .. }), "{changes:?}");
    let told: Vec<_> = requests(&model).into_iter().filter(|request| request.contains("a whim")).collect();
    assert!(!told.is_empty() && told.iter().all(|request| !mixes(request)), "{told:?}");
}

#[tokio::test]
async fn a_session_finds_its_own_folders_transcripts_and_no_others() {
    let bed = two_users().await;
    bed.record("host", 1, [Event::user("The tortoise drinks rooibos.")]).await;
    let alice = session(&bed, "alice");
    let call = async |name: &str, input| alice.call(&Call::new(name, input)).await;
    for mode in ["ranked", "exact"] {
        let found = call("memory_search", json!({"query": "rooibos", "mode": mode})).await.text;
        assert!(found.contains("session a1") && !found.contains("tortoise"), "{found}");
        assert_eq!(call("memory_search", json!({"query": "tortoise", "mode": mode})).await.text, "Nothing matches.");
    }
    assert!(call("memory_transcript", json!({"session": "a1"})).await.text.contains("rooibos"));
    for other in [json!({"session": "b1"}), json!({"session": "b1", "event": "@0"}), json!({"session": "host"})] {
        assert!(call("memory_transcript", other).await.is_error);
    }
    let days = call("memory_transcript", json!({"since": "2020-01-01"})).await.text;
    assert!(days.contains("a1") && !days.contains("tortoise"), "{days}");
    assert_eq!(alice.recall("Who keeps a tortoise?", 1000).await.unwrap().text, "");
    assert!(session(&bed, "bob").recall("Who keeps a tortoise?", 1000).await.unwrap().text.contains("session b1"));
}

#[tokio::test]
async fn a_transcript_stays_in_its_folder() {
    let bed = two_users().await;
    let (all, said) = (bed.store.transcripts().await.unwrap(), || [Event::user("Hello.")]);
    let whole = Session::new([bed.store.mount(Access::ReadWrite)]).unwrap();
    bed.record("old", 1, said()).await;
    for stranger in [session(&bed, "bob").with_id("a1"), whole.with_id("a1"), session(&bed, "bob").with_id("old")] {
        assert!(stranger.record(said()).await.unwrap_err().to_string().contains("does not belong"));
    }
    all.describe("old", |details| details.folder = Some("users/bob".into())).await.unwrap();
    session(&bed, "bob").with_id("old").record(said()).await.unwrap();

    // With several mounts, it is the folder that the session may write to.
    let mount =
        |name: &str, access| bed.store.mount(access).named(name).within(format!("users/{name}").parse().unwrap());
    let two = |access| Session::new([mount("shared", access), mount("bob", Access::ReadWrite)]).unwrap();
    two(Access::ReadOnly).with_id("b2").record_to(all.clone()).record(said()).await.unwrap();
    assert!(two(Access::ReadWrite).record_to(all.clone()).record(said()).await.is_err());
    let bobs = all.clone().within("users/bob".parse().unwrap());
    two(Access::ReadWrite).with_id("b3").record_to(bobs.clone()).record(said()).await.unwrap();

    bed.store.forget_transcript("b1", Actor::Host).await.unwrap();
    assert_eq!(Vec::from_iter(bobs.list().await.unwrap().into_iter().map(|info| info.id)), ["b2", "b3", "old"]);
}

#[tokio::test]
async fn erasing_a_users_name_leaves_their_folder_apart() {
    let (bed, model) = (two_users().await, faithful());
    assert!(bed.store.erase(&Erasure::of(Needle::text("alice").unwrap())).await.unwrap().is_complete());
    bed.apply(&Consolidate::new(model.clone())).await;
    assert_eq!(requests(&model).iter().find(|request| mixes(request)), None);
    let learnt = bed.notes().await.into_keys().find(|path| path.ends_with("Drinks.md")).unwrap();
    assert!(bed.notes().await[&learnt.replace("Drinks", "profile")].contains("oolong"), "{learnt}");
}

#[tokio::test]
async fn forgetting_a_folder_takes_its_transcripts_and_its_name() {
    let bed = two_users().await;
    let forgotten = bed.store.forget_folder(&"users/alice".parse().unwrap(), Actor::Host).await.unwrap();
    assert_eq!((forgotten.versions, forgotten.events), (1, 1));
    for text in ["alice", "rooibos"] {
        let left = bed.store.erase(&Erasure::of(Needle::text(text).unwrap()).dry_run(true)).await.unwrap();
        assert_eq!((left.versions, left.events, left.records), (0, 0, 0), "{text}");
    }
    assert_eq!(bed.dreams.unread().await.unwrap()[0].session, "b1");
}
