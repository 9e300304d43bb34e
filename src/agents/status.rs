//! Whether capture and dreams are working for a store.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    NamedStore, Query, Result, Store,
    dream::{Job, Review},
    model::Usage,
};

/// What has been captured in one store, and what its dreams have done.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StoreStatus {
    /// The store's id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// The root of its project, if it is a project's.
    pub project: Option<PathBuf>,
    /// When a transcript last gained events.
    pub last_capture: Option<Timestamp>,
    /// How many transcripts it has.
    pub sessions: usize,
    /// How many of them each agent wrote, where that is known.
    pub sessions_by_agent: BTreeMap<String, usize>,
    /// How many have events that no dream has read.
    pub unread_sessions: usize,
    /// The dreams whose proposals wait for review, newest first.
    pub proposals_waiting: Vec<String>,
    /// The newest dream, if there has been one.
    pub last_dream: Option<Job>,
    /// The tokens that all its dreams have spent.
    pub tokens_spent: u64,
    /// The same, by kind.
    pub usage: Usage,
}

impl StoreStatus {
    /// Looks at a store, and changes nothing.
    pub async fn of(store: &NamedStore) -> Result<Self> {
        let (transcripts, dreams) = (store.transcripts().await?, store.dreams().await?);
        let (sessions, unread, jobs) = tokio::try_join!(transcripts.list(), dreams.unread(), dreams.jobs())?;
        let newest = Query { space: None, limit: 1, ..Query::default() };
        let last_change = transcripts.store().versions(&newest).await?.pop();
        let (mut sessions_by_agent, mut usage) = (BTreeMap::new(), Usage::default());
        for agent in sessions.iter().filter_map(|info| info.details.agent.clone()) {
            *sessions_by_agent.entry(agent).or_default() += 1;
        }
        jobs.iter().for_each(|job| usage += job.progress.usage);
        Ok(Self {
            id: store.id().into(),
            name: store.info().name.clone(),
            project: store.info().project().map(Into::into),
            last_capture: last_change.filter(|_| !sessions.is_empty()).map(|change| change.created_at),
            sessions: sessions.len(),
            sessions_by_agent,
            unread_sessions: BTreeSet::from_iter(unread.iter().map(|span| &span.session)).len(),
            proposals_waiting: waiting(&jobs).map(|job| job.id.clone()).collect(),
            last_dream: jobs.into_iter().next(),
            tokens_spent: usage.total(),
            usage,
        })
    }
}

/// The jobs whose proposals wait for review.
pub(super) fn waiting(jobs: &[Job]) -> impl Iterator<Item = &Job> {
    jobs.iter().filter(|job| job.review == Some(Review::Open) && job.archived_at.is_none())
}
