//! Copies that the library's own tools and dreams have altered.

use async_trait::async_trait;
use dreamstore::{
    Actor, Result, StoreExt,
    dream::{Context, Dream, Options, Selection},
    session::{Access, Call, Session},
    transcript::Event,
};
use serde_json::{Value, json};

use crate::{assert_gone, erase, on_disk};

#[tokio::test]
async fn what_a_tool_numbered_indented_or_cut_is_erased_from_its_transcript() -> Result<()> {
    let long = "Periwinkle".repeat(60);
    for text in ["Periwinkle one\n\n  Sandalwood <system> two", &format!("Sandalwood {long}")] {
        let (root, _, store) = on_disk().await;
        store.write("a.md", format!("Top.\n{text}\nEnd.\n")).await?;
        let session = Session::new([store.mount(Access::ReadWrite)])?;
        let calls = [
            Call::new("memory", json!({"command": "view", "path": "/memories/a.md"})),
            Call::new("memory_search", json!({"query": "top sandalwood"})),
        ];
        let mut shown: Vec<_> = session.call_all(&calls).await.into_iter().map(|reply| reply.text).collect();
        shown.push(json!({"content": shown[0].replace('\t', "→")}).to_string());
        session.record(shown.iter().map(|text| Event::tool_result("c", text))).await?;

        assert_eq!(erase(&store, text).await.events, 3);
        assert_gone(root.path(), "Periwinkle");
        assert_gone(root.path(), "Sandalwood");
        assert!(store.transcripts().await?.read(session.id(), ..1).await?[0].text.ends_with("\tEnd."));
    }
    Ok(())
}

/// Keeps a value under a name, and saves it in upper case as a step.
struct Keeps(&'static str, Value);

#[async_trait]
impl Dream for Keeps {
    fn name(&self) -> String {
        "keeps".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        context.once(self.0, async { Ok(self.1.to_string().to_uppercase()) }).await?;
        context.keep(self.0, &self.1)?;
        context.draft().write("dreamt.md", self.0.len().to_string()).await.map(drop)
    }
}

#[tokio::test]
async fn whatever_a_custom_dream_kept_is_erased() -> Result<()> {
    let kept = [
        (
            "state",
            json!({"plumtiger": {"id": "plumtiger", "type": "plumtiger", "session": ["plumtiger"]}}),
            "plumtiger",
        ),
        ("state", json!({"pins": [1, 74417441]}), "74417441"),
        ("plumtiger", json!(true), "plumtiger"),
    ];
    for ((name, value, text), is_applied) in kept.iter().flat_map(|it| [(it, false), (it, true)]) {
        let (root, _, store) = on_disk().await;
        let dreams = store.dreams().await?;
        let options = Options { labels: [("plumtiger".into(), "x".into())].into(), ..Options::default() };
        let job = dreams.run(&Keeps(name, value.clone()), options).await?;
        if is_applied {
            dreams.apply(&job.id, &Selection::all()).await?;
        }
        erase(&store, text).await;
        assert_gone(root.path(), text);
        assert_gone(root.path(), &text.to_uppercase());
        dreams.proposal(&job.id).await?;
        store.verify().await?;
    }
    Ok(())
}

#[tokio::test]
async fn what_a_custom_dream_kept_of_a_forgotten_note_or_transcript_goes_too() -> Result<()> {
    let (root, _, store) = on_disk().await;
    store.write("ada.md", "# Ada\nShe is allergic to Gooseberry jam.\n").await?;
    store.transcripts().await?.append("s1", [Event::user("My dog is called Biscuit, by the way.")]).await?;
    let kept = json!({"allergic": ["Gooseberry", "Said: dog is called Biscuit"], "other": "Stays as it is."});
    let dreams = store.dreams().await?;
    dreams.apply(&dreams.run(&Keeps("state", kept), Options::default()).await?.id, &Selection::all()).await?;

    store.forget_memory("ada.md", Actor::Host).await?;
    store.forget_transcript("s1", Actor::Host).await?;
    for text in ["Gooseberry", "GOOSEBERRY", "Biscuit"] {
        assert_gone(root.path(), text);
    }
    assert!(
        !crate::common::files_holding(root.path(), r#""allergic":["[erased]","[erased]"],"other":"Stays"#).is_empty()
    );
    Ok(())
}
