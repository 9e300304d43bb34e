//! Which events dreams have read, and which dreams drew on each source.
//!
//! A job's marks are saved in the commit that saves its proposal, so a failed job has read nothing and
//! a proposal that waits for review is not paid for twice. Older marks are folded into one record.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::{file, folder, write};
use crate::{
    Change, Error, Memory, Position, Prefix, Result, Store, StoreExt, apart,
    dream::{Options, Setup},
    transcript::Transcripts,
};

const FOLDED: &str = "folded";
/// When this many jobs have marks of their own, those that can be are folded.
const MOST_UNFOLDED: usize = 32;
/// The folded record takes no more once it is this large, which is about 50,000 sessions.
const MOST_FOLDED_BYTES: usize = 8 << 20;

/// A run of events in one transcript.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// The transcript's id.
    pub session: String,
    /// The events' numbers.
    pub events: Range<u64>,
}

/// What one job dealt with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobMarks {
    pub spans: Vec<Span>,
    /// The position up to which it looked over the notes themselves.
    pub notes: Option<Position>,
    /// The key of the one folder whose notes those were, if it looked no further.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The sessions, and the paths of the notes, that its changes rest on.
    pub cited: BTreeSet<String>,
}

impl JobMarks {
    /// Adds what the job dealt with in another folder.
    pub fn append(&mut self, other: Self) {
        (self.notes, self.folder) = (self.notes.max(other.notes), other.folder);
        self.spans.extend(other.spans);
        self.cited.extend(other.cited);
    }
}

/// What many jobs dealt with.
#[derive(Default, Serialize, Deserialize)]
pub struct Marks {
    #[serde(with = "as_pairs")]
    sessions: BTreeMap<String, SourceMarks>,
    notes: Option<Position>,
    /// The same for single folders, by their keys.
    #[serde(default)]
    folders: BTreeMap<String, Option<Position>>,
}

#[derive(Default, Serialize, Deserialize)]
struct SourceMarks {
    /// In order, and apart from each other.
    events: Vec<Range<u64>>,
    jobs: BTreeSet<String>,
}

impl Marks {
    pub async fn read(store: &dyn Store) -> Result<Self> {
        let (mut marks, own) = records(store).await?;
        own.iter().try_for_each(|record| marks.add(record))?;
        Ok(marks)
    }

    fn add(&mut self, record: &Memory) -> Result<()> {
        let (JobMarks { spans, notes, folder, cited }, job) = (record.json()?, job_of(record));
        let looked_over = folder.map_or(&mut self.notes, |key| self.folders.entry(key).or_default());
        *looked_over = notes.max(*looked_over);
        for (source, events) in spans
            .into_iter()
            .map(|span| (span.session, span.events))
            .chain(cited.into_iter().map(|source| (source, 0..0)))
        {
            let marks = self.sessions.entry(source).or_default();
            marks.jobs.insert(job.into());
            marks.events.extend((!events.is_empty()).then_some(events));
            marks.events.sort_by_key(|range| range.start);
            marks.events.dedup_by(|next, kept| {
                let touches = next.start <= kept.end;
                kept.end = if touches { kept.end.max(next.end) } else { kept.end };
                touches
            });
        }
        Ok(())
    }

    /// The position up to which jobs have looked over the notes of `folder`.
    pub fn looked_over(&self, folder: &Prefix) -> Position {
        self.notes.max(self.folders.get(&apart::key(folder)).copied().flatten()).unwrap_or(0)
    }

    /// The jobs that read or cited this session, or cited the note at this path.
    pub fn jobs_on(&self, source: &str) -> impl Iterator<Item = &String> {
        self.sessions.get(source).into_iter().flat_map(|marks| &marks.jobs)
    }

    fn gaps(&self, session: &str, length: u64) -> Vec<Span> {
        let read = self.sessions.get(session).map_or(&[][..], |marks| &marks.events);
        let starts = [0].into_iter().chain(read.iter().map(|range| range.end));
        let gaps =
            starts.zip(read.iter().map(|range| range.start.min(length)).chain([length])).map(|(start, end)| start..end);
        gaps.filter(|gap| !gap.is_empty()).map(|events| Span { session: session.into(), events }).collect()
    }
}

