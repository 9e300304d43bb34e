//! The driver's errors, as the variants of [`Error`] that name their remedy.

use std::{error::Error as _, sync::Arc};

use deadpool_postgres::PoolError;
use dreamstore::Error;
use tokio_postgres::error::SqlState;

const WHAT: &str = "the PostgreSQL database";

pub fn failed(error: tokio_postgres::Error) -> Error {
    match error.code() {
        Some(&SqlState::DISK_FULL) => Error::StorageFull { what: WHAT.into() },
        Some(
            &(SqlState::INSUFFICIENT_PRIVILEGE
            | SqlState::INVALID_PASSWORD
            | SqlState::INVALID_AUTHORIZATION_SPECIFICATION),
        ) => Error::Denied { what: WHAT.into(), source: Arc::from(Box::from(describe(&error))) },
        Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => Error::ReadOnly(WHAT.into()),
        _ => Error::storage(WHAT, describe(&error)),
    }
}

pub fn no_connection(error: PoolError) -> Error {
    match error {
        PoolError::Backend(error) => failed(error),
        other => Error::storage(WHAT, other),
    }
}

/// Leaves out the URL itself, which can hold a password.
pub fn bad_url(error: tokio_postgres::Error) -> Error {
    Error::Invalid(format!("{}; write it as in postgres://user:password@host/database", describe(&error)))
}

/// The error with its cause. A server's error is given without its detail, which can quote a row.
pub fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
