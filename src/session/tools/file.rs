//! The writes that make or edit one file.

use std::sync::Arc;

use super::{
    Turn,
    view::number,
    write::{PendingWrite, missing},
};
use crate::{
    Change, Memory, Query, Record, Result, Sha256, StoreExt,
    error::if_found,
    merge,
    session::{
        INDEX, Reply,
        command::Lines,
        edit::{Edit, Texts, not_verbatim},
        erased, refuse,
        seen::Seen,
    },
    text::lines,
    transcript::ERASED,
};

impl Turn<'_> {
    async fn admit(&self, pending: &PendingWrite<'_>, edit: &Edit, old: &str, new: &str) -> Result<()> {
        self.session.secrets.check_added(&pending.shown, old, new)?;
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
            pending.shown
        ))
    }

    pub(super) async fn edit(&self, pending: &PendingWrite<'_>, edit: &Edit) -> Result<Reply> {
        let PendingWrite { attached, shown, .. } = pending;
        let Some(current) = attached.store().get(&pending.path).await? else {
            return match self.moved_unseen(pending).await? {
                Some((moved, now_at)) => pending.redirect(&moved, &now_at).await,
                None => self.create(pending, edit).await,
            };
        };
        let memory = current.record.memory_id;
        let (seen, latest) = (self.seen(attached, memory), attached.seen.latest(memory));
        let before_turn = attached.seen_text(seen.as_ref(), &current).await?;
        if matches!(edit, Edit::Create(_)) && before_turn.is_none() {
            return refuse(match seen.and_then(|seen| seen.spans) {
                None if pending.standard => format!("Error: File {shown} already exists"),
                None => format!("Error: File {shown} already exists. Read it before you replace it"),
                Some(_) => format!(
                    "Error: {shown} was not saved: the version that you saw has been removed from memory. \
                     View the file again, and do not restore what is gone from it"
                ),
            });
        }
        let up_to_date = seen == latest && before_turn.as_ref().is_some_and(|believed| believed.is(&current.text));
        let texts = Arc::new(Texts {
            current: current.text.clone(),
            latest: if seen == latest {
                before_turn.clone()
            } else {
                attached.seen_text(latest.as_ref(), &current).await?
            },
            before_turn,
        });
        let compared =
            if up_to_date || texts.latest.is_none() { 0 } else { 2 * current.text.len() + edit.text().len() };

        let work = (edit.clone(), texts.clone(), shown.clone());
        let Some(text) = merge::off_thread(compared, move || work.0.apply(&work.1, &work.2)).await? else {
            return self.conflict(pending, edit, &current).await;
        };
        self.admit(pending, edit, &current.text, &text).await?;
        let saved = pending.save(&text, Some(&current.record)).await?;

        let mut reply = pending.acknowledge(edit, &current.text, &text);
        let merged = match edit {
            Edit::Create(own) => *own != text,
            _ => texts.latest.as_ref().is_some_and(|believed| !lines(&believed.text).eq(lines(&current.text))),
        };
        if merged {
            reply += "\nThe file had lines or changes that you have not seen. They were kept; view it to see them.";
        }
        if up_to_date {
            attached.seen.set(memory, Seen::whole(saved.id, lines(&text).count()));
        } else if let Some(latest) = latest {
            let noticed = if latest.noticed == current.record.id { saved.id } else { latest.noticed };
            let (edit, text) = (edit.clone(), text.clone());
            let spans = merge::off_thread(compared, move || Ok(edit.belief(&texts, (saved.id, &text)))).await?;
            attached.seen.set(memory, Seen { noticed, spans: spans.or(latest.spans) });
        }
        Ok(Reply::ok(reply + &pending.overflow(&text)))
    }

    /// The file that the model takes to be at this vacant path, and where it is now, if someone else
    /// has renamed it. One that has left the mount counts as deleted.
    async fn moved_unseen(&self, pending: &PendingWrite<'_>) -> Result<Option<(Memory, String)>> {
        let (attached, store) = (pending.attached, pending.attached.store());
        let here = Query { path: Some(pending.path.clone()), limit: 1, ..Query::default() };
        let Some(last_here) = store.versions(&here).await?.pop() else { return Ok(None) };
        let memory = last_here.memory_id;
        if self.seen(attached, memory).is_none_or(|seen| seen.newest() > last_here.id) {
            return Ok(None);
        }
        let next = Query { after: Some(last_here.id), oldest_first: true, limit: 1, ..Query::of(memory) };
        if store.versions(&next).await?.pop().is_none_or(|moved| self.is_own(&moved)) {
            return Ok(None);
        }
        let moved = if_found(store.read_memory(memory).await)?;
        Ok(moved.and_then(|moved| attached.show(moved.path.as_str()).map(|now_at| (moved, now_at))))
    }

    async fn create(&self, pending: &PendingWrite<'_>, edit: &Edit) -> Result<Reply> {
        let text = match edit {
            Edit::Create(text) => text.clone(),
            Edit::Append(text) if text.ends_with('\n') => text.clone(),
            Edit::Append(text) => format!("{text}\n"),
            _ => return refuse(missing(edit, &pending.shown)),
        };
        self.admit_label("path", &pending.shown).await?;
        self.admit(pending, edit, "", &text).await?;
        let saved = pending.save(&text, None).await?;
        pending.attached.seen.set(saved.memory_id, Seen::whole(saved.id, lines(&text).count()));
        Ok(Reply::ok(pending.acknowledge(edit, "", &text) + &pending.overflow(&text)))
    }

    async fn conflict(&self, pending: &PendingWrite<'_>, edit: &Edit, current: &Memory) -> Result<Reply> {
        let opening = match edit {
            Edit::Replace { old, .. } if !current.text.contains(old) => not_verbatim(old, &pending.shown),
            _ => format!("Error: {} was not saved.", pending.shown),
        };
        let opening = self.session.secrets.mask(&opening);
        let view = pending.attached.view(current, &pending.shown, Lines::ALL).await?;
        Ok(Reply::error(format!(
            "{opening}\nThe same lines have been changed since you saw them. Make your edit again on the current text.\n{view}"
        )))
    }
}

