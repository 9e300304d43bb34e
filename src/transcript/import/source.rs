//! The bytes and lines of a log file.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
    sync::LazyLock,
};

use regex::bytes::{Captures, Regex};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};
use serde_json::Value;

pub(super) const MOST_LINE_BYTES: u64 = 32 << 20;
const BUFFER_BYTES: usize = 64 << 10;

/// Opens a log, which may be compressed, past any byte order mark.
pub(super) fn open(path: &Path) -> io::Result<BufReader<Box<dyn Read>>> {
    let mut input: Box<dyn Read> = Box::new(File::open(path)?);
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zst")) {
        input = Box::new(Frames(Some(frame(BufReader::new(input))?)));
    }
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    if input.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        input.consume(3);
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

pub(super) enum Line {
    Blank,
    Row(Value),
    Torn,
    Huge,
}

/// The next line, or `None` at the end. `buffer` is scratch space.
pub(super) fn line(input: &mut impl BufRead, buffer: &mut Vec<u8>) -> io::Result<Option<Line>> {
    buffer.clear();
    let length = input.take(MOST_LINE_BYTES + 1).read_until(b'\n', buffer)?;
    Ok(Some(match buffer.trim_ascii() {
        _ if length == 0 => return Ok(None),
        _ if length as u64 > MOST_LINE_BYTES && !buffer.ends_with(b"\n") => {
            input.skip_until(b'\n').map(|_| Line::Huge)?
        }
        [] => Line::Blank,
        json if crate::json::check(json).is_err() => Line::Huge,
        json => parse(json).or_else(|| parse(&mend_surrogates(json))).map_or(Line::Torn, Line::Row),
    }))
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
