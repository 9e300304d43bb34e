//! JSON with no `<` in it, so that nothing in it can end the element that holds it.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Serializer, ser::Formatter, value::RawValue};

use crate::{Error, Result};

/// `text`, followed by `value`.
pub(super) fn after(text: String, value: &impl Serialize) -> Result<String> {
    let mut bytes = text.into_bytes();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, Inert)).map_err(failed)?;
    String::from_utf8(bytes).map_err(failed)
}

/// `value` just as it will be in the page.
pub(super) fn raw(value: &impl Serialize) -> Result<Box<RawValue>> {
    RawValue::from_string(after(String::new(), value)?).map_err(failed)
}

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::storage("encoding the report", error)
}

struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        let mut pieces = text.split('<').map(str::as_bytes);
        out.write_all(pieces.next().unwrap_or_default())?;
        pieces.try_for_each(|piece| out.write_all(br"\u003c").and_then(|()| out.write_all(piece)))
    }
}
