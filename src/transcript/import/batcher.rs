//! Gathers what logs hold into batches of masked, encoded events. It runs off the async threads.

use std::{
    collections::{BTreeMap, HashMap},
    io,
    path::{Path, PathBuf},
};

use jiff::tz::TimeZone;
use tokio::sync::mpsc::Sender;

use super::{
    ImportOptions, Imported,
    formats::{Fault, Found},
    log::{Log, Sink},
    walk,
};
use crate::{
    secrets::{Repeats, Secrets},
    transcript::{Details, Event, Role, forks::Root, tail::Prepared},
};

const BATCH_BYTES: usize = 4 << 20;
/// The most events in one transcript. The writer keeps a few bytes of each, to tell repeats.
const MOST_EVENTS: usize = 4_000_000;

pub(super) type EventBatch = BTreeMap<String, TranscriptPart>;

/// One transcript's part of a batch.
#[derive(Default)]
pub(super) struct TranscriptPart {
    pub roots: Vec<Root>,
    /// Its events in runs, each with the number of the file that it came from.
    pub runs: Vec<(u64, Vec<Prepared>)>,
}

/// What the logs have said of one session.
#[derive(Default)]
pub(super) struct SessionSoFar {
    pub details: Details,
    pub selection: Selection,
    events: usize,
    repeats: Repeats,
}

/// Whether a session is to be imported. Its directory decides that, at its first event.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Selection {
    #[default]
    Undecided,
    Selected,
    LeftOut,
}

pub(super) struct Batcher {
    secrets: Secrets,
    options: ImportOptions,
    machine_zone: Option<TimeZone>,
    batches: Sender<EventBatch>,
    batch: EventBatch,
    batch_bytes: usize,
    file: u64,
    pub sessions: HashMap<String, SessionSoFar>,
    pub report: Imported,
}

impl Batcher {
    pub fn new(secrets: Secrets, options: ImportOptions, batches: Sender<EventBatch>) -> Self {
        let (batch, sessions, report) = Default::default();
        Self { secrets, options, machine_zone: None, batches, batch, batch_bytes: 0, file: 0, sessions, report }
    }

    pub fn read_all(&mut self, roots: &[PathBuf]) {
        for (path, readable) in roots.iter().flat_map(|root| walk::files(root)) {
            match readable {
                _ if self.batches.is_closed() => return,
                Ok(()) => _ = self.read(&mut Log::new(&path)),
                Err(error) => self.report.skip_file(&path, error),
            }
        }
    }

    /// True if the whole of `log` was read.
    pub fn read(&mut self, log: &mut Log) -> bool {
        self.file += 1;
        let outcome = log.read(self);
        self.report.files += u64::from(log.has_events());
        outcome.map_err(|reason| self.report.skip_file(&log.path, reason)).is_ok()
    }

    /// Sends the last batch, which tells the writer that no more will come.
    pub fn finish(mut self) -> (Imported, HashMap<String, SessionSoFar>) {
        self.send();
        (self.report, self.sessions)
    }

    fn send(&mut self) {
        self.batch_bytes = 0;
        // If the writer has failed or been dropped, `keep` notices.
        let _ = self.batches.blocking_send(std::mem::take(&mut self.batch));
    }

    /// Gives `event` the offset that its log left out.
    fn localise(&mut self, event: &mut Event, log: &Log) {
        let Some(time) = event.time.filter(|_| event.offset.is_none()) else { return };
        let zone = match &self.options.time_zone {
            None if log.is_local() => Some(&*self.machine_zone.get_or_insert_with(TimeZone::system)),
            given => given.as_ref(),
        };
        event.offset = zone.map(|zone| zone.to_offset(time)).filter(|offset| !offset.is_zero());
    }

    /// The transcripts of a batch are written at once, and a fork has to see what its source holds.
    fn send_relatives_first(&mut self, transcript: &str, root: Root) {
        if self.batch.iter().any(|(other, part)| other != transcript && part.roots.contains(&root)) {
            let own = self.batch.remove_entry(transcript);
            self.send();
            self.batch.extend(own);
        }
    }
}

impl Sink for Batcher {
    fn keep(&mut self, log: &Log, Found { transcript, events, details, root }: Found) -> io::Result<()> {
        if self.batches.is_closed() {
            return Err(io::Error::other("the import stopped"));
        }
        let session = self.sessions.entry(transcript.clone()).or_default();
        session.details.follow(details);
        if session.selection == Selection::Undecided && !events.is_empty() {
            let is_selected = self.options.selects(session.details.directory.as_deref());
            session.selection = if is_selected { Selection::Selected } else { Selection::LeftOut };
        }
        if events.is_empty() || session.selection == Selection::LeftOut {
            return Ok(());
        }
        session.events += events.len();
        if session.events > MOST_EVENTS {
            return Err(io::Error::other("a transcript has over 4,000,000 events; split it into several sessions"));
        }
        if session.details.speaker.is_none() {
            let named = events.iter().filter(|event| event.role == Role::User).find_map(|event| event.name.clone());
            session.details.follow(Details { speaker: self.options.speaker.clone().or(named), ..Details::default() });
        }

        let (mut row, mut repeats) = (Vec::with_capacity(events.len()), std::mem::take(&mut session.repeats));
        for mut event in events {
            self.localise(&mut event, log);
            match Prepared::new(event, &self.secrets, &mut repeats) {
                Ok(event) => row.push(event),
                Err(_) => self.skip(&log.path, log.line, Fault::Huge),
            }
        }
        self.sessions.entry(transcript.clone()).or_default().repeats = repeats;
        row.iter_mut().skip(1).for_each(|event| event.continues_row = true);
        if let Some(root) = root {
            self.send_relatives_first(&transcript, root);
        }
        self.batch_bytes += row.iter().map(Prepared::bytes).sum::<usize>();
        let part = self.batch.entry(transcript).or_default();
        part.roots.extend(root);
        match part.runs.last_mut() {
            Some((file, run)) if *file == self.file => run.extend(row),
            _ => part.runs.push((self.file, row)),
        }
        if self.batch_bytes >= BATCH_BYTES {
            self.send();
        }
        Ok(())
    }

    fn skip(&mut self, path: &Path, line: u64, fault: Fault) {
        self.report.skip_line(path, line, fault);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Starts near the limit, since reaching it takes minutes in a debug build.
    #[test]
    fn a_file_is_named_once_a_transcript_has_too_many_events() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "{\"session\": \"s\", \"role\": \"user\", \"text\": \"hi\"}\n".repeat(3)).unwrap();
        let (sender, _batches) = tokio::sync::mpsc::channel(1);
        let mut reader = Batcher::new(Secrets::none(), ImportOptions::default(), sender);
        reader.sessions.insert("s".into(), SessionSoFar { events: MOST_EVENTS - 1, ..SessionSoFar::default() });
        reader.read_all(&[file.path().into()]);
        assert!(reader.report.skipped_files[0].reason.contains("line 2: a transcript has over 4,000,000 events"));
    }
}
