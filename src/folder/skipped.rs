//! What was copied, and why the rest was not.

use std::{fmt, io, path::Path};

use serde::Serialize;

use crate::{Error, Result};

/// What an import or an export did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Transfer {
    /// How many files were written.
    pub written: usize,
    /// How many were there already, byte for byte.
    pub unchanged: usize,
    /// Each one that was left out.
    pub skipped: Vec<Skipped>,
}

/// Whether to replace what cannot be got back: a file that differs from its note, in an export,
/// or a note that text was erased from, in an import.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overwrite {
    /// Leave it, and name it among the skipped.
    #[default]
    No,
    /// Replace it.
    Yes,
}

/// A file, directory or note that was left out.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its path inside the folder.
    pub path: String,
    /// Why.
    pub reason: Reason,
}

impl Skipped {
    /// Fails if the disk is full, since every later file would be skipped too.
    pub(super) fn new(path: impl AsRef<Path>, reason: Reason) -> Result<Self> {
        match reason {
            Reason::Failed(full @ Error::StorageFull { .. }) => Err(full),
            reason => Ok(Self { path: path.as_ref().display().to_string(), reason }),
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.reason)
    }
}

/// Why something was left out. It serialises as its message.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Reason {
    #[error("it is a link or lies behind one, and links are not followed")]
    Link,
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it belongs to git or to dreamstore itself")]
    Reserved,
    #[error("an editor or a file manager left it")]
    Litter,
    #[error("it is hidden")]
    Hidden,
    #[error("a .gitignore or .ignore file lists it")]
    Ignored,
    #[error("it is a synced folder of its own")]
    OtherFolder,
    #[error("its place is inside another synced folder; move the note, or that folder")]
    InOtherFolder,
    #[error("it holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text")]
    NulBytes,
    #[error("the note is damaged ({0}); restore it from a backup, or forget it")]
    Damaged(String),
    #[error("this disk cannot hold its name; rename the note")]
    Unnameable,
    #[error("another name differs from it only in letter case or Unicode form; rename one of them")]
    SameName,
    #[error("a file is where it needs a directory, or a directory where it needs a file; move one of them")]
    InTheWay,
    #[error("a different file is there; move it away, or choose to overwrite")]
    Differs,
    #[error("it may hold text that was erased from the store or forgotten; check it, then choose to overwrite")]
    Erased,
    #[error("it holds edits that sync set aside; copy out what you want to keep, then delete it")]
    SetAside,
    #[error("the folder is read-only, so nothing is uploaded")]
    ReadOnly,
    #[error("it kept changing during the sync; sync again")]
    Busy,
    #[error("the text is behind this link, and links are not followed; remove it there, or remove the link")]
    BehindLink,
    #[error("it holds the text and is not UTF-8, so it cannot be rewritten; edit it or delete it")]
    NotText,
    #[error("this git repository holds the text; rewrite its history and that of its remotes, or delete it")]
    InGit,
    #[error("git could not read this repository, which may hold the text; check that git is installed and works there")]
    GitFailed,
    #[error("it holds too much to search; check it by hand")]
    TooMuch,
    #[error("it has edits that were never synced; delete it, or its next sync sets it aside")]
    Edited,
    #[error("the folder cannot be reached from here ({0}); sync it, or detach it if it is gone")]
    Unreachable(Error),
    #[error(transparent)]
    Failed(#[from] Error),
}

impl Reason {
    /// Whether this is something that is never synced, such as a link or a picture, rather than a
    /// note or an edit that did not get through.
    pub fn is_routine(&self) -> bool {
        matches!(
            self,
            Self::Link
                | Self::NotAFile
                | Self::Litter
                | Self::Hidden
                | Self::Ignored
                | Self::OtherFolder
                | Self::NulBytes
                | Self::SetAside
                | Self::Failed(Error::NotUtf8 { .. })
        )
    }

    pub(super) fn io(path: &Path, error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidFilename => Self::Unnameable,
            io::ErrorKind::NotADirectory | io::ErrorKind::IsADirectory => Self::InTheWay,
            _ => Self::Failed(Error::io(path, error)),
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
