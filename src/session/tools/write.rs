//! What every write goes through, and the writes that edit one file.

use std::sync::Arc;

use super::{Turn, no_such_path, view::number};
use crate::{
    Actor, Change, Commit, CommitId, Error, Memory, MemoryPath, Query, Record, Result, Sha256, StoreExt,
    error::if_kept,
    merge,
    session::{
        Call, Reply,
        call::MEMORY,
        command::{Lines, Write},
        edit::{Edit, Texts, not_verbatim},
        erased,
        place::{Attached, Place},
        refuse,
        seen::Seen,
    },
    task::retry_stale,
    text::lines,
    transcript::ERASED,
};

/// Where a write goes, and the commit to make it in.
pub(super) struct Job<'j> {
    pub attached: &'j Attached,
    pub path: MemoryPath,
    pub shown: String,
    pub commit: Commit,
    /// Whether it came through the standard tool, whose replies are documented.
    standard: bool,
}

impl<'s> Turn<'s> {
    pub(super) async fn write(&self, call: &Call, path: &str, write: &Write, reason: &str) -> Result<Reply> {
        let (attached, path, shown) = self.writable(path, write).await?;
        self.admit_label("reason", reason).await?;
        let _turn = self.session.writing.lock().await;
        let commit = Commit::by(Actor::Session(self.session.id.clone())).message(reason);
        let mut job = Job { attached, path, shown, commit, standard: call.name == MEMORY };
        if let Some(id) = self.commit_id(call) {
            let earlier = Query { commit: Some(id), space: None, oldest_first: true, limit: 1, ..Query::default() };
            match attached.store().versions(&earlier).await?.pop() {
                None => job.commit = job.commit.with_id(id),
                Some(earlier) if let Some(reply) = job.repeat(write, &earlier).await? => return Ok(Reply::ok(reply)),
                Some(_) => {}
            }
        }
        let attempt = || async {
            match write {
                Write::Edit(edit) => self.edit(&job, edit).await,
                Write::Delete => self.delete(&job).await,
                Write::Rename { to, relink } => self.rename(&job, to, *relink).await,
            }
        };
        retry_stale(attempt).await.map_err(|error| job.explain(error))
    }

    pub(super) async fn writable(&self, path: &str, write: &Write) -> Result<(&'s Attached, MemoryPath, String)> {
        match self.session.locate(path).await? {
            Some(Place { attached, .. }) if !attached.is_writable() => Err(Error::ReadOnly(attached.at.clone())),
            Some(Place { attached, path: Some(path), shown }) => Ok((attached, path, shown)),
            _ => refuse(match write {
                Write::Edit(edit) => missing(edit, path),
                Write::Delete => format!("Error: Cannot delete the {path} directory itself"),
                Write::Rename { .. } => format!("Error: Cannot rename or replace the {path} directory itself"),
            }),
        }
    }

    /// Some servers reuse call ids, so the input counts too: two bytes of its hash, since a commit's
    /// id outlives erasure and must not confirm a guess. [`Job::repeat`] tells the rest apart.
    fn commit_id(&self, call: &Call) -> Option<CommitId> {
        let id = call.id.as_ref().filter(|id| !id.is_empty())?;
        let Sha256([first, second, ..]) = Sha256::of(call.input.to_string());
        Some(CommitId::from_key(&format!("{:?} {id:?} {} {first} {second}", self.session.id, call.name)))
    }

    /// Refuses a path or reason that holds a secret or erased text.
    pub(super) async fn admit_label(&self, what: &str, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        if let Some(secret) = self.session.secrets.find(text).first() {
            return refuse(format!("Error: Nothing was saved: the {what} looks like a secret ({})", secret.kind));
        }
        if !self.session.erased(&lines(text).collect::<Vec<_>>()).await?.is_empty() {
            return refuse(format!("Error: Nothing was saved: the {what} repeats text that was erased from memory"));
        }
        Ok(())
    }

    async fn admit(&self, job: &Job<'_>, edit: &Edit, old: &str, new: &str) -> Result<()> {
        self.session.secrets.check_added(&job.shown, old, new)?;
        let added = erased::added(old, new);
        let mut erased = self.session.erased(&added).await?;
        erased.extend(matches!(edit, Edit::Create(_)).then(|| erased::refill(old, new, &added)).flatten());
        if erased.is_empty() {
            return Ok(());
        }
        let line = lines(new).position(|line| erased.contains(line)).unwrap_or(0) + 1;
        refuse(format!(
            "Error: {} was not saved: line {line} would bring back text that was erased from memory. \
             Leave it out, and keep any {ERASED} mark",
            job.shown
        ))
    }

