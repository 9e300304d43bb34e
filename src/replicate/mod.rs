//! Copying a store with its history, forking it, and following its changes.
//!
//! These work between any two [`Store`](crate::Store)s. For named stores, see
//! [`Workspace::fork`](crate::Workspace::fork) and [`Workspace::copy_to`](crate::Workspace::copy_to).

mod copy;
mod detached;
mod fork;
mod watch;

pub use self::{copy::copy, fork::fork, watch::watch};
pub(crate) use self::{
    copy::{Lineage, compare, copy_detached},
    fork::follow_removals,
};
