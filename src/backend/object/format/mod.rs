//! The stored bytes. Decoders refuse damage, and allocate only in proportion to their input.

mod encoding;
mod manifest;
mod pack;
mod row;

use std::{fmt, str::FromStr};

pub(super) use self::{
    manifest::{Manifest, StoredManifest, Ticket},
    pack::{MOST_PACK_BYTES, PACKS, Pack, PackHeader, PackRef},
    row::{PackRow, Removal},
};
use crate::{Error, Result, Sha256, store::text_form};

/// What is wrong with some bytes. The caller knows which object they are.
pub(super) type Decoded<T> = Result<T, &'static str>;

const SEAL_DIGITS: usize = 16;

/// Puts a checksum before `payload`: 16 hex digits of its SHA-256.
pub(super) fn seal(payload: &[u8]) -> Vec<u8> {
    [&Sha256::of(payload).to_string().as_bytes()[..SEAL_DIGITS], payload].concat()
}

pub(super) fn unseal(sealed: &[u8]) -> Decoded<&[u8]> {
    let (digits, payload) = sealed.split_at_checked(SEAL_DIGITS).ok_or("it is cut short")?;
    let sound = Sha256::of(payload).to_string().as_bytes().starts_with(digits);
    sound.then_some(payload).ok_or("its checksum does not match")
}

pub(super) fn json(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|e| Error::storage("encoding an object", e))
}

/// Names a pack, a writer or a log entry. It is random, so it says nothing of what is stored.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Id([u8; 12]);

impl Id {
    pub fn random() -> Self {
        Self(crate::store::random())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl FromStr for Id {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut bytes = [0; 12];
        hex::decode_to_slice(text, &mut bytes).map(|()| Self(bytes))
    }
}
text_form!(Id);
