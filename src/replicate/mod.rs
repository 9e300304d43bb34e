//! Copying a store with its history, forking it, and following its changes.
//!
//! These work between any two [`Store`](crate::Store)s. For named stores, see
//! [`Workspace::fork`](crate::Workspace::fork) and [`Workspace::copy_to`](crate::Workspace::copy_to).

mod copy;
mod fork;
mod watch;

pub(crate) use self::fork::{follow_removals, make_independent};
pub use self::{copy::copy, fork::fork, watch::watch};
