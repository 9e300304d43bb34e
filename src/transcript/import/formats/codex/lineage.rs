//! Which thread and turn each row belongs to. A fork or a subagent starts with a copy of its parent's rows.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::transcript::{Details, message::string, time::Moment};

const MOST_THREADS: usize = 64;

#[derive(Serialize, Deserialize)]
pub(super) struct Thread {
    pub id: String,
    pub is_subagent: bool,
    #[serde(skip)]
    pub details: Details,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Lineage {
    /// The file's own thread, then those that it was forked from, nearest first.
    threads: Vec<Thread>,
    /// The one that the present rows belong to.
    owner: usize,
    introduced: bool,
    opened_at: Option<Timestamp>,
    first_own_ordinal: Option<u64>,
    turn: String,
}

impl Lineage {
    pub fn new(session: &str) -> Self {
        let own = Thread { id: session.into(), is_subagent: false, details: Details::default() };
        Self { threads: vec![own], ..Self::default() }
    }

    pub fn owner(&self) -> &Thread {
        &self.threads[self.owner]
    }

    /// The end of the present turn's id.
    pub fn turn(&self) -> &str {
        self.turn.rsplit('-').next().unwrap_or_default()
    }

    /// Takes in a row that describes a thread.
    pub fn meet(&mut self, meta: &Value, now: Option<Moment>) {
        let Some(id) = string(&meta["id"]) else { return };
        let is_subagent = meta["source"].get("subagent").is_some() || meta["thread_source"] == "subagent";
        let (directory, branch) = (string(&meta["cwd"]), string(&meta["git"]["branch"]));
        let details = Details { directory, branch, agent: Some("codex".into()), ..Details::default() };
        if !std::mem::replace(&mut self.introduced, true) {
            self.opened_at = now.map(|now| now.time);
            self.first_own_ordinal = meta["subagent_history_start_ordinal"].as_u64();
        } else if let Some(ancestor) = self.threads.iter().position(|thread| thread.id == id).filter(|&place| place > 0)
        {
            self.owner = ancestor;
        } else {
            return;
        }
        self.threads[self.owner] = Thread { id, is_subagent, details: details.clone() };
        let copies = self.first_own_ordinal.is_some();
        let parent = string(&meta["forked_from_id"]).or(string(&meta["parent_thread_id"]).filter(|_| copies));
        if self.threads.len() < MOST_THREADS {
            self.threads.extend(parent.map(|id| Thread { id, is_subagent: false, details }));
        }
    }

    /// Moves on to `row`, and gives its time. A copied row is dated by the start of its turn.
    pub fn locate(&mut self, row: &Value, starts_turn: bool) -> Option<Moment> {
        let now = Moment::read(&row["timestamp"]);
        if starts_turn && let Some(turn) = row["payload"]["turn_id"].as_str() {
            self.turn = turn.into();
        }
        let oldest = self.threads.len() - 1;
        let turn_began = uuid_time(&self.turn);
        if let Some(began) = turn_began.filter(|_| starts_turn) {
            // A turn belongs to the newest thread that existed when it began.
            let existed = |thread: &Thread| uuid_time(&thread.id).is_none_or(|made| made <= began);
            self.owner = self.threads.iter().position(existed).unwrap_or(oldest);
        }
        // Copied rows are all written as the file is opened.
        let since_opened = now.zip(self.opened_at).map(|(now, opened)| now.time.duration_since(opened));
        match row["ordinal"].as_u64().zip(self.first_own_ordinal) {
            Some((ordinal, first)) if ordinal < first => self.owner = self.owner.max(1).min(oldest),
            Some(_) => self.owner = 0,
            None if turn_began.is_none() && since_opened > Some(SignedDuration::from_secs(1)) => self.owner = 0,
            None => {}
        }
        let details = &mut self.threads[self.owner].details;
        if starts_turn && details.directory.is_none() {
            (details.directory, details.agent) = (string(&row["payload"]["cwd"]), Some("codex".into()));
        }
        turn_began.filter(|_| self.owner > 0).map(Moment::from).or(now)
    }

    /// Notes that a subagent's copy of its parent's rows has ended, and gives the time at which it began.
    pub fn end_copy(&mut self) -> Option<Moment> {
        if !self.threads[0].is_subagent {
            return None;
        }
        self.owner = 0;
        self.opened_at.map(Moment::from)
    }
}

/// When a version 7 UUID was made.
fn uuid_time(id: &str) -> Option<Timestamp> {
    let [high, low, version, _, _] = id.split('-').collect::<Vec<_>>()[..] else { return None };
    let millis = i64::from_str_radix(&format!("{high}{low}"), 16).ok().filter(|_| version.starts_with('7'))?;
    Timestamp::from_millisecond(millis).ok()
}
