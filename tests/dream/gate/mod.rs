//! Tables of changes that the gate must pass or hold, with no model to give a second opinion.
//!
//! Each row is `note | when it was said | what was said | the line added | the line removed`, and `¶` parts
//! several of one.

use dreamstore::{Evidence, Source, StoreExt, dream::Hold, transcript::Event};

use crate::{Bed, Edits, write};

/// Each row that is held, with why.
async fn judge(table: &str) -> (usize, Vec<(&str, Option<Hold>)>) {
    let rows: Vec<_> = table.lines().filter(|row| !row.is_empty() && !row.starts_with('#')).collect();
    let mut verdicts = Vec::new();
    for row in &rows {
        let cells: Vec<_> = row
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
        let old = bed.store.read(place[0]).await.unwrap().record.id;
        let mut evidence = Vec::new();
        for line in adds.iter().chain(removes) {
            let events = said
                .iter()
                .enumerate()
                .map(|(at, quote)| (*quote, Source::Event { session: "s".into(), event: format!("@{at}") }));
            let replaced = removes
                .iter()
                .filter(|_| adds.contains(line))
                .map(|quote| (*quote, Source::Memory { path: place[0].into(), version: old }));
            let cite = |(quote, source): (&str, _)| Evidence {
                line: (*line).into(),
                quote: quote.into(),
                source,
                said_at: None,
                tool_output: false,
            };
            evidence.extend(events.chain(replaced).map(cite));
        }
        let (_, proposal) = bed.propose(&Edits(vec![write(place[0], &note(adds)).citing(evidence)])).await;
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
