//! The notes that a report has room for, with their folders and links.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use futures_util::TryStreamExt;
use serde::Serialize;

use super::answers::{Answers, spend};
use crate::{
    Error, Item, Prefix, Record, Result, Store, StoreExt,
    links::Graph,
    page::{
        Question, Views,
        views::{
            folders::{ITEMS_PER_PAGE, page_of_items},
            links::{self, NoteLinks},
            note_ids::NoteIds,
        },
    },
    session::INDEX,
    store::batches,
    task::blocking,
};

const MOST_NOTES: usize = 20_000;

/// How many notes the store has, and how many of them the report holds.
#[derive(Serialize)]
pub struct Counts {
    all: usize,
    listed: usize,
    in_full: usize,
}

pub async fn add(views: &Views, answers: &mut Answers, text_bytes: usize) -> Result<Counts> {
    let (listed, all) = newest(&*views.notes).await?;
    add_folders(answers, &listed)?;
    let linked = Arc::new((Graph::of(&*views.notes, Prefix::root()).await?, NoteIds::from_iter(&listed)));
    let (graph, ids) = &*linked;
    let in_full = add_texts(views, answers, listed.clone(), graph, ids, text_bytes).await?;
    answers.add(&Question::Links, &blocking(move || Ok(links::of_graph(&linked.0, &linked.1))).await?)?;
    Ok(Counts { all, listed: listed.len(), in_full })
}

/// The notes to list, the index first and then the newest, and how many there are in all.
async fn newest(store: &dyn Store) -> Result<(Vec<Record>, usize)> {
    let (mut kept, mut all, mut heads) = (BTreeMap::new(), 0, store.walk(Prefix::root()));
    while let Some(head) = heads.try_next().await? {
        all += 1;
        let is_index = head.path.as_ref().is_some_and(|path| &path.as_str()[1..] == INDEX);
        kept.insert(Reverse((is_index, head.id)), head);
        if kept.len() > MOST_NOTES {
            kept.pop_last();
        }
    }
    Ok((kept.into_values().collect(), all))
}

fn add_folders(answers: &mut Answers, notes: &[Record]) -> Result<()> {
    let mut folders = BTreeMap::<String, BTreeMap<String, Item>>::new();
    for note in notes {
        let Some(path) = &note.path else { continue };
        let mut item = Item::Memory(note.clone());
        for (slash, _) in path.as_str().rmatch_indices('/') {
            let folder = &path.as_str()[..=slash];
            folders.entry(folder.into()).or_default().insert(item.path().into(), item);
            item = Item::Folder(folder.parse()?);
        }
    }
    for (path, items) in folders {
        let (items, mut after) = (Vec::from_iter(items.into_values()), None);
        let mut pages = items.chunks(ITEMS_PER_PAGE).peekable();
        while let Some(page) = pages.next() {
            let next = pages.peek().and(page.last()).map(Item::path);
            answers.add(&Question::Folder { path: path.clone(), after }, &page_of_items(page, next))?;
            after = next.map(Into::into);
        }
    }
    Ok(())
}

/// Adds the first of `notes` until `allowance` is spent, and says how many that was.
async fn add_texts(
    views: &Views,
    answers: &mut Answers,
    mut notes: Vec<Record>,
    graph: &Graph,
    ids: &NoteIds,
    mut allowance: usize,
) -> Result<usize> {
    let mut sources = HashMap::<_, BTreeSet<_>>::new();
    for edge in graph.edges().filter(|edge| edge.from != edge.to) {
        sources.entry(edge.to).or_default().insert(edge.from);
    }
    // A note whose text alone does not fit is not worth loading.
    let (mut added, mut for_text) = (0, allowance);
    notes.retain(|note| spend(&mut for_text, note.content_size_bytes.unwrap_or(0) as usize));
    for batch in batches(notes) {
        for note in views.notes.load(batch).await? {
            let id = note.record.memory_id;
            let answer = match views.answer(&Question::Note { id }).await {
                Err(Error::TooLarge { .. }) => continue,
                answer => answer?,
            };
            if !answers.add_within(&mut allowance, &Question::Note { id }, &answer)? {
                return Ok(added);
            }
            let links = NoteLinks::of(&note, graph, sources.get(&note.path).unwrap_or(&BTreeSet::new()));
            answers.add_within(&mut allowance, &Question::NoteLinks { id }, &links.describe(ids))?;
            added += 1;
        }
    }
    Ok(added)
}
