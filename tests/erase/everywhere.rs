//! One marker in every place that text can reach, on the local backend and on MinIO.

use std::{path::Path, process::Command, time::Instant};

use async_trait::async_trait;
use dreamstore::{
    Actor, Change, Commit, NamedStore, Query, Result, Sha256, Store, StoreDetails, StoreExt, Workspace,
    dream::{Context, Dream, JobStatus, Options, Selection},
    folder::Folder,
    model::Request,
    session::{Access, Session},
    testing::ScriptedModel,
    transcript::Event,
};
use serde_json::json;

use crate::{
    MARKER, assert_gone,
    common::{cli::Cli, files_holding, minio::Minio},
    erase, erasure, in_memory, quote,
};

/// Copies its text into each kind of record that a dream keeps.
struct Copies(String);

#[async_trait]
impl Dream for Copies {
    fn name(&self) -> String {
        "copies".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let request = Request::new("Repeat.", &self.0, 100);
        context.ask(&ScriptedModel::replies([&self.0]), "repeating", &request).await?;
        context.once("step", async { Ok(self.0.clone()) }).await?;
        context.keep("kept", &json!({ &self.0: [&self.0] }))?;
        context.remark(&self.0);
        context.draft().rename("note.md", "moved.md").await?;
        context.draft().write("dreamt.md", &self.0).await.map(drop)
    }
}

fn note() -> String {
    format!("# Keys\nThe key is {MARKER}.\nKeep this line.\n")
}

fn folder(dir: &Path) -> Folder {
    Folder::read_write(dir, Commit::by(Actor::Host))
}

