//! Writing the files of an export: private, new, and inside its folder whatever their names.

use std::{
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{Error, Result, folder::is_safe_name, private, store::unique_id, task::blocking};

/// How much of a long file is held before it is written.
const BUFFER_BYTES: usize = 1 << 20;

/// A folder that was empty, so that no link in it can lead elsewhere.
#[derive(Clone)]
pub(super) struct ExportFolder(Arc<Path>);

impl ExportFolder {
    pub async fn create(root: PathBuf) -> Result<Self> {
        blocking(move || {
            private::create_dir(&root)?;
            if root.read_dir().map_err(|e| Error::io(&root, e))?.next().is_some() {
                return Err(Error::Invalid(format!("{} is not empty; export to a new folder", root.display())));
            }
            Ok(Self(root.into()))
        })
        .await
    }

    /// Writes each text under its name or, if that cannot be used, in `renamed/`. Gives the names that they got.
    pub async fn write_all(&self, files: Vec<(String, String)>) -> Result<Vec<String>> {
        let folder = self.clone();
        blocking(move || files.into_iter().map(|(name, text)| folder.write_anywhere(name, &text)).collect()).await
    }

    pub async fn write(&self, name: String, text: String) -> Result<String> {
        Ok(self.write_all(vec![(name, text)]).await?.concat())
    }

    /// A file to be written a piece at a time. It is made only once it has some text.
    pub fn long_file(&self, name: String) -> LongFile {
        LongFile { folder: self.clone(), name, exists: false, buffer: String::new() }
    }

    fn write_anywhere(&self, name: String, text: &str) -> Result<String> {
        // A name may also be too long, or differ from another only in a way that this disk ignores.
        if name.split('/').all(is_safe_name) && self.write_new(&name, text).is_ok() {
            return Ok(name);
        }
        let renamed = format!("renamed/{}.txt", unique_id("file"));
        self.write_new(&renamed, text)?;
        self.append("renamed.txt", &format!("{renamed} is {name}\n")).map(|()| renamed)
    }

    fn write_new(&self, name: &str, text: &str) -> Result<()> {
        let path = self.0.join(name);
        private::create_dir(path.parent().unwrap_or(&self.0))?;
        if path.symlink_metadata().is_ok() {
            return Err(Error::io(path, io::ErrorKind::AlreadyExists.into()));
        }
        self.append(name, text)
    }

    fn append(&self, name: &str, text: &str) -> Result<()> {
        let path = self.0.join(name);
        let mut file = private::open_file(&path)?;
        file.seek(io::SeekFrom::End(0)).and_then(|_| file.write_all(text.as_bytes())).map_err(|e| Error::io(path, e))
    }
}

pub(super) struct LongFile {
    folder: ExportFolder,
    name: String,
    exists: bool,
    buffer: String,
}

impl LongFile {
    pub async fn push(&mut self, text: &str) -> Result<()> {
        self.buffer += text;
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush().await }
    }

    pub async fn flush(&mut self) -> Result<()> {
        let (folder, name, text) = (self.folder.clone(), self.name.clone(), std::mem::take(&mut self.buffer));
        if self.exists {
            blocking(move || folder.append(&name, &text)).await?;
        } else if !text.is_empty() {
            (self.name, self.exists) = (folder.write(name, text).await?, true);
        }
        Ok(())
    }
}
