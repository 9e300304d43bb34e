//! Replays the store's order of commits on a plain map, and compares what everyone was told.

use std::{collections::HashMap, sync::Arc};

use dreamstore::{Operation, Record, StoreExt, backend::Open};

use super::{Edit, Map, Process, Told, World};
use crate::{holding, log, notes, objects};

impl Edit {
    /// Gives the text that the edit leaves, if any.
    fn apply(&self, map: &mut Map) -> Option<String> {
        let (path, text) = match self {
            Self::Write { path, text } => (path, text.clone()),
            Self::Replace { path, old, text } => {
                assert_eq!(map.get(path), Some(old), "an update was lost");
                (path, text.clone())
            }
            Self::Rename { from, to } => {
                assert!(!map.contains_key(to), "a rename overwrote a memory");
                (to, map.remove(from).expect("renamed what was not there"))
            }
            Self::Delete { path } => return map.remove(path).map_or_else(|| panic!("deleted nothing"), |_| None),
        };
        map.insert(path.clone(), text.clone());
        Some(text)
    }
}

pub async fn judge(world: &Arc<World>, survivors: Vec<Process>) -> [usize; 4] {
    let story = std::mem::take(&mut *world.story.lock().unwrap());
    // Before another purge can hide it: a dead process may leave a stray copy, but none may be committed.
    let bucket = objects(&world.server).await;
    for key in story.erased.iter().flat_map(|(_, texts)| texts).flat_map(|text| holding(&bucket, text)) {
        let name = key.rsplit('/').next().unwrap();
        assert_eq!(holding(&bucket, name), [""; 0], "erased text was committed again");
    }
    let store = world.start(Open::Existing).await.store;
    store.verify().await.unwrap();
    let records = log(&store).await;
    let loaded = store.load(records.clone()).await.unwrap();
    let stored: HashMap<_, _> = loaded.into_iter().map(|memory| (memory.record.id, memory.text)).collect();

    let (mut maps, mut applied, mut redacted) = (vec![Map::new()], HashMap::new(), Vec::new());
    for commit in records.chunk_by(|a, b| a.position() == b.position()) {
        let Record { commit_id, operation, .. } = commit[0];
        assert!(applied.insert(commit_id, commit[0].position()).is_none(), "a commit was applied twice");
        let mut map = maps[maps.len() - 1].clone();
        if operation != Operation::Redacted {
            let edits = &story.commits[&commit_id].0;
            assert_eq!(commit.len(), edits.len(), "a commit was applied in part");
            for (edit, record) in edits.iter().zip(commit) {
                match edit.apply(&mut map) {
                    text if record.redacted_at.is_some() => redacted.extend(text),
                    text => assert_eq!(stored.get(&record.id), text.as_ref()),
                }
            }
        }
        maps.push(map);
    }
    for (id, (_, told)) in &story.commits {
        let truth = applied.get(id).map_or(Told::NotApplied, |&position| Told::Applied(position));
        assert!([truth, Told::Nothing].contains(told), "a writer was told {told:?}, and the truth is {truth:?}");
    }
    for (position, view) in &story.views {
        let mut expected = maps[*position as usize].clone();
        expected.retain(|path, text| view.contains_key(path) || !redacted.contains(text));
        assert_eq!(*view, expected, "at position {position}");
    }
    for Process { store, .. } in survivors {
        assert_eq!((&log(&store).await, Some(&notes(&store).await)), (&records, maps.last()), "handles disagree");
    }

    store.purge().await.unwrap();
    let bucket = objects(&world.server).await;
    for (id, texts) in &story.erased {
        assert!(!stored.contains_key(id), "a redaction was undone");
        texts.iter().for_each(|text| assert_eq!(holding(&bucket, text), [""; 0], "{text} came back"));
    }
    for message in records.iter().filter_map(|record| record.message.as_deref()) {
        assert_eq!(holding(&bucket, message).len(), 1, "the purge left a stray copy of {message}");
    }
    let count = |wanted: fn(&Told) -> bool| story.commits.values().filter(|(_, told)| wanted(told)).count();
    let acknowledged = count(|told| matches!(told, Told::Applied(_)));
    [acknowledged, count(|told| *told == Told::Nothing), story.views.len(), story.erased.len()]
}
