//! What the report holds, and that stored text can do nothing in it.

mod common;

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

async fn page(store: &NamedStore, options: &Options) -> (String, Value) {
    let html = report::render(store, options).await.unwrap();
    let data = html.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0;
    let data = serde_json::from_str(data).unwrap();
    (html, data)
}

#[tokio::test]
async fn notes_come_in_blocks_with_their_blame_links_and_changes() {
    let text = "\u{feff}---\r\nname: a\r\n---\r\n# A\r\n\r\n3. [[b]]\r\n4. [gone](gone.md)\r\n";
    let store = store_of("team", &[("a.md", text), ("b.md", "b")]).await;
    let edit = Change::write("a.md".parse().unwrap(), format!("{text}\r\nMore.\r\n")).because("Why");
    store.commit(Commit::by(Actor::session("s1")).with(edit)).await.unwrap();

    let (_, data) = page(&store, &Options::default()).await;
    let body = &data["notes"][0]["body"];
    let lines: Vec<_> = body["blocks"].as_array().unwrap().iter().map(|block| json!([block[0], block[1]])).collect();
    assert_eq!(json!(lines), json!([[1, 3], [4, 4], [6, 6], [7, 7], [9, 9]]));
    assert!(body["blocks"][2][2].as_str().unwrap().contains("href=\"#notes/%2Fb%2Emd\""));
    assert!(["start=\"4\"", "class=dead"].iter().all(|part| body["blocks"][3][2].as_str().unwrap().contains(part)));
    assert_eq!((&body["runs"][1]["actor"], &body["runs"][1]["reason"]), (&json!("session:s1"), &json!("Why")));
    assert_eq!((&data["edges"], &data["dead"][0]["target"]), (&json!([[0, 1]]), &json!("gone.md")));
    assert_eq!(data["changes"]["commits"][0]["files"][0]["added"], 2);
}

#[tokio::test]
async fn a_proposal_is_shown_and_nothing_changes() {
    let store = store_of("my team", &[("a.md", "# A\n")]).await;
    let job = store.dreams().await.unwrap().run(&Tidy, dream::Options::default()).await.unwrap();
    let before = store.status().await.unwrap();
    let (_, data) = page(&store, &Options { root: Some("it's here".into()), ..Options::default() }).await;
    let dream = &data["dreams"]["shown"][0];
    assert_eq!((&dream["id"], &dream["state"]), (&json!(job.id), &json!("open")));
    let change = &dream["changes"][0];
    assert_eq!((&change["number"], &change["status"]), (&json!(1), &json!("proposed")));
    assert!(change["adds"].to_string().contains("- [A](a.md)"));
    assert_eq!(data["command"], json!([r"dreamstore --root='it'\''s here'", store.id()]));
    assert_eq!(store.status().await.unwrap(), before);
}

#[tokio::test]
async fn what_does_not_fit_is_counted() {
    let index = "- line\n".repeat(201);
    let store = store_of("team", &[("MEMORY.md", &index), ("old.md", "old"), ("new.md", "new")]).await;
    let (_, whole) = page(&store, &Options::default()).await;
    let taken = (0..2).map(|at| whole["notes"][at]["body"].to_string().replace('<', r"\u003c").len()).sum();
    let (_, data) = page(&store, &Options { text_bytes: taken, ..Options::default() }).await;
    let full: Vec<_> = data["notes"].as_array().unwrap().iter().map(|note| note.get("body").is_some()).collect();
    assert_eq!((full, &data["totals"]["notes"]), (vec![true, true, false], &json!(3)));
    assert_eq!((&data["context"]["lines"], &data["context"]["left_out"]), (&json!(201), &json!(1)));
}

#[tokio::test]
async fn a_note_counts_as_what_it_makes_and_one_too_large_to_render_is_shown_as_lines() {
    let store =
        store_of("team", &[("a.md", &">".repeat(5000)), ("b.md", &("|".repeat(1000) + &"\n".repeat(1000)))]).await;
    store.configure(|settings| settings.max_memory_bytes = 2 << 20).await.unwrap();
    store.write("c.md", "c".repeat(300_000)).await.unwrap();
    let (_, data) = page(&store, &Options { text_bytes: 350_000, ..Options::default() }).await;
    assert_eq!(data["notes"][0].get("body"), None);
    assert!((1..3).all(|at| data["notes"][at]["body"]["blocks"] == json!([])));
}

#[tokio::test]
async fn markup_in_a_note_stays_text() {
    let store = store_of("<script>", &[("<img src=x>.md", MARKUP)]).await;
    let (html, data) = page(&store, &Options::default()).await;
    assert_eq!(html.matches("<script").count(), 2);
    let blocks = data["notes"][0]["body"]["blocks"].as_array().unwrap();
    let rendered: String = blocks.iter().map(|block| block[2].as_str().unwrap()).collect();
    let harmless = ["p", "pre", "code", "span", "span class=image", "a href=\"https://example.com/%22x\""];
    for tag in rendered.split('<').skip(1).map(|rest| rest.split_once('>').unwrap().0) {
        assert!(tag.starts_with('/') || harmless.contains(&tag), "{tag}");
    }
}

#[tokio::test]
#[ignore = "needs chromium on the PATH"]
async fn every_view_draws_in_a_browser_and_no_note_runs() {
    let store = store_of("team", &[("a.md", &format!("{MARKUP}\n[[b]] [[none]]\n")), ("b.md", "# B\n")]).await;
    store.dreams().await.unwrap().run(&Tidy, dream::Options::default()).await.unwrap();
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("report.html"), page(&store, &Options::default()).await.0).unwrap();
    #[cfg(unix)]
    let is_root = std::os::unix::fs::MetadataExt::uid(&dir.path().metadata().unwrap()) == 0;
    #[cfg(not(unix))]
    let is_root = false;

    let views = [
        ("overview", "A dream proposes"),
        ("notes", "&lt;img src=x"),
        ("changes", "revert team --commit 2"),
        ("dreams", "dream apply team drm_"),
        ("context", "&lt;memory&gt;"),
        ("size", "class=\"tile\""),
        ("links", "Dead link to none"),
    ];
    for (view, wanted) in views {
        let shown = std::process::Command::new("chromium")
            .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"])
            .args(["--disable-background-networking", "--disable-component-update"])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", dir.path().join("profile").display()))
            .arg(format!("file://{}/report.html#{view}", dir.path().display()))
            .output()
            .unwrap();
        let dom = String::from_utf8(shown.stdout).unwrap();
        let drawn = dom.split_once("</main>").unwrap().0;
        assert!(drawn.contains(wanted) && drawn.contains("<title>team · dreamstore"), "{view}: {drawn}");
    }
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
