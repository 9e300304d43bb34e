//! What a session adds to the store beneath it. Arguments are store sizes: `-- 3500 350000`.

mod common;

use std::time::Duration;

use common::{compare, median, middle, note, scratch, time};
use dreamstore::{
    Actor, Change, Commit, Listing, NamedStore, Query, Store, StoreExt, Workspace, merge,
    session::{Access, Call, Session},
};
use serde_json::{Value, json};

const RUNS: usize = 500;

fn path(n: usize) -> String {
    format!("topic{}/note{n}.md", n / 100)
}

fn open(store: &NamedStore) -> Session {
    Session::new([store.mount(Access::ReadWrite)]).unwrap()
}

/// The files that tools touch have 2 KB; the rest are small, so that a large store fills quickly.
async fn fill(workspace: &Workspace, files: usize) -> NamedStore {
    let store = workspace.create("bench").await.unwrap();
    for start in (0..files).step_by(10_000) {
        let text = |n| format!("Status: open.\n{}", note(n as u64, if n < 4 * RUNS { 2034 } else { 50 }));
        let changes = (start..files.min(start + 10_000)).map(|n| Change::create(path(n).parse().unwrap(), text(n)));
        store.commit(Commit::by(Actor::Host).with_all(changes)).await.unwrap();
    }
    let index: String = (0..200).map(|n| format!("- [Note {n}]({}): {}\n", path(n), common::word(n + 9))).collect();
    store.write("MEMORY.md", index).await.unwrap();
    store
}

/// Times a tool and the store's own operation in turn, on different files, so that both meet the same disk.
async fn race<T>(
    session: &Session,
    (name, tool, baseline): (&str, &str, &str),
    input: impl Fn(&str) -> Value,
    beneath: impl AsyncFn(&str) -> dreamstore::Result<T>,
) {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for run in 0..RUNS {
        let (call, other) = (Call::new(tool, input(&format!("/memories/{}", path(2 * run)))), path(2 * run + 1));
        let call = call.with_id(format!("toolu_{run}"));
        ours.push(time(async { assert!(!session.call(&call).await.is_error, "{name}") }).await);
        theirs.push(time(async { beneath(&other).await.unwrap() }).await);
    }
    compare(name, middle(ours), baseline, middle(theirs));
}

async fn tools(store: &NamedStore) {
    let session = &open(store);
    let modify = async |path: &str, edit: fn(&str) -> String| {
        store.modify(path, Actor::Host, |old| Ok(edit(old.unwrap()))).await
    };
    let view = |path: &str| json!({"command": "view", "path": path});
    race(session, ("view", "memory", "read"), view, async |path| store.read(path).await).await;

    let input = |path: &str| json!({"command": "str_replace", "path": path, "old_str": "open.", "new_str": "done."});
    let replace = async |path: &str| modify(path, |old| old.replacen("open.", "done.", 1)).await;
    race(session, ("str_replace", "memory", "modify"), input, replace).await;

    let input = |path: &str| json!({"command": "insert", "path": path, "insert_line": 0, "insert_text": "# Title"});
    race(session, ("insert", "memory", "modify"), input, async |path| {
        modify(path, |old| format!("# Title\n{old}")).await
    })
    .await;

    let text = note(0, 2048);
    let input = |path: &str| json!({"command": "create", "path": format!("{path}.new"), "file_text": text});
    race(session, ("create", "memory", "write"), input, async |path| store.write(format!("{path}.new"), &text).await)
        .await;

    let input =
        |path: &str| json!({"command": "rename", "old_path": format!("{path}.new"), "new_path": format!("{path}.old")});
    let rename = async |path: &str| store.rename(format!("{path}.new"), format!("{path}.old")).await;
    race(session, ("rename", "memory", "rename"), input, rename).await;

    let input = |path: &str| json!({"command": "delete", "path": format!("{path}.old")});
    race(session, ("delete", "memory", "delete"), input, async |path| store.delete(format!("{path}.old")).await).await;

    let history =
        async |path: &str| store.versions(&Query { limit: 20, ..Query::of(store.memory_at(path).await?) }).await;
    race(session, ("history", "memory_history", "versions"), |path| json!({"path": path}), history).await;

    let folder = |path: &str| path.rsplit_once('/').unwrap().0.to_owned();
    let browse = async |path: &str| store.browse(&Listing::of(folder(path).parse()?), 2).await;
    race(session, ("view a folder of 100", "memory", "browse"), |path| view(&folder(path)), browse).await;

    let top = Listing { limit: 200, ..Listing::default() };
    let ours = median(50, async |_| session.memory(view("/memories")).await).await;
    compare("view /memories", ours, "browse", median(50, async |_| store.browse(&top, 1).await).await);

    let search = store.search().await.unwrap();
    search.refresh().await.unwrap();
    let query = |path: &str| common::word(100 + path.bytes().map(usize::from).sum::<usize>() % 97);
    let find = async |path: &str| search.find(&query(&format!("/memories/{path}")), &Default::default(), 10).await;
    race(session, ("search", "memory_search", "find"), |path| json!({"query": query(path)}), find).await;

    let backlinks = Call::new("memory_backlinks", json!({"path": path(0)}));
    let whole = time(dreamstore::links::Graph::of(store, Default::default())).await;
    compare("backlinks", median(20, async |_| session.call(&backlinks).await).await, "the whole graph", whole);
}

async fn context(store: &NamedStore) -> Duration {
    median(RUNS, async |_| open(store).context().await.unwrap()).await
}

async fn merges() {
    for bytes in [2048, 102_400, 1_024_000] {
        let base = note(1, bytes);
        let (ours, theirs) = (format!("first\n{base}\nours"), format!("{base}\ntheirs"));
        let merged = median(20, async |_| merge::text(&base, &ours, &theirs).unwrap()).await;
        let diffed = median(20, async |_| similar::TextDiff::from_lines(&base, &ours).ops().len()).await;
        compare(&format!("merge {bytes} bytes"), merged, "one line diff", diffed);
    }
}

#[tokio::main]
async fn main() {
    let sizes: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let dir = scratch();
    let workspace = Workspace::open(dir.path()).await.unwrap();
    let small = fill(&workspace, 100).await;
    for files in if sizes.is_empty() { vec![100_000] } else { sizes } {
        println!("{files} files");
        let store = fill(&workspace, files.max(2 * RUNS)).await;
        compare("context", context(&store).await, "context at 100 files", context(&small).await);
        tools(&store).await;
    }
    merges().await;
}
