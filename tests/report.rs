//! What the report holds, and that stored text can do nothing in it.

mod common;

use std::collections::HashMap;

use dreamstore::{
    Actor, Change, Commit, NamedStore, Store, StoreExt, Workspace,
    dream::{self, Tidy},
    report::{self, Options},
};
use serde_json::{Value, json};

const MARKUP: &str = "</script><script>document.title = 'ran'</script>\n\n<img src=x onerror=\"document.title = 'ran'\">\n\n\
    [a](javascript:alert(1)) [b](JaVaScRiPt:alert(1)) <javascript:alert(1)> [c](data:text/html,x) [d](//example.com)\n\
    ![picture](https://example.com/pixel.png) [safe](https://example.com/\"x) <b onclick=x>inline</b> {data} {script}\n";

async fn store_of(name: &str, notes: &[(&str, &str)]) -> NamedStore {
    let store = Workspace::open("memory://").await.unwrap().create(name).await.unwrap();
    for (path, text) in notes {
        store.write(*path, *text).await.unwrap();
    }
    store
}

struct Report {
    html: String,
    data: Value,
}

impl Report {
    async fn of(store: &NamedStore, options: &Options) -> Self {
        let html = report::render(store, options).await.unwrap();
        let data = html.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0;
        Self { data: serde_json::from_str(data).unwrap(), html }
    }

    /// Null if the report does not hold it.
    fn answer(&self, question: Value) -> &Value {
        let mut answers = self.data["answers"].as_object().unwrap().iter();
        let found = answers.find(|(asked, _)| serde_json::from_str::<Value>(asked).unwrap() == question);
        found.map_or(&Value::Null, |(_, answer)| answer)
    }

