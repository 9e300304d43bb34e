//! Applies the size limits of a line to a streamed document. Each row counts by itself, since it is
//! dropped once it has been read. All the other fields count together.

use std::{
    cell::Cell,
    io::{self, Read},
};

use super::source::MOST_LINE_BYTES;
use crate::json::Tally;

#[derive(Default)]
pub(super) struct SizeMeter {
    bytes: Cell<u64>,
    values: Cell<Tally>,
}

impl SizeMeter {
    /// Counts what `read` takes by itself, and then forgets it.
    pub fn apart<T>(&self, read: impl FnOnce() -> T) -> T {
        let (bytes, values) = (self.bytes.take(), self.values.take());
        let row = read();
        self.bytes.set(bytes);
        self.values.set(values);
        row
    }
}

/// Input that fails once its meter is past a limit. A buffer goes inside it, so that the count is exact.
pub(super) struct Metered<'m, R>(pub R, pub &'m SizeMeter);

impl<R: Read> Read for Metered<'_, R> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(input, SizeMeter { bytes, values }) = self;
        let (length, mut tally) = (input.read(buffer)?, values.get());
        tally.add(&buffer[..length]);
        values.set(tally);
        bytes.set(bytes.get() + length as u64);
        if bytes.get() > MOST_LINE_BYTES || tally.is_past_limit() {
            let why =
                "an event, another field or the list of threads is over 32 MiB or 250,000 values; shorten or remove it";
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
        }
        Ok(length)
    }
}
