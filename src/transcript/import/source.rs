//! The bytes and lines of a log file.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    path::Path,
    sync::LazyLock,
};

use regex::bytes::{Captures, Regex};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};
use serde_json::Value;

use crate::{
    json::{self, Line},
    text::BOM,
};

pub(super) const MOST_LINE_BYTES: u64 = 32 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub(super) fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zst"))
}

/// Opens a log, which may be compressed, at byte `start` of its file.
pub(super) fn open(path: &Path, start: u64) -> io::Result<BufReader<Box<dyn Read>>> {
    let mut file = File::open(path)?;
    // A pipe cannot seek at all.
    if start > 0 {
        file.seek(SeekFrom::Start(start))?;
    }
    let input: Box<dyn Read> =
        if is_compressed(path) { Box::new(Frames(Some(frame(BufReader::new(file))?))) } else { Box::new(file) };
    Ok(BufReader::with_capacity(BUFFER_BYTES, input))
}

/// Opens a log to be read as one JSON document, past any byte order mark.
pub(super) fn open_document(path: &Path) -> io::Result<impl Read + use<>> {
    let mut input = open(path, 0)?;
    if input.fill_buf()?.starts_with(BOM.as_bytes()) {
        input.consume(BOM.len());
    }
    Ok(input)
}

/// Reads on through the frames that appending to a compressed file makes.
struct Frames<R: BufRead>(Option<StreamingDecoder<R, FrameDecoder>>);

fn frame<R: Read>(input: R) -> io::Result<StreamingDecoder<R, FrameDecoder>> {
    StreamingDecoder::new(input).map_err(io::Error::other)
}

impl<R: BufRead> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.0 {
            let length = decoder.read(buffer)?;
            if length > 0 || buffer.is_empty() || decoder.get_mut().fill_buf()?.is_empty() {
                return Ok(length);
            }
            self.0 = self.0.take().map(|finished| frame(finished.into_inner())).transpose()?;
        }
        Ok(0)
    }
}

pub(super) enum ParsedLine {
    Blank,
    Json(Value),
    Torn,
    Huge,
}

impl From<Line<'_>> for ParsedLine {
    fn from(line: Line<'_>) -> Self {
        let (Line::Whole(json) | Line::Unfinished(json)) = line else { return Self::Huge };
        match json {
            [] => Self::Blank,
            _ if json::check(json).is_err() => Self::Huge,
            _ => parse(json).or_else(|| parse(&mend_surrogates(json))).map_or(Self::Torn, Self::Json),
        }
    }
}

fn parse(json: &[u8]) -> Option<Value> {
    serde_json::from_str(str::from_utf8(json).ok()?).ok()
}

/// JavaScript clients that cut a long output in the middle of an emoji log half of its escape.
fn mend_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("a valid pattern")
    });
    ESCAPE.replace_all(json, |escape: &Captures| escape.get(1).map_or(&escape[0], |_| br"\ufffd").to_vec())
}