async fn plant(workspace: &Workspace, dir: &Path) -> Result<NamedStore> {
    let store = workspace.open_or_create("team").await?;
    workspace.update("team", &StoreDetails { description: Some(MARKER.into()), ..Default::default() }).await?;
    store.write("note.md", format!("{MARKER} at first")).await?;
    store.write("note.md", note()).await?;
    store.write("deleted.md", MARKER).await?;
    store.delete("deleted.md").await?;
    store.write(format!("{MARKER}/named.md"), "Named.").await?;
    // The local backend cuts content into rows of 1,000 bytes.
    store.write("long.md", format!("{}{MARKER}", " ".repeat(994))).await?;
    store.write("escaped.json", format!(r#"["\u007a{}"]"#, &MARKER[1..])).await?;
    let cited = Change::write("cited.md".parse()?, "Fine.").citing([quote("Fine.", MARKER, "s1")]);
    store.commit(Commit::from(cited).message(format!("About {MARKER}"))).await?;
    let call = Event::tool_call("c", "bash", json!({"command": format!("cat\n\"{MARKER}\"")}));
    store.transcripts().await?.append("s1", [Event::user(note()), call, Event::tool_result("c", MARKER)]).await?;

    let options = Options { instructions: format!("Mind {MARKER}"), ..Options::default() };
    assert_eq!(store.dreams().await?.run(&Copies(note()), options).await?.status, JobStatus::Completed);
    let fork = workspace.fork("team", None, "fork").await?;
    fork.write("own.md", MARKER).await?;
    for store in [&store, &fork] {
        store.search().await?.refresh().await?;
        assert!(!store.search().await?.indexed_terms(MARKER).await?.is_empty());
    }
    folder(dir).sync(&store).await?;
    std::fs::write(dir.join("note.md"), note() + "An edit.\n").unwrap();
    std::fs::write(dir.join(format!("new-{MARKER}.md")), MARKER).unwrap();
    Ok(store)
}

/// What no byte may hold afterwards: the marker, its halves as cut or escaped, and the note's hash.
fn traces() -> [Vec<u8>; 4] {
    let hash = Sha256::of(note());
    [MARKER[..6].into(), MARKER[6..].into(), hash.to_string().into(), hash.0.into()]
}

fn assert_no_trace_in(dir: &Path) {
    for entry in walkdir::WalkDir::new(dir).into_iter().map(|entry| entry.unwrap().into_path()) {
        let bytes = [entry.to_str().unwrap().into(), std::fs::read(&entry).unwrap_or_default()].concat();
        let holds = |trace: &Vec<u8>| memchr::memmem::find(&bytes, trace).is_some();
        assert!(!traces().iter().any(holds), "{}", entry.display());
    }
}

/// Checks what the library decodes, and that the store still works.
async fn assert_erased_and_sound(workspace: &Workspace, dir: &Path) -> Result<()> {
    let team = workspace.store("team").await?;
    folder(dir).sync(&team).await?;
    let erased = note().replace(MARKER, "[erased]");
    assert!(team.read("note.md").await?.text.starts_with(&erased));
    // After a kill, the edit may have been set aside in place of being uploaded.
    assert_eq!(files_holding(dir, &(erased + "An edit.\n")).len(), 1);
    let dreams = team.dreams().await?;
    let job = dreams.jobs().await?.pop().unwrap();
    assert!(dreams.proposal(&job.id).await?.remarks[0].contains("[erased]"));
    for store in [team, workspace.store("fork").await?] {
        assert_eq!(store.search().await?.indexed_terms(MARKER).await?, [""; 0]);
        for part in [&store as &dyn Store, store.transcripts().await?.store()] {
            let records = part.versions(&Query::since(0)).await?;
            assert!(!format!("{records:?}{:?}{store:?}", part.load(records.clone()).await?).contains(&MARKER[1..]));
            part.verify().await?;
        }
    }
    assert_no_trace_in(dir);
    Ok(())
}

async fn assert_no_trace_on(minio: &Minio) {
    for trace in traces() {
        assert_eq!(minio.objects_holding(trace).await, [""; 0]);
    }
}

/// Two erasers race each other and a writer, each with a handle of its own.
async fn erase_in_a_crowd(open: impl AsyncFn() -> Workspace) {
    let (first, second, writer) = (open().await, open().await, open().await.store("team").await.unwrap());
    let (erasure, mut written) = (erasure(MARKER), 0);
    let write = async {
        loop {
            writer.write(format!("busy/{}.md", written % 5), written.to_string()).await.unwrap();
            written += 1;
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        (one, other) = async { tokio::join!(first.erase(&erasure), second.erase(&erasure)) } => {
            assert_eq!([one.unwrap().unreached, other.unwrap().unreached], [[], []]);
        }
        () = write => {}
    }
    let last = written - 1;
    assert_eq!(writer.read(format!("busy/{}.md", last % 5)).await.unwrap().text, last.to_string());
}

/// Kills the command at random points, later each time, until one run gets to its end.
fn erase_with_kills(seed: u64, command: impl Fn() -> Command) {
    let (mut random, mut patience) = (fastrand::Rng::with_seed(seed), 20);
    loop {
        let (mut child, began) = (command().spawn().unwrap(), Instant::now());
        std::io::Write::write_all(&mut child.stdin.take().unwrap(), MARKER.as_bytes()).unwrap();
        patience += random.u128(..patience / 2);
        while began.elapsed().as_millis() < patience && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        if output.status.code().is_some() {
            return assert!(output.status.success(), "{output:?}");
        }
    }
}

#[tokio::test]
async fn the_receipt_counts_each_place() -> Result<()> {
    let (root, dir) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let workspace = Workspace::open(&root).await?;
    let store = plant(&workspace, dir.path()).await?;
    assert!(!files_holding(root.path(), MARKER).is_empty());
    let done = erase(&store, MARKER).await;
    assert_eq!((done.stores.len(), done.notes, done.versions, done.paths), (2, 9, 4, 2));
    assert_eq!((done.messages, done.evidence, done.events, done.details), (2, 2, 3, 1));
    assert!(done.records > 0 && done.files > 0);
    assert_no_trace_in(root.path());
    assert_erased_and_sound(&workspace, dir.path()).await
}

#[tokio::test(flavor = "multi_thread")]
async fn in_a_crowd() -> Result<()> {
    let (root, dir) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let open = async || Workspace::open(&root).await.unwrap();
    plant(&open().await, dir.path()).await?;
    erase_in_a_crowd(&open).await;
    assert_no_trace_in(root.path());
    assert_erased_and_sound(&open().await, dir.path()).await
}

#[tokio::test]
async fn when_killed() -> Result<()> {
    for seed in 0..crate::seeds(2) {
        let (cli, dir) = (Cli::new(), tempfile::tempdir().unwrap());
        plant(&Workspace::open(cli.root()).await?, dir.path()).await?;
        erase_with_kills(seed, || cli.command(&["erase", "team"]));
        assert_no_trace_in(&cli.root());
        assert_erased_and_sound(&Workspace::open(cli.root()).await?, dir.path()).await?;
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MinIO"]
async fn on_minio_in_a_crowd() -> Result<()> {
    let (minio, dir) = (Minio::new(), tempfile::tempdir().unwrap());
    plant(&minio.workspace().await, dir.path()).await?;
    assert!(!minio.objects_holding(MARKER).await.is_empty());
    erase_in_a_crowd(async || minio.workspace().await).await;
    assert_no_trace_on(&minio).await;
    assert_erased_and_sound(&minio.workspace().await, dir.path()).await
}

#[tokio::test]
#[ignore = "needs MinIO"]
async fn on_minio_when_killed() -> Result<()> {
    for seed in 0..crate::seeds(2) {
        let (cli, minio, dir) = (Cli::new(), Minio::new(), tempfile::tempdir().unwrap());
        plant(&minio.workspace().await, dir.path()).await?;
        erase_with_kills(seed, || {
            let mut command = cli.command(&["erase", "team"]);
            minio.configure(&mut command, cli.dir.path());
            command
        });
        assert_no_trace_on(&minio).await;
        assert_erased_and_sound(&minio.workspace().await, dir.path()).await?;
    }
    Ok(())
}

/// Reads a transcript, and uses what it read only after the erasure.
struct Overtaken(NamedStore);

#[async_trait]
impl Dream for Overtaken {
    fn name(&self) -> String {
        "overtaken".into()
    }

    async fn dream(&self, context: &Context) -> Result<()> {
        let text = self.0.transcripts().await?.read("s1", ..).await?.remove(0).text;
        erase(&self.0, MARKER).await;
        Copies(text).dream(context).await
    }
}

#[tokio::test]
async fn a_running_dream_and_an_open_session_do_not_bring_it_back() -> Result<()> {
    let (root, _, store) = crate::on_disk().await;
    store.transcripts().await?.append("s1", [Event::user(MARKER)]).await?;
    let job = store.dreams().await?.run(&Overtaken(store.clone()), Options::default()).await?;
    assert_eq!(job.status, JobStatus::Failed);
    assert_gone(root.path(), MARKER);

    store.write("note.md", note()).await?;
    let session = Session::new([store.mount(Access::ReadWrite)])?;
    assert!(session.memory(json!({"command": "view", "path": "/memories/note.md"})).await.text.contains(MARKER));
    erase(&store, MARKER).await;
    for path in ["/memories/note.md", "/memories/copy.md"] {
        session.memory(json!({"command": "create", "path": path, "file_text": note() + "More.\n"})).await;
    }
    assert_gone(root.path(), MARKER);
    Ok(())
}

#[tokio::test]
async fn a_dream_can_still_be_read_and_applied_once_its_own_words_are_erased() -> Result<()> {
    let (_, store) = in_memory().await;
    store.write("note.md", "Tea.").await?;
    let dreams = store.dreams().await?;
    let job = dreams.run(&Copies("An invention.".into()), Options::default()).await?;
    let records = store.load(store.versions(&Query::since(1)).await?).await?;
    let words = records.iter().flat_map(|record| record.text.split('"').skip(1).step_by(2));
    for word in std::collections::BTreeSet::from_iter(words.filter(|word| word.len() >= 4 && !word.contains('.'))) {
        store.erase(&erasure(word)).await?;
    }
    assert_eq!(dreams.job(&job.id).await?.status, JobStatus::Completed);
    dreams.apply(&job.id, &Selection::all()).await?;
    assert_eq!(store.read("moved.md").await?.text, "Tea.");
    Ok(())
}

#[tokio::test]
async fn forgetting_takes_a_dreams_copies_too() -> Result<()> {
    let (root, _, store) = crate::on_disk().await;
    store.write("ada.md", format!("Ada's code is {MARKER}.")).await?;
    store.transcripts().await?.append("chat-1", [Event::user("My dog is called Biscuit.")]).await?;
    let finding = json!({"findings": [{"kind": "fact", "topic": "Ada", "fact": "Ada has a dog.", "quotes": [{"event": 0, "text": "dog is called Biscuit"}]}]});
    let model = ScriptedModel::new(move |request| {
        let edits = json!({"edits": [{"path": "ada.md", "text": "Ada has a dog.", "cite": ["f1"]}]});
        Ok(if request.messages[0].text().contains("RECORDS") { finding.to_string() } else { edits.to_string() })
    });
    let dreams = store.dreams().await?;
    let job = dreams.run(&dreamstore::dream::Consolidate::new(std::sync::Arc::new(model)), Options::default()).await?;
    dreams.apply(&job.id, &Selection::all()).await?;

    assert_eq!(store.forget_transcript("chat-1", Actor::Host).await?.unsupported[0].lines, ["Ada has a dog."]);
    assert_gone(root.path(), "Biscuit");
    store.forget_memory("ada.md", Actor::Host).await?;
    assert_gone(root.path(), MARKER);
    dreams.proposal(&job.id).await.map(drop)
}

#[tokio::test]
async fn a_folder_that_is_away_or_named_after_the_text_is_in_the_receipt() -> Result<()> {
    let ((_, store), dir) = (in_memory().await, tempfile::tempdir().unwrap());
    store.write("note.md", note()).await?;
    let (away, named) = (dir.path().join("away"), dir.path().join(MARKER));
    for dir in [&away, &named] {
        folder(dir).sync(&store).await?;
    }
    std::fs::rename(&away, dir.path().join("elsewhere")).unwrap();
    let receipt = store.erase(&erasure(MARKER)).await?;
    let places: Vec<_> = receipt.unreached.iter().map(|unreached| unreached.place.as_str()).collect();
    assert_eq!(places, ["the location of a synced folder", away.to_str().unwrap()]);
    assert_gone(&named, MARKER);
    for dir in [&away, &named] {
        folder(dir).detach(&store).await?;
    }
    assert_eq!(erase(&store, MARKER).await.records, 1);
    Ok(())
}
