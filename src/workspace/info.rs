//! What a workspace knows about each store, and the limits on it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, erase::Needle, transcript::ERASED};

const MOST_NAME: usize = 255;
const MOST_DESCRIPTION: usize = 1024;
const MOST_KEY: usize = 64;
const MOST_VALUE: usize = 512;

/// A store's entry in its workspace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoreInfo {
    /// `memstore_` and hex digits. Ids sort in order of creation.
    pub id: String,
    /// 1 to 255 characters, none of them a control character. Need not be unique.
    pub name: String,
    /// What the store is for, in at most 1,024 characters. Agents see it.
    pub description: String,
    /// Up to 16 pairs, with keys of 1 to 64 characters and values of up to 512. Agents do not see it.
    pub metadata: BTreeMap<String, String>,
    /// When it was made.
    pub created_at: Timestamp,
    /// When this entry last changed. Writing memories does not change it.
    pub updated_at: Timestamp,
    /// When it was archived.
    pub archived_at: Option<Timestamp>,
    /// The ids of the stores whose history it began with, oldest first. Erasing from one reaches it.
    pub forked_from: Vec<String>,
    /// Set while a fork or copy fills it, so that erasure finds it even if that process is killed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) unfinished: bool,
}

/// The details to give a new store, or those to change in an existing one. A `&str` is a name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoreDetails {
    /// The name, which a new store needs.
    pub name: Option<String>,
    /// The description; empty text clears it.
    pub description: Option<String>,
    /// Pairs to set, or with `None` to remove. Other keys stay.
    pub metadata: BTreeMap<String, Option<String>>,
}

impl From<&str> for StoreDetails {
    fn from(name: &str) -> Self {
        Self { name: Some(name.into()), ..Self::default() }
    }
}

impl StoreInfo {
    pub(super) fn new(details: &StoreDetails) -> Result<Self> {
        let now = Timestamp::now();
        let (name, description, metadata, forked_from, unfinished) = Default::default();
        let id = crate::store::unique_id("memstore");
        Self {
            id,
            name,
            description,
            metadata,
            created_at: now,
            updated_at: now,
            archived_at: None,
            forked_from,
            unfinished,
        }
        .with(details)
    }

    pub(super) fn with(mut self, details: &StoreDetails) -> Result<Self> {
        self.name = details.name.clone().unwrap_or(self.name);
        self.description = details.description.clone().unwrap_or(self.description);
        for (key, value) in &details.metadata {
            match value {
                Some(value) => self.metadata.insert(key.clone(), value.clone()),
                None => self.metadata.remove(key),
            };
        }
        self.check().map(|()| self)
    }

    /// This entry with `needle` erased, cut to the limits where a marker takes it past them.
    pub(super) fn without(&self, needle: &Needle) -> Self {
        let erase = |text: &str, limit| needle.scrub(text).chars().take(limit).collect();
        let value = |key: &str, value: &str| match needle.is_under(key, value) {
            true => ERASED.into(),
            false => erase(value, MOST_VALUE),
        };
        Self {
            name: erase(&self.name, MOST_NAME),
            description: erase(&self.description, MOST_DESCRIPTION),
            metadata: self.metadata.iter().map(|(key, text)| (erase(key, MOST_KEY), value(key, text))).collect(),
            ..self.clone()
        }
    }

    fn check(&self) -> Result<()> {
        if self.name.is_empty() || self.name.contains(char::is_control) {
            return Err(Error::Invalid("a store needs a name with no control characters".into()));
        }
        if self.metadata.contains_key("") {
            return Err(Error::Invalid("a metadata key cannot be empty".into()));
        }
        let length = |what, text: &str, limit| {
            Error::check_size(format_args!("{what}, in characters,"), text.chars().count(), limit)
        };
        length("the store's name", &self.name, MOST_NAME)?;
        length("the description", &self.description, MOST_DESCRIPTION)?;
        Error::check_size("the number of metadata pairs", self.metadata.len(), 16)?;
        self.metadata.iter().try_for_each(|(key, value)| {
            length("a metadata key", key, MOST_KEY).and_then(|()| length("a metadata value", value, MOST_VALUE))
        })
    }
}
