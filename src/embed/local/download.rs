//! Fetching the default model.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::Duration,
};

use reqwest::Client;

use super::{LocalModel, TOKENIZER, WEIGHTS};
use crate::{Error, Result, Sha256, error::describe_request, private, task::blocking};

const HUB: &str = "https://huggingface.co";
const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
const FILES: [ModelFile; 2] = [
    ModelFile {
        name: TOKENIZER,
        bytes: 711_661,
        sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
    ModelFile {
        name: WEIGHTS[0],
        bytes: 22_972_370,
        sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    },
];
const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// A file of the default model, with the size and hash that it must have.
struct ModelFile {
    name: &'static str,
    bytes: usize,
    sha256: &'static str,
}

/// How far the download of the default model has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Download {
    /// The bytes that have arrived.
    pub received: u64,
    /// The bytes to fetch in all.
    pub total: u64,
}

impl LocalModel {
    /// Where the default model is kept, for all of this user's workspaces: under `XDG_CACHE_HOME`,
    /// `LOCALAPPDATA` or `~/.cache`.
    pub fn default_folder() -> Result<PathBuf> {
        let named = ["XDG_CACHE_HOME", "LOCALAPPDATA"].iter().filter_map(env::var_os).find(|dir| !dir.is_empty());
        let cache = named.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
        let cache = cache.ok_or_else(|| Error::Invalid("there is no home folder; set XDG_CACHE_HOME".into()))?;
        Ok(cache.join("dreamstore/models").join(REPOSITORY))
    }

    /// Fetches the default model, all-MiniLM-L6-v2 (24 MB), into `folder`, from Hugging Face or the
    /// mirror that `HF_ENDPOINT` names.
    ///
    /// Each file is checked against a hash in this crate before it is kept. One that is already there
    /// and matches is not fetched again.
    pub async fn download(folder: impl AsRef<Path>, mut progress: impl FnMut(Download) + Send) -> Result<()> {
        let folder = folder.as_ref().to_owned();
        let missing: Vec<_> = {
            let folder = folder.clone();
            let is_there =
                move |file: &ModelFile| fs::read(folder.join(file.name)).is_ok_and(|bytes| file.matches(&bytes));
            blocking(move || Ok(FILES.into_iter().filter(|file| !is_there(file)).collect())).await?
        };
        let hub = env::var("HF_ENDPOINT").ok().filter(|url| !url.trim().is_empty()).unwrap_or_else(|| HUB.into());
        let mut state = Download { received: 0, total: missing.iter().map(|file| file.bytes as u64).sum() };
        for file in missing {
            let url = format!("{}/{REPOSITORY}/resolve/main/{}", hub.trim().trim_end_matches('/'), file.name);
            let arrived = |bytes| {
                state.received += bytes as u64;
                progress(state);
            };
            let bytes =
                fetch(&url, file.bytes, arrived).await.map_err(|error| file.failed(&describe_request(error)))?;
            let path = folder.join(file.name);
            blocking(move || file.save(&bytes, &path)).await?;
        }
        Ok(())
    }
}

impl ModelFile {
    fn matches(&self, bytes: &[u8]) -> bool {
        Sha256::of(bytes).to_string() == self.sha256
    }

    /// The file appears whole or not at all.
    fn save(&self, bytes: &[u8], path: &Path) -> Result<()> {
        if !self.matches(bytes) {
            return Err(self.failed("what arrived does not have the expected SHA-256 hash"));
        }
        private::replace_file(path, bytes)
    }

    fn failed(&self, cause: &str) -> Error {
        Error::Invalid(format!(
            "could not fetch {} of {REPOSITORY}: {cause}; try again, set HF_ENDPOINT to a mirror, or give a folder \
             that holds the model (`embeddings enable --from DIR`)",
            self.name
        ))
    }
}

/// Stops reading once there is more than `expected`.
async fn fetch(url: &str, expected: usize, mut arrived: impl FnMut(usize)) -> reqwest::Result<Vec<u8>> {
    let client = Client::builder().connect_timeout(READ_TIMEOUT).read_timeout(READ_TIMEOUT).build()?;
    let mut response = client.get(url).send().await?.error_for_status()?;
    let mut bytes = Vec::with_capacity(expected);
    while bytes.len() <= expected
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
        arrived(chunk.len());
    }
    Ok(bytes)
}
