//! Which events no dream has read.

use std::{collections::HashMap, ops::Range};

use serde::{Deserialize, Serialize};

use super::{Dreams, ledger};
use crate::{Error, Position, Result, transcript::is_dream_log};

/// A run of events in one transcript.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// The transcript's id.
    pub session: String,
    /// The events' numbers.
    pub events: Range<u64>,
}

/// What one job dealt with. It is saved in the commit that saves the proposal, so a failed job has
/// read nothing and a proposal that waits for review is not paid for twice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::dream) struct Reading {
    pub spans: Vec<Span>,
    /// The position up to which it looked over the notes themselves.
    pub notes: Option<Position>,
}

impl Dreams {
    /// The events that no completed dream has read, with the earliest session first.
    pub async fn unread(&self) -> Result<Vec<Span>> {
        self.unread_of(None).await
    }

    pub(in crate::dream) async fn readings(&self) -> Result<Vec<Reading>> {
        ledger::read_all(&self.store, ledger::readings()?).await
    }

    /// The whole of `sessions` if they are given.
    pub(in crate::dream) async fn unread_of(&self, sessions: Option<&[String]>) -> Result<Vec<Span>> {
        let Some(transcripts) = &self.transcripts else {
            let named = sessions.and_then(<[_]>::first);
            return named.map_or(Ok(Vec::new()), |id| Err(Error::NotFound(format!("transcript {id:?}"))));
        };
        let mut read: HashMap<String, Vec<Range<u64>>> = HashMap::new();
        let mut infos = Vec::new();
        for id in sessions.into_iter().flatten() {
            infos.push(transcripts.info(id).await?);
        }
        if sessions.is_none() {
            infos = transcripts.list().await?;
            for span in self.readings().await?.into_iter().flat_map(|reading| reading.spans) {
                read.entry(span.session).or_default().push(span.events);
            }
        }
        infos.retain(|info| !is_dream_log(&info.id));
        infos.sort_by(|a, b| (a.first_time, &a.id).cmp(&(b.first_time, &b.id)));
        infos.dedup_by(|a, b| a.id == b.id);
        let mut unread = Vec::new();
        for info in infos {
            let mut ranges = read.remove(&info.id).unwrap_or_default();
            ranges.sort_by_key(|range| range.start);
            let mut next = 0;
            for range in ranges.into_iter().chain(std::iter::once(info.events..info.events)) {
                let gap = next..range.start.min(info.events);
                unread.extend((!gap.is_empty()).then(|| Span { session: info.id.clone(), events: gap }));
                next = next.max(range.end);
            }
        }
        Ok(unread)
    }
}
