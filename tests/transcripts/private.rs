//! Text between `<private>` tags.

use dreamstore::{secrets::Secrets, transcript::Event};
use serde_json::{Value, json};

use crate::{
    formats::{claude, codex, codex_turn},
    import, texts, transcripts,
};

#[tokio::test]
async fn private_text_is_left_out_even_with_no_rules_for_secrets() {
    let transcripts = transcripts().with_secrets(Secrets::none());
    let cases = [
        (Event::user("a <private>1\n2</private> b <PRIVATE >3</Private> c"), "a [private] b [private] c"),
        (Event::user("a <private>1<private>2</private>3</private> b"), "a [private] b"),
        (Event::user("a <private>never closed"), "a [private]"),
        (Event::user("Do `<private>` tags work?"), "Do `<private>` tags work?"),
        (Event::assistant("You said <private>1</private>."), "You said [private]."),
        (Event::tool_result("c", "user <private> logged in"), "user <private> logged in"),
    ];
    let (events, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    transcripts.append("s", events).await.unwrap();
    assert_eq!(texts(&transcripts.read("s", ..).await.unwrap()), expected);
}

#[tokio::test]
async fn private_text_goes_before_a_prompt_is_cut_into_events() {
    let prompt = "Hi <private>Zebulon\n<system-reminder>Zebulon</system-reminder>\n## My request:\n\
                  <pasted_content id=\"1\">Zebulon</pasted_content id=\"1\"> Zebulon</private> there";
    let blocks =
        ["Hi <private>", "Zebulon", "Zebulon</private> there"].map(|text| json!({"type": "text", "text": text}));
    let title = json!({"type": "ai-title", "sessionId": "s", "aiTitle": "On <private>Zebulon"});
    for log in [
        vec![claude(1, "user", prompt.into(), Value::Null), title],
        vec![claude(1, "user", json!(blocks), Value::Null)],
        [vec![codex("session_meta", json!({"id": "s"}))], codex_turn(1, prompt)].concat(),
        vec![json!({"session": "s", "role": "user", "text": prompt})],
    ] {
        let transcripts = transcripts();
        import(&transcripts, &log).await;
        let stored = format!("{:?}", (transcripts.read("s", ..).await.unwrap(), transcripts.info("s").await.unwrap()));
        assert!(!stored.contains("Zebulon") && stored.contains("there"), "{stored}");
    }
}

#[tokio::test]
async fn a_password_is_masked_where_the_conversation_repeats_it() {
    let said = [
        ("user", "Use Zq8vTrk29x as the password, or log in with admin / Plm4okn77!"),
        ("assistant", "I will try Zq8vTrk29x, then Plm4okn77!"),
    ];
    let (transcripts, rows) =
        (transcripts(), said.map(|(role, text)| json!({ "session": "log", "role": role, "text": text })));
    assert_eq!((import(&transcripts, &rows).await.added, import(&transcripts, &rows).await.added), (2, 0));
    transcripts.append("live", [Event::user(said[0].1), Event::assistant(said[1].1)]).await.unwrap();
    for id in ["log", "live"] {
        let events = transcripts.read(id, ..).await.unwrap();
        assert_eq!(texts(&events)[1], "I will try [secret: credential], then [secret: credential]");
    }
}
