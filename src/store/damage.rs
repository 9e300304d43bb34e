//! Going on past versions whose stored content is not what was written.

use std::fmt;

use serde::Serialize;

use crate::{Error, Memory, MemoryPath, Record, Result, Space, Store, StoreExt, VersionId};

/// A version whose content cannot be used. The rest of its store can.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Damage {
    /// The version.
    pub version: VersionId,
    /// Its path, unless that was redacted.
    pub path: Option<MemoryPath>,
    /// What is wrong with it.
    pub cause: String,
}

impl Damage {
    /// Damage to the content of `record`.
    pub fn of(record: &Record, cause: impl ToString) -> Self {
        Self { version: record.id, path: record.path.clone(), cause: cause.to_string() }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { version, path, cause } = self;
        match path {
            Some(path) if path.space() == Space::Notes => write!(f, "{path} is damaged at version {version}")?,
            Some(path) => write!(f, "{path} is damaged")?,
            None => write!(f, "version {version} is damaged")?,
        }
        write!(f, " ({cause}); restore it from a backup, or forget it")
    }
}

impl From<Damage> for Error {
    fn from(Damage { version, path, cause }: Damage) -> Self {
        Self::damaged(path.map_or(format!("version {version}"), |path| format!("version {version} of {path}")), cause)
    }
}

/// What [`load_sound`](StoreExt::load_sound) could and could not read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loaded {
    /// The sound versions, in the order asked for.
    pub memories: Vec<Memory>,
    /// The others.
    pub damaged: Vec<Damage>,
}

/// Halves a load that meets damage, until each damaged version stands alone.
pub(super) async fn load_sound<S: Store + ?Sized>(store: &S, records: Vec<Record>) -> Result<Loaded> {
    let (mut loaded, mut pending) = (Loaded::default(), vec![&records[..]]);
    while let Some(some) = pending.pop() {
        match (store.load(some.to_vec()).await, some) {
            (Ok(memories), _) => loaded.memories.extend(memories),
            (Err(Error::Damaged { cause, .. }), [record]) => loaded.damaged.push(Damage::of(record, cause)),
            (Err(Error::Damaged { .. }), [_, _, ..]) => pending.extend(some.chunks(some.len().div_ceil(2)).rev()),
            (Err(error), _) => return Err(error),
        }
    }
    Ok(loaded)
}
