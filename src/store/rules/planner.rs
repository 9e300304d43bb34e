//! Turns each change of a commit into steps, or refuses it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use jiff::Timestamp;

use super::{Body, Overlay, Plan, State, Step};
use crate::{
    Change, Commit, Content, Error, MemoryId, MemoryPath, Operation, PlannedChange, PlannedCommit, Receipt, Record,
    Result, Settings, Space, StoreUsage, Target, VersionId,
    store::{Action, MOST_CHANGES, MOST_CONTENT_BYTES, Redact},
};

const MOST_MESSAGE_BYTES: usize = 4096;
const MOST_ACTOR_BYTES: usize = 512;

pub(super) struct Planner<'a> {
    state: Overlay<'a>,
    commit: &'a Commit,
    time: Timestamp,
    position: u64,
    /// A commit that redacts may also rewrite notes that are archived or at their size limit:
    /// erasing a text has to replace the current versions that hold it.
    erasing: bool,
    /// What the store held before, unless its tally is behind.
    usage_before: Option<StoreUsage>,
    /// What the commit's policies will be shown.
    planned: Vec<PlannedChange>,
    /// How many changes follow the one that is being planned.
    changes_left: usize,
    steps: Vec<Step>,
    versions: Vec<Record>,
    unchanged: Vec<Record>,
}