impl PendingWrite<'_> {
    async fn save(&self, text: &str, over: Option<&Record>) -> Result<Record> {
        let change = Change::write(self.path.clone(), text).when(over.map(|record| record.id));
        let saved = self.attached.store().commit(self.commit.clone().with(change)).await?.into_version()?;
        if saved.content_sha256 != Some(Sha256::of(text)) {
            return refuse(
                "Error: Another process ran a call with this id at the same time. View the file to see the result",
            );
        }
        self.attached.shown.version(&self.path, saved.id, text);
        Ok(saved)
    }

    /// Showing the file lets the model edit it there at once, or knowingly reuse the old path.
    async fn redirect(&self, moved: &Memory, now_at: &str) -> Result<Reply> {
        let view = self.attached.view(moved, now_at, Lines::ALL).await?;
        Ok(Reply::error(format!(
            "Error: {} was not saved: it has been renamed to {now_at} since you saw it. Make your edit there.\n{view}",
            self.shown
        )))
    }

    pub(super) fn acknowledge(&self, edit: &Edit, old: &str, new: &str) -> String {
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
    pub(super) fn overflow(&self, text: &str) -> String {
        let budget = self.attached.mount.budget;
        let is_index = self.attached.mount.root.strip(&self.path) == Some(INDEX);
        let fit = if is_index { budget.fit(text) } else { Default::default() };
        let Some(first) = fit.first_left_out else { return String::new() };
        format!(
            "\nWarning: this index now has {} lines and {} bytes, over its budget of {} lines and {} bytes. It was \
             saved, but later sessions start without line {first} onwards. Shorten it, and move detail to other files.",
            fit.lines, fit.bytes, budget.lines, budget.bytes
        )
    }
}
