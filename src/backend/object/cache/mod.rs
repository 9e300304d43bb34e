//! What a backend keeps so that it need not download it again. Losing any of it costs only time.
//!
//! | Cache | Holds | Shared by |
//! |---|---|---|
//! | [`RamCache`] | Recently used content | The stores of one backend |
//! | [`DiskCache`] | A folder for each store, with its [`StoreFiles`] and its search index | The processes of one user |

mod disk;
mod files;
mod ram;
mod trim;

pub(super) use self::{
    disk::{DiskCache, user_cache_dir},
    files::{CachedLog, StoreFiles},
    ram::RamCache,
};
