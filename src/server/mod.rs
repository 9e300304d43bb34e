//! The hosted memory API, as an axum router.