impl<'a> Planner<'a> {
    pub fn new(state: Overlay<'a>, commit: &'a Commit, now: Timestamp) -> Result<Self> {
        Error::check_size("the number of changes in a commit", commit.changes.len(), MOST_CHANGES)?;
        let id_bytes = commit.actor.to_string().split_once(':').map_or(0, |(_, id)| id.len());
        Error::check_size("the actor's id, in bytes,", id_bytes, MOST_ACTOR_BYTES)?;
        for message in commit.changes.iter().map(|change| &change.reason).chain([&commit.message]).flatten() {
            Error::check_size("the message, in bytes,", message.len(), MOST_MESSAGE_BYTES)?;
        }
        let position = state.status.position();
        if commit.only_at.is_some_and(|expected| expected != position) {
            let path = "the position that the commit was based on".into();
            return Err(Error::PreconditionFailed { path, current: None });
        }
        let time = commit.time.unwrap_or(now);
        Ok(Self {
            usage_before: state.status.usage(),
            planned: Vec::new(),
            state,
            commit,
            time: Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time),
            position: position + 1,
            erasing: commit.is_erasure(),
            changes_left: commit.changes.len(),
            steps: Vec::new(),
            versions: Vec::new(),
            unchanged: Vec::new(),
        })
    }

    pub fn run(mut self) -> Result<Plan> {
        for change in &self.commit.changes {
            self.changes_left -= 1;
            self.plan(change)?;
        }
        if self.usage_before.is_some() {
            self.state.status.tally.position = self.state.status.position();
        }
        if !self.erasing {
            self.check_policies()?;
            self.check_quota()?;
        }
        let Self { state: Overlay { status, .. }, commit, steps, versions, unchanged, .. } = self;
        let receipt = Receipt { commit_id: commit.id, position: status.position(), versions, unchanged };
        Ok(Plan { steps, status, receipt })
    }

    fn check_policies(&mut self) -> Result<()> {
        if self.planned.is_empty() {
            return Ok(());
        }
        let (Commit { id, actor, policies, .. }, changes) = (self.commit, std::mem::take(&mut self.planned));
        policies.check(&PlannedCommit { id: *id, actor: actor.clone(), changes, usage: self.state.status.usage() })
    }

    fn check_quota(&self) -> Result<()> {
        let (quota, after) = (self.state.status.settings.quota, self.state.status.tally.usage);
        // A copy is exact, even of a store that is past its quota.
        if quota.is_unlimited() || self.commit.changes.iter().any(|change| matches!(change.action, Action::Copy(..))) {
            return Ok(());
        }
        match self.usage_before {
            Some(before) => quota.check(&before, &after),
            None if self.versions.iter().all(|record| record.space == Space::System || !record.is_live()) => Ok(()),
            None => Err(Error::Invalid("a quota needs a backend that stores `Status::tally`; remove the quota".into())),
        }
    }

    fn plan(&mut self, change: &Change) -> Result<()> {
        match &change.action {
            Action::Create { path, content, revives } => {
                test(change, path, self.state.head(path)?.as_ref())?;
                let deletion = revives.map(|memory| self.deletion_of(memory)).transpose()?;
                self.create(change, path, content, deletion)
            }
            Action::Write { path, content } => match self.state.head(path)? {
                Some(head) => self.update(change, head, None, Some(content)),
                None => {
                    test(change, path, None)?;
                    self.create(change, path, content, None)
                }
            },
            Action::Update { path: None, content: None, .. } => {
                Err(Error::Invalid("an update needs new content, a new path or both".into()))
            }
            Action::Update { target, path, content } => {
                self.update(change, self.existing(target)?, path.as_ref(), content.as_ref())
            }
            Action::Delete(target) => {
                let head = self.existing(target)?;
                test(change, target, Some(&head))?;
                let record = Record { path: head.path.clone(), ..self.next(change, Operation::Deleted, Some(&head)) };
                self.append(record, Body::None, Some(head))
            }
            Action::Require(target) => test(change, target, self.current(target)?.as_ref()),
            Action::RequireText(id) => self
                .state
                .version(*id)?
                .and_then(|version| version.content_sha256)
                .map(drop)
                .ok_or(Error::Redacted(*id)),
            Action::Redact(id, depth) => self.redact(change, *id, *depth),
            Action::Prune(id) => self.prune(change, *id),
            Action::Copy(record, content) => self.copy(record, content.as_ref()),
            Action::CopyRedaction(record) => self.copy_redaction(record),
        }
    }

    fn create(&mut self, change: &Change, path: &MemoryPath, content: &Content, after: Option<Record>) -> Result<()> {
        self.admit(path, Some(content))?;
        self.claim(path, None)?;
        let record = Record {
            space: path.space(),
            path: Some(path.clone()),
            content_sha256: Some(content.sha256),
            content_size_bytes: Some(content.bytes.len() as u32),
            ..self.next(change, Operation::Created, after.as_ref())
        };
        self.append(record, Body::Bytes(content.bytes.clone()), None)
    }

    fn update(
        &mut self,
        change: &Change,
        head: Record,
        to: Option<&MemoryPath>,
        content: Option<&Content>,
    ) -> Result<()> {
        let from = head.path.clone().ok_or(Error::Redacted(head.id))?;
        let path = to.unwrap_or(&from);
        let content = content.filter(|content| Some(content.sha256) != head.content_sha256);
        self.admit(path, content)?;
        let repeat = *path == from && content.is_none();
        if !(repeat && change.precondition.as_ref().is_some_and(|test| test.forgives_repeats())) {
            test(change, &from, Some(&head))?;
        }
        if repeat {
            self.unchanged.push(head);
            return Ok(());
        }
        if path.space() != head.space {
            return Err(Error::NotFound(format!("memory {}", head.memory_id)));
        }
        if *path != from {
            self.claim(path, Some(head.memory_id))?;
        }
        let (sha256, size, body) = match content {
            Some(new) => (Some(new.sha256), Some(new.bytes.len() as u32), Body::Bytes(new.bytes.clone())),
            None => (head.content_sha256, head.content_size_bytes, Body::SameAs(head.id)),
        };
        let record = Record {
            path: Some(path.clone()),
            content_sha256: sha256,
            content_size_bytes: size,
            ..self.next(change, Operation::Modified, Some(&head))
        };
        self.append(record, body, Some(head))
    }

    fn redact(&mut self, change: &Change, id: VersionId, depth: Redact) -> Result<()> {
        let stored = self.version(id)?;
        let mut record = Record { message: None, evidence: Arc::default(), ..stored.clone() };
        if depth >= Redact::Content {
            if self.is_current(&stored)? {
                return Err(Error::CurrentVersion(id));
            }
            (record.content_sha256, record.content_size_bytes) = (None, None);
            record.redacted_at.get_or_insert(self.time);
            record.redacted_by.get_or_insert_with(|| self.commit.actor.clone());
        }
        if depth == Redact::Everything {
            record.path = None;
        }
        if record == stored {
            self.unchanged.push(stored);
            return Ok(());
        }
        self.replace_record(&stored, record);
        self.mark(change, Operation::Redacted, id)
    }

    fn prune(&mut self, change: &Change, id: VersionId) -> Result<()> {
        self.drop_before(&self.version(id)?)?;
        self.mark(change, Operation::Pruned, id)
    }

    fn copy(&mut self, record: &Record, content: Option<&Content>) -> Result<()> {
        let in_order = self.versions.last().map_or(record.position() >= self.position, |last| record.id > last.id);
        if !in_order || record.content_sha256 != content.map(|content| content.sha256) {
            return Err(Error::Conflict(format!("version {} does not continue this store's history", record.id)));
        }
        if let (Operation::Pruned, Some(kept)) = (record.operation, record.previous)
            && let Some(kept) = self.state.version(kept)?
        {
            self.drop_before(&kept)?;
        }
        let head = self.current(&record.memory_id.into())?;
        self.append(record.clone(), content.map_or(Body::None, |new| Body::Bytes(new.bytes.clone())), head)
    }

    fn copy_redaction(&mut self, record: &Record) -> Result<()> {
        let Some(stored) = self.state.version(record.id)?.filter(|stored| stored != record) else { return Ok(()) };
        // If it is still current here, a later marker stands for the loss of its content.
        if record.redacted_at.is_none() || !self.is_current(&stored)? {
            self.replace_record(&stored, record.clone());
        }
        Ok(())
    }

    fn replace_record(&mut self, stored: &Record, record: Record) {
        if record.content_size_bytes.is_none() {
            self.state.status.tally.usage.remove_past(stored);
        }
        self.push(Step::redact(stored, record));
    }

    fn drop_before(&mut self, kept: &Record) -> Result<()> {
        let mut earlier = kept.previous;
        while let Some(dropped) = earlier.map(|id| self.state.version(id)).transpose()?.flatten()
            && dropped.memory_id == kept.memory_id
        {
            self.state.status.tally.usage.remove_past(&dropped);
            earlier = dropped.previous.filter(|&before| before < dropped.id);
        }
        self.push(Step::prune_before(kept));
        Ok(())
    }

    fn is_current(&self, record: &Record) -> Result<bool> {
        Ok(self.current(&record.memory_id.into())?.is_some_and(|head| head.id == record.id))
    }

    /// Refuses a write that the settings forbid.
    fn admit(&self, path: &MemoryPath, content: Option<&Content>) -> Result<()> {
        let settings = self.state.status.settings;
        let restricted = path.space() == Space::Notes && !self.erasing;
        if restricted && settings.archived {
            return Err(Error::Archived);
        }
        let limit = if restricted { settings.max_memory_bytes } else { MOST_CONTENT_BYTES };
        let size = content.map_or(0, |content| content.bytes.len());
        Error::check_size(format_args!("{path}, in bytes,"), size, limit as usize)
    }

    /// Refuses a path with a memory at it, above it or below it, other than the one `moving` there.
    fn claim(&self, path: &MemoryPath, moving: Option<MemoryId>) -> Result<()> {
        let free = |head: Option<Record>| match head {
            Some(Record { path: Some(taken_by), memory_id, .. }) if Some(memory_id) != moving => {
                Err(Error::PathTaken { path: path.clone(), taken_by, memory: memory_id })
            }
            _ => Ok(()),
        };
        for above in path.ancestors().chain([path.clone()]) {
            free(self.state.head(&above)?)?;
        }
        let folder = path.as_folder();
        let first = self.state.first_in(&folder, folder.as_str())?;
        free(first.clone())?;
        first.and_then(|moving| moving.path).map_or(Ok(()), |own| free(self.state.first_in(&folder, own.as_str())?))
    }

    fn current(&self, target: &Target) -> Result<Option<Record>> {
        match target {
            Target::Path(path) => self.state.head(path),
            Target::Id(id) => Ok(self.state.latest(*id)?.filter(Record::is_live)),
        }
    }

    fn existing(&self, target: &Target) -> Result<Record> {
        match (self.current(target)?, target) {
            (Some(head), _) => Ok(head),
            (None, Target::Path(path))
                if self.state.first_in(&path.as_folder(), path.as_folder().as_str())?.is_some() =>
            {
                Err(Error::NotFound(format!("{path} is a folder; a file of that name")))
            }
            (None, _) => Err(Error::NotFound(target.to_string())),
        }
    }

    fn version(&self, id: VersionId) -> Result<Record> {
        self.state.version(id)?.ok_or_else(|| Error::NotFound(format!("version {id}")))
    }

    fn deletion_of(&self, memory: MemoryId) -> Result<Record> {
        match self.state.latest(memory)? {
            Some(deletion) if deletion.operation == Operation::Deleted => Ok(deletion),
            Some(live) => Err(Error::PreconditionFailed { path: memory.to_string(), current: Some(live.into()) }),
            None => Err(Error::NotFound(format!("memory {memory}"))),
        }
    }

    /// The next record of this commit, as yet with no path or content.
    fn next(&self, change: &Change, operation: Operation, previous: Option<&Record>) -> Record {
        let id = VersionId::new(self.position, self.versions.len(), self.commit.id);
        Record {
            id,
            memory_id: previous.map_or(MemoryId(id), |previous| previous.memory_id),
            commit_id: self.commit.id,
            previous: previous.map(|previous| previous.id),
            space: previous.map_or(Space::System, |previous| previous.space),
            operation,
            path: None,
            content_sha256: None,
            content_size_bytes: None,
            created_by: self.commit.actor.clone(),
            created_at: self.time,
            message: change.reason.clone().or_else(|| self.commit.message.clone()),
            evidence: change.evidence.clone(),
            redacted_at: None,
            redacted_by: None,
        }
    }

    /// Tells followers that an earlier version was altered.
    fn mark(&mut self, change: &Change, operation: Operation, about: VersionId) -> Result<()> {
        self.append(Record { previous: Some(about), ..self.next(change, operation, None) }, Body::None, None)
    }

    fn append(&mut self, record: Record, body: Body, replaces: Option<Record>) -> Result<()> {
        let status = &mut self.state.status;
        status.cursor = (&record).into();
        if let (Operation::Pruned, Some(kept)) = (record.operation, record.previous) {
            status.horizon = status.horizon.max(kept.position());
        }
        if let (Space::System, Body::Bytes(json)) = (record.space, &body)
            && record.path == Some(Settings::path())
        {
            status.settings = Settings::parse(json)?;
        }
        status.tally.usage.append(&record, replaces.as_ref());
        if !self.commit.policies.0.is_empty() {
            self.planned.extend(PlannedChange::of(&record, &body, replaces.as_ref()));
        }
        self.versions.push(record.clone());
        let vacates = replaces.and_then(|head| Some((head.id, head.path?)));
        self.push(Step::Append { record, body, vacates });
        Ok(())
    }

    fn push(&mut self, step: Step) {
        // An append ends its change, so nothing will look at that of the last one.
        if self.changes_left > 0 || !matches!(step, Step::Append { .. }) {
            self.state.apply(&step);
        }
        self.steps.push(step);
    }
}

fn test(change: &Change, subject: &impl ToString, current: Option<&Record>) -> Result<()> {
    let Some(precondition) = &change.precondition else { return Ok(()) };
    // A caller's test runs in the task that all writers share, which has to survive it.
    match catch_unwind(AssertUnwindSafe(|| precondition.holds(current))) {
        Ok(true) => Ok(()),
        Ok(false) => {
            Err(Error::PreconditionFailed { path: subject.to_string(), current: current.cloned().map(Box::new) })
        }
        Err(_) => Err(Error::Invalid(format!("the precondition on {} panicked", subject.to_string()))),
    }
}
