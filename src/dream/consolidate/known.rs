//! The lines of memory that a chunk may bear on, so that its reader can see what has changed.

use std::collections::BTreeSet;

use super::entry::Entry;
use crate::{
    Result,
    dream::{
        Context,
        context::spend,
        index_path,
        lines::{Pool, Subject, keywords, one_line, outline, prose, quote::sentences},
    },
    text::{abridge, clip, tokens},
    transcript::Role,
};

const MOST_LINE_BYTES: usize = 400;

/// The tokens that known lines may take beside records of this many.
pub(super) fn allowance(records: usize) -> usize {
    (records / 30).max(500)
}

/// Those that share most with any one thing that was said, in their notes' own order and under their headings.
pub(super) async fn related(context: &Context, entries: &[Entry], mut allowance: usize) -> Result<String> {
    let said = entries.iter().filter(|entry| matches!(entry.event.role, Role::User | Role::Assistant));
    let said: Vec<_> =
        said.map(|entry| clip(&entry.event.text, if entry.event.role == Role::User { 4000 } else { 400 })).collect();
    let mut paths = vec![index_path()];
    // Each stretch of conversation has its own subjects.
    for stretch in said.chunks(said.len().div_ceil(24).max(4)) {
        paths.extend(context.related_notes(&keywords(stretch, 24), 3).await?);
    }
    let (mut seen, mut notes) = (BTreeSet::new(), Vec::new());
    for path in paths.into_iter().filter(|path| seen.insert(path.clone())) {
        notes.extend(context.note(&path).await?);
    }
    let subjects: Vec<_> = said
        .iter()
        .filter(|_| !notes.is_empty())
        .flat_map(|text| sentences(text).map(|range| Subject::of(&text[range])))
        .collect();
    let mut pool = Pool::default();
    subjects.iter().enumerate().for_each(|(id, subject)| pool.add(id, subject));
    let (outlines, mut ranked) = (Vec::from_iter(notes.iter().map(|note| outline(&note.text))), Vec::new());
    for (note, lines) in outlines.iter().enumerate() {
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.states_something()) {
            let own = Subject::of(&prose(line.text));
            let score = |id: usize| own.covered_by(&subjects[id]) * own.shared(&subjects[id]).min(6) as f32;
            ranked.push((pool.near(&own).into_iter().take(4).map(score).fold(0.0, f32::max), note, at));
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let quoted = |note: usize, at: usize| {
        format!(
            "{}\n",
            serde_json::json!(one_line(&abridge(&context.mask(outlines[note][at].text.trim()), MOST_LINE_BYTES)))
        )
    };
    let mut chosen = BTreeSet::new();
    for (_, note, at) in ranked.into_iter().filter(|(score, ..)| *score > 0.0) {
        let with_heading = outlines[note][at].under.into_iter().chain([at]).map(|at| (note, at));
        let new: Vec<_> = with_heading.filter(|place| !chosen.contains(place)).collect();
        if spend(&mut allowance, new.iter().map(|&(note, at)| tokens(&quoted(note, at)) + 4).sum()) {
            chosen.extend(new);
        }
    }
    let (mut known, mut last) = (String::new(), None);
    for (note, at) in chosen {
        if last.replace(note) != Some(note) {
            known.push_str(&format!("NOTE {}\n", notes[note].path));
        }
        known.push_str(&quoted(note, at));
    }
    Ok(if known.is_empty() { "(nothing related)\n".into() } else { known })
}
