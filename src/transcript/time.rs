//! Times as logs write them, with the UTC offset of the person's clock.

use jiff::{
    Timestamp,
    fmt::temporal::{Pieces, PiecesOffset},
    tz::Offset,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;

/// An instant, and the offset that it was written with.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub time: Timestamp,
    /// `None` for `Z`, which says nothing of where the writer was.
    pub offset: Option<Offset>,
}

impl Moment {
    /// An ISO 8601 time or date, in UTC unless it has an offset, or Unix seconds or milliseconds.
    pub fn read(value: &Value) -> Option<Self> {
        if let Some(number) = value.as_f64() {
            // As seconds, anything larger would be past the year 5000.
            let micros = number * if number < 1e11 { 1e6 } else { 1e3 };
            return Timestamp::from_microsecond(micros.round() as i64).ok().map(Self::from);
        }
        let pieces = Pieces::parse(value.as_str()?.trim()).ok()?;
        let offset = pieces.to_numeric_offset().filter(|_| pieces.offset() != Some(PiecesOffset::Zulu));
        let clock = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        Some(Self { time: offset.unwrap_or(Offset::UTC).to_timestamp(clock).ok()?, offset })
    }
}

impl From<Timestamp> for Moment {
    fn from(time: Timestamp) -> Self {
        Self { time, offset: None }
    }
}

/// Writes an offset as seconds east of UTC.
pub(super) fn serialize<S: Serializer>(offset: &Option<Offset>, to: S) -> Result<S::Ok, S::Error> {
    offset.map(Offset::seconds).serialize(to)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Offset>, D::Error> {
    Option::deserialize(from)?.map(Offset::from_seconds).transpose().map_err(D::Error::custom)
}
