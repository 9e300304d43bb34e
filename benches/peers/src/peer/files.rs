//! Plain files: write a temporary file, sync it, rename it, sync the folder. They keep no history,
//! and the check before a write takes no lock.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use async_trait::async_trait;

use super::{Peer, files_in, sync_tree};

pub struct Files(PathBuf);

#[async_trait]
impl Peer for Files {
    async fn import(dir: &Path, source: &Path) -> Self {
        for (path, text) in files_in(source) {
            fs::create_dir_all(dir.join(&path).parent().unwrap()).unwrap();
            fs::write(dir.join(path), text).unwrap();
        }
        sync_tree(dir);
        Self(dir.into())
    }

    async fn read(&self, path: &str) -> String {
        fs::read_to_string(self.0.join(path)).unwrap()
    }

    async fn write_if(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).await == old);
        let (path, temporary) = (self.0.join(path), self.0.join(path).with_extension("tmp"));
        let mut file = File::create(&temporary).unwrap();
        file.write_all(new.as_bytes()).and_then(|()| file.sync_data()).unwrap();
        fs::rename(temporary, &path).unwrap();
        File::open(path.parent().unwrap()).unwrap().sync_all().unwrap();
    }
}
