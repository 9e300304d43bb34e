//! The person whose agents these are.

use crate::transcript::ImportOptions;

/// The name of the person who runs this process.
#[doc(hidden)]
pub fn user_name() -> Option<String> {
    ["USER", "USERNAME"].iter().find_map(|name| std::env::var(name).ok())
}

/// Names the user as the speaker, since the logs in their home folder are of their own sessions.
pub(super) fn import_options() -> ImportOptions {
    user_name().into_iter().fold(ImportOptions::default(), ImportOptions::speaker)
}
