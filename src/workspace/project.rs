//! A store for each project, and the personal store that they share.

use std::path::Path;

use super::{NamedStore, StoreDetails, StoreInfo, Workspace};
use crate::{Project, Result, text::clip};

/// The name of the store that every project mounts beside its own.
pub const PERSONAL: &str = "personal";

/// The metadata key that holds a project's root.
const ROOT_KEY: &str = "project";

impl StoreInfo {
    /// The [root](Project::root) of the project that this store is for.
    pub fn project(&self) -> Option<&Path> {
        self.metadata.get(ROOT_KEY).map(Path::new)
    }
}

impl Workspace {
    /// Opens the [personal store](PERSONAL), making it first if there is none.
    pub async fn personal(&self) -> Result<NamedStore> {
        self.open_or_create(PERSONAL).await
    }

    /// The store of each project, oldest first. A fork keeps its source's metadata, so of several
    /// stores for one project the oldest that is not archived counts.
    pub async fn projects(&self) -> Result<Vec<StoreInfo>> {
        Ok(projects_in(&self.stores().await?).cloned().collect())
    }

    /// The entry of a project's store, if it has one yet.
    pub async fn project_info(&self, project: &Project) -> Result<Option<StoreInfo>> {
        Ok(store_of(project, &self.stores().await?))
    }

    /// Opens a project's store, making it first if there is none. It is named after the project,
    /// with a number if that name is taken. Processes that race all get the same store.
    ///
    /// ```
    /// # use dreamstore::{Project, Workspace};
    /// # #[tokio::main] async fn main() -> dreamstore::Result<()> {
    /// let workspace = Workspace::open("memory://").await?;
    /// assert_eq!(workspace.project(&Project::of("/work/shop")).await?.info().name, "shop");
    /// assert_eq!(workspace.project(&Project::of("/old/shop")).await?.info().name, "shop-2");
    /// # Ok(()) }
    /// ```
    pub async fn project(&self, project: &Project) -> Result<NamedStore> {
        let metadata = [(ROOT_KEY.into(), Some(project.root().to_string_lossy().into()))].into();
        let new = StoreInfo::new(&StoreDetails { metadata, ..StoreDetails::from("project") })?;
        let look = || async {
            let stores = self.stores().await?;
            let named = || new.clone().with(&free_name(&project.name(), &stores).as_str().into());
            store_of(project, &stores).map_or_else(named, Ok)
        };
        self.open_or_add(&new.id, look).await
    }
}

fn projects_in(newest_first: &[StoreInfo]) -> impl Iterator<Item = &StoreInfo> {
    let mut roots = std::collections::HashSet::new();
    let live = newest_first.iter().rev().filter(|info| info.archived_at.is_none());
    live.filter(move |info| info.project().is_some_and(|root| roots.insert(root)))
}

fn store_of(project: &Project, stores: &[StoreInfo]) -> Option<StoreInfo> {
    let root = project.root().to_string_lossy();
    projects_in(stores).find(|info| info.project() == Some(Path::new(&*root))).cloned()
}

fn free_name(wanted: &str, stores: &[StoreInfo]) -> String {
    let is_taken = |name: &str| name.is_empty() || name == PERSONAL || stores.iter().any(|info| info.name == name);
    let wanted = clip(wanted, 200);
    let (mut name, mut number) = (wanted.to_owned(), 1);
    while is_taken(&name) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    name
}
