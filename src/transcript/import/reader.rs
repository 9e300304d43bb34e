//! Turns files into batches of masked, encoded events. It runs off the async threads.

use std::{
    collections::{BTreeMap, HashMap},
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde_json::Value;
use tokio::sync::mpsc::Sender;

use super::{
    Imported, Problem,
    document::{self, Outline},
    format::{self, Fault, Format, Found},
    source::{self, Line},
};
use crate::{
    secrets::Secrets,
    transcript::{Event, Role, chunk, known::hash, tail::Prepared},
};

const BATCH_BYTES: usize = 4 << 20;
/// A file is given up on after this many lines in no known format.
const MOST_STRANGE_LINES: u64 = 1000;
/// And after this many lines, or bytes, with no event: it may have no end.
const MOST_IDLE_LINES: u64 = 1_000_000;
const MOST_IDLE_BYTES: u64 = 256 << 20;
/// Of one transcript. The writer keeps a few bytes of each, to tell repeats.
const MOST_EVENTS: usize = 4_000_000;
const MOST_PROBLEMS: usize = 100;
const NO_FORMAT: &str = "it is in no known format; give UTF-8 JSON Lines of events, a Claude Code or Codex log, \
    or a whole Managed Agents export";
const HUGE: &str = "it is over 32 MiB or 250,000 values, or holds an event of over 8 MB";

/// For each transcript, its events in runs, each with the number of the file that it came from.
pub(super) type Batch = BTreeMap<String, Vec<(u64, Vec<Prepared>)>>;

pub(super) struct Reader {
    secrets: Secrets,
    batches: Sender<Batch>,
    batch: Batch,
    batch_bytes: usize,
    /// How many events each transcript has had, by the hash of its id.
    events: HashMap<u64, usize>,
    report: Imported,
}

/// What is known of the file being read.
#[derive(Default)]
struct Log {
    path: PathBuf,
    /// The transcript of rows that name none.
    session: String,
    line: u64,
    /// The last line that gave an event.
    event_line: u64,
    format: Option<Box<dyn Format>>,
    /// The tools of the calls that await results.
    tools: HashMap<Option<String>, Option<String>>,
    /// Lines that were left out before the format was known.
    strange: Vec<(u64, Skip)>,
}

#[derive(Clone, Copy)]
enum Skip {
    Unreadable(&'static str),
    Huge,
    Unknown,
}

impl Reader {
    pub fn new(secrets: Secrets, batches: Sender<Batch>) -> Self {
        Self {
            secrets,
            batches,
            batch: Batch::new(),
            batch_bytes: 0,
            events: HashMap::new(),
            report: Imported::default(),
        }
    }

    pub fn read_all(mut self, paths: &[PathBuf]) -> Imported {
        for root in paths {
            if leads_into_store(root) {
                self.skip_file(root, "it is part of a store, and no log".into());
                continue;
            }
            // Claude Code keeps large outputs and descriptions of subagents beside its logs.
            let is_aside = |name: &str| name == "tool-results" || name == ".git" || name.ends_with(".meta.json");
            let walk = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
            let is_wanted = |entry: &walkdir::DirEntry| {
                let stored = (entry.path_is_symlink() || entry.file_type().is_dir()) && leads_into_store(entry.path());
                !stored && !is_aside(&entry.file_name().to_string_lossy())
            };
            for entry in walk.filter_entry(|entry| entry.depth() == 0 || is_wanted(entry)) {
                match entry {
                    _ if self.batches.is_closed() => return self.report,
                    Ok(entry) if entry.file_type().is_dir() || entry.depth() > 0 && !entry.file_type().is_file() => {}
                    Ok(entry) => self.read_file(entry.path()),
                    Err(error) => self.skip_file(
                        error.path().unwrap_or(root),
                        error.io_error().map_or("it is a loop of links".into(), ToString::to_string),
                    ),
                }
            }
        }
        self.send();
        self.report
    }

    fn read_file(&mut self, path: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let session =
            [".zst", ".jsonl", ".json"].iter().fold(&*name, |name, end| name.strip_suffix(end).unwrap_or(name));
        let mut log = Log { path: path.into(), session: session.into(), ..Log::default() };
        let mut outcome = self.read_rows(&mut log);
        if let Some(format) = &mut log.format {
            let mut found = Vec::new();
            format.finish(&mut found);
            outcome = outcome.and(self.keep(&mut log, found));
            self.report.files += 1;
        }
        match outcome {
            Err(error) => self.skip_file(path, format!("reading stopped after line {}: {error}", log.line)),
            Ok(()) if log.format.is_none() && !log.strange.is_empty() => self.skip_file(path, NO_FORMAT.into()),
            Ok(()) => {}
        }
    }

    fn read_rows(&mut self, log: &mut Log) -> io::Result<()> {
        // A pipe cannot be read twice, so it has to hold lines.
        let outline = if log.path.is_file() { Outline::read(source::open(&log.path)?)? } else { None };
        let input = source::open(&log.path)?;
        if let Some(outline) = outline {
            log.session = outline.session().map_or(log.session.clone(), Into::into);
            let mut thread = None;
            return document::rows(input, &mut |place, row| {
                if std::mem::replace(&mut thread, place) != place {
                    log.format = place.and_then(|place| outline.format(place, &log.session));
                }
                self.take(log, Line::Row(row))
            });
        }
        let (mut input, mut buffer) = (input.take(MOST_IDLE_BYTES), Vec::new());
        while let Some(line) = source::line(&mut input, &mut buffer)? {
            if input.limit() == 0 {
                return Err(io::Error::other("256 MiB went by with no event; check that it is a log"));
            }
            self.take(log, line)?;
            if log.event_line == log.line {
                input.set_limit(MOST_IDLE_BYTES);
            }
        }
        Ok(())
    }

    /// Fails if the rest of the file is not to be read.
    fn take(&mut self, log: &mut Log, line: Line) -> io::Result<()> {
        log.line += 1;
        match line {
            Line::Blank => {}
            Line::Torn => self.leave_out(log, Skip::Unreadable("it is not whole JSON in UTF-8")),
            Line::Huge => self.leave_out(log, Skip::Huge),
            Line::Row(row) => match self.read_row(log, &row) {
                Ok(found) => self.keep(log, found)?,
                Err(Fault::Unknown) => self.leave_out(log, Skip::Unknown),
                Err(Fault::Malformed(reason)) => self.leave_out(log, Skip::Unreadable(reason)),
            },
        }
        Err(io::Error::other(if self.batches.is_closed() {
            "the import stopped"
        } else if log.strange.len() as u64 >= MOST_STRANGE_LINES {
            NO_FORMAT
        } else if log.line - log.event_line > MOST_IDLE_LINES {
            "1,000,000 lines went by with no event; check that it is a log"
        } else {
            return Ok(());
        }))
    }

    fn leave_out(&mut self, log: &mut Log, skip: Skip) {
        match log.format {
            Some(_) => self.skip_line(log, log.line, skip),
            None => log.strange.push((log.line, skip)),
        }
    }

    fn read_row(&mut self, log: &mut Log, row: &Value) -> Result<Vec<Found>, Fault> {
        if log.format.is_none() {
            log.format = Some(format::recognise(row, &log.session).ok_or(Fault::Unknown)?);
            for (line, skip) in std::mem::take(&mut log.strange) {
                self.skip_line(log, line, skip);
            }
        }
        let mut found = Vec::new();
        log.format.as_mut().map_or(Ok(()), |format| format.read(row, &mut found))?;
        Ok(found)
    }

    fn keep(&mut self, log: &mut Log, found: Vec<Found>) -> io::Result<()> {
        for (transcript, events) in found.into_iter().filter(|(_, events)| !events.is_empty()) {
            if chunk::check_id(&transcript).is_err() {
                self.skip_line(log, log.line, Skip::Unreadable("its session id is empty or over 256 bytes"));
                continue;
            }
            log.event_line = log.line;
            let count = self.events.entry(hash(&transcript)).or_default();
            *count += events.len();
            if *count > MOST_EVENTS {
                return Err(io::Error::other("a transcript has over 4,000,000 events; split it into several sessions"));
            }
            let mut prepared = Vec::with_capacity(events.len());
            for mut event in events {
                log.name_result(&mut event);
                match Prepared::new(event, &self.secrets) {
                    Ok(event) => prepared.push(event),
                    Err(_) => self.skip_line(log, log.line, Skip::Huge),
                }
            }
            self.batch_bytes += prepared.iter().map(Prepared::bytes).sum::<usize>();
            let runs = self.batch.entry(transcript).or_default();
            match runs.last_mut() {
                Some((file, run)) if *file == self.report.files => run.extend(prepared),
                _ => runs.push((self.report.files, prepared)),
            }
        }
        if self.batch_bytes >= BATCH_BYTES {
            self.send();
        }
        Ok(())
    }

    fn send(&mut self) {
        self.batch_bytes = 0;
        // If the writer has failed or been dropped, the loops above notice.
        let _ = self.batches.blocking_send(std::mem::take(&mut self.batch));
    }

    fn skip_line(&mut self, log: &Log, line: u64, skip: Skip) {
        let (count, reason) = match skip {
            Skip::Unreadable(reason) => (&mut self.report.unreadable_lines, reason),
            Skip::Huge => (&mut self.report.huge_lines, HUGE),
            Skip::Unknown => (&mut self.report.unknown_lines, "its type is unknown"),
        };
        *count += 1;
        if self.report.skipped_lines.len() < MOST_PROBLEMS {
            self.report.skipped_lines.push(Problem {
                path: log.path.display().to_string(),
                line: Some(line),
                reason: reason.into(),
            });
        }
    }

    fn skip_file(&mut self, path: &Path, reason: String) {
        self.report.skipped_files.push(Problem { path: path.display().to_string(), line: None, reason });
    }
}

impl Log {
    fn name_result(&mut self, event: &mut Event) {
        match event.role {
            Role::ToolCall => drop(self.tools.insert(event.call.clone(), event.name.clone())),
            Role::ToolResult => event.name = event.name.take().or(self.tools.remove(&event.call).flatten()),
            _ => {}
        }
    }
}

fn leads_into_store(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.ancestors().any(crate::private::is_store))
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
        let mut reader = Reader::new(Secrets::none(), sender);
        reader.events.insert(hash("s"), MOST_EVENTS - 1);
        let report = reader.read_all(&[file.path().into()]);
        assert!(report.skipped_files[0].reason.contains("line 2: a transcript has over 4,000,000 events"));
    }
}
