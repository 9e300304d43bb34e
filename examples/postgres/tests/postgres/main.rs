//! The backend on a real server. Every test is ignored by default; `.ci/postgres` starts one for them.

mod connections;
mod database;
mod erasure;
mod processes;

mod conformance {
    use std::sync::Arc;

    use crate::database::Database;

    dreamstore::backend_conformance!(
        #[ignore = "needs PostgreSQL; see .ci/postgres"]
        |_| async {
            let database = Database::new().await;
            Ok([database.backend(), database.backend()].map(Arc::new))
        }
    );
}
