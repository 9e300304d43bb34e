//! Every command on a small store and on a large one, to show what grows.
//!
//! The large store has 14,000 files. `cargo bench --all-features --bench scale -- full` gives it
//! 350,000 files and a million versions, which takes about 25 GB of disk while it runs.

mod common;
#[path = "../tests/dream/script.rs"]
mod script;

use std::{
    fs,
    io::Write,
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use common::{median, note, scratch, word};
use dreamstore::{
    Actor, Change, Commit, Listing, Store, StoreExt, Workspace,
    dream::{Consolidate, Context, Dream, Wiki},
    session::{Access, Session},
    testing::ScriptedModel,
    transcript::Event,
};

const SMALL: usize = 3500;
const MARKER: &str = "zq7leakedvalue9x";

/// In order, since some rely on those before. Each is its arguments, then `<` and its input.
const COMMANDS: &[&str] = &[
    "store show s",
    "cat s 0/1/100.md",
    "write s new.md --session one < Run make ship.",
    "mv s new.md moved.md --session one",
    "revert s --session one",
    "rm s 0/1/101.md",
    "restore s 0/1/101.md --at 12",
    "ls s 0/1",
    "ls s --depth 1",
    "log s -n 20",
    "log s 0/1/100.md",
    "log s --session one",
    "log s --since 2999-01-01T00:00:00Z",
    "diff s 0/1/100.md",
    "blame s 0/1/100.md",
    "context s",
    r#"tool s < {"command":"view","path":"/memories"}"#,
    r#"tool s < {"command":"view","path":"/memories/0/1/100.md"}"#,
    r#"tool s < {"command":"create","path":"/memories/made.md","file_text":"Made."}"#,
    r#"tool s < {"command":"rename","old_path":"/memories/made.md","new_path":"/memories/kept.md"}"#,
    "verify s",
    "export s exported",
    "search s indexing",
    "search s bakax",
    "grep s nowhere",
    r#"tool s < {"name":"memory_search","input":{"query":"bakax"}}"#,
    r#"tool s < {"name":"memory_backlinks","input":{"path":"/memories/0/1/100.md"}}"#,
    "links s --to 0/1/100.md",
    "links s",
    "scan s",
    "erase s < zq7leakedvalue9x",
    "forget s 0/1/102.md",
    "dream run s",
    "dream list s",
    "sync s synced",
    "sync s synced",
    "report s -o report.html",
    "store fork s copy",
    "prune s --keep 1",
];

struct Figure {
    work: String,
    time: Duration,
    /// The most RAM that a command was seen to hold, mapped files included.
    megabytes: Option<u64>,
}

/// Costs only what every dream does.
struct Idle;

#[async_trait::async_trait]
impl Dream for Idle {
    fn name(&self) -> String {
        "idle".into()
    }

    async fn dream(&self, _: &Context) -> dreamstore::Result<()> {
        Ok(())
    }
}

#[tokio::main]
async fn main() {
    let large = if std::env::args().any(|argument| argument == "full") { 350_000 } else { 14_000 };
    let small = measure(SMALL, |_, _| {}).await;
    println!("{:<60} {SMALL:>10} {large:>10} files", "");
    measure(large, |row, Figure { work, time, megabytes }| {
        let (before, memory) = (small[row].time, megabytes.map(|held| format!("{held} MB")).unwrap_or_default());
        println!("{work:<60.60} {before:>10.1?} {time:>10.1?} {:>7.1}x {memory:>8}", time.div_duration_f64(before));
    })
    .await;
}

fn path(number: usize) -> String {
    format!("{}/{}/{number}.md", number / 10_000, number / 100 % 100)
}

/// From 1 to 8.7 KB of `corpus`, with a link, so that 350,000 notes come to 1.7 GB.
fn text(corpus: &str, number: usize, edits: usize) -> String {
    let mut random = fastrand::Rng::with_seed((edits << 32 | number) as u64);
    let (start, bytes) = (random.usize(..corpus.len() - 9000), random.usize(1000..8700));
    let leak = if number == 7 { MARKER } else { "" };
    format!(
        "# {} {edits}\nSee [the first](/{}). {leak}\n{}\n",
        word(number + 1),
        path(number / 100 * 100),
        &corpus[start..][..bytes]
    )
}

async fn measure(files: usize, show: impl Fn(usize, &Figure)) -> Vec<Figure> {
    let (dir, corpus, mut figures) = (scratch(), note(0, 16 << 20), Vec::new());
    let mut record = |figure| {
        show(figures.len(), &figure);
        figures.push(figure);
    };
    for number in 0..files {
        let file = dir.path().join("source").join(path(number));
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text(&corpus, number, 0))).unwrap();
    }
    run(dir.path(), "store create s");
    record(run(dir.path(), "import s source"));
    fs::remove_dir_all(dir.path().join("source")).unwrap();

    let root = dir.path().join(".dreamstore");
    let content = add_history(&root, &corpus, files).await;
    let sizes = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().metadata().unwrap().len());
    println!(
        "{files} files: {} MB of content takes {:.2} times that on disk",
        content >> 20,
        sizes.sum::<u64>() as f64 / content as f64
    );
    for (work, time) in library_calls(&root, &corpus, files).await {
        record(Figure { work: format!("library: {work}"), time, megabytes: None });
    }
    for command in COMMANDS {
        record(run(dir.path(), command));
        if *command == "search s bakax" {
            for (work, time) in dreams(&root).await {
                record(Figure { work: format!("library: {work}"), time, megabytes: None });
            }
        }
    }
    figures
}

