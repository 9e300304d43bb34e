//! From a store to plain files.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use futures_util::TryStreamExt;

use super::{
    Overwrite, Reason, Skipped, Transfer,
    disk::{self, Disk},
    scan,
};
use crate::{Damage, Loaded, Memory, Prefix, Result, Store, StoreExt, task::blocking};

/// Writes every note to a file in `dir`, byte for byte and all from one position. It deletes
/// nothing, and writes nothing outside `dir`, even through links that are already there. A damaged
/// note is named among the skipped.
///
/// To export the past, pass a [`Snapshot`](crate::Snapshot).
pub async fn export(store: &dyn Store, dir: impl AsRef<Path> + Send, overwrite: Overwrite) -> Result<Transfer> {
    let dir = dir.as_ref().to_owned();
    let mut done = blocking(move || Ok((Disk::create(&dir)?, Transfer::default()))).await?;
    let mut batches = store.sound_memories(Prefix::root());
    while let Some(Loaded { memories, damaged }) = batches.try_next().await? {
        done = blocking(move || {
            let (mut disk, mut transfer) = done;
            for memory in memories {
                let relative = &memory.path.as_str()[1..];
                match write(&mut disk, relative, &memory, overwrite) {
                    Ok(true) => transfer.written += 1,
                    Ok(false) => transfer.unchanged += 1,
                    Err(reason) => transfer.skipped.push(Skipped::new(relative, reason)?),
                }
            }
            for Damage { path, cause, .. } in damaged {
                let relative = path.as_ref().map_or("", |path| &path.as_str()[1..]);
                transfer.skipped.push(Skipped::new(relative, Reason::Damaged(cause))?);
            }
            Ok((disk, transfer))
        })
        .await?;
    }
    Ok(done.1)
}

/// Whether the file had to be written.
fn write(disk: &mut Disk, relative: &str, memory: &Memory, overwrite: Overwrite) -> Result<bool, Reason> {
    let (location, exists) = disk.prepare(relative)?;
    let failed = |error| Reason::io(&location, error);
    let text = memory.text.as_bytes();
    if !exists {
        File::create_new(&location).map_err(failed)?.write_all(text).map_err(|error| {
            let _ = fs::remove_file(&location);
            failed(error)
        })?;
    } else if scan::read(&location, text.len() as u32).is_ok_and(|there| there == text) {
        return Ok(false);
    } else if overwrite == Overwrite::Yes {
        disk::replace(&location, text).map_err(failed)?;
    } else {
        return Err(Reason::Differs);
    }
    Ok(true)
}
