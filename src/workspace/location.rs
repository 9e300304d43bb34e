//! Picks the backend that a path or URL names.

use std::{path::Path, sync::Arc};

use crate::{
    Error, Result,
    backend::{Backend, MemoryBackend, ObjectBackend},
};

pub(super) fn backend(location: &Path) -> Result<Arc<dyn Backend>> {
    match location.to_str().and_then(|text| text.split_once("://")) {
        None if ["s3:", "gs:", "az:"].iter().any(|scheme| location.starts_with(scheme)) => {
            Err(Error::Invalid(format!("{} lacks a slash; write it as in s3://bucket/prefix", location.display())))
        }
        None => local(location),
        Some(("file", path)) => local(Path::new(path)),
        Some(("memory", _)) => Ok(Arc::new(MemoryBackend::default())),
        Some(_) => Ok(Arc::new(ObjectBackend::from_url(&location.to_string_lossy())?)),
    }
}

#[cfg(feature = "local")]
fn local(root: &Path) -> Result<Arc<dyn Backend>> {
    if root.starts_with("~") {
        let advice = "write the home folder in full, or ./~ for a folder with that name";
        return Err(Error::Invalid(format!("only a shell expands the ~ in {}; {advice}", root.display())));
    }
    Ok(Arc::new(crate::backend::LocalBackend::new(std::path::absolute(root).map_err(|e| Error::io(root, e))?)))
}

#[cfg(not(feature = "local"))]
fn local(root: &Path) -> Result<Arc<dyn Backend>> {
    Err(Error::Invalid(format!("enable the `local` feature to open the directory {}", root.display())))
}
