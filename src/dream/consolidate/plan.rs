//! Sharing findings and notes out among calls, so that each note has one owner at a time.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::findings::Finding;
use crate::{
    MemoryPath, Result,
    dream::{
        Context,
        context::spend,
        index_path,
        lines::{Subject, keywords},
    },
};

const MOST_NOTES: usize = 12;
/// How many of the notes that changed most recently are searched for duplicates.
const MOST_SEEDS: usize = 40;
/// Two notes may be duplicates if the shorter has this share of its words in the other.
const ALIKE: f32 = 0.45;

/// The work of one call.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Assignment {
    pub findings: Vec<usize>,
    pub notes: Vec<MemoryPath>,
}

/// Batches that can run side by side, each with at most `capacity` tokens of findings. A subject
/// with more than that gets its oldest findings in, and the rest wait for the next wave. So do new
/// subjects that do not fit one batch, since two writers would start the same note.
pub(super) async fn wave(
    context: &Context,
    findings: &[Finding],
    pending: &[usize],
    capacity: usize,
) -> Result<Vec<Assignment>> {
    let mut topics: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    pending.iter().for_each(|&at| topics.entry(findings[at].topic.to_lowercase()).or_default().push(at));
    let drafted = drafted(context).await?;
    // Topics that lead to one note are one subject, and so are all that lead to none.
    let (mut subjects, mut homes) = (Vec::<Assignment>::new(), HashMap::new());
    for members in topics.into_values() {
        let notes = candidates(context, &drafted, members.iter().take(60).map(|&at| &findings[at])).await?;
        let place = *homes.entry(notes.first().cloned()).or_insert(subjects.len());
        subjects.resize_with(subjects.len().max(place + 1), Assignment::default);
        subjects[place].findings.extend(members);
        subjects[place].notes.extend(notes);
    }
    let mut owned: HashSet<_> = homes.keys().flatten().cloned().collect();
    let (mut batches, mut left) = (Vec::<Assignment>::new(), 0);
    for (place, Assignment { findings: mut members, mut notes }) in subjects.into_iter().enumerate() {
        members.sort_unstable();
        let size = |at: &usize| findings[*at].tokens();
        if members.iter().map(size).sum::<usize>() > left
            || batches.last().is_none_or(|last| last.notes.len() >= MOST_NOTES)
        {
            batches.push(Assignment::default());
            left = capacity;
        }
        let fits = |at: &&usize| spend(&mut left, size(at));
        let taken = members.iter().take_while(fits).count().max(1);
        let mut seen = HashSet::new();
        notes.retain(|note| seen.insert(note.clone()));
        notes.truncate(MOST_NOTES);
        notes.retain(|note| homes.get(&Some(note.clone())) == Some(&place) || owned.insert(note.clone()));
        if let Some(batch) = batches.last_mut() {
            batch.findings.extend(&members[..taken]);
            batch.notes.extend(notes);
        }
    }
    batches.iter_mut().for_each(|batch| batch.findings.sort_unstable());
    Ok(batches)
}

/// The notes that this dream has written, which no search index knows of.
async fn drafted(context: &Context) -> Result<Vec<(MemoryPath, Subject)>> {
    let files = context.draft().file_changes().await?.into_iter().filter(|file| file.path != index_path());
    Ok(files
        .filter_map(|file| Some((file.path.clone(), [file.path.as_str(), file.text.as_ref()?].into_iter().collect())))
        .collect())
}

/// The notes that `findings` may bear on, likeliest first.
async fn candidates<'f>(
    context: &Context,
    drafted: &[(MemoryPath, Subject)],
    findings: impl Iterator<Item = &'f Finding>,
) -> Result<Vec<MemoryPath>> {
    let mut scores: BTreeMap<MemoryPath, f32> = BTreeMap::new();
    let queries: Vec<_> = findings.map(|finding| format!("{} {}", finding.topic, finding.fact)).collect();
    for query in queries {
        for (path, share) in
            similar(context, drafted, &query, |note| Subject::of_claim(&query).covered_by(note)).await?
        {
            *scores.entry(path).or_default() += if share >= 0.2 { share } else { 0.0 };
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().filter(|(_, score)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(ranked.into_iter().map(|(path, _)| path).collect())
}

/// The few notes of the draft that are nearest to `query`, each with its `score`.
async fn similar(
    context: &Context,
    drafted: &[(MemoryPath, Subject)],
    query: &str,
    score: impl Fn(&Subject) -> f32,
) -> Result<Vec<(MemoryPath, f32)>> {
    let mut found: Vec<_> = drafted.iter().map(|(path, words)| (path.clone(), score(words))).collect();
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    found.truncate(2);
    for path in context.related_notes(query, 4).await? {
        if path != index_path()
            && found.iter().all(|(known, _)| *known != path)
            && let Some(note) = context.note(&path).await?
        {
            found.push((path, score(&[note.path.as_str(), &note.text].into_iter().collect())));
        }
    }
    Ok(found)
}

/// The notes that others have written since a dream last looked them over, newest first.
pub(super) async fn changed_notes(context: &Context) -> Result<Vec<MemoryPath>> {
    let mut seen = HashSet::new();
    let versions = context.versions_after(context.notes_looked_over().await?).await?.into_iter();
    let by_others = versions
        .filter(|version| seen.insert(version.memory_id) && !matches!(version.created_by, crate::Actor::Dream(_)));
    Ok(by_others.filter_map(|version| version.live_path().cloned()).take(MOST_SEEDS).collect())
}

/// Groups of notes that look alike, starting from `seeds` and from what this dream has written.
/// There are at most `most` batches, so that a large store costs no more than a small one.
pub(super) async fn duplicates(context: &Context, seeds: &[MemoryPath], most: usize) -> Result<Vec<Assignment>> {
    let drafted = drafted(context).await?;
    let (mut batches, mut taken) = (Vec::<Assignment>::new(), HashSet::from([index_path()]));
    for seed in drafted.iter().map(|(path, _)| path).take(MOST_SEEDS * most).chain(seeds) {
        let Some(note) = context.note(seed).await?.filter(|_| !taken.contains(seed)) else { continue };
        let (own, query) = (Subject::of(&note.text), keywords(&[&note.text], 24));
        let alike =
            similar(context, &drafted, &query, |other| own.covered_by(other).max(other.covered_by(&own))).await?;
        let alike = alike.into_iter().filter(|(path, share)| *share >= ALIKE && path != seed && !taken.contains(path));
        let mut group: Vec<_> = alike.map(|(path, _)| path).collect();
        if group.is_empty() {
            continue;
        }
        group.push(seed.clone());
        taken.extend(group.iter().cloned());
        match batches.last_mut().filter(|last| last.notes.len() + group.len() <= MOST_NOTES) {
            Some(last) => last.notes.extend(group),
            None => batches.push(Assignment { findings: Vec::new(), notes: group }),
        }
        if batches.len() > most {
            batches.pop();
            break;
        }
    }
    Ok(batches)
}