/// The folded marks, and the records of the jobs that have their own.
async fn records(store: &dyn Store) -> Result<(Marks, Vec<Memory>)> {
    let mut own: Vec<_> = store.memories(folder("read")?).try_collect().await?;
    let folded = own.pop_if(|last| job_of(last) == FOLDED).map(|folded| folded.json()).transpose()?;
    Ok((folded.unwrap_or_default(), own))
}

fn job_of(record: &Memory) -> &str {
    record.path.file_name().trim_end_matches(".json")
}

pub fn save(job: &str, marks: &JobMarks) -> Result<Change> {
    write(file(folder("read"), job)?, marks)
}

/// The changes that fold the marks of the `settled` jobs, once there are many.
pub async fn fold(store: &dyn Store, settled: impl Fn(&str) -> bool) -> Result<Vec<Change>> {
    let path = file(folder("read"), FOLDED)?;
    let head = store.head(&path, None).await?;
    let (mut folded, mut own) = records(store).await?;
    own.retain(|record| settled(job_of(record)));
    if own.len() < MOST_UNFOLDED
        || head.as_ref().is_some_and(|head| head.content_size_bytes > Some(MOST_FOLDED_BYTES as u32))
    {
        return Ok(Vec::new());
    }
    own.iter().try_for_each(|record| folded.add(record))?;
    let gone = own.iter().map(|record| Change::delete(&record.path).when(record.record.id));
    Ok(gone.chain([write(path, &folded)?.when(head.map(|head| head.id))]).collect())
}

/// The change that makes what `job` read unread. Once folded, that is all of each session that it read.
pub async fn take_back(store: &dyn Store, job: &str) -> Result<Option<Change>> {
    if let Some(own) = store.head(&file(folder("read"), job)?, None).await? {
        return Ok(Some(Change::delete(own.memory_id)));
    }
    let Some(record) = store.get(file(folder("read"), FOLDED)?).await? else { return Ok(None) };
    let mut folded: Marks = record.json()?;
    folded.sessions.values_mut().filter(|marks| marks.jobs.contains(job)).for_each(|marks| marks.events.clear());
    Ok(Some(write(record.path, &folded)?.when(record.record.id)))
}

/// The events that a job with these `options` is to read, with the earliest session first: all of the
/// sessions that they name, or else what no job has read.
pub async fn unread(store: &dyn Store, setup: &Setup, options: &Options) -> Result<Vec<Span>> {
    let (sessions, since) = (options.sessions.as_deref(), options.since);
    let confined = |all| options.folders.only().cloned().into_iter().fold(all, Transcripts::within);
    let Some(transcripts) = setup.transcripts.clone().map(confined) else {
        return sessions
            .and_then(<[_]>::first)
            .map_or(Ok(Vec::new()), |id| Err(Error::NotFound(format!("transcript {id:?}"))));
    };
    let (mut infos, marks) = match sessions {
        Some(_) => Default::default(),
        None => (transcripts.list().await?, Marks::read(store).await?),
    };
    for id in sessions.into_iter().flatten() {
        infos.push(transcripts.info(id).await?);
    }
    infos.retain(|info| info.last_time.zip(since).is_none_or(|(ended, since)| ended >= since));
    infos.sort_by(|a, b| (a.first_time, &a.id).cmp(&(b.first_time, &b.id)));
    infos.dedup_by(|a, b| a.id == b.id);
    Ok(infos.iter().flat_map(|info| marks.gaps(&info.id, info.events)).collect())
}

/// A source's name is a user's text, which erasure looks for in values and not in the names of fields.
mod as_pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{BTreeMap, SourceMarks};

    pub fn serialize<S: Serializer>(map: &BTreeMap<String, SourceMarks>, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, SourceMarks>, D::Error> {
        Vec::<(String, SourceMarks)>::deserialize(from).map(BTreeMap::from_iter)
    }
}
