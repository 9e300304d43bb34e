//! The text of a memory, and its hash.

use std::{fmt, str::FromStr};

use bytes::Bytes;
use sha2::Digest;

use super::text_form;
use crate::{Error, Result};

/// A SHA-256 hash, shown as lowercase hex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sha256(pub [u8; 32]);

impl Sha256 {
    /// Its first eight bytes. Stores hold these, so the byte order must stay.
    pub(crate) fn short(self) -> u64 {
        u64::from_be_bytes(std::array::from_fn(|at| self.0[at]))
    }

    /// The hash of exactly these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(sha2::Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl FromStr for Sha256 {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut hash = [0; 32];
        hex::decode_to_slice(text, &mut hash)
            .map_err(|_| Error::Invalid(format!("`{text:.80}` is not a SHA-256: expected 64 hex digits")))?;
        Ok(Self(hash))
    }
}
text_form!(Sha256);

/// UTF-8 text to store, byte for byte. It is hashed when made, before any writer's turn is taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub(crate) bytes: Bytes,
    pub(crate) sha256: Sha256,
}

impl Content {
    /// Takes bytes from a file or a stream, refusing those that are not UTF-8.
    pub fn from_utf8(bytes: impl Into<Bytes>) -> Result<Self> {
        let bytes = bytes.into();
        str::from_utf8(&bytes).map_err(|e| Error::NotUtf8 { offset: e.valid_up_to() })?;
        Ok(Self { sha256: Sha256::of(&bytes), bytes })
    }

    /// The text, as UTF-8.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The hash of the text.
    pub fn sha256(&self) -> Sha256 {
        self.sha256
    }

    /// One of the library's own records.
    pub(crate) fn json(value: &impl serde::Serialize) -> Result<Self> {
        serde_json::to_string(value).map(Self::from).map_err(|e| Error::storage("encoding a record", e))
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { sha256: Sha256::of(&text), bytes: text.into() }
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Content {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}
