//! Offline passes that improve a store, as proposals to review.
