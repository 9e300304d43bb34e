//! Which texts count as credentials. The samples are put together here, so that no scanner mistakes
//! these files for a leak.

mod formats;
mod places;
