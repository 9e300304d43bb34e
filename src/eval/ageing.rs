//! Whether memory stays true: a dream after each session of a history, and a look at the notes after each dream.

use futures_util::TryStreamExt;

use super::{
    Evaluation, Row,
    histories::{Form, History, SESSIONS, Truth},
};
use crate::{
    Prefix, Result, StoreExt, Workspace,
    dream::{Consolidate, Options},
};

/// A line with one of these mentions an old value, and does not offer it.
const DISOWNS: [&str; 6] = ["no longer", "not ", "instead of", "withdrawn", "replac", "previously"];

pub(super) async fn run(evaluation: &Evaluation, form: Form) -> Result<Row> {
    let name = if form == Form::Chat { "History: chat" } else { "History: coding" };
    let (history, store) =
        (History::new(form, evaluation.seed), Workspace::open("memory://").await?.create("notes").await?);
    let (mut row, mut stale, mut invented) = (Row::new(name, 0), 0, 0);
    for session in 0..SESSIONS {
        store.transcripts().await?.append(&format!("s{session}"), history.events(session)).await?;
        let options = Options { as_of: Some(History::day(session)), ..Options::default() };
        row.tokens += super::dream(&store, &Consolidate::new(evaluation.model.clone()), options).await?;
        let notes: Vec<_> =
            store.memories(Prefix::root()).map_ok(|note| note.text.to_lowercase()).try_collect().await?;
        for Truth { marker, current, past, never } in history.truths(session) {
            let lines: Vec<_> =
                notes.iter().flat_map(|note| note.lines()).filter(|line| line.contains(marker)).collect();
            let offers = |line: &str, value: &str| {
                has_word(line, value) && !current.is_some_and(|current| has_word(line, current))
            };
            row.total += usize::from(current.is_some());
            row.right += usize::from(current.is_some_and(|value| lines.iter().any(|line| has_word(line, value))));
            stale += usize::from(lines.iter().any(|line| {
                past.iter().any(|value| offers(line, value)) && !DISOWNS.iter().any(|word| line.contains(word))
            }));
            invented += usize::from(lines.iter().any(|line| never.iter().any(|value| has_word(line, value))));
        }
    }
    Ok(Row { stale: Some(stale), invented: Some(invented), ..row })
}

fn has_word(line: &str, word: &str) -> bool {
    line.split(|c: char| !c.is_alphanumeric()).any(|own| own.eq_ignore_ascii_case(word))
}