    async fn about(&self, view: &str, store: &NamedStore, path: &str) -> &Value {
        self.answer(json!({ view: { "id": store.memory_at(path).await.unwrap() } }))
    }
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn shown_lines(note: &Value) -> Vec<String> {
    each(&note["lines"]).map(|line| each(&line["spans"]).map(|span| span["text"].as_str().unwrap()).collect()).collect()
}

#[tokio::test]
async fn notes_come_with_their_blame_links_and_changes() {
    let text = "\u{feff}---\r\nname: a\r\n---\r\n# A\r\n\r\n3. [[b]]\r\n4. [gone](gone.md)\r\n";
    let store = store_of("team", &[("a.md", text), ("b.md", "b")]).await;
    let edit = Change::write("a.md".parse().unwrap(), text.replace("# A", "# A note")).because("Why");
    store.commit(Commit::by(Actor::session("s1")).with(edit)).await.unwrap();

    let report = Report::of(&store, &Options::default()).await;
    let note = report.about("note", &store, "a.md").await;
    assert_eq!(shown_lines(note), ["---", "name: a", "---", "# A note", "", "3. [[b]]", "4. [gone](gone.md)"]);
    assert_eq!((&note["origins"][1]["actor"], &note["origins"][1]["reason"]), (&json!("session:s1"), &json!("Why")));
    let links = &report.about("note_links", &store, "a.md").await["destinations"];
    assert_eq!((&links[0][1]["path"], &links[1][1]), (&json!("/b.md"), &Value::Null));
    assert_eq!(report.about("note_links", &store, "b.md").await["sources"][0]["path"], "/a.md");
    assert_eq!(report.answer(json!("links"))["dead"][0]["target"], "gone.md");
    let diff = &report.answer(json!({ "commit": { "position": 3, "after": null } }))["items"][0]["diff"];
    assert_eq!(diff["lines"][4], json!({ "is": "added", "text": ["# A", " note", ""] }));
}

#[tokio::test]
async fn every_character_of_any_markdown_is_shown() {
    let pieces = Vec::from_iter(
        "[//]: # (a)¦[a]: b \"c\"¦[a]¦[[a|b]]¦![a](b \"c\")¦[](a)¦<!--¦-->¦<b c=d>¦```a b¦| a |¦|-|¦| a | b |¦> ¦- ¦1. ¦# ¦\
         **¦_¦`¦\\¦&amp;¦[^a]:¦---¦===¦\t¦ ¦é中¦\u{202e}¦\u{0}¦\r¦\n¦\n¦\n\n¦\r\n"
            .split('¦'),
    );
    let (mut random, store) = (fastrand::Rng::with_seed(7), store_of("team", &[]).await);
    let texts =
        Vec::from_iter((0..300).map(|_| String::from_iter((0..30).map(|_| pieces[random.usize(..pieces.len())]))));
    for (at, text) in texts.iter().enumerate() {
        store.write(format!("{at}.md"), text).await.unwrap();
    }
    let report = Report::of(&store, &Options::default()).await;
    let notes = report.data["answers"].as_object().unwrap().values().filter(|answer| answer["origins"].is_array());
    let shown = HashMap::<_, _>::from_iter(notes.map(|note| (note["path"].as_str().unwrap(), shown_lines(note))));
    for (at, text) in texts.iter().enumerate() {
        assert_eq!(shown[format!("/{at}.md").as_str()], Vec::from_iter(text.lines()));
    }
}

#[tokio::test]
async fn the_totals_of_a_large_commit_count_every_note() {
    let store = store_of("team", &[("old.md", "a\nb\n"), ("gone.md", "c\n")]).await;
    let new = (0..97).map(|at| Change::write(format!("{at}.md").parse().unwrap(), "line\n".repeat(36)));
    let others =
        [Change::write("old.md".parse().unwrap(), "a\nB\n"), Change::delete(store.memory_at("gone.md").await.unwrap())];
    store.commit(Commit::by(Actor::Host).with_all(new).with_all(others)).await.unwrap();
    let report = Report::of(&store, &Options::default()).await;
    let totals = json!({ "created": 97, "modified": 1, "deleted": 1, "added": 3493, "removed": 2 });
    assert_eq!(*report.answer(json!({ "commit_totals": { "position": 3 } })), totals);
}

#[tokio::test]
async fn a_proposal_is_shown_and_nothing_changes() {
    let store = store_of("my team", &[("a.md", "# A\n")]).await;
    let job = store.dreams().await.unwrap().run(&Tidy, dream::Options::default()).await.unwrap();
    let before = store.status().await.unwrap();
    let report = Report::of(&store, &Options { root: Some("it's here".into()), ..Options::default() }).await;
    assert_eq!(report.answer(json!("overview"))["dreams"][0]["state"], "open");
    let change = &report.answer(json!({ "dream": { "id": job.id, "after": null } }))["items"][0];
    assert_eq!((&change["number"], &change["state"]["is"]), (&json!(1), &json!("proposed")));
    assert!(change["adds"].to_string().contains("- [A](a.md)"));
    let command = json!({ "program": r"dreamstore --root='it'\''s here'", "store": store.id() });
    assert_eq!(report.answer(json!("store"))["command"], command);
    assert_eq!(store.status().await.unwrap(), before);
}

#[tokio::test]
async fn what_does_not_fit_is_counted() {
    let (index, long) = ("- line\n".repeat(201), "word ".repeat(10_000));
    let store = store_of("team", &[("MEMORY.md", &index), ("old.md", &long), ("new.md", &long)]).await;
    let report = Report::of(&store, &Options { text_bytes: 80_000, ..Options::default() }).await;
    assert_eq!(report.data["notes"], json!({ "all": 3, "listed": 3, "in_full": 2 }));
    assert!(report.about("note", &store, "old.md").await.is_null());
    let index = &report.answer(json!("context"))["index"];
    assert_eq!((&index["lines"], &index["left_out"]), (&json!(201), &json!(1)));
}

#[tokio::test]
async fn a_note_too_large_to_style_is_shown_as_it_is() {
    let store = store_of("team", &[("cells.md", &("|".repeat(1000) + &"\n".repeat(1000)))]).await;
    store.configure(|settings| settings.max_memory_bytes = 2 << 20).await.unwrap();
    store.write("long.md", "c".repeat(300_000)).await.unwrap();
    let report = Report::of(&store, &Options::default()).await;
    for path in ["cells.md", "long.md"] {
        assert_eq!(report.about("note", &store, path).await["lines"][0]["kind"], "verbatim");
    }
}

#[tokio::test]
async fn markup_in_a_note_cannot_leave_the_data() {
    let store = store_of("<script>", &[("<script>/<img src=x>.md", MARKUP)]).await;
    let report = Report::of(&store, &Options::default()).await;
    assert_eq!((report.html.matches("<script").count(), report.html.matches("<img").count()), (2, 0));
    assert_eq!(
        shown_lines(report.about("note", &store, "<script>/<img src=x>.md").await),
        Vec::from_iter(MARKUP.lines())
    );
    assert!(report.html.contains("connect-src 'none'"));
}

#[test]
fn the_command_writes_one_file() {
    let cli = common::cli::Cli::new();
    cli.feed(&["write", "team", "a.md"], "Run make ship.").ok();
    cli.run(&["report", "team", "-o", "team.html"]).ok();
    assert!(std::fs::read_to_string(cli.dir.path().join("team.html")).unwrap().contains("Run make ship."));
    cli.run(&["report", "team", "-o", "missing/team.html"]).fails(1, "no folder missing; make it");
}

#[cfg(unix)]
#[test]
fn a_report_that_is_written_over_another_file_is_private_too() {
    use std::os::unix::fs::PermissionsExt;
    let cli = common::cli::Cli::new();
    let file = cli.dir.path().join("team.html");
    std::fs::write(&file, "Old.").unwrap();
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    cli.run(&["report", "team", "-o", "team.html"]).ok();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
