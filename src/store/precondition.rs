//! Tests that a change must pass inside its commit.

use crate::{Record, Sha256, VersionId};

/// A test of a memory's current state, made inside the commit so that no writer can slip between
/// the test and the change. It must be quick, pure and repeatable: a backend may run it many times.
///
/// | Precondition | Holds when |
/// |---|---|
/// | a [`Sha256`] | the content has that hash |
/// | a [`VersionId`] | that version is current, which also notices renames and A→B→A edits |
/// | [`Absent`] | there is no such memory |
/// | an `Option` of one | it holds or, for `None`, there is no such memory |
/// | [`All`], [`Any`] | every one, or at least one, holds |
/// | a `Fn(Option<&Record>) -> bool` | it returns true |
pub trait Precondition: Send + Sync {
    /// Whether the change may go ahead, given the memory's current version, if it exists.
    fn holds(&self, current: Option<&Record>) -> bool;

    /// Whether a failure is forgiven when the memory already has the requested content and path,
    /// as it is for a content hash: a resent write then succeeds and adds no version.
    fn forgives_repeats(&self) -> bool {
        false
    }
}

impl Precondition for Sha256 {
    fn holds(&self, current: Option<&Record>) -> bool {
        current.is_some_and(|record| record.content_sha256 == Some(*self))
    }

    fn forgives_repeats(&self) -> bool {
        true
    }
}

impl Precondition for VersionId {
    fn holds(&self, current: Option<&Record>) -> bool {
        current.is_some_and(|record| record.id == *self)
    }
}

/// Holds when the memory does not exist.
#[derive(Clone, Copy, Debug)]
pub struct Absent;

impl Precondition for Absent {
    fn holds(&self, current: Option<&Record>) -> bool {
        current.is_none()
    }
}

impl<P: Precondition> Precondition for Option<P> {
    fn holds(&self, current: Option<&Record>) -> bool {
        self.as_ref().map_or(current.is_none(), |inner| inner.holds(current))
    }

    fn forgives_repeats(&self) -> bool {
        self.as_ref().is_some_and(P::forgives_repeats)
    }
}

/// Holds when every one of these does.
pub struct All(pub Vec<Box<dyn Precondition>>);

impl Precondition for All {
    fn holds(&self, current: Option<&Record>) -> bool {
        self.0.iter().all(|each| each.holds(current))
    }
}

/// Holds when at least one of these does.
pub struct Any(pub Vec<Box<dyn Precondition>>);

impl Precondition for Any {
    fn holds(&self, current: Option<&Record>) -> bool {
        self.0.iter().any(|each| each.holds(current))
    }
}

impl Precondition for Box<dyn Precondition> {
    fn holds(&self, current: Option<&Record>) -> bool {
        (**self).holds(current)
    }

    fn forgives_repeats(&self) -> bool {
        (**self).forgives_repeats()
    }
}

impl<F: Fn(Option<&Record>) -> bool + Send + Sync> Precondition for F {
    fn holds(&self, current: Option<&Record>) -> bool {
        self(current)
    }
}