    async fn edit(&self, job: &Job<'_>, edit: &Edit) -> Result<Reply> {
        let Job { attached, shown, .. } = job;
        let Some(current) = attached.store().get(&job.path).await? else { return self.create(job, edit).await };
        let memory = current.record.memory_id;
        let (seen, latest) = (self.seen(attached, memory), attached.ledger.latest(memory));
        let before_turn = attached.picture(seen.as_ref(), &current).await?;
        if matches!(edit, Edit::Create(_)) && before_turn.is_none() {
            return refuse(match seen.and_then(|seen| seen.spans) {
                None if job.standard => format!("Error: File {shown} already exists"),
                None => format!("Error: File {shown} already exists. Read it before you replace it"),
                Some(_) => format!(
                    "Error: {shown} was not saved: the version that you saw has been removed from memory. \
                     View the file again, and do not restore what is gone from it"
                ),
            });
        }
        let up_to_date = seen == latest && before_turn.as_ref().is_some_and(|picture| picture.is(&current.text));
        let texts = Arc::new(Texts {
            current: current.text.clone(),
            latest: if seen == latest {
                before_turn.clone()
            } else {
                attached.picture(latest.as_ref(), &current).await?
            },
            before_turn,
        });
        let compared =
            if up_to_date || texts.latest.is_none() { 0 } else { 2 * current.text.len() + edit.text().len() };

        let work = (edit.clone(), texts.clone(), shown.clone());
        let Some(text) = merge::off_thread(compared, move || work.0.apply(&work.1, &work.2)).await? else {
            return self.conflict(job, edit, &current).await;
        };
        self.admit(job, edit, &current.text, &text).await?;
        let saved = job.save(&text, Some(&current.record)).await?;

        let mut reply = job.acknowledge(edit, &current.text, &text);
        let merged = match edit {
            Edit::Create(own) => *own != text,
            _ => texts.latest.as_ref().is_some_and(|believed| !lines(&believed.text).eq(lines(&current.text))),
        };
        if merged {
            reply += "\nThe file had lines or changes that you have not seen. They were kept; view it to see them.";
        }
        if up_to_date {
            attached.ledger.set(memory, Seen::whole(saved.id, lines(&text).count()));
        } else if let Some(latest) = latest {
            let noticed = if latest.noticed == current.record.id { saved.id } else { latest.noticed };
            let (edit, text) = (edit.clone(), text.clone());
            let spans = merge::off_thread(compared, move || Ok(edit.belief(&texts, (saved.id, &text)))).await?;
            attached.ledger.set(memory, Seen { noticed, spans: spans.or(latest.spans) });
        }
        Ok(Reply::ok(reply + &job.overflow(&text)))
    }

    async fn create(&self, job: &Job<'_>, edit: &Edit) -> Result<Reply> {
        let text = match edit {
            Edit::Create(text) => text.clone(),
            Edit::Append(text) if text.ends_with('\n') => text.clone(),
            Edit::Append(text) => format!("{text}\n"),
            _ => return refuse(missing(edit, &job.shown)),
        };
        self.admit_label("path", &job.shown).await?;
        self.admit(job, edit, "", &text).await?;
        let saved = job.save(&text, None).await?;
        job.attached.ledger.set(saved.memory_id, Seen::whole(saved.id, lines(&text).count()));
        Ok(Reply::ok(job.acknowledge(edit, "", &text) + &job.overflow(&text)))
    }

    async fn conflict(&self, job: &Job<'_>, edit: &Edit, current: &Memory) -> Result<Reply> {
        let opening = match edit {
            Edit::Replace { old, .. } if !current.text.contains(old) => not_verbatim(old, &job.shown),
            _ => format!("Error: {} was not saved.", job.shown),
        };
        let opening = self.session.secrets.mask(&opening);
        let view = job.attached.view(current, &job.shown, Lines::ALL).await?;
        Ok(Reply::error(format!(
            "{opening}\nThe same lines have been changed since you saw them. Make your edit again on the current text.\n{view}"
        )))
    }
}

