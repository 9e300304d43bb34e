//! A search with all its options, and what comes back.

use std::{collections::BTreeSet, fmt, time::Duration};

use super::{Filter, Hit, Pattern, Scope, Search};
use crate::{Damage, Result, transcript::Role};

/// What to look for and where: a text for ranked search, or a [`Pattern`] for grep.
///
/// ```
/// # use dreamstore::{search::Request, transcript::Role};
/// let request = Request::new("how do we deploy?").roles([Role::User, Role::Assistant]).limit(5);
/// ```
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "search"), allow(dead_code))]
pub struct Request<Q = String> {
    pub(super) query: Q,
    pub(super) selection: Selection,
    pub(super) limit: usize,
    pub(super) patience: Duration,
    pub(super) passages: Passages,
}

/// How many passages of one note may be hits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Passages {
    Several,
    One,
}

impl Request {
    /// The ten best matches for `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Self::of(text.into())
    }

    /// How long to wait for the vectors of a few new passages, which until then are found by their
    /// words alone. The default is 3 seconds. A search never waits for a large backlog.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Gives the best passage of each note and no other, even if that is a copy of another note's.
    pub fn each_note_once(self) -> Self {
        Self { passages: Passages::One, ..self }
    }
}

impl Request<Pattern> {
    /// The first ten matches of `pattern`.
    pub fn matching(pattern: Pattern) -> Self {
        Self::of(pattern)
    }
}

impl<Q> Request<Q> {
    fn of(query: Q) -> Self {
        Self {
            query,
            selection: Selection::default(),
            limit: 10,
            patience: Duration::from_secs(3),
            passages: Passages::Several,
        }
    }

    /// At most this many hits.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Only what passes `filter`.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.selection.filter = filter;
        self
    }

    /// Only events with one of these roles, or with the filter's.
    pub fn roles(mut self, roles: impl IntoIterator<Item = Role>) -> Self {
        self.selection.roles.extend(roles);
        self
    }

    /// Leaves out the events of one transcript.
    pub fn without_session(mut self, session: impl Into<String>) -> Self {
        self.selection.without_session = Some(session.into());
        self
    }
}

/// Everything that narrows a search.
#[derive(Clone, Debug, Default)]
pub(super) struct Selection {
    pub filter: Filter,
    roles: Vec<Role>,
    pub without_session: Option<String>,
    /// The only transcripts that the filter's session and folder leave, if it has either.
    pub sessions: Option<BTreeSet<String>>,
}

impl Search {
    /// `request`, with the transcripts that it selects looked up.
    pub(super) async fn resolve<Q: Clone>(&self, request: &Request<Q>) -> Result<Request<Q>> {
        let (mut request, Filter { prefix, session, scope, .. }) = (request.clone(), &request.selection.filter);
        request.selection.sessions = match self.transcripts.as_ref().filter(|_| *scope != Some(Scope::Notes)) {
            _ if prefix.is_root() => session.clone().map(|id| [id].into()),
            None => Some(BTreeSet::new()),
            Some(transcripts) => {
                let listed = transcripts.listed_in(prefix).await?.into_iter();
                Some(listed.filter(|id| session.as_ref().is_none_or(|only| only == id)).collect())
            }
        };
        Ok(request)
    }
}

impl Selection {
    pub fn covers(&self, scope: Scope) -> bool {
        self.filter.scope.is_none_or(|only| only == scope)
            && match scope {
                Scope::Notes => self.filter.session.is_none() && !self.names_roles(),
                Scope::Transcripts => self.sessions.as_ref().is_none_or(|sessions| !sessions.is_empty()),
            }
    }

    pub fn allows_event(&self, role: Role) -> bool {
        let is_named = self.filter.role == Some(role) || self.roles.contains(&role);
        is_named || !self.names_roles() && role != Role::Context
    }

    fn names_roles(&self) -> bool {
        self.filter.role.is_some() || !self.roles.is_empty()
    }
}

/// The answer to a [`Request`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// The hits, in order.
    pub hits: Vec<Hit>,
    /// Why some may be missing.
    pub warnings: Vec<Warning>,
    /// About how many words a ranked search looked through.
    pub(crate) words_searched: u64,
}

impl Found {
    /// The hits, for a caller that has no place for warnings.
    pub(super) fn log_warnings(self) -> Vec<Hit> {
        self.warnings.iter().for_each(Warning::log);
        self.hits
    }
}

/// Something that a search had to do without.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// A note, or part of a transcript, could not be read.
    Damaged(Damage),
    /// The embedder failed for this reason, so the search went by words.
    EmbedderFailed(String),
    /// Some passages have no vector yet, and are found by their words alone.
    VectorsBehind {
        /// How many.
        passages: usize,
    },
}

impl Warning {
    /// Logs it without the path or the cause, which may hold a user's words.
    pub(crate) fn log(&self) {
        match self {
            Self::Damaged(damage) => tracing::warn!(version = %damage.version, "a damaged version was not searched"),
            Self::EmbedderFailed(_) => tracing::warn!("searched by words alone, since the embedder failed"),
            Self::VectorsBehind { .. } => tracing::warn!("{self}"),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged(damage) => write!(f, "not searched: {damage}"),
            Self::EmbedderFailed(cause) => write!(f, "searched by words alone, since the embedder failed: {cause}"),
            Self::VectorsBehind { passages } => {
                write!(f, "{passages} passages have no vector yet, and are found by words alone; `reindex` embeds them")
            }
        }
    }
}
