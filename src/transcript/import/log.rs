//! Reading one file: as a document or as lines, in whichever format its rows show.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    document::{self, DocumentHead, Shape},
    formats::{Fault, Findings, Format, Found},
    source::{self, MOST_LINE_BYTES, ParsedLine},
};
use crate::json::{Line, Lines};

/// A file is given up on after this many lines in no known format.
const MOST_STRANGE_LINES: usize = 1000;
/// And after this many lines, or bytes, with no event: it may have no end.
const MOST_IDLE_LINES: u64 = 1_000_000;
const MOST_IDLE_BYTES: u64 = 256 << 20;
const NO_FORMAT: &str = "it is in no known format; give UTF-8 JSON of events or of Anthropic or OpenAI messages, \
    or a log of Claude Code, Codex, Gemini CLI, pi, OpenClaw or Managed Agents";

/// Takes what a file holds.
pub(super) trait Sink {
    /// An error stops the reading.
    fn keep(&mut self, log: &Log, found: Found) -> io::Result<()>;

    fn skip(&mut self, _path: &Path, _line: u64, _fault: Fault) {}
}

/// How far a file has been read. What is serialised is enough to go on from there.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Log {
    #[serde(skip)]
    pub path: PathBuf,
    /// How many bytes of lines have been read; none of a document.
    pub bytes: u64,
    pub line: u64,
    /// The last line that gave an event, or 0.
    event_line: u64,
    format: Option<Format>,
    findings: Findings,
    /// The transcript of rows that name none.
    #[serde(skip)]
    session: String,
    /// Lines that were left out before the format was known.
    #[serde(skip)]
    strange: Vec<(u64, Fault)>,
    /// Why it is not one JSON document, if it starts as one.
    #[serde(skip)]
    broken: Option<serde_json::Error>,
    /// Whether a last line that is not whole is still being written, rather than torn.
    #[serde(skip)]
    pub is_growing: bool,
}

impl Log {
    pub fn new(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let session =
            [".zst", ".jsonl", ".json"].iter().fold(&*name, |name, end| name.strip_suffix(end).unwrap_or(name));
        Self { path: path.into(), session: session.into(), ..Self::default() }
    }

    pub fn has_events(&self) -> bool {
        self.event_line > 0
    }

    pub fn is_local(&self) -> bool {
        self.format.as_ref().is_some_and(Format::is_local)
    }

    /// Makes ready to be stored. False if reading cannot go on from here.
    pub fn pause(&mut self) -> bool {
        let can_seek = self.bytes > 0 && self.path.is_file() && !source::is_compressed(&self.path);
        can_seek && self.format.as_mut().is_some_and(|format| format.rows().pause())
    }

    /// Reads to the end of the file. The error says why it stopped short, or gave no events.
    pub fn read(&mut self, sink: &mut impl Sink) -> Result<(), String> {
        let outcome = self.read_rows(sink);
        if let Some(format) = &mut self.format {
            format.rows().finish(&mut self.findings);
        }
        match outcome.and(self.hand_over(sink)) {
            Err(error) => Err(format!("reading stopped after line {}: {error}", self.line)),
            Ok(()) if self.format.is_none() && !self.strange.is_empty() => Err(self.no_format()),
            Ok(()) if !self.has_events() && !self.is_growing => Err("it holds no events".into()),
            Ok(()) => Ok(()),
        }
    }

    fn read_rows(&mut self, sink: &mut impl Sink) -> io::Result<()> {
        // A pipe cannot be read twice, so it has to hold lines.
        if self.bytes == 0 && self.path.is_file() {
            match DocumentHead::read(source::open_document(&self.path)?)? {
                Shape::Document(outline) => return self.read_document(&outline, sink),
                Shape::Broken(cause) => self.broken = Some(cause),
                Shape::Other => {}
            }
        }
        let start = self.bytes;
        let mut lines = Lines::new(source::open(&self.path, start)?.take(MOST_IDLE_BYTES), MOST_LINE_BYTES);
        loop {
            let row = lines.read()?.map(|line| (ParsedLine::from(line), matches!(line, Line::Unfinished(_))));
            if lines.input().limit() == 0 {
                return Err(io::Error::other("256 MiB went by with no event; check that it is a log"));
            }
            match row {
                None => return Ok(()),
                Some((ParsedLine::Torn, true)) if self.is_growing => return Ok(()),
                Some((row, _)) => self.take(row, sink)?,
            }
            self.bytes = start + lines.position();
            if self.event_line == self.line {
                lines.input().set_limit(MOST_IDLE_BYTES);
            }
        }
    }

