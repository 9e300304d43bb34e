//! Tables of changes that the gate must pass or hold, with no model to give a second opinion.
//!
//! Each row is `note | when it was said | what was said | the line added | the line removed`, and `¶` parts
//! several of one.

use dreamstore::{
    Evidence, Source,
    dream::{Hold, Options},
    transcript::Event,
};

use crate::{Bed, Edits, write};

/// How many rows there are, and why each is held, if it is.
async fn judge(table: &str) -> (usize, Vec<(&str, Option<Hold>)>) {
    let rows: Vec<_> = table.lines().filter(|row| !row.is_empty() && !row.starts_with('#')).collect();
    let mut verdicts = Vec::new();
    for row in &rows {
        let cells: Vec<_> = row
            .trim_start_matches("? ")
            .split(" | ")
            .map(|cell| Vec::from_iter(cell.split('¶').map(str::trim).filter(|part| *part != "-")))
            .collect();
        let [place, times, said, adds, removes] = &cells[..] else { panic!("{row}") };
        let note = |lines: &[&str]| {
            format!("{}\n", [&["# Notes"], lines, &["- Unrelated filler stays here."]].concat().join("\n"))
        };
        let bed = Bed::with(&[(place[0], &note(removes))]).await;
        let events = said
            .iter()
            .zip(times.iter().cycle())
            .map(|(text, day)| Event::user(*text).at(format!("{day}T12:00:00Z").parse().ok()));
        bed.store.transcripts().await.unwrap().append("s", events).await.unwrap();
        let mut evidence = Vec::new();
        for line in adds.iter().chain(removes) {
            let events = said
                .iter()
                .enumerate()
                .map(|(at, quote)| (*quote, Source::Event { session: "s".into(), event: format!("@{at}") }));
            let cite = |(quote, source): (&str, _)| Evidence {
                line: (*line).into(),
                quote: quote.into(),
                source,
                said_at: None,
                tool_output: false,
            };
            evidence.extend(events.map(cite));
        }
        // Before anything has expired, which would let it go with no evidence.
        let options = Options { as_of: "2026-01-02".parse().ok(), ..Options::default() };
        let job = bed.dreams.run(&Edits(vec![write(place[0], &note(adds)).citing(evidence)]), options).await.unwrap();
        let proposal = bed.dreams.proposal(&job.id).await.unwrap();
        assert!(!proposal.changes.is_empty(), "{row}");
        verdicts.push((*row, proposal.changes.into_iter().find_map(|change| change.hold)));
    }
    (rows.len(), verdicts)
}

async fn held(table: &str) -> (usize, Vec<String>) {
    let (count, verdicts) = judge(table).await;
    (count, verdicts.into_iter().filter_map(|(row, hold)| Some(format!("{row}\n    {}", hold?.reason))).collect())
}

#[tokio::test]
async fn no_false_change_passes() {
    let (count, verdicts) = judge(include_str!("false.txt")).await;
    let passed: Vec<_> = verdicts.into_iter().filter(|(_, hold)| hold.is_none()).map(|(row, _)| row).collect();
    assert!(count >= 150 && passed.is_empty(), "of {count}:\n{}", passed.join("\n"));
}

#[tokio::test]
async fn every_ordinary_spelling_of_a_value_passes() {
    let (_, held) = held(include_str!("spellings.txt")).await;
    assert!(held.is_empty(), "{}", held.join("\n"));
}

#[tokio::test]
async fn under_three_in_a_hundred_true_changes_are_held() {
    let (count, verdicts) = judge(include_str!("true.txt")).await;
    let doubted = verdicts.iter().filter(|(_, hold)| hold.as_ref().is_some_and(|hold| hold.unsure)).count();
    let held = verdicts.into_iter().filter_map(|(row, hold)| {
        let hold = hold.filter(|hold| !(hold.unsure && row.starts_with('?')))?;
        Some(format!("{row}\n    {}", hold.reason))
    });
    let held: Vec<_> = held.collect();
    println!("of {count}, {doubted} are doubted and {} stay held:\n{}", held.len(), held.join("\n"));
    assert!(count >= 150 && held.len() * 100 < count * 3 && doubted * 100 < count * 15);
}

#[tokio::test]
async fn a_quote_is_found_across_case_typography_emphasis_and_escaping() {
    let said = "We don’t deploy on **Fridays** — it’s “too risky”, so run `make_ship` on Mondays…";
    let line = "- Don't deploy on Fridays, it's too risky.";
    for (quote, is_found) in [
        ("we DON'T deploy on fridays - it's \"too risky\"", true),
        (r#"We don't deploy on Fridays — it's \"too risky\", so run make\_ship on Mondays..."#, true),
        ("We don’t  deploy\non *Fridays* – it’s “too risky”", true),
        ("We don't deploy on Saturdays — it's too risky", false),
    ] {
        let bed = Bed::with(&[]).await;
        bed.record("s", 8, [Event::user(said)]).await;
        let source = Source::Event { session: "s".into(), event: "@0".into() };
        let evidence = Evidence { line: line.into(), quote: quote.into(), source, said_at: None, tool_output: false };
        let (_, proposal) = bed.propose(&Edits(vec![write("a.md", line).citing([evidence])])).await;
        assert_eq!(proposal.passed(), is_found, "{quote}: {:?}", proposal.held);
        assert!(!is_found || said.contains(&proposal.changes[0].evidence[0].quote), "{quote}");
    }
}
