//! Paths of memories, and the folders that hold them.

use std::{
    fmt,
    str::FromStr,
    sync::{Arc, LazyLock},
};

use regex::Regex;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result};

const MOST_BYTES: usize = 1024;
const MOST_SEGMENTS: usize = 20;
const SYSTEM: &str = "system:";

/// The two separate trees of a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Space {
    /// What agents and people read and write.
    Notes,
    /// The library's own records, such as settings and dreams. No parsed path leads here.
    System,
}

/// Where a memory sits, such as `/people/ada.md`.
///
/// A path has 1 to 20 segments and at most 1,024 bytes. No segment is empty, `.` or `..`, and no
/// character is a control, format, line separator or paragraph separator character. Case matters.
/// Parsing adds a missing leading slash and converts to Unicode NFC. Paths order by their bytes.
///
/// ```
/// let path: dreamstore::MemoryPath = "cafe\u{301}/menu.md".parse()?;
/// assert_eq!(path.as_str(), "/café/menu.md");
/// assert!("/a/../b".parse::<dreamstore::MemoryPath>().is_err());
/// # Ok::<(), dreamstore::Error>(())
/// ```
///
/// Serde reads the stored form, which can name a [`Space::System`] record: take untrusted input
/// as a string and parse it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct MemoryPath(Arc<str>);

impl MemoryPath {
    /// The path of one of the library's own records.
    pub(crate) fn system(path: &str) -> Result<Self> {
        Ok(Self(format!("{SYSTEM}{}", path.parse::<Self>()?).into()))
    }

    /// Reads back what [`as_str`](Self::as_str) gave, for backends.
    pub fn from_stored(text: &str) -> Result<Self> {
        text.strip_prefix(SYSTEM).map_or_else(|| text.parse(), Self::system)
    }

    /// The path with its leading slash.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The last segment.
    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The folder that holds this path.
    pub fn parent(&self) -> Prefix {
        Prefix(self.0[..self.0.len() - self.file_name().len()].into())
    }

    /// This path taken as a folder.
    pub fn as_folder(&self) -> Prefix {
        Prefix(format!("{self}/").into())
    }

    /// The tree that this path is in.
    pub fn space(&self) -> Space {
        if self.0.starts_with('/') { Space::Notes } else { Space::System }
    }

    /// The paths at which a memory would keep this one from existing.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Self> {
        self.0.match_indices('/').skip(1).map(|(end, _)| Self(self.0[..end].into()))
    }
}

impl FromStr for MemoryPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let relative = text.strip_prefix('/').unwrap_or(text);
        let mut path = String::with_capacity(relative.len().min(MOST_BYTES) + 1);
        path.push('/');
        if relative.is_ascii() {
            path.push_str(relative);
        } else {
            path.extend(relative.nfc().take(MOST_BYTES));
        }
        match fault(&path) {
            Some(reason) => Err(Error::InvalidPath { path: text.chars().take(120).collect(), reason }),
            None => Ok(Self(path.into())),
        }
    }
}

fn fault(path: &str) -> Option<&'static str> {
    static INVISIBLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]").expect("a valid pattern"));
    let mut segments = path[1..].split('/');
    if path.len() > MOST_BYTES {
        Some("it is longer than 1,024 bytes")
    } else if segments.clone().count() > MOST_SEGMENTS {
        Some("it has more than 20 segments")
    } else if segments.clone().any(str::is_empty) {
        Some("it has an empty segment; name a file, with no doubled or trailing slash")
    } else if segments.any(|segment| matches!(segment, "." | "..")) {
        Some("`.` and `..` are not allowed as segments")
    } else if !path.bytes().all(|byte| matches!(byte, b' '..=b'~')) && INVISIBLE.is_match(path) {
        Some("it holds a control, format or line separator character")
    } else {
        None
    }
}

impl TryFrom<String> for MemoryPath {
    type Error = Error;

    fn try_from(stored: String) -> Result<Self> {
        Self::from_stored(&stored)
    }
}

/// A folder: `/`, or whole segments with a slash at each end. Parsing adds missing slashes.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Prefix(Arc<str>);

impl Prefix {
    /// Every note in a store.
    pub fn root() -> Self {
        Self("/".into())
    }

    /// Every one of the library's own records.
    pub(crate) fn system() -> Self {
        Self(format!("{SYSTEM}/").into())
    }

    /// Whether it is every note in a store.
    pub fn is_root(&self) -> bool {
        &*self.0 == "/"
    }

    /// The folder, ending in a slash.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The path of `relative` inside this folder.
    pub fn join(&self, relative: &str) -> Result<MemoryPath> {
        MemoryPath::from_stored(&format!("{self}{relative}"))
    }

    /// What follows this folder in `path`, if `path` is inside it.
    pub fn strip<'p>(&self, path: &'p MemoryPath) -> Option<&'p str> {
        path.0.strip_prefix(&*self.0)
    }

    /// Whether `path` is inside this folder, at any depth.
    pub fn contains(&self, path: &MemoryPath) -> bool {
        self.strip(path).is_some()
    }

    /// The first text that sorts after every path inside this folder.
    pub fn end(&self) -> String {
        format!("{}0", &self.0[..self.0.len() - 1])
    }
}

impl FromStr for Prefix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_suffix('/').unwrap_or(text) {
            "" => Ok(Self::root()),
            folder => Ok(folder.parse::<MemoryPath>()?.as_folder()),
        }
    }
}

impl TryFrom<String> for Prefix {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl Default for Prefix {
    fn default() -> Self {
        Self::root()
    }
}

impl std::borrow::Borrow<str> for MemoryPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

macro_rules! show_as_text {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}
show_as_text!(MemoryPath, Prefix);

/// A [`MemoryPath`], or text to parse as one.
pub trait IntoPath: Send {
    /// Checks and normalises the path.
    fn into_path(self) -> Result<MemoryPath>;
}

impl IntoPath for MemoryPath {
    fn into_path(self) -> Result<MemoryPath> {
        Ok(self)
    }
}

impl IntoPath for &MemoryPath {
    fn into_path(self) -> Result<MemoryPath> {
        Ok(self.clone())
    }
}

impl<T: AsRef<str> + Sync + ?Sized> IntoPath for &T {
    fn into_path(self) -> Result<MemoryPath> {
        self.as_ref().parse()
    }
}

impl IntoPath for String {
    fn into_path(self) -> Result<MemoryPath> {
        self.parse()
    }
}
