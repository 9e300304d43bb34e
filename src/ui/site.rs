//! What every request can reach.

use super::Options;
use crate::Workspace;

pub struct Site {
    pub workspace: Workspace,
    pub options: Options,
}
