//! Copying the new lines of an agent's log into the store.

use std::path::Path;

use crate::{Error, Result, agents::user::import_options, transcript::Transcripts};

/// Imports what a log has gained, and moves its bookmark if that is over `bookmark_lag` bytes behind.
/// An agent may name a log that it has not written yet.
pub(super) async fn capture(transcripts: &Transcripts, log: &Path, bookmark_lag: u64) -> Result<()> {
    if !log.is_file() {
        return Ok(());
    }
    let mut options = import_options();
    options.bookmark_lag = bookmark_lag;
    let imported = transcripts.import_gain_with(log, &options).await?;
    imported.skipped_files.first().map_or(Ok(()), |problem| Err(Error::Invalid(problem.to_string())))
}