    fn read_document(&mut self, outline: &DocumentHead, sink: &mut impl Sink) -> io::Result<()> {
        self.session = outline.session().map_or(self.session.clone(), Into::into);
        if let Some(first) = outline.first_row() {
            self.take(ParsedLine::Json(first), sink)?;
        }
        let (mut thread, path) = (None, self.path.clone());
        document::rows(source::open_document(&path)?, &mut |place, row| {
            if std::mem::replace(&mut thread, place) != place {
                self.format = place.and_then(|place| outline.format(place, &self.session));
            }
            self.take(ParsedLine::Json(row), sink)
        })
    }

    /// Fails if the rest of the file is not to be read.
    fn take(&mut self, row: ParsedLine, sink: &mut impl Sink) -> io::Result<()> {
        self.line += 1;
        let outcome = match row {
            ParsedLine::Blank => Ok(()),
            ParsedLine::Torn => Err(Fault::malformed("it is not whole JSON in UTF-8")),
            ParsedLine::Huge => Err(Fault::Huge),
            ParsedLine::Json(row) => {
                if self.format.is_none() {
                    self.format = Format::recognise(&row, &self.path, &self.session);
                }
                match &mut self.format {
                    Some(format) => format.rows().read(&row, &mut self.findings),
                    None => Err(Fault::unknown(&row)),
                }
            }
        };
        self.strange.extend(outcome.err().map(|fault| (self.line, fault)));
        if self.format.is_some() {
            self.strange.drain(..).for_each(|(line, fault)| sink.skip(&self.path, line, fault));
        }
        self.hand_over(sink)?;
        Err(io::Error::other(if self.strange.len() >= MOST_STRANGE_LINES {
            self.no_format()
        } else if self.line - self.event_line > MOST_IDLE_LINES {
            "1,000,000 lines went by with no event; check that it is a log".into()
        } else {
            return Ok(());
        }))
    }

    fn no_format(&self) -> String {
        match (&self.broken, self.strange.first()) {
            (Some(cause), Some((_, Fault::Malformed(_)))) => format!("it is not valid JSON: {cause}; mend it there"),
            _ => NO_FORMAT.into(),
        }
    }

    fn hand_over(&mut self, sink: &mut impl Sink) -> io::Result<()> {
        for found in std::mem::take(&mut self.findings.found) {
            if crate::transcript::chunk::check_id(&found.transcript).is_err() {
                sink.skip(&self.path, self.line, Fault::malformed("its session id is empty or over 256 bytes"));
                continue;
            }
            if !found.events.is_empty() {
                self.event_line = self.line;
            }
            sink.keep(self, found)?;
        }
        Ok(())
    }
}

/// The directory in which the session of the log at `path` started, if the log says. It reads no
/// further than the first event, and blocks while it does.
#[cfg(feature = "agents")]
pub(crate) fn log_directory(path: impl AsRef<Path>) -> crate::Result<Option<PathBuf>> {
    struct First(Option<PathBuf>);

    impl Sink for First {
        fn keep(&mut self, _: &Log, found: Found) -> io::Result<()> {
            self.0 = self.0.take().or(found.details.directory.map(Into::into));
            if self.0.is_some() || !found.events.is_empty() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
        }
    }

    let (path, mut first) = (path.as_ref(), First(None));
    path.metadata().map_err(|e| crate::Error::io(path, e))?;
    // A file that is no log has no directory.
    let _ = Log::new(path).read(&mut first);
    Ok(first.0)
}
