//! Recognising credentials.
