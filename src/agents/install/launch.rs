//! The command line that goes into an agent's settings.

/// How an agent is to start `dreamstore`.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The command's absolute path, since an editor may start the agent with another `PATH`.
    pub program: String,
    /// The workspace. Naming it keeps a repository's own `.dreamstore` from receiving the user's logs.
    pub workspace: String,
}

impl Launch {
    pub(super) fn arguments<'l>(&'l self, command: &[&'l str]) -> Vec<&'l str> {
        [&["--root", &self.workspace], command].concat()
    }
}