impl Job<'_> {
    async fn save(&self, text: &str, over: Option<&Record>) -> Result<Record> {
        let change = Change::write(self.path.clone(), text).when(over.map(|record| record.id));
        let saved = self.attached.store().commit(self.commit.clone().with(change)).await?.into_version()?;
        if saved.content_sha256 != Some(Sha256::of(text)) {
            return refuse(
                "Error: Another process ran a call with this id at the same time. View the file to see the result",
            );
        }
        self.attached.fingerprints.note(saved.id, text);
        Ok(saved)
    }

    fn acknowledge(&self, edit: &Edit, old: &str, new: &str) -> String {
        match edit {
            Edit::Create(_) => format!("File created successfully at: {}", self.shown),
            Edit::Insert { .. } | Edit::Append(_) => format!("The file {} has been edited.", self.shown),
            Edit::Replace { .. } => {
                let line = 1 + lines(old).zip(lines(new)).take_while(|(old, new)| old == new).count();
                let around = Lines { first: line.saturating_sub(2).max(1), last: line + 2 };
                let mut reply = String::from(
                    "The memory file has been edited. Here is the snippet showing the change (with line numbers):",
                );
                number(&mut reply, new, around);
                reply
            }
        }
    }

    /// The warning, if any, for having saved `text`.
    fn overflow(&self, text: &str) -> String {
        let budget = self.attached.mount.budget;
        let is_index = self.attached.mount.root.strip(&self.path) == Some(crate::session::INDEX);
        let fit = if is_index { budget.fit(text) } else { Default::default() };
        let Some(first) = fit.first_left_out else { return String::new() };
        format!(
            "\nWarning: this index now has {} lines and {} bytes, over its budget of {} lines and {} bytes. It was \
             saved, but later sessions start without line {first} onwards. Shorten it, and move detail to other files.",
            fit.lines, fit.bytes, budget.lines, budget.bytes
        )
    }

    /// The reply to give again, if `earlier` is what this same call wrote.
    async fn repeat(&self, write: &Write, earlier: &Record) -> Result<Option<String>> {
        let store = self.attached.store();
        let text_of = async |version| if_kept(store.read_version(version).await).map(|kept| Some(kept?.text));
        let is_here = |path: &MemoryPath| *path == self.path || self.path.as_folder().contains(path);
        let here = earlier.path.as_ref().is_none_or(is_here);
        Ok(match write {
            Write::Delete => (here && !earlier.is_live()).then(|| self.deleted()),
            Write::Rename { to, .. } => {
                store.head(&self.path, Some(earlier.position())).await?.is_none().then(|| self.renamed(to))
            }
            Write::Edit(_) if !here || !earlier.is_live() => None,
            Write::Edit(edit) => {
                let old = match earlier.previous {
                    Some(previous) => text_of(previous).await?.unwrap_or_default(),
                    None => String::new(),
                };
                let new = text_of(earlier.id).await?;
                let is_its_work = |new: &String| {
                    let (own, changed) = (edit.text(), erased::added(&old, new));
                    match edit {
                        Edit::Create(_) => changed.iter().all(|line| own.contains(line)),
                        _ => lines(own).all(|line| new.contains(line)),
                    }
                };
                let reply = |new: &str| self.acknowledge(edit, &old, new) + &self.overflow(new);
                new.as_ref().is_none_or(is_its_work).then(|| reply(new.as_deref().unwrap_or_default()))
            }
        })
    }

    /// Puts a store's refusal in terms of the paths that the model knows.
    fn explain(&self, error: Error) -> Error {
        match error {
            Error::TooLarge { what, size, limit } => {
                Error::TooLarge { what: what.replace(self.path.as_str(), &self.shown), size, limit }
            }
            Error::PathTaken { path, taken_by, .. } if path.as_folder().contains(&taken_by) => {
                Error::Invalid(format!("Error: {} already exists, as a directory", self.shown))
            }
            Error::PathTaken { taken_by, .. } => {
                let file = self.attached.show(taken_by.as_str()).unwrap_or_else(|| self.attached.at.clone());
                Error::Invalid(format!("Error: {file} already exists, as a file. Choose another path"))
            }
            Error::PreconditionFailed { .. } => {
                Error::Invalid(format!("Error: {} keeps changing. Try again", self.shown))
            }
            Error::InvalidPath { reason, .. } => Error::Invalid(format!("Error: A new path is invalid: {reason}")),
            other => other,
        }
    }
}

fn missing(edit: &Edit, path: &str) -> String {
    match edit {
        Edit::Replace { .. } => format!("Error: {}", no_such_path(path)),
        Edit::Insert { .. } => format!("Error: The path {path} does not exist"),
        Edit::Create(_) | Edit::Append(_) => format!("Error: {path} is a directory. Name a file inside it"),
    }
}
