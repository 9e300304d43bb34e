//! The checks hold for any dream, such as a downstream one.

use dreamstore::{
    Evidence, NamedStore, Source, StoreExt,
    dream::{Check, Context, Dream},
    transcript::Event,
};

use crate::{Bed, Cited, Edits, delete, held, write};

fn quoting(event: &str, quote: &str, line: &str) -> [Evidence; 1] {
    let source = Source::Event { session: "s1".into(), event: event.into() };
    [Evidence { line: line.into(), quote: quote.into(), source, said_at: None, tool_output: false }]
}

#[tokio::test]
async fn each_check_holds_its_change_and_lets_the_rest_through() {
    let key = format!("token ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let cite = |path, event, quote| write(path, quote).citing(quoting(event, quote, quote));
    let too_many: String = (0..201).map(|n| format!("\n[ports](ports.md#{n})")).collect();
    for (change, check) in [
        (write("pinned.md", "---\npinned: true\n---\n# Changed"), Check::Pinned),
        (write("new.md", &key), Check::Secrets),
        (write("MEMORY.md", &format!("[ports](ports.md){too_many}")), Check::Budget),
        (write("new.md", "Ports are cheap."), Check::Evidence),
        (write("ports.md", ""), Check::Losses),
        (write("new.md", "[[nowhere]]"), Check::Links),
        (delete("stub.md"), Check::Links),
        (delete("loose.md"), Check::Losses),
        (cite("new.md", "@0", "never said"), Check::Evidence),
        (cite("new.md", "@9", "said"), Check::Evidence),
        (cite("new.md", "@1", "injected"), Check::Evidence),
        (cite("new.md", "@3", "remembered"), Check::Evidence),
        (
            write("MEMORY.md", "[ports](ports.md)\nfetched").citing(quoting("@5", "fetched", "fetched")),
            Check::ToolOutput,
        ),
    ] {
        let notes = [
            ("MEMORY.md", "[ports](ports.md)\n"),
            ("pinned.md", "---\npinned: true\n---\n"),
            ("ports.md", "Port 5432"),
            ("stub.md", ""),
            ("loose.md", "Ask Ada about https://example.com/runbook or [[stub]]"),
            ("filler.md", &"words ".repeat(200)),
        ];
        let bed = Bed::with(&notes).await;
        let events = [
            Event::user("said"),
            Event::context("injected"),
            Event::tool_call("1", "Read", r#"{"file_path":"/home/a/.claude/projects/p/memory/x.md"}"#),
            Event::tool_result("1", "remembered"),
            Event::tool_call("2", "fetch", "{}"),
            Event::tool_result("2", "fetched"),
        ];
        bed.record("s1", 1, events).await;
        let (_, proposal) = bed.propose(&Edits(vec![change.clone(), cite("good.md", "@0", "said")])).await;
        assert!(!proposal.passed() && held(&proposal).iter().all(|held| *held == check), "{change:?}: {proposal:?}");
        assert_eq!(proposal.files.len(), 1 + usize::from(check == Check::Budget), "{change:?}");
        assert!(!format!("{proposal:?}").contains("a1B2c3"));
    }
}

#[tokio::test]
async fn what_is_removed_is_found_elsewhere_or_listed() {
    let old = "Ask Ada about port 5432.\nRun `make ship` at https://example.com/ci first.\n";
    let bed = Bed::with(&[("a.md", old)]).await;
    let proposal =
        bed.apply(&Cited(vec![write("a.md", "Ask about port 5433.\n"), write("b.md", "First run `make ship`.")])).await;
    let lost: Vec<_> = proposal.files[0].losses.iter().flat_map(|loss| &loss.items).collect();
    assert_eq!(lost, ["5432", "Ada", "https://example.com/ci"]);
    let listed = bed.dreams.losses().await.unwrap();
    assert_eq!((listed.len(), listed[0].1.reason.as_str()), (1, "a test"));
}

#[tokio::test]
async fn a_file_that_gives_up_lines_falls_with_the_one_that_takes_them() {
    let bed = Bed::with(&[("a.md", "Keep this.\nPort 5432 is the database.\n")]).await;
    let moved = Edits(vec![
        write("a.md", "Keep this.\n"),
        write("b.md", "---\npinned: true\n---\nPort 5432 is the database.\n"),
    ]);
    bed.store.write("b.md", "---\npinned: true\n---\n").await.unwrap();
    let (_, proposal) = bed.propose(&moved).await;
    assert_eq!((held(&proposal), proposal.files), (vec![Check::Losses, Check::Pinned], Vec::new()));
}

#[tokio::test]
async fn links_are_checked_alike_with_and_without_an_index() {
    for (changes, checks) in [
        (vec![write("a.md", "---\naliases:\n  - Other\n---\n")], vec![Check::Links]),
        (vec![write("new.md", "[[steps]] [all](dir/) [one](DIR/x)")], vec![]),
        (vec![delete("dir/x.md"), write("new.md", "[all](dir/)")], vec![]),
        (vec![delete("dir/x.md"), delete("dir/y.md"), write("new.md", "[all](dir/)")], vec![Check::Links]),
    ] {
        for indexed in [false, true] {
            let aliased = "---\naliases:\n  - Steps\n---\n";
            let bed = Bed::with(&[("a.md", aliased), ("b.md", "[[steps]]"), ("dir/x.md", ""), ("dir/y.md", "")]).await;
            if indexed {
                bed.store.search().await.unwrap().refresh().await.unwrap();
            }
            assert_eq!(held(&bed.propose(&Edits(changes.clone())).await.1), checks, "{changes:?}");
        }
    }
}

/// Deletes a note, while another writer removes the link to it.
struct Overtaken(NamedStore);

#[async_trait::async_trait]
impl Dream for Overtaken {
    fn name(&self) -> String {
        "overtaken".into()
    }

    async fn dream(&self, context: &Context) -> dreamstore::Result<()> {
        self.0.delete("b.md").await?;
        context.draft().delete("a.md").await.map(drop)
    }
}

#[tokio::test]
async fn links_are_checked_as_they_were_when_the_dream_began() {
    let bed = Bed::with(&[("a.md", ""), ("b.md", "[[a]]")]).await;
    bed.store.search().await.unwrap().refresh().await.unwrap();
    assert_eq!(held(&bed.propose(&Overtaken(bed.store.clone())).await.1), [Check::Links]);
}
