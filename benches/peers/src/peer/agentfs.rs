//! AgentFS. It sets `synchronous = OFF` on its one connection, so the import runs that way and is
//! synced once at its end, and later writes run with `FULL`. It keeps no history, and the check
//! before a write takes no lock.

use std::{collections::HashSet, path::Path};

use agentfs_sdk::filesystem::AgentFS;
use async_trait::async_trait;

use super::{Peer, files_in, sync_tree};

pub struct AgentFs(AgentFS);

#[async_trait]
impl Peer for AgentFs {
    async fn import(dir: &Path, source: &Path) -> Self {
        let files = AgentFS::new(dir.join("agent.db").to_str().unwrap()).await.unwrap();
        let mut folders = HashSet::new();
        for (path, text) in files_in(source) {
            for (end, _) in path.match_indices('/') {
                if folders.insert(path[..end].to_owned()) {
                    files.mkdir(&format!("/{}", &path[..end]), 0, 0).await.unwrap();
                }
            }
            files.pwrite(&format!("/{path}"), 0, text.as_bytes()).await.unwrap();
        }
        sync_tree(dir);
        // Its database reads the word `FULL` as off, and syncs each commit only when given the number.
        files.get_connection().await.unwrap().execute("PRAGMA synchronous = 2", ()).await.unwrap();
        Self(files)
    }

    async fn read(&self, path: &str) -> String {
        String::from_utf8(self.0.read_file(&format!("/{path}")).await.unwrap().unwrap()).unwrap()
    }

    async fn write_if(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).await == old);
        self.0.pwrite(&format!("/{path}"), 0, new.as_bytes()).await.unwrap();
    }
}
