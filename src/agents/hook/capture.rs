//! Copying the new lines of an agent's log into the store.

use std::path::Path;

use crate::{Error, Result, agents::user::import_options, transcript::Transcripts};

/// Imports what a log has gained. An agent may name a log that it has not written yet.
pub(super) async fn capture(transcripts: &Transcripts, log: &Path) -> Result<()> {
    if !log.is_file() {
        return Ok(());
    }
    let imported = transcripts.import_gain_with(log, &import_options()).await?;
    imported.skipped_files.first().map_or(Ok(()), |problem| Err(Error::Invalid(problem.to_string())))
}
