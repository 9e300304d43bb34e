//! Two workspaces on top of the backend, with sessions, search, dreams and erasure.

use std::sync::Arc;

use futures_util::{TryStreamExt, future::join_all};
use serde_json::json;

use super::Backends;
use crate::{
    Actor, Error, NamedStore, Query, Result, Store, StoreExt, Workspace,
    backend::Open,
    dream::{Context, Dream, Options, Selection, edits::Editor},
    erase::{self, Erasure, Needle, Retention},
    history,
    search::{Filter, Hit, Pattern},
    session::{Access, Session},
    testing::{ScriptedModel, conformance::assert_refused},
    transcript::Event,
};

async fn workspaces([one, other]: Backends) -> Result<[Workspace; 2]> {
    Ok([Workspace::on(one, Open::Create).await?, Workspace::on(other, Open::Existing).await?])
}

/// Makes the store `team`, and opens it in both workspaces.
async fn team([one, other]: &[Workspace; 2]) -> Result<[NamedStore; 2]> {
    Ok([one.create("team").await?, other.store("team").await?])
}

pub async fn workspaces_share_their_stores(backends: Backends) -> Result<()> {
    assert_refused!(Workspace::on(backends[0].clone(), Open::Existing).await, NotFound);
    let workspaces = workspaces(backends.clone()).await?;
    let racers = workspaces.iter().cycle().take(6).map(|workspace| workspace.open_or_create("team"));
    let stores = join_all(racers).await.into_iter().collect::<Result<Vec<_>>>()?;
    assert!(stores.iter().all(|store| store.id() == stores[0].id()));
    stores[0].write("a", "1").await?;
    workspaces[0].archive("team").await?;
    assert_refused!(stores[1].write("a", "2").await, Archived);

    let reading = Workspace::on(backends[1].clone(), Open::ReadOnly).await?;
    assert_eq!(reading.stores().await?.len(), 1);
    assert_eq!(reading.store("team").await?.read("a").await?.text, "1");
    assert_refused!(reading.create("other").await, ReadOnly);
    Ok(())
}

pub async fn the_handles_of_a_deleted_store_stop_working(backends: Backends) -> Result<()> {
    let workspaces = workspaces(backends.clone()).await?;
    let handles = team(&workspaces).await?;
    handles[1].write("a", "1").await?;
    let transcripts = handles[1].transcripts().await?;
    transcripts.append("s1", [Event::user("Hello.")]).await?;
    workspaces[0].delete("team").await?;
    assert_refused!(handles[0].read("a").await, StoreDeleted);
    for handle in &handles {
        assert_refused!(handle.write("a", "2").await, StoreDeleted);
        assert_refused!(handle.read("a").await, StoreDeleted);
    }
    assert_refused!(transcripts.append("s1", [Event::user("Anyone there?")]).await, StoreDeleted);
    assert_refused!(workspaces[1].store("team").await, NotFound);
    assert_refused!(backends[1].open(handles[0].id(), Open::Existing).await, NotFound);
    assert!(workspaces[1].open_or_create("team").await?.get("a").await?.is_none());
    Ok(())
}

pub async fn sessions_share_notes_and_transcripts(backends: Backends) -> Result<()> {
    let [here, there] = team(&workspaces(backends).await?).await?;
    let first = Session::new([here.mount(Access::ReadWrite)])?.with_id("s1");
    let create =
        json!({"command": "create", "path": "/memories/MEMORY.md", "file_text": "- Deploy with make deploy.\n"});
    assert!(!first.memory(create).await.is_error);
    let view = json!({"command": "view", "path": "/memories/MEMORY.md"});
    assert!(first.memory(view.clone()).await.text.contains("make deploy"));
    first.record([Event::user("Remember how we deploy.")]).await?;

    let second = Session::new([there.mount(Access::ReadWrite)])?.with_id("s2");
    assert!(second.context().await?.contains("Deploy with make deploy."));
    let edit = json!({"command": "str_replace", "path": "/memories/MEMORY.md", "old_str": "make deploy", "new_str": "make ship"});
    assert!(!second.memory(edit).await.is_error);
    assert!(first.memory(view).await.text.contains("make ship"));
    assert_eq!(here.read("MEMORY.md").await?.record.created_by, Actor::session("s2"));
    let recorded = there.transcripts().await?.read("s1", ..).await?;
    assert!(recorded.iter().any(|event| event.text == "Remember how we deploy."));
    Ok(())
}

/// The passages that hold `word`, by grep and, if there is one, by the index.
async fn search(store: &NamedStore, word: &str) -> Result<Vec<String>> {
    let sorted = |hits: Vec<Hit>| {
        let mut passages: Vec<_> = hits.into_iter().map(|hit| hit.snippet).collect();
        passages.sort();
        passages
    };
    let search = store.search().await?;
    let found = sorted(search.grep(&Pattern::regex(word)?, &Filter::default(), 10).await?);
    #[cfg(feature = "search")]
    assert_eq!(sorted(search.find(word, &Filter::default(), 10).await?), found);
    Ok(found)
}

pub async fn search_follows_other_writers(backends: Backends) -> Result<()> {
    let [writer, reader] = team(&workspaces(backends).await?).await?;
    writer.write("pets.md", "Ada has a tortoise.").await?;
    assert_eq!(search(&reader, "tortoise").await?, ["Ada has a tortoise."]);
    writer.transcripts().await?.append("s1", [Event::user("My tortoise ran away.")]).await?;
    assert_eq!(search(&reader, "tortoise").await?, ["Ada has a tortoise.", "My tortoise ran away."]);
    writer.delete("pets.md").await?;
    assert_eq!(search(&reader, "tortoise").await?, ["My tortoise ran away."]);
    Ok(())
}

