//! Following an erasure, a scan or a forgetting to each of a store's synced folders.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    checkout::{Checkout, SharedCheckout},
    erase::FolderErasure,
    registry::Registration,
};
use crate::{
    Actor, Error, MemoryId, Result, Sha256, Store, VersionId,
    folder::{Reason, Skipped, copies},
    task::waiting,
};

/// Passes the content and the name of every file in each of `store`'s synced folders through
/// `rewrite`, which gives `None` for text that needs no change. That takes in hidden and ignored files,
/// edits not yet uploaded, conflict copies and the baseline. A `dry_run` only counts.
///
/// It also searches what it must not change, and names what holds the text: files that are not UTF-8,
/// those behind links, and git repositories. A folder with any such place, or that cannot be reached, is
/// marked in the store by `actor`: its next sync sets its edits aside rather than uploading them.
pub(crate) async fn erase_in_folders(
    store: &dyn Store,
    rewrite: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    actor: &Actor,
    dry_run: bool,
) -> Result<FolderErasure> {
    let (rewrite, mut total) = (Arc::new(rewrite), FolderErasure::default());
    for folder in Registration::all(store).await? {
        let (rewrite, unreached) = (rewrite.clone(), total.unreached.len());
        visit(store, &folder, &mut total, move |checkout| checkout.erase(&|_, text| rewrite(text), dry_run)).await?;
        if total.unreached.len() > unreached && !dry_run {
            Registration::note_missed_erasure(store, &folder.id, actor).await?;
        }
    }
    for Skipped { path, reason } in &mut total.unreached {
        *path = rewrite(path).unwrap_or(std::mem::take(path));
        if let Some(cleaned) = rewrite(&reason.to_string()) {
            *reason = Error::Invalid(cleaned).into();
        }
    }
    Ok(total)
}

/// Shows `look` every text that [`erase_in_folders`] would test, with the version of the record that
/// locates its folder, and its place. Gives what could not be searched.
pub(crate) async fn search_folders(
    store: &dyn Store,
    look: impl Fn(VersionId, &Path, &str) + Clone + Send + Sync + 'static,
) -> Result<Vec<Skipped>> {
    let mut total = FolderErasure::default();
    for folder in Registration::all(store).await? {
        let (look, version) = (look.clone(), folder.version);
        let search = move |checkout: &mut Checkout| {
            checkout.erase(&|place, text| version.map(|version| look(version, place, text)).and(None), true)
        };
        visit(store, &folder, &mut total, search).await?;
    }
    Ok(total.unreached)
}

/// Removes the files of `memories`, whose versions have these `hashes`, from each synced folder.
pub(crate) async fn forget_in_folders(
    store: &dyn Store,
    memories: &BTreeSet<MemoryId>,
    hashes: &HashSet<Sha256>,
) -> Result<FolderErasure> {
    let (mut total, sought) = (FolderErasure::default(), Arc::new((memories.clone(), hashes.clone())));
    for folder in Registration::all(store).await? {
        let sought = sought.clone();
        visit(store, &folder, &mut total, move |checkout| checkout.forget(&sought.0, &sought.1)).await?;
    }
    Ok(total)
}

/// Does `work` in each location of `folder`, taking turns with its syncs.
async fn visit(
    store: &dyn Store,
    folder: &Registration,
    total: &mut FolderErasure,
    work: impl Fn(&mut Checkout) -> Result<FolderErasure> + Clone + Send + 'static,
) -> Result<()> {
    for dir in &folder.locations {
        match async { open(store, &folder.id, dir.clone()).await?.with(work.clone()).await }.await {
            Ok(FolderErasure { files, unreached }) => {
                total.files += files;
                total.unreached.extend(unreached);
            }
            Err(error) => total.count(dir, Err(Reason::Unreachable(error)))?,
        }
    }
    Ok(())
}

async fn open(store: &dyn Store, id: &str, dir: PathBuf) -> Result<SharedCheckout> {
    let (checkout, intents) = waiting(move || Checkout::open(&dir, None)).await?;
    if checkout.baseline.id != id {
        return Err(Error::Invalid("another folder is in its place".into()));
    }
    SharedCheckout::recover(store, checkout, intents).await
}

impl Checkout {
    /// If the forgetting stops after this, the next sync downloads the notes again and does not delete them.
    fn forget(&mut self, memories: &BTreeSet<MemoryId>, hashes: &HashSet<Sha256>) -> Result<FolderErasure> {
        let (root, mut done) = (self.disk.root.clone(), FolderErasure::default());
        self.scan(&BTreeSet::new())?;
        for &memory in memories {
            let Some((path, entry)) = self.baseline.find(memory) else { continue };
            let Some(file) = self.found.get(&path).cloned() else {
                let location = root.join(self.relative(&path));
                done.name(&location, Ok(location.exists()), Reason::BehindLink)?;
                self.fetch_again(&path);
                continue;
            };
            let is_unedited = entry.stamp.is_some_and(|stamp| stamp.proves_unchanged(file.stamp))
                || self.hash(&path).is_some_and(|hash| hashes.contains(&hash));
            let removed = match is_unedited {
                true => self.unlink(&path, |location, old| fs::remove_file(location).map(|()| old)),
                false => Err(Reason::Edited),
            };
            if removed.is_ok() {
                self.fetch_again(&path);
                self.tidy_above(&file.location);
            }
            done.count(&file.location, removed.map(|()| true))?;
        }
        self.save()?;
        if let Some(top) = root.join(".git").exists().then_some(&*root).or_else(|| copies::repository_around(&root)) {
            let holds =
                copies::in_repository(top, &|object| !object.is_empty() && hashes.contains(&Sha256::of(object)));
            done.name(top.join(".git"), holds, Reason::InGit)?;
        }
        Ok(done)
    }
}
