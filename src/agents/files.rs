//! Reading and writing the small files that hold settings and the hooks' state.

use std::{fs, io::Write, path::Path};

use serde::Serialize;

use crate::{Error, Result, error::if_found, private, project::real_path};

pub(super) fn read_if_found(path: &Path) -> Result<Option<String>> {
    if_found(fs::read_to_string(path).map_err(|e| Error::io(path, e)))
}

/// Replaces a file's text in one step. A symbolic link stays one, and the permissions stay too.
pub(super) fn replace(path: &Path, text: &str) -> Result<()> {
    private::replace_file(&real_path(path), text.as_bytes())
}

/// Adds a line of JSON to a file in one write, so that processes can share the file.
pub(super) fn append_line(path: &Path, value: &impl Serialize) -> Result<()> {
    path.parent().map_or(Ok(()), private::create_dir)?;
    let append = || {
        let line = serde_json::to_string(value)? + "\n";
        fs::File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())
    };
    append().map_err(|e| Error::io(path, e))
}

/// Reads what [`append_line`] wrote, skipping any line that a crash left incomplete.
pub(super) fn read_lines<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let bytes = if_found(fs::read(path).map_err(|e| Error::io(path, e)))?.unwrap_or_default();
    Ok(crate::json::sound_lines(&bytes))
}