/// Has a scripted model change one line of a note, citing the first event.
struct Correction;

#[async_trait::async_trait]
impl Dream for Correction {
    fn name(&self) -> String {
        "correction".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let edit = json!({"path": "ops.md", "text": "- Keep backups for 30 days.", "remove": ["n1.1"], "cite": ["s1.1"], "why": "longer"});
        let model = ScriptedModel::new(move |_| Ok(json!({"edits": [edit]}).to_string()));
        for span in context.unread().await? {
            let mut editor = Editor::new(context, &model, "Keep /ops.md true.").await?;
            editor.show_note("ops.md").await?;
            let shown = editor.show_events(&span).await?;
            editor.edit().await?;
            context.mark_read([shown]);
        }
        Ok(())
    }
}

pub async fn a_dream_is_proposed_and_applied(backends: Backends) -> Result<()> {
    let [dreamer, reviewer] = team(&workspaces(backends).await?).await?;
    reviewer.write("ops.md", "- Keep backups for 7 days.\n").await?;
    reviewer.transcripts().await?.append("monday", [Event::user("Let's keep backups for 30 days.")]).await?;
    let job = dreamer.dreams().await?.run(&Correction, Options::default()).await?;
    assert!(job.error.is_none(), "{:?}", job.error);
    assert_eq!(reviewer.read("ops.md").await?.text, "- Keep backups for 7 days.\n");
    reviewer.dreams().await?.apply(&job.id, &Selection::all()).await?;
    assert_eq!(dreamer.read("ops.md").await?.text, "- Keep backups for 30 days.\n");
    let blamed = history::blame(&dreamer, "ops.md").await?;
    assert!(blamed[0].evidence.iter().any(|evidence| evidence.quote.contains("30 days")));
    dreamer.verify().await.map(drop)
}

/// Whether any record or content of `store` holds `text`, even that of a version which claims to have none.
async fn holds(store: &dyn Store, text: &str) -> Result<bool> {
    let records = store.pages(Query::since(0)).try_concat().await?;
    let contents = store.contents(&records.iter().map(|record| record.id).collect::<Vec<_>>()).await?;
    Ok(format!("{records:?} {contents:?}").contains(text))
}

pub async fn erasure_reaches_history_transcripts_and_forks(backends: Backends) -> Result<()> {
    let workspaces = workspaces(backends).await?;
    let [eraser, reader] = team(&workspaces).await?;
    reader.write("db.md", "The password was hunter2 at first.").await?;
    reader.write("db.md", "The password is hunter2 now.").await?;
    reader.write("hunter2.md", "Named after it.").await?;
    let transcripts = reader.transcripts().await?;
    transcripts.append("s1", [Event::user("Log in with hunter2 please.")]).await?;
    let fork = workspaces[1].fork("team", None, "fork").await?;
    assert!(!search(&reader, "please").await?.is_empty());
    let places: [Arc<dyn Store>; 3] = [Arc::new(reader.clone()), transcripts.store().clone(), Arc::new(fork)];
    for place in &places {
        assert!(holds(place, "hunter2").await?);
    }
    assert!(eraser.erase(&Erasure::of(Needle::text("hunter2")?)).await?.is_complete());
    for place in &places {
        assert!(!holds(place, "hunter2").await?, "the text is still there");
        place.verify().await?;
    }
    assert_eq!(search(&reader, "hunter2").await?, [""; 0]);
    assert_eq!(reader.read("db.md").await?.text, "The password is [erased] now.");
    Ok(())
}

pub async fn stores_are_forked_copied_and_pruned(backends: Backends) -> Result<()> {
    let workspaces = workspaces(backends).await?;
    let [store, other] = team(&workspaces).await?;
    let leak = store.write("a", "1").await?;
    store.write("a", "2").await?;
    store.rename("a", "b").await?;
    store.redact(leak.id, Actor::Host).await?;
    assert_eq!(workspaces[1].fork("team", Some(2), "early").await?.read("a").await?.text, "2");
    erase::prune(&other, Retention { newest: Some(1), ..Retention::default() }, Actor::Host).await?;
    let log = store.versions(&Query::since(0)).await?;
    assert_eq!(store.history("b", 10).await?.len(), 1);

    let elsewhere = Workspace::open("memory://").await?;
    workspaces[0].copy_to("team", &elsewhere).await?;
    workspaces[0].delete("team").await?;
    let restored = elsewhere.copy_to("team", &workspaces[0]).await?;
    assert_eq!(restored.versions(&Query::since(0)).await?, log);
    restored.verify().await.map(drop)
}

pub async fn quotas_hold_for_racing_writers(backends: Backends) -> Result<()> {
    let handles = team(&workspaces(backends).await?).await?;
    handles[0].configure(|settings| settings.quota.notes = Some(5)).await?;
    let outcomes =
        join_all(handles.iter().cycle().take(12).enumerate().map(|(n, store)| store.write(n.to_string(), "")));
    let refusals: Vec<_> = outcomes.await.into_iter().filter_map(Result::err).collect();
    assert!(refusals.iter().all(|refusal| matches!(refusal, Error::QuotaExceeded { .. })), "{refusals:?}");
    assert_eq!((refusals.len(), handles[1].usage().await?.notes), (7, 5));
    Ok(())
}