/// Edits notes until there are 20 versions for every 7 files, and gives the bytes of all versions.
async fn add_history(root: &Path, corpus: &str, files: usize) -> u64 {
    let store = Workspace::open(root).await.unwrap().store("s").await.unwrap();
    let edits: Vec<_> = (files..files * 20 / 7).collect();
    for (session, batch) in edits.chunks(100).enumerate() {
        let edit = |version: &usize| {
            let number = version * 7919 % files;
            Change::write(path(number).parse().unwrap(), text(corpus, number, version / files))
        };
        store.commit(Commit::by(Actor::session(&session.to_string())).with_all(batch.iter().map(edit))).await.unwrap();
    }
    store.write("MEMORY.md", "- [The first](0/0/0.md)\n").await.unwrap();
    store.verify().await.unwrap().bytes
}

async fn library_calls(root: &Path, corpus: &str, files: usize) -> Vec<(&'static str, Duration)> {
    const RUNS: usize = 201;
    let open = async || Workspace::open(root).await.unwrap().store("s").await.unwrap();
    let (store, any) = (open().await, |run: usize| path(run * 7919 % files));
    let page = |run| Listing { after: Some(format!("/{}", any(run))), limit: 100, ..Listing::default() };
    let context = async |_| Session::new([store.mount(Access::ReadWrite)]).unwrap().context().await.unwrap();
    let dream = async |_| store.dreams().await.unwrap().run(&Idle, Default::default()).await.unwrap();
    vec![
        ("open", median(RUNS, async |_| open().await).await),
        ("read", median(RUNS, async |run| store.read(any(run)).await.unwrap()).await),
        ("list a page of 100", median(RUNS, async |run| store.list(&page(run)).await.unwrap()).await),
        ("history", median(RUNS, async |run| store.history(any(run), 100).await.unwrap().len()).await),
        ("context", median(RUNS, context).await),
        ("write", median(RUNS, async |run| store.write(any(run), text(corpus, run + 8, 9)).await.unwrap()).await),
        ("start and finish an idle dream", median(11, dream).await),
    ]
}

/// With a scripted model, once the search index is built.
async fn dreams(root: &Path) -> [(&'static str, Duration); 2] {
    let workspace = Workspace::open(root).await.unwrap();
    let (store, wiki) = (workspace.store("s").await.unwrap(), workspace.create("wiki").await.unwrap());
    let consolidate = async |run| {
        let said = Event::user(format!("tea => Ada{run} drinks {}.", word(5000 + run)));
        store.transcripts().await.unwrap().append(&format!("s{run}"), [said]).await.unwrap();
        let job = store.dreams().await.unwrap().run(&Consolidate::new(script::faithful()), Default::default()).await;
        assert_eq!(job.unwrap().summary.unwrap().created, 1);
    };
    let plan = async |_| {
        let idle = Arc::new(ScriptedModel::new(|_| Ok(r#"{"tasks": []}"#.to_owned())));
        let dream = Wiki::new(idle, Arc::new(store.clone())).rounds(1).with_search(store.search().await.unwrap());
        let job = wiki.dreams().await.unwrap().run(&dream, Default::default()).await;
        assert!(job.unwrap().error.is_none());
    };
    [
        ("consolidate one transcript", median(11, consolidate).await),
        ("plan a wiki's first round", median(11, plan).await),
    ]
}

/// Times the real command, watching its memory.
fn run(dir: &Path, line: &str) -> Figure {
    let (arguments, input) = line.split_once(" < ").unwrap_or((line, ""));
    let mut command = Command::new(env!("CARGO_BIN_EXE_dreamstore"));
    command.current_dir(dir).env_remove("DREAMSTORE_ROOT").args(arguments.split(' '));
    let start = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let mut megabytes = None;
    let status = loop {
        megabytes = common::peak_megabytes_of(child.id()).or(megabytes);
        match child.try_wait().unwrap() {
            Some(status) => break status,
            None => std::thread::sleep(start.elapsed() / 100),
        }
    };
    let work = if status.success() { line.into() } else { format!("FAILED {line}") };
    Figure { work, time: start.elapsed(), megabytes }
}
